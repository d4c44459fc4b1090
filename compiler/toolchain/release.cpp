#include "compiler/toolchain/release.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "compiler/cache/cache.h"
#include "compiler/toolchain/disk.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

constexpr double kVersionSeconds = 30;

std::string key_of(const std::string& path, const FileStamp& stamp) {
  return fmt::format("{} {} {}", stamp.size, stamp.modified_ns, path);
}

std::optional<std::array<int, 3>> scan_for_banner(const std::string& path) {
  constexpr std::string_view kBanner = "Cuda compilation tools, release ";
  constexpr size_t kLongestBanner = 64;
  constexpr size_t kPiece = size_t{1} << 20;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::optional<std::array<int, 3>> release;
  std::string buffer(kPiece + kLongestBanner, '\0');
  for (off_t offset = 0; !release; offset += kPiece) {
    const ssize_t count = pread(descriptor, buffer.data(), buffer.size(), offset);
    if (count <= 0) break;
    for (std::string_view rest(buffer.data(), count); !release;) {
      const auto* at = static_cast<const char*>(memmem(rest.data(), rest.size(), kBanner.data(), kBanner.size()));
      if (at == nullptr || at >= buffer.data() + kPiece) break;
      rest.remove_prefix(at - rest.data() + 1);
      release = parse_release(rest.substr(0, kLongestBanner));
    }
  }
  close(descriptor);
  return release;
}

/// A binary has tens of megabytes, and every environment has its own, so what was read outlasts the process. Each
/// line of the file is a version, a blank and a hash of that and the key, so that a damaged line is a miss.
class ReleaseNotebook {
 public:
  std::optional<std::string> find(const std::string& key) const {
    for (const std::string_view line : split_lines(text_)) {
      const std::string_view version = line.substr(0, line.find(' '));
      if (after(line, " ") == cache::key_of({version, key})) return std::string(version);
    }
    return std::nullopt;
  }

  void add(const std::string& key, const std::string& version) {
    text_ += version + " " + cache::key_of({version, key}) + "\n";
    while (text_.size() > kMostBytes) text_.erase(0, text_.find('\n') + 1);
    try {
      write_file(path_, text_);
    } catch (const InputError&) {
      return;  // Without a cache that can be written, the next process reads the binary again.
    }
  }

 private:
  static constexpr size_t kMostBytes = size_t{128} * 1024;

  std::string path_ = paths::cache_folder() + "/releases.txt";
  std::string text_ = head_of(path_, kMostBytes);
};

}  // namespace

std::optional<Tool> ask_release(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::optional<Tool>> known;
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp || !paths::is_program(path)) return std::nullopt;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(key_of(path, *stamp));
  if (!is_new) return entry->second;
  try {
    const ProcessResult result = run_process({{path, "--version"}}, {}, deadline_in(kVersionSeconds));
    if (const auto release = parse_release(result.out)) entry->second = Tool{path, *release};
  } catch (const MachineError&) {
    return std::nullopt;  // Built for another machine, say. The next candidate may do.
  }
  return entry->second;
}

std::optional<Tool> read_release(const std::string& path) {
  static std::mutex mutex;
  static ReleaseNotebook notebook;
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp || !is_file(path)) return std::nullopt;
  const std::scoped_lock lock(mutex);
  const std::string key = key_of(path, *stamp);
  if (const auto version = notebook.find(key)) return tool_of(path, *version);
  const auto release = scan_for_banner(path);
  if (!release) return std::nullopt;
  Tool tool{path, *release};
  notebook.add(key, tool.version());
  return tool;
}

Tool tool_of(const std::string& path, std::string_view version) {
  Tool tool{path};
  for (int& number : tool.release) {
    number = take_number(version).value_or(0);
    version = after(version, ".");
  }
  return tool;
}

}  // namespace tilescope::toolchain
