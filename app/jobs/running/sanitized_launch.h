#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "core/report.h"

// The process that compute-sanitizer watches: `tilescope sanitized-launch FOLDER` fills the tensors and launches once.

namespace tilescope::jobs {

constexpr std::string_view kSanitizedLaunchCommand = "sanitized-launch";

/// The other end of that process.
class SanitizedLaunch {
 public:
  SanitizedLaunch(const Report& report, uint64_t seed, int device);

  /// Forgets the last outcome.
  std::vector<std::string> command() const;

  struct Outcome {
    std::vector<uint64_t> addresses;  ///< Of the storages, once they were allocated.
    bool finished = false;
    bool crashed = false;
    std::string error;  ///< What stopped it, the kernel's crash included.
  };
  Outcome outcome() const;

 private:
  TemporaryDirectory folder_;
};

/// The process's `main`.
int serve_sanitized_launch(const std::string& folder);

}  // namespace tilescope::jobs
