#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/jobs/running/check.h"
#include "app/jobs/running/gpu.h"
#include "app/jobs/running/peer.h"
#include "app/jobs/running/reference.h"
#include "app/jobs/running/sides.h"

namespace tilescope::jobs {

/// Throws unless `device` (nothing is the CPU) can run this build. Then finds the files of a saved report's launch.
void prepare_to_run(const BuiltSide& side, const std::optional<profiler::DeviceInfo>& device);

/// Whether two sets have the same tensors in the same order, laid out and filled alike.
bool same_tensors(const TensorSet& first, const TensorSet& second);

/// Runs and validates one build that `prepare_to_run` has accepted. The arguments must outlive it.
class LaunchRun {
 public:
  LaunchRun(const BuiltSide& side, const JobRequest& request, const std::optional<profiler::DeviceInfo>& device,
            const JobObserver& observer);

  /// Fills the report's `run`, with its time on a GPU.
  void run_alone();
  /// Leaves the timing to the caller, and launches twice to see which outputs vary. Takes from `previous`, if there is
  /// one, the reference's values and the interpretations that would come out the same.
  void run_as_side(LaunchRun* previous);

  bool crashed() const { return crashed_; }
  const Evidence& evidence() const { return evidence_; }
  /// Empty if nothing could be compared.
  const Assessment& assessment() const { return assessment_; }
  /// The program and the store that write an element, if any does. Interprets more of the launch if it must.
  std::optional<interpreter::Writer> find_writer(const Tensor& tensor, int64_t index, const JobObserver& observer);
  const std::set<std::string>& varying_outputs() const { return varying_; }
  /// Whether both interpret the same tile IR with the same arguments.
  bool has_same_source(const BuiltSide& other) const;

 private:
  void run();
  int64_t count_programs() const;
  void prepare_inputs();
  void protect_files_from_saving() const;
  void save(std::string_view folder, const TensorSet& tensors) const;

  void run_on_gpu();
  void time(profiler::GpuLaunch& launch);
  void find_varying_outputs(LoadedBuild& loaded);

  bool has_reference() const { return user_reference_ || peer_; }
  bool can_take_from_previous() const;
  void compute_reference();

  Effort effort(double share = 1) const;
  std::unique_ptr<Interpretation> interpret(interpreter::Precision precision, const Effort& effort) const;
  std::unique_ptr<Interpretation> interpret_again(const Interpretation& first, interpreter::Precision precision,
                                                  bool wholly) const;
  void interpret_alone();
  void interpret_beside_gpu();
  void look_closer();
  void take_interpreter_findings();

  std::string describe_access_checks() const;
  std::string describe_check();
  void conclude(std::string summary);

  const BuiltSide& side_;
  Report& report_;
  const JobRequest& request_;
  const std::optional<profiler::DeviceInfo>& device_;
  const JobObserver& observer_;
  bool is_side_ = false;
  LaunchRun* previous_ = nullptr;

  Evidence evidence_;
  std::optional<UserReference> user_reference_;
  std::optional<PeerReference> peer_;
  bool crashed_ = false;
  std::set<std::string> varying_;
  Assessment assessment_;
  std::vector<Diagnostic> findings_;
  RunResult result_;
};

}  // namespace tilescope::jobs
