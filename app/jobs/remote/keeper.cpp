#include "app/jobs/remote/keeper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

namespace tilescope::jobs {
namespace {

constexpr int kCannotStart = 127;

[[noreturn]] void become_runner(char** command, pid_t keeper) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != keeper) _exit(kCannotStart);
  // With no terminal to ask for a password on, it is better out of the reach of a group's kill.
  if (open("/dev/tty", O_RDONLY | O_CLOEXEC) < 0) setsid();
  execvp(command[0], command);
  std::perror(command[0]);
  _exit(kCannotStart);
}

}  // namespace

int keep_runner(char** command) {
  const pid_t keeper = getpid();
  const pid_t runner = fork();
  if (runner == 0) become_runner(command, keeper);
  if (runner < 0) return kCannotStart;
  int status = 0;
  while (waitpid(runner, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace tilescope::jobs
