#pragma once

#include <QFrame>
#include <QPointer>
#include <vector>

class QLineEdit;
class QMenu;
class QMenuBar;
class QTreeWidget;

namespace tilescope::gui {

/// Every command of a menu bar with its keys, narrowed by typing. It deletes itself when it closes.
class CommandPalette : public QFrame {
 public:
  explicit CommandPalette(QMenuBar& menus);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  struct Command {
    QString title;
    QPointer<QAction> action;
  };

  void collect(QMenu& menu, const QString& path);
  void show_matches();
  void run_current();

  std::vector<Command> commands_;
  QLineEdit* entry_;
  QTreeWidget* list_;
};

}  // namespace tilescope::gui
