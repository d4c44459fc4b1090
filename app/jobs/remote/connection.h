#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "app/jobs/remote/link_messages.h"
#include "core/diagnostic.h"
#include "core/job.h"
#include "core/process.h"

namespace tilescope::jobs {

/// "the runner `ssh host`", for messages.
std::string runner_name(const std::string& runner);

/// A script of far_shell.h, running behind a runner. Whatever goes wrong is a MachineError with code `runner`.
class Connection {
 public:
  Connection(std::string runner, const std::string& script);
  /// Lets the runner end by itself if it can, so that a job or a login is closed properly.
  ~Connection();

  /// What the script says first, after any banner. There is no limit to the wait, as a queue has none.
  LinkLine first_words(const JobObserver& observer, const std::stop_token& stop);

  void send(std::string_view bytes) { process_.send(bytes); }
  void close_input() { process_.close_input(); }

  /// The next line, or nothing if none is complete after a moment.
  std::optional<std::string> listen();
  /// For how long `listen` has heard nothing at all. Time in which we were suspended does not count.
  double silent_seconds() const { return silent_seconds_; }
  bool is_open();

  /// Gives what was printed to stderr since the last call.
  std::string take_errors();

  /// Throws "the runner `...` <what>", with the end of its stderr.
  [[noreturn]] void fail(const std::string& what);

 private:
  std::string runner_;
  ChildProcess process_;
  std::string out_;
  std::string err_;
  size_t heard_bytes_ = 0;
  double silent_seconds_ = 0;
  bool greeted_ = false;
  bool failed_ = false;
};

}  // namespace tilescope::jobs
