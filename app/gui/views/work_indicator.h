#pragma once

#include <QWidget>
#include <functional>

namespace tilescope::gui {

/// A moving bar and a Cancel button, which appear once work has gone on for longer than a pause in typing.
class WorkIndicator : public QWidget {
 public:
  /// `going_on` is asked a few times a second.
  WorkIndicator(std::function<bool()> going_on, const std::function<void()>& cancel);

 private:
  int busy_polls_ = 0;
};

}  // namespace tilescope::gui
