#include "app/jobs/bisect_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "app/jobs/building/machine_code.h"
#include "app/jobs/comparing/bisect_range.h"
#include "app/jobs/comparing/places.h"
#include "app/jobs/diff_job.h"
#include "core/diff/bisection.h"
#include "core/diff/comparison.h"
#include "core/file.h"
#include "core/first_error.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using toolchain::PartKind;
using toolchain::PartSpec;

/// The builds of two toolchains, and how the second ran against the first if they were run.
struct Pair {
  Variants variants;
  std::optional<RunComparison> run;

  const SideDifference* difference() const { return run && run->baseline == 0 ? &run->sides.back() : nullptr; }
};

Side side_of(const std::string& id) { return {.label = id, .toolchain = id}; }

std::string swap_text(const Trial& swap) {
  if (swap.outcome == Outcome::Skipped) return swap.toolchain + " could not be tried";
  return swap.toolchain + (swap.outcome == Outcome::Bad ? " has the change" : " does not have it");
}

std::string attribution_text(Culprit culprit, const Trial& new_front_end, const Trial& new_assembler) {
  const std::string evidence = swap_text(new_front_end) + ", and " + swap_text(new_assembler);
  switch (culprit) {
    case Culprit::FrontEnd: return "the front end did it: " + evidence;
    case Culprit::Assembler: return "the assembler did it: " + evidence;
    case Culprit::Either: return "the front end and the assembler each change it, even without the other";
    case Culprit::Both: return "it takes the front end and the assembler together: neither changes it alone";
    case Culprit::Unknown: break;
  }
  if (new_assembler.outcome == Outcome::Good) return "the assembler alone did not do it: " + evidence;
  if (new_front_end.outcome == Outcome::Good) return "the front end alone did not do it: " + evidence;
  return "the front end and the assembler cannot be told apart: neither swap was possible";
}

class Bisector {
 public:
  Bisector(const JobRequest& request, Report& report, const JobObserver& observer)
      : request_(request),
        report_(report),
        observer_(observer),
        limit_(parse_limit(request.bisect.on, "--on")),
        good_(toolchain::parse_toolchain(request.bisect.good)),
        bad_(toolchain::parse_toolchain(request.bisect.bad)) {
    result_.on = request.bisect.on;
    check_ends(good_, bad_);
    // Disassembling would be much of the wait for each version.
    request_.last_stage = limit_.metric == Metric::Code ? "" : "cubin";
    places_.emplace(request, observer);
    report_.diagnostics = places_->losses();
    if (!limit_.needs_run()) return;
    gpu_sm_ = places_->gpu_sm();
    if (!gpu_sm_) {
      throw MachineError("no-gpu", "only a GPU shows what a toolchain does to '" + result_.on +
                                       "'; add --runner, or bisect on code, registers or spills");
    }
  }

  /// A search that loses its runner keeps the trials that it has made.
  void run() {
    try {
      search();
    } catch (const MachineError&) {
      if (result_.trials.empty()) throw;
      result_.conclusion = "the search was cut short; go on with the nearest good and bad versions as its ends";
      result_.last_good = result_.first_bad = "";
      publish({{{build(good_), build(bad_)}}});
      throw;
    }
  }

 private:
  void search() {
    if (!check_both_ends()) return;
    observer_.progress({"listing the versions"});
    const std::vector<ToolchainSpec> versions =
        versions_between(good_, build(good_), bad_, build(bad_), report_.diagnostics);
    for (const ToolchainSpec& version : versions) result_.versions.push_back(id_of(version));
    const Step step = find_step(
        versions.size(),
        [&](size_t i) { return result_.trials.emplace_back(attempt(versions[i], Match::Exact)).outcome; },
        [&](size_t i) { return is_installed(versions[i]); });
    result_.last_good = result_.versions[step.last_good];
    result_.first_bad = result_.versions[step.first_bad];
    result_.undecided.assign(result_.versions.begin() + step.last_good + 1, result_.versions.begin() + step.first_bad);
    attribute(versions[step.last_good], versions[step.first_bad]);

    disassemble_step();
    Pair across = pair_of(versions[step.last_good], versions[step.first_bad]);
    conclude(read(across));
    if (step.first_bad + 1 < versions.size()) mention_later_change(versions[step.first_bad]);
    publish(std::move(across));
  }

  const Report& build(const ToolchainSpec& spec) {
    const std::string id = id_of(spec);
    if (!builds_.contains(id)) build_all({side_of(id)});
    return builds_.at(id);
  }

  void build_all(const std::vector<Side>& sides) {
    Variants built = places_->build(sides, request_, gpu_sm_);
    for (size_t i = 0; i < sides.size(); ++i) builds_[sides[i].toolchain] = std::move(built.reports[i]);
  }

