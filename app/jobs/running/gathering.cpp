#include "app/jobs/running/gathering.h"

#include <algorithm>

#include "app/jobs/running/host_memory.h"
#include "compiler/interpreter/ties.h"
#include "core/diff/ptx_statements.h"
#include "core/same_line.h"

namespace tilescope::jobs {

bool may_use_tensor_cores(const Report& build) {
  const Listing* ptx = build.stage("ptx");
  const auto is_mma = [](const diff::PtxStatement& statement) {
    return statement.kind == diff::PtxStatement::Kind::Instruction &&
           diff::ptx_class(statement.opcode()) == diff::InstructionClass::Tensor;
  };
  return ptx == nullptr || std::ranges::any_of(diff::ptx_statements(*ptx), is_mma);
}

std::vector<Diagnostic> findings_of(const Interpretation& run, const Evidence& evidence) {
  std::vector<Diagnostic> found = run.engine().diagnostics();
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (!evidence.roles.at(tensor.name).written) continue;
    for (Diagnostic& finding : run.engine().undefined_values(tensor)) {
      const auto repeats = [&](const Diagnostic& old) {
        return old.code == finding.code && same_line(old.position, finding.position);
      };
      if (std::ranges::none_of(found, repeats)) found.push_back(std::move(finding));
    }
  }
  return found;
}

bool is_about_ending(const Diagnostic& finding) { return finding.code == "limit" || finding.code == "endless-loop"; }

bool has_stopped_interpretation(const Evidence& evidence) {
  return std::ranges::any_of(evidence.interpretations(),
                             [](const Interpretation* run) { return run->engine().stopped(); });
}

bool look_for_near_ties(Evidence& evidence,
                        const std::function<std::unique_ptr<Interpretation>(int nudge)>& interpret) {
  if (!interpreter::has_jumps(*evidence.kernel) || !has_room_for_ties(evidence)) return false;
  evidence.nudged[0] = interpret(1);
  evidence.nudged[1] = interpret(-1);
  // A kernel that branches on floats may stop when they are moved.
  if (has_stopped_interpretation(evidence)) evidence.nudged = {};
  return evidence.nudged[0] != nullptr;
}

}  // namespace tilescope::jobs
