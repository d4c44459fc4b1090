#pragma once

#include <QWidget>

#include "app/gui/models/file_search.h"
#include "app/gui/models/session.h"

class QBoxLayout;
class QLabel;
class QLineEdit;
class QStackedWidget;
class QToolButton;
class QTreeWidget;

namespace tilescope::gui {

class FolderTree;

/// The folder round the open file as a tree, or what a search of it finds.
class FilesView : public QWidget {
 public:
  FilesView(Session& session, KernelIndex& kernels, FileSearch& search);

  const std::string& root() const { return root_; }
  void set_root(const std::string& folder);
  void go_up();
  /// It reads nothing unless it is active.
  void set_active(bool active);
  void focus_search();
  void end_search();
  bool busy() const;

  /// That which the session compiles.
  FileChoice current_kernel() const;

  Signal<const FileChoice&, bool> chosen;  ///< And whether that was in the tree.
  Signal<> folder_wanted;
  Signal<> left;  ///< By Esc.

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void follow_session();
  void show_page();
  void show_results();
  void choose_result();
  bool take_search_key(const QKeyEvent& key);

  Session& session_;
  KernelIndex& kernels_;
  FileSearch& search_;
  QToolButton* up_;
  QLabel* name_;
  QLineEdit* input_;
  QBoxLayout* top_;
  QStackedWidget* pages_;
  QLabel* empty_;
  FolderTree* tree_;
  QTreeWidget* results_;
  QLabel* progress_;

  std::string root_;
  std::string rooted_for_;  ///< The open file, as of the last look at whether the root holds it.
  bool active_ = false;
  std::vector<FileChoice> shown_results_;
  bool chooses_when_ready_ = false;  ///< Enter came before the results did.
};

}  // namespace tilescope::gui
