#include "compiler/interpreter/extent.h"

#include <algorithm>

namespace tilescope::interpreter {

Extent::Extent(const TensorSpec& spec) {
  if (std::ranges::count(spec.shape, 0) > 0) return;
  const int64_t width = byte_size(spec.dtype);
  lowest_ = spec.offset * width;
  std::vector<Axis> axes;
  for (size_t i = 0; i < spec.shape.size(); ++i) {
    if (spec.shape[i] == 1 || spec.strides[i] == 0) continue;
    lowest_ += std::min<int64_t>(0, spec.strides[i] * width * (spec.shape[i] - 1));
    axes.push_back({static_cast<uint64_t>(std::abs(spec.strides[i] * width)), static_cast<uint64_t>(spec.shape[i])});
  }
  std::ranges::sort(axes, {}, &Axis::stride);
  span_ = run_ = width;
  for (const Axis& axis : axes) {
    const bool leaves_gaps = axis.stride > span_ || (axis.stride == span_ && !axes_.empty());
    span_ += axis.stride * (axis.extent - 1);
    if (leaves_gaps) {
      axes_.insert(axes_.begin(), axis);
    } else {
      axes_.clear();
      run_ = span_;
    }
  }
}

}  // namespace tilescope::interpreter
