#pragma once

#include <QWidget>

#include "app/gui/models/launch_form.h"

class QCheckBox;
class QLabel;
class QPushButton;
class QTimer;

namespace tilescope::gui {

class ValueTree;

/// The launch form, under a bar that says where its edits go.
class LaunchPanel : public QWidget {
 public:
  explicit LaunchPanel(LaunchForm& form);

  ValueTree& tree() const { return *tree_; }
  /// It follows the form only while it is on show.
  void set_on_show(bool on_show);
  /// Whether it has yet to show a change.
  bool busy() const;

  Signal<> write_wanted;  ///< A new launch file.
  Signal<> save_wanted;
  Signal<> undo_wanted;
  Signal<> redo_wanted;

 protected:
  bool event(QEvent* event) override;

 private:
  QWidget* make_file_bar();
  QWidget* make_override_bar();
  void show_form();
  void show_bars();
  const Signal<>* signal_for(const QKeyEvent& key) const;

  LaunchForm& form_;
  ValueTree* tree_;
  QTimer* refresh_;
  QLabel* file_;
  QLabel* empty_;
  QLabel* overrides_;
  QCheckBox* temporary_ = nullptr;
  QPushButton* write_ = nullptr;
  QPushButton* save_ = nullptr;
  QPushButton* keep_ = nullptr;
  bool on_show_ = false;
};

}  // namespace tilescope::gui
