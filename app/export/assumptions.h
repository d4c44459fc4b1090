#pragma once

#include <map>
#include <optional>
#include <string>

#include "app/export/formula.h"
#include "app/export/size_use.h"
#include "core/report.h"

namespace tilescope::exporting {

/// An extent or a stride that a kernel is passed with an array or a descriptor: "x.shape.0", "x.base.stride.1".
struct ArrayPart {
  std::string owner;
  bool is_stride = false;
  size_t axis = 0;
};

std::optional<ArrayPart> array_part(const std::string& name);

/// How far a kernel goes through a tensor: with these axes of the grid, and with loops up to these parameters.
struct Sweep {
  std::string tensor;
  std::set<size_t> grid_axes;
  Names loop_bounds;
};

/// What a build's code takes for granted, beyond the types of its parameters. Each name is that of a parameter.
struct Assumptions {
  std::map<std::string, int64_t> divisors;
  Names constants;           ///< Passed, though the code holds their values.
  bool keeps_signs = false;  ///< An integer that is not negative in this launch never is.
  /// The tensors that it may write; nothing where there is no tile IR to tell.
  std::optional<Names> written;
  std::optional<std::map<std::string, SizeUse>> sizes;  ///< Likewise.
  std::vector<Sweep> sweeps;
  bool has_narrow_offsets = true;
};

Assumptions assumptions_of(const Report& report);

}  // namespace tilescope::exporting
