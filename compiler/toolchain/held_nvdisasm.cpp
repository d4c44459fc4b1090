#include "compiler/toolchain/held_nvdisasm.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "compiler/toolchain/files/elf.h"
#include "compiler/toolchain/tool_run.h"
#include "core/diagnostic.h"

namespace tilescope::toolchain {
namespace {

constexpr double kGlanceSeconds = 0.002;
constexpr double kSetUpSeconds = 30;

/// A file in memory that another process cannot open until it is released.
class LeasedFile {
 public:
  LeasedFile() {
    // The descriptor that makes such a file cannot take a lease, but one opened on it can.
    const int first = memfd_create("tilescope", MFD_CLOEXEC);
    descriptor_ = open(fmt::format("/proc/self/fd/{}", first).c_str(), O_RDWR | O_CLOEXEC);
    close(first);
    // Without an owner, an attempt to open it sends no SIGIO.
    is_leased_ = fcntl(descriptor_, F_SETLEASE, F_WRLCK) == 0 && fcntl(descriptor_, F_SETOWN, 0) == 0;
  }
  LeasedFile(const LeasedFile&) = delete;
  LeasedFile& operator=(const LeasedFile&) = delete;
  ~LeasedFile() { close(descriptor_); }

  bool is_leased() const { return is_leased_; }
  bool is_awaited() const { return fcntl(descriptor_, F_GETLEASE) != F_WRLCK; }

  /// As another process names it. In a container, our id in /proc need not be the one that getpid gives.
  std::string path() const {
    std::array<char, 32> self{};
    if (readlink("/proc/self", self.data(), self.size() - 1) < 0) return {};
    return fmt::format("/proc/{}/fd/{}", self.data(), descriptor_);
  }

  /// Lets whoever waits read `bytes`. From then on the path leads to `next`, if there is one.
  bool release(std::string_view bytes, const LeasedFile* next = nullptr) const {
    const int own = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
    const bool done = write(own, bytes.data(), bytes.size()) == bytes.size() &&
                      (next == nullptr || dup3(next->descriptor_, descriptor_, O_CLOEXEC) >= 0);
    fcntl(own, F_SETLEASE, F_UNLCK);
    close(own);
    return done;
  }

 private:
  int descriptor_;
  bool is_leased_;
};

/// Signals the group of this thread's one child, if the system says which that is.
void signal_child(int signal) {
  pid_t pid = 0;
  std::ifstream("/proc/thread-self/children") >> pid;
  siginfo_t ignored{};
  if (pid > 0 && waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) == 0) kill(-pid, signal);
}

}  // namespace

HeldNvdisasm::HeldNvdisasm(const std::string& program, int sm)
    : answer_(std::async(std::launch::async, [this, program, sm, code = code_.get_future()]() mutable {
        std::optional<std::string> answer;
        try {
          answer = run(program, sm, std::move(code));
        } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): the plain route will say what is wrong.
        }
        is_ready_ = true;
        return answer;
      })) {}

HeldNvdisasm::~HeldNvdisasm() {
  if (!answer_.valid()) return;
  is_dismissed_ = true;
  code_.set_value({});
  answer_.wait();
}

std::optional<std::string> HeldNvdisasm::disassemble(std::string_view code) {
  code_.set_value(std::string(code));
  return answer_.get();
}

std::optional<std::string> HeldNvdisasm::run(const std::string& program, int sm, std::future<std::string> code) {
  const LeasedFile decoy;
  const LeasedFile input;
  if (!decoy.is_leased() || !input.is_leased()) return std::nullopt;
  // A chip's own instruction set includes the common one.
  ChildProcess child({{program, "-b", fmt::format("SM{}{}", sm, sm >= 90 ? "a" : ""), "--base-address",
                       fmt::format("{:#x}", kRawCodeBase), decoy.path()}});
  child.close_input();

  const Deadline deadline = deadline_in(kSetUpSeconds);
  const auto comes_to = [&](const LeasedFile& file) {
    for (std::string said; !file.is_awaited();) {
      if (is_dismissed_ || std::chrono::steady_clock::now() >= *deadline) return false;
      if (child.pump(said, said, deadline_in(kGlanceSeconds)) != ChildProcess::State::TimedOut) return false;
    }
    return true;
  };
  if (!comes_to(decoy) || !decoy.release(std::string(kInstructionBytes, '\0'), &input) || !comes_to(input)) {
    return std::nullopt;
  }
  // The system would break the lease for a process that has waited 45 s, but a stopped one does not wait.
  signal_child(SIGSTOP);
  is_ready_ = true;

  const std::string bytes = code.get();
  if (is_dismissed_ || !input.release(bytes)) return std::nullopt;
  signal_child(SIGCONT);
  ProcessResult result = finish_tool(child);
  if (!result.succeeded() || !result.err.empty()) return std::nullopt;
  return std::move(result.out);
}

}  // namespace tilescope::toolchain
