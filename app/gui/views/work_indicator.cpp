#include "app/gui/views/work_indicator.h"

#include <QToolButton>

#include "app/gui/views/progress_bar.h"

namespace tilescope::gui {
namespace {

constexpr int kPollMs = 250;
constexpr int kPollsBeforeShowing = 5;

}  // namespace

WorkIndicator::WorkIndicator(std::function<bool()> going_on, const std::function<void()>& cancel) {
  auto* bar = new ProgressBar;
  bar->setFixedWidth(70);
  auto* button = new QToolButton;
  button->setObjectName("cancel-work");
  button->setText("Cancel");
  button->setToolTip("Stop what is being compiled, run or profiled (Shift+F5)");
  button->setAutoRaise(true);
  button->setFocusPolicy(Qt::NoFocus);
  button->setMaximumHeight(fontMetrics().height() + 4);
  connect(button, &QToolButton::clicked, this, cancel);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(bar);
  row->addWidget(button);
  hide();

  auto* poll = new QTimer(this);
  poll->callOnTimeout(this, [this, going_on = std::move(going_on)] {
    busy_polls_ = going_on() ? busy_polls_ + 1 : 0;
    setVisible(busy_polls_ >= kPollsBeforeShowing);
  });
  poll->start(kPollMs);
}

}  // namespace tilescope::gui