  /// Without a disassembler, the diff across the step ends at PTX.
  void disassemble_step() {
    if (std::exchange(request_.last_stage, "").empty()) return;
    const std::vector<Side> sides{side_of(result_.last_good), side_of(result_.first_bad)};
    Variants whole = places_->build(sides, request_, gpu_sm_);
    if (!std::ranges::all_of(whole.reports, was_built)) return;
    for (Report& report : whole.reports) builds_[report.label] = report;
  }

  Pair pair_of(const ToolchainSpec& first, const ToolchainSpec& second) {
    Pair pair{{{build(first), build(second)}, {request_.file, request_.file}}};
    if (limit_.needs_run() && std::ranges::all_of(pair.variants.reports, was_built)) {
      pair.run = places_->run(pair.variants);
      const std::vector<Diagnostic>& losses = places_->losses();
      const Diagnostic* fatal = first_error(losses);
      if (fatal != nullptr) throw MachineError(fatal->code, fatal->message);
    }
    return pair;
  }

  Reading read(const Pair& pair) const {
    const std::vector<Report>& reports = pair.variants.reports;
    Reading reading = measure(limit_, reports.front(), reports.back(), pair.difference());
    if (reading.shift != Shift::Unmeasured) return reading;
    for (const Report& report : reports) {
      if (const std::string error = first_error_line(report); !error.empty()) reading.detail = error;
    }
    return reading;
  }

  /// Only time has a direction, so that a version that is faster is not blamed for a later one that is slower.
  Outcome outcome_of(Shift shift) const {
    if (shift == Shift::Unmeasured) return Outcome::Skipped;
    if (limit_.metric == Metric::Time) return shift == direction_ ? Outcome::Bad : Outcome::Good;
    return shift == Shift::None ? Outcome::Good : Outcome::Bad;
  }

  Trial attempt(const ToolchainSpec& version, Match match) {
    Trial trial{.toolchain = id_of(version)};
    try {
      ToolchainSpec provided = version;
      trial.installed = provide(provided, match, observer_);
    } catch (const Failure& failure) {
      const std::string_view why = failure.what();
      trial.detail = "cannot be installed: " + std::string(why.substr(0, why.find('\n')));
      return trial;
    }
    Reading reading = read(pair_of(good_, version));
    trial.outcome = outcome_of(reading.shift);
    trial.detail = std::move(reading.detail);
    return trial;
  }

  /// Without an allowance, what counts as a change is scaled to the one that the ends show.
  void fit_limit(const Pair& ends) {
    const SideDifference* run = ends.difference();
    if (run == nullptr || result_.on.find('=') != std::string::npos) return;
    if (limit_.metric == Metric::Results) limit_.exact = read(ends).shift == Shift::None;
    if (limit_.metric == Metric::Time && run->time && run->time->verdict != TimeVerdict::NoDifference) {
      limit_.percent = true;
      limit_.allowance = 100 * std::min(std::abs(run->time->ratio_low - 1), std::abs(run->time->ratio_high - 1)) / 2;
    }
  }

  bool check_both_ends() {
    const bool installed_good = provide(good_, Match::Prefix, observer_);
    const bool installed_bad = provide(bad_, Match::Prefix, observer_);
    check_ends(good_, bad_);
    const std::string good = id_of(good_);
    const std::string bad = id_of(bad_);
    build_all({side_of(good), side_of(bad)});
    Pair ends = pair_of(good_, bad_);
    fit_limit(ends);
    const Reading reading = read(ends);
    direction_ = reading.shift;
    const bool differ = reading.shift == Shift::Better || reading.shift == Shift::Worse;
    if (reading.shift != Shift::Unmeasured) {
      const std::string own = limit_.needs_run() || limit_.metric == Metric::Code
                                  ? "the baseline"
                                  : measure(limit_, build(good_), build(good_), nullptr).detail;
      result_.trials = {{good, Outcome::Good, own, installed_good},
                        {bad, differ ? Outcome::Bad : Outcome::Good, reading.detail, installed_bad}};
    }
    if (differ) return true;

    const bool measured = reading.shift == Shift::None;
    result_.conclusion = measured
                             ? fmt::format("{} and {} do not differ in '{}' ({}), so there is nothing to search for",
                                           good, bad, result_.on, reading.detail)
                             : fmt::format("'{}' cannot be measured at both ends: {}", result_.on, reading.detail);
    publish(std::move(ends));
    const ExitStatus worst = std::max(report_.variants.front().status, report_.variants.back().status);
    report_.status = measured ? ExitStatus::BadInput : worst != ExitStatus::Success ? worst : ExitStatus::MachineLacks;
    if (measured || worst == ExitStatus::Success) {
      report_.diagnostics.push_back({Severity::Error, measured ? "no-change" : "limit-unmeasured", result_.conclusion});
    }
    return false;
  }

