#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/cache/cache.h"
#include "compiler/toolchain/build.h"

namespace tilescope::toolchain {

/// One front end's answer to one request, in the cache.
///
/// The key holds what is known beforehand: Tilescope itself, the toolchain, the target, the launch, the environment
/// and the files read so far. The entry lists the files that the front end went on to read, and counts only while none
/// of them has changed.
class BuildCache {
 public:
  BuildCache(cache::Cache cache, const BuildRequest& request, const std::vector<SourceText>& read_so_far);

  std::optional<Build> find() const;
  void store(const Build& build) const;

 private:
  bool is_current(const SourceText& source) const;

  cache::Cache cache_;
  const BuildRequest& request_;
  std::string key_;
};

}  // namespace tilescope::toolchain
