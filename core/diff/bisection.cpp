#include "core/diff/bisection.h"

#include <cstdlib>
#include <optional>

#include "core/diagnostic.h"
#include "core/json_archive.h"

namespace tilescope {

static void transfer(JsonArchive& json, Trial& trial) {
  json.required("toolchain", trial.toolchain);
  json.member("outcome", [&] { transfer_enum(json, trial.outcome, {"good", "bad", "skipped"}); }, true);
  json.field("detail", trial.detail);
  json.field("installed", trial.installed);
}

void transfer(JsonArchive& json, Bisection& bisection) {
  json.required("on", bisection.on);
  json.field("last_good", bisection.last_good);
  json.field("first_bad", bisection.first_bad);
  json.field("undecided", bisection.undecided);
  json.member("culprit",
              [&] { transfer_enum(json, bisection.culprit, {"unknown", "front-end", "assembler", "either", "both"}); });
  json.field("conclusion", bisection.conclusion);
  json.field("attribution", bisection.attribution);
  json.field("versions", bisection.versions);
  json.field("trials", bisection.trials);
  json.field("swaps", bisection.swaps);
}

namespace {

class Search {
 public:
  Search(size_t count, const std::function<Outcome(size_t)>& judge, const std::function<bool(size_t)>& is_cheap)
      : judge_(judge), is_cheap_(is_cheap), outcomes_(count) {
    outcomes_.front() = Outcome::Good;
    outcomes_.back() = Outcome::Bad;
  }

  Step run() {
    while (const std::optional<size_t> next = choose()) outcomes_[*next] = judge_(*next);
    return step();
  }

 private:
  /// The earliest bad version so far, and the good one before it.
  Step step() const {
    Step found;
    while (outcomes_[found.first_bad] != Outcome::Bad) {
      if (outcomes_[found.first_bad] == Outcome::Good) found.last_good = found.first_bad;
      ++found.first_bad;
    }
    return found;
  }

  /// The untried version nearest to the middle of (low, high).
  std::optional<size_t> middle(size_t low, size_t high, bool only_cheap) const {
    const auto distance = [&](size_t i) { return std::labs(static_cast<long>(2 * i) - static_cast<long>(low + high)); };
    std::optional<size_t> best;
    for (size_t i = low + 1; i < high; ++i) {
      if (outcomes_[i] || (only_cheap && !is_cheap_(i))) continue;
      if (!best || distance(i) < distance(*best)) best = i;
    }
    return best;
  }

  std::optional<size_t> choose() const {
    const auto [low, high] = step();
    if (const std::optional<size_t> inside = middle(low, high, true)) return inside;
    if (const std::optional<size_t> earlier = middle(0, low, true)) return earlier;
    return middle(low, high, false);
  }

  const std::function<Outcome(size_t)>& judge_;
  const std::function<bool(size_t)>& is_cheap_;
  std::vector<std::optional<Outcome>> outcomes_;
};

}  // namespace

Step find_step(size_t count, const std::function<Outcome(size_t)>& judge, const std::function<bool(size_t)>& is_cheap) {
  check(count >= 2, "a search needs two ends");
  return Search(count, judge, is_cheap).run();
}

Culprit find_culprit(Outcome new_front_end, Outcome new_assembler) {
  if (new_front_end == Outcome::Bad) return new_assembler == Outcome::Bad ? Culprit::Either : Culprit::FrontEnd;
  if (new_assembler == Outcome::Bad) return Culprit::Assembler;
  // One harmless swap shows that the other half is needed, but not that it is enough.
  return new_front_end == Outcome::Good && new_assembler == Outcome::Good ? Culprit::Both : Culprit::Unknown;
}

}  // namespace tilescope
