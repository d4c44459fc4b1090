#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "app/jobs/remote/link_messages.h"
#include "core/file.h"

namespace tilescope::jobs {

/// The far side's files, in <cache>/received: each content once under its hash, and for each set of files a tree of
/// links to those, laid out as on the near side. Workers share it without locks. What is unused for a week is removed.
class ReceivedFiles {
 public:
  ReceivedFiles();

  Shelf offer(const std::vector<FileEntry>& files);
  void receive(const FilePiece& piece);

  /// An empty folder for a job's own files, in place of the last.
  std::string new_scratch();
  FilePiece fetch(FilePiece wanted) const;

 private:
  std::string content_path(const std::string& hash) const { return folder_ + "/contents/" + hash; }
  std::string new_draft() const;
  void plant_tree(const std::vector<FileEntry>& files, const std::string& root) const;
  void remove_unused() const;

  std::string folder_;
  std::string draft_;
  std::ofstream incoming_;
  std::optional<TemporaryDirectory> scratch_;
};

}  // namespace tilescope::jobs
