#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/toolchain/catalog.h"
#include "compiler/toolchain/disk.h"
#include "core/process.h"

// A store is a folder of installed parts, each in a folder such as "triton-3.6.0" that is laid out like site-packages.
// A part arrives and leaves by one rename, so no reader ever sees half of one.

namespace tilescope::toolchain {

/// The one that `install` writes to: TILESCOPE_TOOLCHAIN_HOME, or "toolchains" in the data folder.
std::string own_store();

struct StoredPart {
  PartKind kind = PartKind::Triton;
  std::string version;
  std::string python;    ///< The interpreter that its wheels are for, if it needs one.
  int python_minor = 0;  ///< Any Python 3 of this minor version will do as well.
  std::string folder;
  bool is_own = false;
};

/// From the own store, then from those of TILESCOPE_TOOLCHAIN_PATH, which is by default a checkout's .deps/toolchains.
std::vector<StoredPart> stored_parts();

/// A scratch folder in the own store. It goes with this object, or soon after this process is killed.
class Staging {
 public:
  /// Throws MachineError if the store cannot be written.
  Staging();
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  const std::string& path() const { return path_; }

  /// Moves `part.folder`, which is inside this one, into the store, unless another process was quicker.
  void publish(const StoredPart& part) const;
  /// Takes a part out of the own store.
  void withdraw(const StoredPart& part) const;

 private:
  std::string path_;
  std::optional<FileLock> lock_;
  std::optional<ChildProcess> janitor_;
};

/// Removes the scratch folders that outlived both their process and its janitor, as after a power cut.
void sweep_store();

}  // namespace tilescope::toolchain
