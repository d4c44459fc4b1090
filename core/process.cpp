#include "core/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "core/diagnostic.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope {
namespace {

using Clock = std::chrono::steady_clock;

/// A descendant may hold a dead child's pipes open, so a quiet child is looked at this often.
constexpr int kLivenessCheckMs = 200;
constexpr size_t kMostUnreadMebibytes = 512;

void close_descriptor(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

MachineError cannot_start(const std::string& program, const std::string& reason) {
  return {"cannot-start", "cannot start '" + program + "': " + reason};
}

struct Pipe {
  int read_end = -1;
  int write_end = -1;

  explicit Pipe(const std::string& program) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start(program, std::strerror(errno));
    read_end = above_standard_streams(ends[0]);
    write_end = above_standard_streams(ends[1]);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close_descriptor(read_end);
    close_descriptor(write_end);
  }

  /// If we were started with a stream closed, a pipe could take its number and be overwritten in the child.
  static int above_standard_streams(int descriptor) {
    if (descriptor > STDERR_FILENO) return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
  }
};

int take_nonblocking(int& descriptor) {
  fcntl(descriptor, F_SETFL, O_NONBLOCK);
  return std::exchange(descriptor, -1);
}

/// A child's death signal does not reach its descendants. So we hold both ends of a pipe, and whichever the kernel
/// closes first when we die, the other one signals the whole group.
std::array<int, 2> tie_group(Pipe& pipe, pid_t group) {
  for (const int end : {pipe.read_end, pipe.write_end}) {
    fcntl(end, F_SETOWN, -group);
    fcntl(end, F_SETSIG, SIGTERM);
    fcntl(end, F_SETFL, O_ASYNC);
  }
  return {std::exchange(pipe.read_end, -1), std::exchange(pipe.write_end, -1)};
}

std::vector<std::string> merged_environment(const std::vector<std::string>& overrides) {
  std::vector<std::string> merged = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(overrides, [&](const std::string& own) { return own.starts_with(name); })) {
      merged.emplace_back(text);
    }
  }
  return merged;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct Spawn {
  const char* program;
  char** argv;
  char** environment;
  std::array<int, 3> streams;
  bool own_group;
  pid_t parent;
  int error = 0;
};

/// Runs in the child, in the parent's memory: it may only make system calls.
int become_program(void* argument) {
  Spawn& spawn = *static_cast<Spawn*>(argument);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != spawn.parent) return 127;
  if (spawn.own_group) setpgid(0, 0);
  for (int stream = 0; stream < 3; ++stream) dup2(spawn.streams[stream], stream);
  std::signal(SIGPIPE, SIG_DFL);
  execve(spawn.program, spawn.argv, spawn.environment);
  spawn.error = errno;
  return 127;
}

/// posix_spawn cannot tie a child's life to ours, and fork would copy the page tables of gigabytes of tensors.
pid_t start(Spawn& spawn) {
  std::vector<char> stack(size_t{64} * 1024);
  const pid_t pid = clone(become_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &spawn);
  if (pid < 0) spawn.error = errno;
  if (pid > 0 && spawn.error != 0) waitpid(pid, nullptr, 0);
  return pid;
}

