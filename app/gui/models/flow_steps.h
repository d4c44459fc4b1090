#pragma once

#include <string_view>
#include <vector>

#include "core/listing.h"

namespace tilescope::gui {

/// A label or an instruction, as far as it decides what runs next.
struct FlowStep {
  enum class Kind { Label, Plain, Jump, Call, Exit };

  Kind kind = Kind::Plain;
  int line = 0;
  int last_line = 0;
  std::string_view name;     ///< Of a label. It points into the listing.
  bool is_entry = false;     ///< A function starts here.
  bool conditional = false;  ///< It may go on to the next step instead.
  std::vector<int> targets;  ///< Steps.
};

/// In the listing's order. Empty unless that is PTX, SASS or LLVM IR.
std::vector<FlowStep> read_flow_steps(const Listing& listing);

}  // namespace tilescope::gui
