#include "app/gui/views/view_dock.h"

#include <QBoxLayout>
#include <QToolButton>

#include "app/gui/views/elided_label.h"

namespace tilescope::gui {
namespace {

constexpr int kGripHeight = 6;

}  // namespace

ViewDock::ViewDock(const QString& name, const QString& title, QWidget* content) : QDockWidget(title) {
  setObjectName("dock-" + name);
  setWidget(content);
  auto* bar = new QFrame;
  bar->setObjectName("pane-title");
  bar->setToolTip("Drag to move this pane");
  bar->setCursor(Qt::OpenHandCursor);
  auto* label = new ElidedLabel;
  label->setObjectName("heading");
  label->setText(title);
  connect(this, &QWidget::windowTitleChanged, label, &QLabel::setText);
  auto* close = new QToolButton;
  close->setText("×");
  close->setAutoRaise(true);
  close->setFocusPolicy(Qt::NoFocus);
  close->setCursor(Qt::ArrowCursor);
  close->setToolTip("Close. The View menu brings it back.");
  connect(close, &QToolButton::clicked, this, &QDockWidget::close);
  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(8, kGripHeight / 2, 2, kGripHeight / 2);
  row->addWidget(label, 1);
  row->addWidget(close);
  setTitleBarWidget(bar);
}

void ViewDock::set_tabbed(bool tabbed) {
  for (QWidget* part : titleBarWidget()->findChildren<QWidget*>()) part->setVisible(!tabbed);
}

}  // namespace tilescope::gui
