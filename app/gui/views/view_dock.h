#pragma once

#include <QDockWidget>

namespace tilescope::gui {

/// A dock whose title shrinks to a grip while a tab names it.
class ViewDock : public QDockWidget {
 public:
  ViewDock(const QString& name, const QString& title, QWidget* content);

  void set_tabbed(bool tabbed);
};

}  // namespace tilescope::gui
