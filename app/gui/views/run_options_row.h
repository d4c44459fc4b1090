#pragma once

#include <QWidget>

#include "app/gui/models/runner.h"

namespace tilescope::gui {

/// What the next run is asked for besides its device: a full check, compute-sanitizer and the seed.
class RunOptionsRow : public QWidget {
 public:
  explicit RunOptionsRow(Runner& runner);
};

}  // namespace tilescope::gui
