#include "profiler/tensor_place.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/report_text.h"

namespace tilescope::profiler {
namespace {

/// The axes along which the address moves, from the shortest step to the longest.
std::vector<size_t> moving_axes(const TensorSpec& spec) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    if (spec.shape[axis] > 1 && spec.strides[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](size_t axis) { return std::abs(spec.strides[axis]); });
  return axes;
}

std::string elements_text(int64_t count) { return fmt::format("{} element{}", count, count == 1 ? "" : "s"); }

}  // namespace

ByteSpan span_of(const Tensor& tensor) {
  const TensorSpec& spec = tensor.spec;
  if (tensor.element_count() == 0) return {};
  int64_t lowest = spec.offset;
  int64_t length = 1;
  bool is_dense = true;
  for (const size_t axis : moving_axes(spec)) {
    const int64_t reach = spec.strides[axis] * (spec.shape[axis] - 1);
    is_dense &= std::abs(spec.strides[axis]) <= length;
    lowest += std::min<int64_t>(reach, 0);
    length += std::abs(reach);
  }
  return {lowest * byte_size(spec.dtype), (lowest + length) * byte_size(spec.dtype), is_dense};
}

int64_t distance_from(const Tensor& tensor, int64_t byte) {
  const ByteSpan span = span_of(tensor);
  return std::max<int64_t>({span.lowest - byte, byte - span.end + 1, 0});
}

std::string describe_element(const Tensor& tensor, int64_t index) {
  return element_text(tensor.name, tensor.coordinates_of(index));
}

std::string describe_place(const Tensor& tensor, int64_t byte) {
  const TensorSpec& spec = tensor.spec;
  const ByteSpan span = span_of(tensor);
  const int64_t width = byte_size(spec.dtype);
  if (const int64_t distance = distance_from(tensor, byte); distance > 0) {
    return fmt::format("{} {} of '{}'", elements_text((distance + width - 1) / width),
                       byte < span.lowest ? "before the start" : "past the end", tensor.name);
  }
  std::vector<int64_t> coordinates(spec.shape.size());
  std::vector<size_t> axes = moving_axes(spec);
  std::ranges::reverse(axes);
  int64_t rest = (byte - span.lowest) / width;
  for (const size_t axis : axes) {
    const int64_t steps = std::min(rest / std::abs(spec.strides[axis]), spec.shape[axis] - 1);
    rest -= steps * std::abs(spec.strides[axis]);
    coordinates[axis] = spec.strides[axis] > 0 ? steps : spec.shape[axis] - 1 - steps;
  }
  if (rest == 0) return "in " + element_text(tensor.name, coordinates);
  return fmt::format("in a gap of '{}', {} past {}", tensor.name, elements_text(rest),
                     element_text(tensor.name, coordinates));
}

}  // namespace tilescope::profiler
