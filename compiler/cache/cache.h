#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::cache {

/// The name of an entry: a hash of everything that its value depends on.
std::string key_of(const std::vector<std::string_view>& parts);

/// A file's identity, size and time of change, which stand in for its contents in a key. "" if there is no such file.
std::string stamp_of(const std::string& path);

/// Values on disk, shared by all of a user's processes without locks: an entry appears whole or not at all, and one
/// that is damaged is a miss. No fault of the disk is an error. The least recently used entries make room for new ones.
class Cache {
 public:
  /// One that keeps nothing.
  Cache() = default;
  Cache(std::string folder, int64_t max_bytes) : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  /// In the cache folder, as large as TILESCOPE_CACHE_MB allows. Throws InputError if that is not a number.
  static Cache of_user();

  bool is_enabled() const { return max_bytes_ > 0; }

  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view value) const;

 private:
  std::string shard_of(const std::string& key) const { return folder_ + "/" + key.front(); }

  std::string folder_;
  int64_t max_bytes_ = 0;
};

}  // namespace tilescope::cache
