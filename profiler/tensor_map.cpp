#include "profiler/tensor_map.h"

#include <fmt/core.h>

#include <bit>

namespace tilescope::profiler {
namespace {

constexpr size_t kMostAxes = 5;
constexpr int64_t kAlignment = 16;
constexpr int64_t kLargestBox = 256;
constexpr int kNoInterleave = 0;
constexpr int kPromoteTo128Bytes = 2;
/// CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B and _ALIGN16B count half bytes, two to each element of the tensor.
constexpr std::array kHalfByteTypes{13, 14};

bool counts_half_bytes(const TensorMap& map) {
  return map.data_type == kHalfByteTypes[0] || map.data_type == kHalfByteTypes[1];
}

[[noreturn]] void refuse(const Tensor& tensor, const std::string& why) {
  throw InputError("descriptor", fmt::format("no tensor descriptor can be made for '{}': {}", tensor.name, why),
                   tensor.position);
}

void check_tensor(const Tensor& tensor, cuda::Address address) {
  const TensorSpec& spec = tensor.spec;
  const size_t rank = spec.shape.size();
  const int64_t bytes = byte_size(spec.dtype);
  if (rank < 1 || rank > kMostAxes) refuse(tensor, fmt::format("it has {} axes; give it from 1 to 5", rank));
  if (address % kAlignment != 0) {
    refuse(tensor,
           fmt::format("it must start at a multiple of 16 bytes; make its offset a multiple of {}", 16 / bytes));
  }
  if (spec.strides.back() != 1) refuse(tensor, fmt::format("its last stride is {}; make it 1", spec.strides.back()));
  for (size_t axis = 0; axis < rank; ++axis) {
    if (spec.shape[axis] < 1 || spec.shape[axis] > int64_t{1} << 32) {
      refuse(tensor, fmt::format("axis {} has {} elements; give it from 1 to 2^32", axis, spec.shape[axis]));
    }
    const int64_t stride = spec.strides[axis];
    if (axis + 1 == rank || (stride >= 0 && stride < (int64_t{1} << 40) / bytes && stride * bytes % kAlignment == 0)) {
      continue;
    }
    refuse(tensor, fmt::format("the stride of axis {} is {} elements, and must be a multiple of 16 bytes below 2^40; "
                               "pad it to a multiple of {} with `strides`",
                               axis, stride, 16 / bytes));
  }
}

void check_box(const TensorMap& map, const Tensor& tensor) {
  if (map.box.size() != tensor.spec.shape.size()) {
    refuse(tensor, fmt::format("it has {} axes and its block has {}; make them agree", tensor.spec.shape.size(),
                               map.box.size()));
  }
  for (const int64_t extent : map.box) {
    if (extent >= 1 && extent <= kLargestBox) continue;
    refuse(tensor, fmt::format("one copy would move {} elements along an axis; use a block of 1 to 256", extent));
  }
  const int64_t row_bytes = map.box.back() * byte_size(tensor.spec.dtype) / (counts_half_bytes(map) ? 2 : 1);
  if (row_bytes % kAlignment != 0) {
    refuse(tensor, fmt::format("a row of its block has {} bytes; make that a multiple of 16", row_bytes));
  }
  const int swizzle = map.swizzle_bytes;
  if (swizzle != 0 && ((swizzle != 32 && swizzle != 64 && swizzle != 128) || row_bytes > swizzle)) {
    refuse(tensor, fmt::format("rows of {} bytes cannot have a swizzle of {}; compile it again", row_bytes, swizzle));
  }
  if (map.fill_with_nan && !is_float(tensor.spec.dtype)) refuse(tensor, "integers cannot be padded with NaN; use zero");
}

/// Up to CUDA 13.1, the driver sets a bit that makes Blackwell fault now and then on a tensor of under 128 KiB.
/// NVIDIA's release notes tell programs to clear it.
void mend_for_blackwell(const GpuContext& context, const Tensor& tensor, cuda::EncodedTensorMap& encoded) {
  const TensorSpec& spec = tensor.spec;
  const int64_t span = (tensor.slot_of(tensor.element_count() - 1) - spec.offset + 1) * byte_size(spec.dtype);
  if (context.device().sm < 100 || context.driver_version() > 13010 || span >= int64_t{128} * 1024) return;
  encoded.words[1] &= ~(uint64_t{1} << 21);
}

}  // namespace

cuda::EncodedTensorMap encode_tensor_map(const GpuContext& context, const TensorMap& map, const Tensor& tensor,
                                         cuda::Address address) {
  check_tensor(tensor, address);
  check_box(map, tensor);
  const cuda::Driver& driver = context.driver();
  if (driver.encode_tensor_map == nullptr) {
    throw MachineError("no-driver", "tensor descriptors need a driver for CUDA 12 or newer; install one");
  }

  // The driver lists the axes innermost first, and leaves out the innermost stride.
  const TensorSpec& spec = tensor.spec;
  const size_t rank = spec.shape.size();
  std::array<uint64_t, kMostAxes> extents{};
  std::array<uint64_t, kMostAxes> strides{};
  std::array<uint32_t, kMostAxes> box{};
  for (size_t i = 0; i < rank; ++i) {
    const size_t axis = rank - 1 - i;
    extents[i] = spec.shape[axis] * (i == 0 && counts_half_bytes(map) ? 2 : 1);
    box[i] = map.box[axis];
    if (i > 0) strides[i - 1] = spec.strides[axis] * byte_size(spec.dtype);
  }
  constexpr std::array<uint32_t, kMostAxes> kEveryElement{1, 1, 1, 1, 1};
  const int swizzle = std::bit_width(static_cast<unsigned>(map.swizzle_bytes / 32));
  cuda::EncodedTensorMap encoded{};
  const cuda::Status status = driver.encode_tensor_map(&encoded, map.data_type, rank, address, extents.data(),
                                                       strides.data(), box.data(), kEveryElement.data(), kNoInterleave,
                                                       swizzle, kPromoteTo128Bytes, map.fill_with_nan ? 1 : 0);
  if (status == cuda::Status::InvalidValue) {
    refuse(tensor,
           fmt::format("the driver refused it: {}; check its dtype, strides and block", driver.describe(status)));
  }
  context.require(status, "make a tensor descriptor");
  mend_for_blackwell(context, tensor, encoded);
  return encoded;
}

}  // namespace tilescope::profiler