  /// A built-in assembler is stood in for by any ptxas of its release, as the last numbers of their versions differ.
  Trial attempt_swap(const PartSpec& front_end, const ToolVersion& assembler) {
    if (assembler.name == "ptxas")
      return attempt({front_end, PartSpec{PartKind::Ptxas, assembler.version}}, Match::Exact);
    const std::string release = assembler.version.substr(0, assembler.version.rfind('.'));
    return attempt({front_end, PartSpec{PartKind::Ptxas, release}}, Match::Prefix);
  }

  void attribute(const ToolchainSpec& before, const ToolchainSpec& after) {
    const ToolVersion old_assembler = assembler_of(build(before));
    const ToolVersion new_assembler = assembler_of(build(after));
    if (!before.front_end || before.front_end->text() == after.front_end->text()) {
      result_.culprit = Culprit::Assembler;
      result_.attribution = "the assembler did it: the front end is the same on both sides";
      return;
    }
    if (old_assembler == new_assembler && !old_assembler.name.empty()) {
      result_.culprit = Culprit::FrontEnd;
      result_.attribution = "the front end did it: both sides use " + old_assembler.name + " " + old_assembler.version;
      return;
    }
    if (old_assembler.name != "ptxas") {
      // If merely going through a separate ptxas makes a change, a swap would be blamed for it.
      const Trial control = attempt_swap(*before.front_end, old_assembler);
      if (control.outcome != Outcome::Good) {
        result_.swaps = {control};
        result_.attribution = "the front end and the assembler cannot be told apart: " + control.toolchain +
                              " does not stand in for the assembler inside " + old_assembler.name;
        return;
      }
    }
    result_.swaps = {attempt_swap(*after.front_end, old_assembler), attempt_swap(*before.front_end, new_assembler)};
    result_.culprit = find_culprit(result_.swaps.front().outcome, result_.swaps.back().outcome);
    result_.attribution = attribution_text(result_.culprit, result_.swaps.front(), result_.swaps.back());
  }

  void conclude(const Reading& across) {
    if (result_.undecided.empty()) {
      result_.conclusion = fmt::format("{} is the first to change '{}', after {} ({})", result_.first_bad, result_.on,
                                       result_.last_good, across.detail);
    } else {
      result_.conclusion =
          fmt::format("'{}' changes after {} and by {} ({}); {} had to be skipped, and may be the first", result_.on,
                      result_.last_good, result_.first_bad, across.detail, join(result_.undecided, ", "));
    }
  }

  /// The first step need not be the whole of the difference between the ends.
  void mention_later_change(const ToolchainSpec& first_bad) {
    if (limit_.needs_run()) return;
    const Reading rest = measure(limit_, build(first_bad), build(bad_), nullptr);
    if (outcome_of(rest.shift) != Outcome::Bad) return;
    report_.diagnostics.push_back({Severity::Note, "later-change",
                                   fmt::format("it changes again by {} ({}); to find that, bisect with --good {}",
                                               id_of(bad_), rest.detail, result_.first_bad)});
  }

  void publish(Pair pair) {
    report_.variants = std::move(pair.variants.reports);
    Comparison comparison = compare_builds(report_.variants);
    comparison.run = std::move(pair.run);
    report_.comparison = std::make_shared<const Comparison>(std::move(comparison));
    report_.bisection = std::make_shared<const Bisection>(result_);
    summarize_variants(report_);
  }

  JobRequest request_;
  Report& report_;
  const JobObserver& observer_;
  Limit limit_;
  ToolchainSpec good_;
  ToolchainSpec bad_;
  std::optional<DiffPlaces> places_;
  std::optional<int> gpu_sm_;
  Shift direction_ = Shift::None;  ///< Of the bad end.
  std::map<std::string, Report> builds_;
  Bisection result_;
};

}  // namespace

void bisect(const JobRequest& request, Report& report, const JobObserver& observer) {
  const BisectOptions& options = request.bisect;
  if (request.file.ends_with(".json")) {
    Report saved = report_from_json(read_file(request.file), request.file);
    if (!saved.bisection || options != BisectOptions()) {
      throw InputError("usage", "a saved report is used as it is; to search, name its source or launch file",
                       {request.file});
    }
    report = std::move(saved);
    report.kind = JobKind::Bisect;
    return;
  }
  if (options.good.empty() || options.bad.empty() || options.on.empty()) {
    throw InputError("usage", "bisect needs --good ID, --bad ID and --on results|time|registers|spills|shared|code");
  }
  Bisector(request, report, observer).run();
}

}  // namespace tilescope::jobs
