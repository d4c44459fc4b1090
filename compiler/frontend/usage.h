#pragma once

// How a kernel and its helpers use its parameters, read from the syntax alone, before any has a type or a value.
// Everything here is evidence for a guess; nothing is certain.

#include <array>
#include <bitset>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/python/value.h"
#include "core/launch.h"

namespace tilescope::frontend {

/// Parameters by their index. Any beyond the last bit go unobserved.
using ParameterSet = std::bitset<256>;

/// `arange(0, tile) + ... < size`, where both are parameters.
struct Bound {
  int size = 0;
  int tile = 0;
  int axis = -1;       ///< The grid axis whose programs take a tile each, if any.
  bool whole = false;  ///< Nothing is added to the range, so one tile must cover the size.
};

/// Of a cuTile array.
struct ArrayUsage {
  std::set<size_t> ranks;     ///< Of its accesses. The rest describes the highest.
  std::vector<int> tiles;     ///< By axis: the parameter that is a tile's extent, or -1.
  std::vector<int> programs;  ///< By axis: the grid axis whose number is the index of a loaded tile, or -1.
};

struct AxisUsage {
  bool used = false;
  bool divided = false;  ///< The program's number is split with //, so a larger grid may overrun.
  int limit = -1;        ///< The parameter that the program's number is compared with.
};

struct Usage {
  // Of the parameter itself.
  ParameterSet pointers;
  ParameterSet accessed;  ///< Stands first in some address, even if it is a number elsewhere.
  ParameterSet descriptors;
  ParameterSet numbers;  ///< Multiplied, compared or counted, so not pointers.
  ParameterSet factors;  ///< Combined with loaded data.
  ParameterSet sizes;    ///< Part of an address, a mask or a loop's bounds.
  ParameterSet extents;  ///< Part of a tile's shape.
  ParameterSet unrolled;
  ParameterSet flags;
  ParameterSet optional;  ///< Compared with None.
  ParameterSet dtypes;
  ParameterSet walked;  ///< A tuple whose index is computed.

  // Of what a pointer points to.
  ParameterSet integers;
  ParameterSet addresses;  ///< Cast to pointers.
  ParameterSet conditions;
  ParameterSet dot_operands;
  ParameterSet dot_results;
  ParameterSet contiguous;  ///< A range is added to the pointer with no stride.

  std::map<int, ParameterSet> offsets;               ///< By pointer: what its addresses are computed from.
  std::map<int, std::vector<LaunchValue>> literals;  ///< What a parameter is compared with, or an option accepts.
  std::map<int, std::vector<int>> blocks;            ///< By descriptor: the tile extent (or -1) along each axis.
  std::map<int, int64_t> bits;                       ///< The constants that a parameter is masked with, together.
  /// The fewest items of a parameter that is a tuple. All else that is said of it is said of its items.
  std::map<int, int> tuples;
  std::map<int, ArrayUsage> arrays;
  std::vector<Bound> bounds;
  std::array<AxisUsage, 3> axes;
  int rank = 1;  ///< Of the largest tile.

  /// The parameters that each line's expressions, and the conditions around it, depend on.
  std::map<std::pair<std::string, int>, ParameterSet> lines;
};

Usage analyse_usage(const python::Function& kernel);

/// Whether the name says that the parameter is a pointer.
bool is_pointer_name(const std::string& name);

}  // namespace tilescope::frontend
