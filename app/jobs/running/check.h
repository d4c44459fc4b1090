#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/jobs/running/interpretation.h"
#include "app/jobs/running/roles.h"
#include "core/run_result.h"
#include "core/tensor_file.h"
#include "profiler/poisoned_run.h"
#include "profiler/tolerance.h"

namespace tilescope::jobs {

/// All that a run produced. The result under test is `gpu` if there is one, else `declared`; the reference is
/// `expected` if there is one, else `wide`.
struct Evidence {
  const Launch& launch;
  const ir::Kernel* kernel = nullptr;
  TensorSet inputs;
  TensorRoles roles;
  bool programs_communicate = false;
  bool may_use_tensor_cores = true;  ///< False if the PTX shows that it does not.

  std::optional<profiler::GpuOutputs> gpu;
  std::optional<std::map<std::string, Array>> expected;
  std::unique_ptr<Interpretation> declared;
  std::unique_ptr<Interpretation> wide;  ///< At float64.
  /// Made only once something looks wrong: at float64, with every near tie pushed up, and down.
  std::array<std::unique_ptr<Interpretation>, 2> nudged;

  const TensorSet& results() const { return gpu ? gpu->tensors : declared->tensors(); }
  /// The interpretation that limits what can be compared, if any does.
  const Interpretation* limiting() const;
  /// Whether what `run` wrote to this tensor is final.
  bool determines(const Interpretation& run, const Tensor& tensor) const;
  /// Whether an element may be the work of more than one program.
  bool is_shared(const Tensor& tensor) const;
  /// Whether every interpretation has its final value of that element.
  bool covers(const Tensor& tensor, int64_t index) const;
  /// Those that there are.
  std::vector<Interpretation*> interpretations() const;
  bool is_output(const Tensor& tensor) const;
  bool has_toolchain_reference() const { return expected && launch.reference.kind == ReferenceSpec::Kind::Toolchain; }
};

/// A wrong element, and the place of its finding in the assessment.
struct Symptom {
  int64_t index;
  size_t finding;
};

/// What one output was held to. It refers to the evidence.
struct ComparedOutput {
  profiler::Elements actual;
  profiler::Elements expected;
  profiler::Mask compared;
  profiler::Mask written;  ///< Empty unless the output had to be written whole, and was not.
  Tolerance tolerance;
  profiler::Slack slack;
  profiler::ToleranceBasis basis;
  std::optional<Symptom> non_finite;       ///< The first.
  std::optional<Symptom> shared_nan;       ///< The first that the reference has too.
  std::optional<Symptom> mismatch;         ///< The worst.
  std::optional<Symptom> hidden_mismatch;  ///< See profiler/hidden_mismatch.h.
};

struct Assessment {
  std::vector<OutputResult> outputs;
  std::map<std::string, ComparedOutput> compared;
  std::vector<Diagnostic> findings;
  std::vector<std::string> undetermined;  ///< Outputs of which a sample of the programs says nothing.
};

/// Checks each output for `unwritten`, `non-finite` and `mismatch`, and that inputs are unchanged. The findings
/// say what is wrong, and causes/explain.h adds why.
Assessment assess(const Evidence& evidence);

/// The tolerance that an output would get from a reference that is close to it.
Tolerance tolerance_around(const Evidence& evidence, const Tensor& tensor);

}  // namespace tilescope::jobs
