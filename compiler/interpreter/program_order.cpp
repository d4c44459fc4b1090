#include "compiler/interpreter/program_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <numeric>

namespace tilescope::interpreter {

std::string name_of_program(const ProgramId& id, const Grid& grid) {
  if (grid[2] > 1) return fmt::format("program ({}, {}, {})", id[0], id[1], id[2]);
  if (grid[1] > 1) return fmt::format("program ({}, {})", id[0], id[1]);
  return fmt::format("program {}", id[0]);
}

ProgramOrder::ProgramOrder(const Grid& grid, Kind kind) : grid_(grid), size_(grid[0] * grid[1] * grid[2]) {
  if (kind == Kind::Launch || size_ == 0) return;
  for (int64_t z : {int64_t{0}, grid[2] - 1}) {
    for (int64_t y : {int64_t{0}, grid[1] - 1}) {
      for (int64_t x : {int64_t{0}, grid[0] - 1}) corners_.push_back((z * grid[1] + y) * grid[0] + x);
    }
  }
  std::ranges::sort(corners_);
  corners_.erase(std::unique(corners_.begin(), corners_.end()), corners_.end());
  // Steps of the golden section leave the smallest gaps at every count.
  const int64_t others = size_ - std::ssize(corners_);
  stride_ = std::max<int64_t>(1, static_cast<int64_t>(static_cast<double>(others) / std::numbers::phi));
  while (std::gcd(stride_, others) != 1) ++stride_;
}

int64_t ProgramOrder::linear_id(int64_t position) const {
  const int64_t corner_count = std::ssize(corners_);
  if (position < corner_count) return corners_[(corner_count - position) % corner_count];
  const __int128 steps = position - corner_count + (corners_.empty() ? 0 : 1);
  auto id = static_cast<int64_t>(steps * stride_ % (size_ - corner_count));
  for (int64_t corner : corners_) id += static_cast<int64_t>(id >= corner);
  return id;
}

ProgramId ProgramOrder::operator[](int64_t position) const {
  const int64_t id = linear_id(position);
  return {id % grid_[0], id / grid_[0] % grid_[1], id / grid_[0] / grid_[1]};
}

}  // namespace tilescope::interpreter
