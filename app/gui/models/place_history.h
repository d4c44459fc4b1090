#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope::gui {

/// Where the caret has been, for going back and forward.
class PlaceHistory {
 public:
  /// The place that it left is kept if this one is far from it, or `is_jump`.
  void arrive(const SourcePosition& place, bool is_jump = false);
  /// Moves along the history. Nothing at its end.
  std::optional<SourcePosition> step(bool forward);
  /// Follows an edit that added lines after `line`, or removed them.
  void shift(const std::string& file, int line, int added);

 private:
  std::vector<SourcePosition> places_;
  size_t here_ = 0;
};

}  // namespace tilescope::gui
