#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/background.h"
#include "app/gui/models/kernel_index.h"

namespace tilescope::gui {

/// A file, or one of its kernels.
struct FileChoice {
  std::string path;
  OutlinedKernel kernel;

  bool operator==(const FileChoice&) const = default;
};

/// Finds the files and kernels under a folder by a few letters of their names. Kernels join as their files are read.
class FileSearch {
 public:
  explicit FileSearch(KernelIndex& kernels);

  /// Each word of `text` must be in the name or the path, perhaps with gaps. "" ends the search.
  void search(const std::string& root, const std::string& text);
  /// The best first.
  const std::vector<FileChoice>& results() const { return results_; }
  /// Whether the results are not yet for the last text.
  bool behind() const { return behind_; }
  bool busy() const { return behind_ || ranker_.busy(); }
  /// Whether there are more files than are searched.
  bool partial() const { return files_ != nullptr && files_->left_out > 0; }

  Signal<> changed;

 private:
  void add_kernels(const FileOutline& outline);
  void rank();

  KernelIndex& index_;
  std::string root_;
  std::string text_;
  std::shared_ptr<const FolderListing> files_;
  std::map<std::string, std::vector<OutlinedKernel>> kernels_;
  std::vector<FileChoice> results_;
  bool behind_ = false;
  Background walker_;
  Background ranker_;
};

}  // namespace tilescope::gui
