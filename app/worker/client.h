#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job.h"
#include "core/report.h"

namespace tilescope::worker {

struct ClientOptions {
  std::vector<std::string> worker;  ///< The worker's command.
  std::function<void(const Progress&)> progress = [](const Progress&) {};
  /// Receives what the job printed, such as the output of a kernel or of a Python reference.
  std::function<void(std::string_view)> print = [](std::string_view) {};
};

/// Does one job in a new worker and waits for it. Always gives a report, even if the worker cannot be started, dies,
/// or has to be killed.
Report execute_in_worker(const JobRequest& request, const ClientOptions& options);

}  // namespace tilescope::worker
