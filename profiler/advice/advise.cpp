#include "profiler/advice/advise.h"

#include <algorithm>
#include <map>

#include "profiler/advice/rules.h"

namespace tilescope::profiler {
namespace {

constexpr double kLeastStake = 0.05;
constexpr int kMostOfOneCode = 3;

}  // namespace

std::vector<Advice> advise(const Report& build) {
  const Subject subject(build);
  if (subject.is_at_memory_roof()) return {};
  Findings findings;
  for (const auto rule :
       {find_narrow_accesses, find_uncoalesced_accesses, find_bank_conflicts, find_spills, find_dots_off_tensor_cores,
        find_shallow_pipelines, find_deep_pipeline, find_partial_wave, find_small_grid}) {
    rule(subject, findings);
  }
  std::multimap<double, Advice, std::greater<>> ranked;
  for (Finding& finding : findings) {
    if (finding.stake >= kLeastStake) ranked.emplace(finding.stake, std::move(finding.advice));
  }
  std::vector<Advice> kept;
  for (auto& [stake, advice] : ranked) {
    const auto says_the_same = [&](const Advice& other) {
      return other.code == advice.code && other.problem == advice.problem && other.position == advice.position;
    };
    if (std::ranges::count(kept, advice.code, &Advice::code) < kMostOfOneCode &&
        std::ranges::none_of(kept, says_the_same)) {
      kept.push_back(std::move(advice));
    }
  }
  return kept;
}

}  // namespace tilescope::profiler
