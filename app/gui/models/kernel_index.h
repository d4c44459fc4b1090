#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "app/gui/models/folder_listing.h"
#include "app/gui/models/worker_client.h"
#include "core/outline.h"

namespace tilescope::gui {

/// The kernels of files as they are saved. A worker of its own reads them, a few at a time, and executes nothing.
class KernelIndex {
 public:
  explicit KernelIndex(const std::string& worker_program);

  /// Null until the file has been read. It may be of an older version of the file.
  const FileOutline* find(const std::string& path) const;
  /// Reads those that are new or have changed, in order, in place of the ones that are still waiting.
  void want(const std::vector<FolderEntry>& files);
  size_t waiting() const { return queue_.size() + batch_.size(); }

  Signal<const std::vector<FileOutline>&> outlined;

 private:
  struct Known {
    int64_t stamp = 0;
    FileOutline outline;
  };

  void send_batch();
  void take(const Report& report);

  std::map<std::string, Known> known_;
  std::deque<FolderEntry> queue_;
  std::vector<FolderEntry> batch_;
  size_t suspects_ = 0;  ///< So many files go one by one, to find that which cost a worker.
  WorkerClient worker_;
};

}  // namespace tilescope::gui
