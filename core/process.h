#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

/// The moment `seconds` from now.
Deadline deadline_in(double seconds);

/// A program to start. No shell ever sees it.
struct Command {
  std::vector<std::string> argv;         ///< A first word with no slash is looked up in PATH.
  std::vector<std::string> environment;  ///< "NAME=value" entries, laid over our own environment.
  /// Lets the child ask for a password on our terminal, as ssh may. Otherwise it gets a process group of its own, so
  /// that `kill` ends its descendants too.
  bool shares_terminal = false;
};

/// How a process ended.
struct ProcessExit {
  int code = 0;
  int signal = 0;  ///< The signal that ended it, or 0 if it exited.

  bool succeeded() const { return code == 0 && signal == 0; }
  /// "exited with status 2", "was killed by signal 11 (Segmentation fault)".
  std::string describe() const;
};

/// A running child with pipes to its three streams. It is killed when this object is destroyed, and also when the
/// thread that started it ends, however that comes about. If this process is killed, the child's group gets SIGTERM.
class ChildProcess {
 public:
  /// Throws MachineError ("cannot-start") if the program cannot be started.
  explicit ChildProcess(const Command& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Queues bytes for the child's stdin; `pump` delivers them. A child that no longer reads is not an error.
  void send(std::string_view bytes);
  /// Closes the child's stdin once all that is queued has been delivered.
  void close_input();

  enum class State { Running, Ended, TimedOut };
  /// Waits until the child writes something, ends, or the deadline passes. What it wrote is appended to `out` and
  /// `err`. Throws MachineError ("tool-failed") before a child that prints without end has filled the memory.
  State pump(std::string& out, std::string& err, Deadline deadline = {});

  void kill();
  /// Blocks until the child is gone. Call it after `pump` says Ended, or after `kill`.
  ProcessExit wait();

 private:
  void deliver_input();

  std::string name_;
  int pid_ = -1;
  std::array<int, 2> tether_{-1, -1};
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  bool own_group_ = false;
  bool closing_input_ = false;
  std::string queued_;
  size_t delivered_ = 0;
  std::optional<ProcessExit> exit_;
};

struct ProcessResult {
  ProcessExit exit;
  bool timed_out = false;  ///< It was killed at the deadline.
  std::string out;
  std::string err;

  bool succeeded() const { return exit.succeeded() && !timed_out; }
};

/// Runs a program to its end with `input` on its stdin. Throws MachineError if it cannot be started.
ProcessResult run_process(const Command& command, std::string_view input = {}, Deadline deadline = {});

/// Splits "ssh -p 22 'my host'" into words, honouring quotes and backslashes and expanding nothing.
/// Throws InputError for an open quote.
std::vector<std::string> split_command_line(std::string_view line);

/// The last `count` lines of a program's output, for an error message.
std::string last_lines(std::string_view output, size_t count);

}  // namespace tilescope
