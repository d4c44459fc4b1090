#include "app/jobs/tuning/problem.h"

#include <algorithm>
#include <future>

#include "app/jobs/compile.h"
#include "app/jobs/profiling/warm_gpu.h"
#include "app/jobs/running/gathering.h"
#include "app/jobs/running/peer.h"
#include "app/jobs/running/reference.h"
#include "core/first_error.h"

namespace tilescope::jobs {
namespace {

using interpreter::Precision;

constexpr double kTieSeconds = 16;

}  // namespace

Problem::Problem(SavedBuild anchor, const JobRequest& request)
    : anchor_(std::move(anchor)),
      python_(request.python),
      is_full_(request.full),
      evidence_{*anchor_.report.launch, anchor_.kernel ? &*anchor_.kernel : nullptr} {
  evidence_.inputs = make_inputs(evidence_.launch, request.seed);
  evidence_.roles = infer_roles(evidence_.inputs, evidence_.kernel, source_abi(anchor_.report));
  evidence_.may_use_tensor_cores = may_use_tensor_cores(anchor_.report);
}

bool Problem::has_user_reference() const {
  const ReferenceSpec::Kind kind = evidence_.launch.reference.kind;
  return kind == ReferenceSpec::Kind::Python || kind == ReferenceSpec::Kind::Files;
}

void Problem::compute_reference(const std::function<void()>& meanwhile) {
  if (!has_user_reference()) return meanwhile();
  auto expected = std::async(std::launch::async, [this, roles = evidence_.roles] {
    const UserReference user(evidence_.launch, python_);
    return std::pair(user.compute(evidence_.inputs, roles), user.describe());
  });
  meanwhile();
  std::tie(evidence_.expected, reference) = expected.get();
}

void Problem::expect_anchor(const TensorSet& results, const std::vector<Diagnostic>& findings) {
  if (const Diagnostic* error = first_error(findings)) {
    Diagnostic refusal = *error;
    refusal.message.insert(0, "with no [reference], candidates are compared with the launch as written, which fails: ");
    throw Failure(ExitStatus::CheckFailed, std::move(refusal));
  }
  std::map<std::string, Array> arrays;
  for (const Tensor& tensor : results.tensors()) {
    if (evidence_.roles.at(tensor.name).written) arrays.emplace(tensor.name, copy_of(results, tensor));
  }
  evidence_.expected = std::move(arrays);
  // As with another toolchain's results, these have rounding errors of their own.
  anchor_.report.launch->reference.kind = ReferenceSpec::Kind::Toolchain;
  reference = "the results of " + anchor_.report.label + ", as there is no [reference]";
}

void Problem::forget_interpretations() {
  evidence_.declared.reset();
  evidence_.wide.reset();
  evidence_.nudged = {};
}

void Problem::interpret(const SavedBuild& build, double seconds, const JobObserver& observer) {
  forget_interpretations();
  interpreted_ = build;
  evidence_.kernel = interpreted_.kernel ? &*interpreted_.kernel : nullptr;
  if (evidence_.kernel == nullptr) return;
  const Abi& abi = source_abi(interpreted_.report);
  for (const auto& [name, role] : infer_roles(evidence_.inputs, evidence_.kernel, abi)) {
    evidence_.roles.at(name).atomic = role.atomic;
  }
  evidence_.programs_communicate = programs_communicate(*evidence_.kernel, abi, evidence_.inputs);
  const auto run = [&](Precision precision, const Effort& effort) {
    return std::make_unique<Interpretation>(*evidence_.kernel, abi, *interpreted_.report.launch, evidence_.inputs,
                                            precision, effort, observer);
  };
  Effort effort{.seconds = is_full_ ? std::nullopt : std::optional(seconds),
                .seconds_for_one_program = kProgramSeconds};
  try {
    evidence_.declared = run(Precision::Declared, effort);
    if (evidence_.declared->engine().stopped()) return;
    effort.seconds.reset();
    effort.most_programs = evidence_.declared->engine().programs_run();
    effort.one_thread = evidence_.declared->has_one_thread();
    evidence_.wide = run(Precision::Float64, effort);
  } catch (const InputError&) {
    // What the interpreter cannot run gets its tolerances from the dtypes and shapes.
    forget_interpretations();
  }
}

std::vector<Diagnostic> Problem::interpreter_findings() const {
  if (!evidence_.declared) return {};
  std::vector<Diagnostic> found = findings_of(*evidence_.declared, evidence_);
  if (evidence_.gpu) std::erase_if(found, is_about_ending);
  return found;
}

bool Problem::may_be_near_ties(const Assessment& assessment) const {
  if (!evidence_.wide || evidence_.nudged[0]) return false;
  return std::ranges::any_of(assessment.outputs, [](const OutputResult& output) {
    return output.mismatched > 0 && output.mismatched <= output.compared / 4 + 1;
  });
}

Assessment Problem::assess(const JobObserver& observer) {
  observer.progress({"comparing"});
  Assessment assessment = jobs::assess(evidence_);
  if (!may_be_near_ties(assessment)) return assessment;
  Effort effort{.seconds = kTieSeconds, .seconds_for_one_program = kProgramSeconds};
  const auto nudged = [&](int nudge) {
    effort.nudge = nudge;
    auto run = std::make_unique<Interpretation>(*evidence_.kernel, source_abi(interpreted_.report),
                                                *interpreted_.report.launch, evidence_.inputs, Precision::Float64,
                                                effort, observer);
    // Both directions must see the same programs.
    effort.most_programs = run->engine().programs_run();
    effort.seconds.reset();
    return run;
  };
  if (look_for_near_ties(evidence_, nudged)) assessment = jobs::assess(evidence_);
  return assessment;
}

void conclude_trial(const Assessment& assessment, std::vector<Diagnostic> findings, Report& report) {
  findings.insert(findings.end(), assessment.findings.begin(), assessment.findings.end());
  const bool failed = first_error(findings) != nullptr;
  const bool compared = assessment.undetermined.empty() &&
                        std::ranges::any_of(assessment.outputs, [](const auto& output) { return output.compared > 0; });
  report.run = {.verdict = failed     ? Verdict::Fail
                           : compared ? Verdict::Pass
                                      : Verdict::Unchecked,
                .summary = failed || compared ? "" : "nothing was compared"};
  report.diagnostics = std::move(findings);
  if (failed) report.status = ExitStatus::CheckFailed;
}

}  // namespace tilescope::jobs
