#pragma once

#include <optional>
#include <vector>

#include "compiler/toolchain/sanitizer.h"
#include "core/report.h"
#include "core/tensor.h"

namespace tilescope::jobs {

/// Puts compute-sanitizer's records in the terms of the source and the launch. The arguments must outlive it.
class SanitizerFindings {
 public:
  SanitizerFindings(const Report& report, const JobRequest& request, const TensorSet& inputs)
      : report_(report), request_(request), inputs_(inputs) {}

  /// Adds one finding for each code and line, in place of any that came from elsewhere. `addresses` are those that
  /// the storages had.
  void add(const std::vector<toolchain::SanitizerRecord>& records, const std::vector<uint64_t>& addresses,
           std::vector<Diagnostic>& findings);

 private:
  /// Innermost first, and never empty.
  std::vector<SourcePosition> places_of(const toolchain::SanitizerAccess& access);
  std::string describe_address(const toolchain::SanitizerRecord& record, const std::vector<uint64_t>& addresses) const;
  Diagnostic describe(const toolchain::SanitizerRecord& record, const std::vector<uint64_t>& addresses);
  Diagnostic describe_race(const toolchain::SanitizerRecord& record);
  Diagnostic finding_at(const toolchain::SanitizerAccess& access, Severity severity, std::string code,
                        std::string message);

  const Report& report_;
  const JobRequest& request_;
  const TensorSet& inputs_;
  std::optional<Listing> sass_;
  std::vector<Diagnostic> added_;
};

}  // namespace tilescope::jobs
