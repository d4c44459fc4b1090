#pragma once

#include <map>

#include "compiler/layout/dot_layout.h"
#include "compiler/passes/dataflow.h"

namespace tilescope::passes {

/// A layout that a value has a reason to be in. The stronger reason wins where two meet.
struct Preference {
  enum class Reason { Default, Memory, Dot };

  layout::Layout layout;
  Reason reason = Reason::Default;
};

/// What each op asks of layouts, taken alone.
class LayoutRules {
 public:
  LayoutRules(ir::Kernel& kernel, int warps);

  /// For a tile that nothing has a preference about.
  layout::Layout fallback(const ir::Shape& shape) const;

  /// Each thread holds 16 neighbouring bytes, as far as the tile is large enough.
  layout::Layout vectors_along(const ir::Type& tile, int axis) const;

  /// The layout that coalesces an access to global memory, unless it is too small or too scattered to matter.
  std::optional<layout::Layout> coalesced(const ir::Op& access) const;

  layout::DotLayouts dot_layouts(const ir::Op& dot) const;

  /// The layout of the results when the operands have `operand`, if that determines it.
  std::optional<layout::Layout> forward(const ir::Op& op, const layout::Layout& operand) const;

  /// The layout of the tile operands from which a shaping or elementwise op gives `result` within each thread.
  layout::Layout backward(const ir::Op& op, const layout::Layout& result) const;

 private:
  const ir::Kernel& kernel_;
  int warps_;
  bool dots_are_chained_ = false;
  bool has_wgmma_ = false;
  /// Loads of one shape along one axis share their longest vector, so that their results meet without conversion.
  std::map<std::pair<ir::Shape, int64_t>, int64_t> load_runs_;
};

}  // namespace tilescope::passes
