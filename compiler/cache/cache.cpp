#include "compiler/cache/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <llvm-c/blake3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/file.h"
#include "core/paths.h"

namespace tilescope::cache {
namespace {

constexpr int64_t kDefaultMegabytes = 1024;
constexpr size_t kHashBytes = 20;
constexpr size_t kKeySize = 2 * kHashBytes;
/// One for each first digit of a key. Each has its share of the size, so that a store looks at few files.
constexpr int64_t kShards = 16;

struct Entry {
  std::pair<int64_t, int64_t> used;
  int64_t bytes = 0;
  std::string path;
};

/// Files that a killed process left half written are counted too, and so go in their turn.
void shrink(const std::string& shard, int64_t max_bytes) {
  DIR* folder = opendir(shard.c_str());
  if (folder == nullptr) return;
  std::vector<Entry> entries;
  int64_t total = 0;
  while (const dirent* item = readdir(folder)) {
    struct stat facts{};
    if (fstatat(dirfd(folder), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(facts.st_mode)) continue;
    entries.push_back({{facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec}, facts.st_size, shard + "/" + item->d_name});
    total += facts.st_size;
  }
  closedir(folder);
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= max_bytes) break;
    unlink(entry.path.c_str());
    total -= entry.bytes;
  }
}

}  // namespace

std::string key_of(const std::vector<std::string_view>& parts) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  for (const std::string_view part : parts) {
    const uint64_t size = part.size();
    llvm_blake3_hasher_update(&hasher, &size, sizeof size);
    llvm_blake3_hasher_update(&hasher, part.data(), part.size());
  }
  std::array<uint8_t, kHashBytes> hash{};
  llvm_blake3_hasher_finalize(&hasher, hash.data(), hash.size());
  std::string key;
  for (const uint8_t byte : hash) key += fmt::format("{:02x}", byte);
  return key;
}

std::string stamp_of(const std::string& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return {};
  return fmt::format("{} {} {}.{}", facts.st_ino, facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

Cache Cache::of_user() {
  int64_t megabytes = kDefaultMegabytes;
  if (const std::optional<std::string> text = paths::environment("TILESCOPE_CACHE_MB")) {
    const char* end = text->data() + text->size();
    const auto parsed = std::from_chars(text->data(), end, megabytes);
    if (parsed.ec != std::errc() || parsed.ptr != end || megabytes < 0 || megabytes > INT32_MAX) {
      throw InputError("usage", "TILESCOPE_CACHE_MB is '" + *text + "'; give a whole number, or 0 for no cache");
    }
  }
  return {paths::cache_folder() + "/builds", megabytes << 20};
}

std::optional<std::string> Cache::find(const std::string& key) const {
  if (max_bytes_ == 0) return std::nullopt;
  const std::string path = shard_of(key) + "/" + key;
  if (!is_file(path)) return std::nullopt;
  std::string bytes;
  try {
    bytes = read_file(path);
  } catch (const Failure&) {
    return std::nullopt;
  }
  if (bytes.size() < kKeySize || !bytes.starts_with(key_of({key, std::string_view(bytes).substr(kKeySize)}))) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return bytes.erase(0, kKeySize);
}

void Cache::store(const std::string& key, std::string_view value) const {
  const int64_t share = max_bytes_ / kShards;
  if (static_cast<int64_t>(kKeySize + value.size()) > share) return;
  try {
    write_file(shard_of(key) + "/" + key, key_of({key, value}).append(value));
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): a full or read-only disk only makes builds slower.
  }
  shrink(shard_of(key), share);
}

}  // namespace tilescope::cache
