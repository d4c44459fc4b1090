#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <set>

#include "app/cli/commands.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr std::array kPassedOn{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
constexpr size_t kMostListed = 20;

/// Gives the folders that it made, innermost first.
std::vector<std::string> make_folder(const std::string& path) {
  std::vector<std::string> made;
  if (access(path.c_str(), F_OK) != 0 && folder_of(path) != path) made = make_folder(folder_of(path));
  if (mkdir(path.c_str(), 0777) == 0) made.insert(made.begin(), path);
  return made;
}

/// The names are those that resources/python/tilescope_capture/journal.py reads.
void set_environment(const CaptureRequest& request, const std::string& folder, const std::string& journal) {
  const auto set = [](const std::string& name, const std::string& value) {
    setenv(("TILESCOPE_CAPTURE_" + name).c_str(), value.c_str(), 1);
  };
  set("JOURNAL", journal);
  set("FOLDER", folder);
  set("PROJECT", absolute_path("."));
  set("TENSORS", request.tensors ? "1" : "");
  set("KERNELS", join(request.kernels, " "));
  set("PER_KERNEL", std::to_string(request.per_kernel));
  set("BYTES", std::to_string(static_cast<int64_t>(std::min(request.max_mebibytes, 0x1p40) * 0x1p20)));
  const std::optional<std::string> earlier = paths::environment("PYTHONPATH");
  const std::string path = paths::resources() + "/python/capture_startup" + (earlier ? ":" + *earlier : "");
  setenv("PYTHONPATH", path.c_str(), 1);
}

/// The child shares our streams and our process group. Throws InputError if there is no such program.
pid_t start(std::vector<std::string> command, const sigset_t& mask) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw MachineError("cannot-start", fmt::format("cannot start a process: {}", std::strerror(errno)));
  int error = 0;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    execvp(argv.front(), argv.data());
    error = errno;
    _exit(write(ends[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  close(ends[1]);
  const bool failed = read(ends[0], &error, sizeof error) > 0;
  close(ends[0]);
  if (!failed) return child;
  waitpid(child, nullptr, 0);
  const bool is_script = command.front().ends_with(".py");
  throw InputError("usage", fmt::format("cannot run '{}': {}; {}", command.front(), std::strerror(error),
                                        is_script ? "put python before it" : "check the command after --"));
}

ProcessExit run_in_foreground(const std::vector<std::string>& command) {
  sigset_t awaited;
  sigset_t earlier;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int number : kPassedOn) sigaddset(&awaited, number);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &earlier);
  const pid_t child = start(command, earlier);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int number = sigwaitinfo(&awaited, &info);
    // The terminal signals the whole group, except that it tells only a session's leader that it has hung up.
    const bool only_ours = info.si_code != SI_KERNEL || (number == SIGHUP && getsid(0) == getpid());
    if (number > 0 && number != SIGCHLD && only_ours && info.si_pid != child) kill(child, number);
  }
  return WIFSIGNALED(status) ? ProcessExit{.signal = WTERMSIG(status)} : ProcessExit{.code = WEXITSTATUS(status)};
}

[[noreturn]] void die_of(int number) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  _exit(128 + number);
}

struct Journal {
  bool saw_python = false;
  std::set<std::string> saved;
  std::set<std::string> notes;
  std::set<std::string> failures;
};

Journal read_journal(const std::string& text) {
  Journal journal;
  for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string line = text.substr(start, end - start);
    const std::string kind = line.substr(0, line.find('\t'));
    std::string rest = line.substr(std::min(line.size(), kind.size() + 1));
    if (const size_t tab = rest.find('\t'); tab != std::string::npos) rest.replace(tab, 1, ": ");
    journal.saw_python |= kind == "python";
    if (kind == "saved") journal.saved.insert(rest);
    if (kind == "note") journal.notes.insert(rest);
    if (kind == "failed") journal.failures.insert(rest);
  }
  return journal;
}

std::string list_text(const std::set<std::string>& lines, const std::string& label) {
  std::string text;
  size_t count = 0;
  for (const std::string& line : lines) {
    if (++count > kMostListed) return text + fmt::format("  {}and {} more\n", label, lines.size() - kMostListed);
    text += "  " + label + printable(line) + '\n';
  }
  return text;
}

std::string summary_text(const Journal& journal, const CaptureRequest& request, const std::string& folder) {
  const size_t count = journal.saved.size();
  std::string text = "tilescope: saved no launch";
  if (count > 0) {
    text = fmt::format("tilescope: saved {} launch{} as new files in {}", count, count == 1 ? "" : "es", folder);
  } else if (!journal.saw_python) {
    text += ": the command started no Python that reads PYTHONPATH, which -E, -I and -S prevent";
  } else if (journal.failures.empty()) {
    text += request.kernels.empty() ? ": the program launched no Triton or cuTile kernel"
                                    : ": the program launched no kernel that matches --kernel";
  }
  text += '\n' + list_text(journal.saved, "") + list_text(journal.notes, err().paint(Style::Caution, "note: ")) +
          list_text(journal.failures, err().paint(Style::Bad, "not saved: "));
  if (count > 0) text += fmt::format("Next, try `tilescope run {}/{}`.\n", folder, *journal.saved.begin());
  return text;
}

ProcessExit capture(const CaptureRequest& request) {
  const std::string folder = folder_of(absolute_path(request.folder + "/"));
  const std::vector<std::string> made = make_folder(folder);
  const auto remove_if_empty = [&] {
    for (const std::string& each : made) rmdir(each.c_str());
  };
  try {
    if (access((folder + "/.").c_str(), W_OK) != 0) {
      throw InputError("file", fmt::format("cannot write in {}: {}; choose another folder with -o", request.folder,
                                           std::strerror(errno)));
    }
    const TemporaryDirectory shared;
    const std::string journal = shared.write("journal", "");
    set_environment(request, folder, journal);
    const ProcessExit exit = run_in_foreground(request.command);
    remove_if_empty();
    signal(SIGPIPE, SIG_IGN);  // Nobody need be reading stderr for the status to be the command's.
    const Journal found = read_journal(is_file(journal) ? read_file(journal) : "");
    err().write(summary_text(found, request, paths::for_display(folder)));
    return exit;
  } catch (const Failure&) {
    remove_if_empty();
    throw;
  }
}

}  // namespace

ExitStatus capture_command(const CaptureRequest& request) {
  const ProcessExit exit = capture(request);
  if (exit.signal != 0) die_of(exit.signal);
  return static_cast<ExitStatus>(exit.code);
}

}  // namespace tilescope::cli