/// Writes without the SIGPIPE that a closed reader would raise, and without changing how the process handles it.
ssize_t write_quietly(int descriptor, std::string_view bytes) {
  sigset_t pipe_signal;
  sigset_t before;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  const ssize_t written = write(descriptor, bytes.data(), bytes.size());
  const int error = errno;
  const timespec at_once{};
  sigtimedwait(&pipe_signal, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

/// Appends what is ready, and closes the descriptor at its end. Returns whether anything came.
bool read_ready(int& descriptor, std::string& text) {
  if (descriptor < 0) return false;
  std::array<char, 65536> buffer;
  const ssize_t count = read(descriptor, buffer.data(), buffer.size());
  if (count > 0) text.append(buffer.data(), count);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) close_descriptor(descriptor);
  return count > 0;
}

bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

Deadline deadline_in(double seconds) {
  constexpr double kYear = 365.0 * 24 * 3600;
  const std::chrono::duration<double> wait(seconds > 0 ? std::min(seconds, kYear) : 0);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
}

std::string ProcessExit::describe() const {
  if (signal == 0) return "exited with status " + std::to_string(code);
  return "was killed by signal " + std::to_string(signal) + " (" + strsignal(signal) + ")";
}

ChildProcess::ChildProcess(const Command& command) : own_group_(!command.shares_terminal) {
  check(!command.argv.empty(), "a command has no program");
  const std::string& name = name_ = command.argv.front();
  const std::optional<std::string> program = name.find('/') == std::string::npos ? paths::find_program(name) : name;
  if (!program) throw cannot_start(name, "it is not in PATH");

  std::vector<std::string> words = command.argv;
  std::vector<std::string> variables = merged_environment(command.environment);
  std::vector<char*> argv = c_strings(words);
  std::vector<char*> environment = c_strings(variables);
  Pipe input(name);
  Pipe output(name);
  Pipe errors(name);
  Pipe tether(name);
  Spawn spawn{program->c_str(), argv.data(), environment.data(), {input.read_end, output.write_end, errors.write_end},
              own_group_,       getpid()};
  pid_ = start(spawn);
  if (spawn.error != 0) throw cannot_start(name, std::strerror(spawn.error));
  if (own_group_) tether_ = tie_group(tether, pid_);
  input_ = take_nonblocking(input.write_end);
  output_ = take_nonblocking(output.read_end);
  errors_ = take_nonblocking(errors.read_end);
}

ChildProcess::~ChildProcess() {
  kill();
  wait();
  close_descriptor(input_);
  close_descriptor(output_);
  close_descriptor(errors_);
  for (int& end : tether_) close_descriptor(end);
}

void ChildProcess::send(std::string_view bytes) {
  queued_ += bytes;
  deliver_input();
}

void ChildProcess::close_input() {
  closing_input_ = true;
  deliver_input();
}

void ChildProcess::deliver_input() {
  if (input_ >= 0 && delivered_ < queued_.size()) {
    const ssize_t written = write_quietly(input_, std::string_view(queued_).substr(delivered_));
    if (written > 0) delivered_ += written;
    if (written < 0 && errno != EAGAIN && errno != EINTR) close_descriptor(input_);
  }
  if (input_ >= 0 && delivered_ < queued_.size()) return;
  queued_.clear();
  delivered_ = 0;
  if (closing_input_) close_descriptor(input_);
}

ChildProcess::State ChildProcess::pump(std::string& out, std::string& err, Deadline deadline) {
  if (std::max(out.size(), err.size()) >> 20 >= kMostUnreadMebibytes) {
    kill();
    throw MachineError("tool-failed", "'" + name_ + "' was stopped after printing " +
                                          std::to_string(kMostUnreadMebibytes) +
                                          " MiB; check that it is the right program");
  }
  for (int pause_ms = 1;; pause_ms = std::min(2 * pause_ms, kLivenessCheckMs)) {
    // Asked before reading, so that a child's last words are never missed.
    const bool ended = exit_ || has_ended(pid_);
    if (ended) kill();  // Its descendants could otherwise write for ever.
    if (!ended && deadline && Clock::now() >= *deadline) return State::TimedOut;
    deliver_input();
    const bool got_output = read_ready(output_, out);
    if (read_ready(errors_, err) || got_output) return State::Running;
    if (ended) return State::Ended;

    int wait_ms = output_ < 0 && errors_ < 0 ? pause_ms : kLivenessCheckMs;
    if (deadline) {
      const int64_t left_ms = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now()).count();
      wait_ms = std::clamp<int64_t>(left_ms, 0, wait_ms);
    }
    std::array<pollfd, 3> watched{
        {{output_, POLLIN, 0}, {errors_, POLLIN, 0}, {queued_.empty() ? -1 : input_, POLLOUT, 0}}};
    if (poll(watched.data(), watched.size(), wait_ms) > 0) pause_ms = 1;
  }
}

void ChildProcess::kill() {
  if (!exit_) ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
}

ProcessExit ChildProcess::wait() {
  if (!exit_) {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    exit_ = WIFSIGNALED(status) ? ProcessExit{0, WTERMSIG(status)} : ProcessExit{WEXITSTATUS(status), 0};
  }
  return *exit_;
}

ProcessResult run_process(const Command& command, std::string_view input, Deadline deadline) {
  ChildProcess child(command);
  child.send(input);
  child.close_input();
  ProcessResult result;
  ChildProcess::State state = ChildProcess::State::Running;
  while (state == ChildProcess::State::Running) state = child.pump(result.out, result.err, deadline);
  result.timed_out = state == ChildProcess::State::TimedOut;
  child.kill();
  result.exit = child.wait();
  return result;
}

std::vector<std::string> split_command_line(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw InputError("usage", "a quote is left open in: " + std::string(line));
  return words;
}

std::string last_lines(std::string_view output, size_t count) {
  constexpr size_t kMostBytes = 4096;
  if (output.size() > kMostBytes) output.remove_prefix(output.size() - kMostBytes);
  const std::vector<std::string_view> lines = split_lines(trim(output));
  return join({lines.end() - std::min(count, lines.size()), lines.end()}, "\n");
}

}  // namespace tilescope
