#include "app/worker/channel.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tilescope::worker {
namespace {

int private_copy(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

}  // namespace

void quit() { _exit(0); }

Channel::Channel() : input_(private_copy(STDIN_FILENO)), output_(private_copy(STDOUT_FILENO)) {
  const int null = open("/dev/null", O_RDWR);
  dup2(null, STDIN_FILENO);
  if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) dup2(null, STDOUT_FILENO);
  if (null > STDERR_FILENO) close(null);
}

void Channel::send(std::string_view line) {
  const std::scoped_lock lock(sending_);
  while (!line.empty()) {
    const ssize_t written = write(output_, line.data(), line.size());
    if (written < 0 && errno != EINTR) quit();
    if (written > 0) line.remove_prefix(written);
  }
}

bool Channel::receive(std::string& buffer) const {
  std::array<char, 65536> chunk;
  const ssize_t count = read(input_, chunk.data(), chunk.size());
  if (count > 0) buffer.append(chunk.data(), count);
  return count > 0 || (count < 0 && errno == EINTR);
}

}  // namespace tilescope::worker
