#pragma once

#include <string>
#include <vector>

#include "app/gui/models/value_rows.h"

namespace tilescope::gui {

/// Finds the value of the launch that each diagnostic of the main build is about.
class ValueProblems {
 public:
  /// If the compile of this revision fails in a new way, even inside the kernel, the value at `path` is to blame.
  void note_edit(TomlPath path, uint64_t revision);
  /// Call it after each compile.
  void take_report(const LaunchValues& values);

  const std::vector<ValueProblem>& all() const { return problems_; }

 private:
  TomlPath edited_;
  uint64_t edited_revision_ = 0;
  std::string last_error_;
  TomlPath blamed_;
  std::vector<ValueProblem> problems_;
};

}  // namespace tilescope::gui
