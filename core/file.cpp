#include "core/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <system_error>
#include <tuple>

#include "core/file_pieces.h"

namespace tilescope {
namespace {

namespace fs = std::filesystem;

constexpr off_t kLargestFileBytes = off_t{1} << 30;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

const char* cure_for(int error) {
  switch (error) {
    case EACCES:
    case EPERM: return "check its permissions";
    case ENOSPC:
    case EDQUOT: return "free some space";
    case EFBIG: return "raise the limit that `ulimit -f` shows";
    case EROFS: return "choose another place";
    case EISDIR: return "name a file";
    default: return "check the path";
  }
}

[[noreturn]] void fail(std::string_view verb, const std::string& path, int error, const SourcePosition& position = {}) {
  const std::string cause = std::generic_category().message(error);
  throw InputError("file", fmt::format("cannot {} {}: {}; {}", verb, path, cause, cure_for(error)), position);
}

// These return 0, or the errno of the failure.

int write_all(const Descriptor& file, FilePieces pieces) {
  for (std::string_view bytes : pieces) {
    while (!bytes.empty()) {
      const ssize_t count = write(file.number(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return errno;
      if (count > 0) bytes.remove_prefix(count);
    }
  }
  // NFS tells of a full disk only when a descriptor is closed.
  const int copy = fcntl(file.number(), F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && close(copy) != 0 && errno != EINTR ? errno : 0;
}

/// Also gives it the owner and permissions of the file that it replaces, if there is one, as far as we may.
int fill(const Descriptor& file, FilePieces pieces, const struct stat* old) {
  if (const int error = write_all(file, pieces); error != 0 || old == nullptr) return error;
  if (fchown(file.number(), old->st_uid, old->st_gid) != 0) std::ignore = fchown(file.number(), -1, old->st_gid);
  fchmod(file.number(), old->st_mode & 07777);
  // Else a power cut could leave an empty file in place of the old one.
  return fsync(file.number()) != 0 && errno != EINVAL ? errno : 0;
}

int write_in_place(const std::string& path, FilePieces pieces, const struct stat* old = nullptr) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return file.number() < 0 ? errno : fill(file, pieces, old);
}

/// Where the file system allows it, a new file has no name until it is whole, so a kill leaves nothing of it.
int write_then_name(const std::string& path, FilePieces pieces, const struct stat* old) {
  const Descriptor file(open(folder_of(path).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (file.number() >= 0) {
    if (const int error = fill(file, pieces, old)) return error;
    const std::string nameless = fmt::format("/proc/self/fd/{}", file.number());
    if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return 0;
  }
  return write_in_place(path, pieces, old);
}

/// Hosts that share a folder may have the same process ids.
std::string draft_beside(const std::string& target) {
  static const unsigned salt = std::random_device()();
  static std::atomic<unsigned> serial = 0;
  return fmt::format("{}/.tilescope-{}-{:x}-{}.tmp", folder_of(target), getpid(), salt, serial++);
}

}  // namespace

std::string read_file(const std::string& path, const SourcePosition& named_at) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail("read", path, errno, named_at);
  if (S_ISDIR(status.st_mode)) fail("read", path, EISDIR, named_at);
  if (!S_ISREG(status.st_mode)) {
    throw InputError("file", fmt::format("cannot read {}: it is a device or a pipe; name a regular file", path),
                     named_at);
  }
  if (status.st_size > kLargestFileBytes) {
    throw InputError("limit", fmt::format("{} is over 1 GiB, which only a tensor's file may be; check the path", path),
                     named_at);
  }
  std::string bytes;
  bytes.reserve(status.st_size);
  std::array<char, 65536> buffer;
  while (const ssize_t count = read(file.number(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) fail("read", path, errno, named_at);
    if (count > 0) bytes.append(buffer.data(), count);
  }
  return bytes;
}

void write_file_pieces(const std::string& path, FilePieces pieces) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    if (const int error = write_in_place(path, pieces)) fail("write", path, error);
    return;
  }
  // A rename needs only the folder's permission, and would replace a read-only file.
  if (exists && access(path.c_str(), W_OK) != 0) fail("write", path, errno);

  std::error_code ignored;
  std::string target = exists ? fs::canonical(path, ignored).string() : std::string();
  if (target.empty()) target = absolute_path(path);
  fs::create_directories(folder_of(target), ignored);
  const std::string draft = draft_beside(target);
  int error = write_then_name(draft, pieces, exists ? &status : nullptr);
  if (error == 0 && rename(draft.c_str(), target.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(draft.c_str());
  fail("write", path, error);
}

void write_file(const std::string& path, std::string_view bytes) { write_file_pieces(path, {bytes}); }

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code ignored;
  return fs::equivalent(first, second, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string absolute_path(const std::string& path, const std::string& base) {
  const fs::path joined = fs::path(base) / path;
  std::error_code error;
  const fs::path absolute = fs::absolute(joined, error);
  fs::path walked;
  for (const fs::path& part : error ? joined : absolute) {
    // To the system, ".." after a link is the folder above what it leads to.
    if (part == ".." && fs::is_symlink(walked.lexically_normal(), error)) {
      if (fs::path real = fs::canonical(walked, error); !error) walked = std::move(real);
    }
    walked /= part;
  }
  return walked.lexically_normal().string();
}

std::string folder_of(const std::string& path) { return fs::path(path).parent_path().string(); }

std::string file_name_of(const std::string& path) { return fs::path(path).filename().string(); }

TemporaryDirectory::TemporaryDirectory() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  path_ = absolute_path("tilescope-XXXXXX", parent);
  if (mkdtemp(path_.data()) == nullptr) {
    const std::string cause = std::generic_category().message(errno);
    throw MachineError("temporary-directory",
                       fmt::format("cannot make a folder in {}: {}; set TMPDIR to a writable folder", parent, cause));
  }
  start_janitor();
}

void TemporaryDirectory::start_janitor() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor listening(ends[0]);
  lifeline_ = ends[1];
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, listening.number(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);  // Out of the reach of Ctrl+C and of a group's kill.
  // The second try is for a tool that was still writing during the first.
  const std::array<const char*, 5> argv{"sh", "-c", R"(read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; })",
                                        path_.c_str(), nullptr};
  if (posix_spawn(&janitor_, "/bin/sh", &files, &attributes, const_cast<char* const*>(argv.data()), environ) != 0) {
    janitor_ = -1;
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (janitor_ > 0) {
    kill(janitor_, SIGKILL);
    waitpid(janitor_, nullptr, 0);
  }
  if (lifeline_ >= 0) close(lifeline_);
}

std::string TemporaryDirectory::file(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

std::string TemporaryDirectory::write(std::string_view name, std::string_view bytes) const {
  std::string path = file(name);
  write_file(path, bytes);
  return path;
}

}  // namespace tilescope
