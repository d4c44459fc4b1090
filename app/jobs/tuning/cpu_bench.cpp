#include <fmt/core.h>

#include "app/jobs/tuning/bench.h"

namespace tilescope::jobs {
namespace {

constexpr double kAnchorSeconds = 4;
constexpr double kCandidateSeconds = 0.25;

class CpuBench : public Bench {
 public:
  CpuBench(SavedBuild anchor, const TrialCall& call) : problem_(std::move(anchor), call.request) {
    call.observer.progress({"computing the reference"});
    problem_.compute_reference([] {});
    if (problem_.has_user_reference()) return;
    problem_.interpret(problem_.anchor(), kAnchorSeconds, call.observer);
    const Interpretation* run = problem_.evidence().declared.get();
    if (run == nullptr || !run->complete()) {
      problem_.reference = "nothing, as there is no [reference] and the launch is too large to interpret whole";
      return;
    }
    Report own;
    conclude_trial(problem_.assess(call.observer), problem_.interpreter_findings(), own);
    problem_.expect_anchor(run->tensors(), own.diagnostics);
  }

  Problem& problem() override { return problem_; }

  void try_out(const SavedBuild& candidate, const TrialCall& call) override {
    problem_.interpret(candidate, kCandidateSeconds, call.observer);
    const Evidence& evidence = problem_.evidence();
    if (!evidence.declared) {
      call.report.run = {.summary = "the interpreter cannot run it"};
      return;
    }
    conclude_trial(problem_.assess(call.observer), problem_.interpreter_findings(), call.report);
    RunResult& run = *call.report.run;
    if (run.verdict != Verdict::Pass) return;
    if (!evidence.expected) {
      run = {.summary = "only its accesses were checked"};
    } else if (candidate.report.model) {
      run = {.summary = "only its source was checked, as running this toolchain's code needs a GPU"};
    } else if (!evidence.declared->complete()) {
      const interpreter::Interpreter& engine = evidence.declared->engine();
      run.summary = fmt::format("on {} of {} programs", engine.programs_run(), engine.order().size());
    }
  }

  void race(const std::vector<SavedBuild>& /*candidates*/, const TrialCall& /*call*/) override {
    throw InputError("usage", "the CPU times nothing");
  }

  void confirm(const SavedBuild& candidate, const TrialCall& call) override { try_out(candidate, call); }

 private:
  Problem problem_;
};

}  // namespace

std::unique_ptr<Bench> make_cpu_bench(SavedBuild anchor, const TrialCall& call) {
  return std::make_unique<CpuBench>(std::move(anchor), call);
}

}  // namespace tilescope::jobs
