#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/job.h"
#include "core/report.h"

// What `tilescope worker` speaks: one JSON object a line. It writes Hello when it starts. To each request on its stdin
// it answers with any number of Progress, Stage and Draft messages and then one Report, or with Skipped alone if a
// newer request was already waiting. It exits when its stdin closes, even in the middle of a job.

namespace tilescope {

/// Raised whenever a request or a message changes shape.
constexpr int kProtocolVersion = 1;

/// The generation of a report that ends whichever request is waiting, because the conversation itself broke down.
constexpr uint64_t kEveryGeneration = UINT64_MAX;

struct WorkerMessage {
  enum class Kind { Hello, Progress, Stage, Draft, Report, Skipped };

  Kind kind = Kind::Hello;
  uint64_t generation = 0;  ///< That of the request being answered.
  int protocol = 0;         ///< Hello.
  std::string version;      ///< Hello.
  Progress progress;        ///< Progress.
  Listing stage;            ///< Stage. The report holds it again.
  Report report;            ///< Report; or Draft, without its stages.
  bool last = false;        ///< Report: the worker now exits, as it does after a GPU fault. Start another.
};

/// Both give one line, with its newline.
std::string encode_request(const JobRequest& request);
std::string encode_message(const WorkerMessage& message);

/// Throws InputError for a line that is not a request.
JobRequest decode_request(std::string_view line);

/// Gives nothing for a line that is not a message, such as the greeting of a login shell behind ssh.
/// A damaged message becomes a failed report.
std::optional<WorkerMessage> decode_message(std::string_view line);

/// Removes the first complete line from `buffer` and returns it without its newline.
std::optional<std::string> take_line(std::string& buffer);

}  // namespace tilescope
