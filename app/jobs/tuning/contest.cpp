#include "app/jobs/tuning/contest.h"

#include <algorithm>

#include "core/first_error.h"

namespace tilescope::jobs {
namespace {

using Step = TrialOptions::Step;

/// A brief timing is good to a few percent, and a GPU's timer to about a microsecond.
constexpr double kFinalistShare = 1.1;
constexpr double kFinalistSlackUs = 1;
constexpr size_t kMostFinalists = 8;

TrialOutcome outcome_of(ExitStatus status, const std::string& code) {
  if (code == "gpu-fault") return TrialOutcome::Crashed;
  if (code == "timeout") return TrialOutcome::Hung;
  if (status == ExitStatus::CheckFailed) return TrialOutcome::Wrong;
  return code == "shared-memory" || code == "limit" || code == "registers" ? TrialOutcome::TooLarge
                                                                           : TrialOutcome::Failed;
}

void copy_results(const Candidate& from, Candidate& to) {
  to.outcome = from.outcome;
  to.detail = from.detail;
  to.time_us = from.time_us;
  to.timed_launches = from.timed_launches;
  to.finalist = from.finalist;
  to.resumed = from.resumed;
}

/// Those that passed, each code once, the fastest first.
std::vector<size_t> contenders(const std::vector<Candidate>& candidates) {
  std::vector<size_t> order;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].outcome == TrialOutcome::Pass && candidates[i].time_us && !candidates[i].same_as)
      order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(*candidates[i].time_us, i); });
  return order;
}

void race(std::vector<Candidate>& candidates, const std::vector<size_t>& members, const FinalStep& step) {
  const Report report = step(Step::Race, members);
  if (report.status == ExitStatus::Success) {
    check(report.variants.size() == members.size(), "a race lacks some times");
    for (size_t i = 0; i < members.size(); ++i) {
      Candidate& candidate = candidates[members[i]];
      candidate.time_us = report.variants[i].run.value().time_us;
      candidate.timed_launches = report.variants[i].run->timed_launches;
      candidate.finalist = true;
    }
  } else if (members.size() == 1) {
    take_outcome(report, candidates[members.front()]);
  } else {
    // Nothing tells which of them crashed or hung.
    for (const size_t member : members) race(candidates, {member}, step);
  }
}

/// One round of the finals. False if nobody is left.
bool hold_round(Ranking& ranking, const FinalStep& step) {
  std::vector<Candidate>& candidates = ranking.candidates;
  const std::vector<size_t> all = contenders(candidates);
  if (all.empty()) return false;
  const auto time_of = [&](size_t index) { return *candidates[index].time_us; };
  std::vector<size_t> members;
  for (const size_t index : all) {
    const bool is_near = time_of(index) <= kFinalistShare * time_of(all.front()) + kFinalistSlackUs;
    if ((is_near && members.size() < kMostFinalists) || index == 0) members.push_back(index);
  }
  for (Candidate& candidate : candidates) candidate.finalist = false;
  race(candidates, members, step);
  const std::vector<size_t> after = contenders(candidates);
  // If one has dropped out, those that it kept out of this round may now win.
  const auto is_out = [&](size_t index) { return !candidates[index].finalist; };
  if (std::ranges::any_of(members, is_out)) return true;
  const size_t fastest = *std::ranges::find_if_not(after, is_out);
  const Report report = step(Step::Confirm, {fastest});
  if (report.status == ExitStatus::Success && report.run && report.run->verdict == Verdict::Pass) {
    ranking.best = fastest;
  } else {
    take_outcome(report, candidates[fastest]);
  }
  return true;
}

}  // namespace

void take_outcome(const Report& report, Candidate& candidate) {
  const Diagnostic* error = first_error(report.diagnostics);
  const RunResult run = error == nullptr ? report.run.value_or(RunResult{}) : RunResult{};
  candidate.time_us = run.time_us;
  candidate.timed_launches = run.timed_launches;
  candidate.finalist = false;
  if (error != nullptr) {
    candidate.outcome = outcome_of(report.status, error->code);
    candidate.detail = error->message;
  } else {
    candidate.outcome = run.verdict == Verdict::Pass ? TrialOutcome::Pass : TrialOutcome::Unchecked;
    candidate.detail = run.summary;
  }
}

Contest::Contest(Ranking start)
    : ranking(std::move(start)), states_(ranking.candidates.size(), State::Unbuilt), codes_(states_.size()) {}

std::optional<size_t> Contest::take_unbuilt() {
  const auto found = std::ranges::find(states_, State::Unbuilt);
  if (found == states_.end()) return std::nullopt;
  *found = State::Building;
  return found - states_.begin();
}

void Contest::set_built(size_t index, std::string code) {
  states_[index] = code.empty() ? State::Done : State::Built;
  codes_[index] = std::move(code);
}

std::optional<size_t> Contest::first_built() const {
  for (size_t i = 0; i < states_.size() && states_[i] > State::Building; ++i) {
    if (!codes_[i].empty()) return i;
  }
  return std::nullopt;
}

std::optional<size_t> Contest::take_untried() {
  if (states_.front() < State::Built) return std::nullopt;
  for (size_t i = 0; i < states_.size(); ++i) {
    if (states_[i] != State::Built) continue;
    size_t twin = 0;
    while (twin < states_.size() && (states_[twin] < State::Trying || codes_[twin] != codes_[i])) ++twin;
    if (twin == states_.size()) {
      states_[i] = State::Trying;
      return i;
    }
    if (states_[twin] != State::Done) continue;
    copy_results(ranking.candidates[twin], ranking.candidates[i]);
    states_[i] = State::Done;
  }
  return std::nullopt;
}

void Contest::put_back(size_t index) { states_[index] = State::Built; }

void Contest::set_tried(size_t index) { states_[index] = State::Done; }

size_t Contest::count_done() const { return std::ranges::count(states_, State::Done); }

std::optional<double> Contest::best_us() const {
  const std::vector<size_t> order = contenders(ranking.candidates);
  return order.empty() ? std::nullopt : ranking.candidates[order.front()].time_us;
}

void Contest::mark_twins() {
  for (size_t i = 0; i < codes_.size(); ++i) {
    const size_t first = std::ranges::find(codes_, codes_[i]) - codes_.begin();
    if (first < i && !codes_[i].empty()) ranking.candidates[i].same_as = first;
  }
}

void hold_finals(Ranking& ranking, const FinalStep& step) {
  while (!ranking.best && hold_round(ranking, step)) {
  }
  for (Candidate& candidate : ranking.candidates) {
    if (candidate.same_as) copy_results(ranking.candidates[*candidate.same_as], candidate);
  }
}

}  // namespace tilescope::jobs
