#pragma once

#include <string>
#include <vector>

#include "compiler/toolchain/tools.h"
#include "core/report.h"
#include "core/tensor.h"
#include "profiler/devices.h"

namespace tilescope::jobs {

/// A sentence to end a message with, which offers `--sanitize`; "" if that was given, or cannot be.
std::string offer_sanitizer(const JobRequest& request);

/// Runs a report's launch under compute-sanitizer, in other processes. The arguments must outlive it.
class Sanitizer {
 public:
  /// Throws MachineError if it is not installed.
  Sanitizer(const Report& report, const JobRequest& request, const JobObserver& observer);

  /// Adds to `findings`, and returns whether every tool gave its verdict. One that cannot is a warning, except that
  /// memcheck's failure is thrown as MachineError if there is no error to show anyway.
  bool run(const profiler::DeviceInfo& device, const TensorSet& inputs, std::vector<Diagnostic>& findings) const;

 private:
  const Report& report_;
  const JobRequest& request_;
  const JobObserver& observer_;
  toolchain::Tool tool_;
};

}  // namespace tilescope::jobs
