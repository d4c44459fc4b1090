#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "core/job_protocol.h"

namespace tilescope::worker {

/// Runs no destructors: a job may be under way on another thread, and a GPU driver may never return from its own.
[[noreturn]] void quit();

/// The real stdin and stdout, out of the reach of libraries, kernels that print, and child processes.
class Channel {
 public:
  Channel();

  void send(std::string_view line);
  void send(const WorkerMessage& message) { send(encode_message(message)); }

  /// Appends what comes next. Returns false at the end of the input.
  bool receive(std::string& buffer) const;

 private:
  int input_;
  int output_;
  std::mutex sending_;
};

}  // namespace tilescope::worker
