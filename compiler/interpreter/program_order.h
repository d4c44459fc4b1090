#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tilescope::interpreter {

using Grid = std::array<int64_t, 3>;
using ProgramId = std::array<int64_t, 3>;

/// "program 3", "program (3, 1)".
std::string name_of_program(const ProgramId& id, const Grid& grid);

/// A fixed order of all the programs of a grid.
class ProgramOrder {
 public:
  enum class Kind {
    Launch,  ///< Axis 0 fastest, for kernels whose programs may wait for earlier ones.
    Spread,  ///< Every prefix is a fair sample: the first, the last, the other corners, then evenly scattered ones.
  };

  ProgramOrder(const Grid& grid, Kind kind);

  int64_t size() const { return size_; }
  ProgramId operator[](int64_t position) const;

 private:
  int64_t linear_id(int64_t position) const;

  Grid grid_;
  int64_t size_;
  int64_t stride_ = 1;            ///< Shares no factor with the number of programs that are not corners.
  std::vector<int64_t> corners_;  ///< Linear ids, ascending.
};

}  // namespace tilescope::interpreter
