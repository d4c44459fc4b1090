#pragma once

#include <QTreeWidget>
#include <map>
#include <set>

#include "app/gui/models/file_search.h"
#include "app/gui/models/folder_watch.h"

class QTimer;

namespace tilescope::gui {

/// The folders and files under a root, and each file's kernels. Only open folders are listed, and only the files that
/// are in sight are read.
class FolderTree : public QTreeWidget {
 public:
  explicit FolderTree(KernelIndex& kernels);

  const std::string& root() const { return root_; }
  void set_root(const std::string& folder);
  /// Marks the open file and the chosen kernel, and unfolds the tree down to them if they are new.
  void mark(const std::string& file, const FileChoice& kernel);
  /// It reads nothing unless it is active.
  void set_active(bool active);
  bool busy() const;

  Signal<const FileChoice&> chosen;

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  class Row;

  Row* row_of(const std::string& path) const;
  void show_listing(const std::string& folder, const FolderListing& listing);
  void remove_row(Row* row);
  void show_kernels(Row& file);
  void style(Row& row) const;
  void restyle(const std::string& path);
  void reveal();
  void read_visible_files();
  void activate(QTreeWidgetItem* item);

  KernelIndex& kernels_;
  FolderWatch folders_;
  std::string root_;
  std::map<std::string, Row*> rows_;  ///< Of files and folders.
  std::set<std::string> unfolded_;    ///< The folders that stay open when the root moves up.
  std::string open_file_;
  FileChoice kernel_;
  bool active_ = false;
  bool is_revealing_ = false;
  QTimer* reading_;
};

}  // namespace tilescope::gui
