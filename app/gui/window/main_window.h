#pragma once

#include <QMainWindow>
#include <string>
#include <vector>

#include "app/gui/models/runner.h"
#include "app/gui/models/selection.h"
#include "app/gui/models/session.h"

namespace tilescope::gui {

class CodeView;
class EditorTabs;
class ListingPane;

/// Owns the models, arranges the views, and asks the user whatever has to be asked.
class MainWindow : public QMainWindow {
 public:
  /// `worker_program` is the path of `tilescope`.
  explicit MainWindow(const std::string& worker_program);
  ~MainWindow() override;

  Session& session() { return session_; }
  Runner& runner() { return runner_; }
  EditorTabs& editors() const { return *editors_; }
  const std::vector<ListingPane*>& panes() const { return panes_; }
  ListingPane& pane(const std::string& stage) const;
  QDockWidget& panels() const { return *panels_; }
  /// The editor or listing that has the keyboard, else the current editor, if any.
  CodeView* active_view() const;

  // These ask before losing anything, and show their errors.
  void open(const std::string& path, const Choices& choices = {});
  bool save(const std::string& path);
  bool save_all();
  void save_as();

  void set_zoom(int steps);
  int zoom() const { return zoom_; }
  void focus_next_view();
  void reset_layout();

 protected:
  void closeEvent(QCloseEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  void add_panes();
  void add_panels();
  void share_zoom(CodeView& view);
  std::vector<CodeView*> views() const;
  void size_docks();
  void show_title();
  void go_to(const SourcePosition& position);
  bool may_discard_edits(const std::string& except = {});
  bool may_execute(const std::string& folder, const Launch& launch);
  /// Shows the failure, if `action` throws one.
  bool attempt(const std::function<void()>& action);

  Session session_;
  Selection selection_;
  Runner runner_;

  EditorTabs* editors_;
  std::vector<ListingPane*> panes_;
  QDockWidget* panels_ = nullptr;
  int zoom_ = 0;
  bool shown_ = false;
  bool first_report_ = false;
};

/// Fills the window's menu bar.
void add_menus(MainWindow& window);

}  // namespace tilescope::gui
