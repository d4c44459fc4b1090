#pragma once

#include <QWidget>

#include "app/gui/models/profiler.h"

namespace tilescope::gui {

/// How the next profile is taken: the mode, further metrics, and whether each edit starts one.
class ProfileOptionsRow : public QWidget {
 public:
  explicit ProfileOptionsRow(Profiler& profiler);
};

}  // namespace tilescope::gui
