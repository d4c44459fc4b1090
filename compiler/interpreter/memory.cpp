#include "compiler/interpreter/memory.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "compiler/interpreter/simd.h"
#include "core/with_bits.h"

namespace tilescope::interpreter {
namespace {

/// Not a power of two, so that an offset with one wild bit never lands inside another tensor.
constexpr Word kWindowBytes = (Word{1} << 50) + (Word{1} << 41);
constexpr size_t kMostWindows = 4096;

/// Calls `visit(i, slot)` for `count` consecutive elements.
template <typename Visitor>
void for_each_slot(const Tensor& tensor, int64_t first, int64_t count, const Visitor& visit) {
  check(first >= 0 && first + count <= tensor.element_count(), "a read goes past the end of a tensor");
  const bool contiguous = tensor.is_contiguous();
  for (int64_t i = 0; i < count; ++i) visit(i, contiguous ? tensor.spec.offset + first + i : tensor.slot_of(first + i));
}

/// A role on a tensor that is not passed says that the kernel reaches it through its views.
Extent reach_of(const Tensor& tensor, const TensorSet& tensors, const Abi& abi) {
  const std::string& owner = tensor.spec.view_of;
  const bool shared =
      !owner.empty() && tensors.at(owner).spec.role && std::ranges::count(abi, owner, &AbiParameter::tensor) == 0;
  return shared ? Extent(tensors.storages()[tensor.storage].size()) : Extent(tensor.spec);
}

/// Whether none of the `count` addresses is masked off, and each is `step` after the one before.
bool is_even(const Word* words, const Word* mask, int64_t count, Word step) {
  return vectorised([=] {
    Word uneven = 0;
    Word expected = words[0];
    for (int64_t i = 0; i < count; ++i, expected += step) uneven |= words[i] ^ expected;
    for (int64_t i = 0; mask != nullptr && i < count; ++i) uneven |= mask[i] ^ 1;
    return uneven == 0;
  });
}

/// How many addresses from `first` on are evenly spaced and not masked off.
int64_t run_length(const Addresses& addresses, int64_t first) {
  constexpr int64_t kWorthVectors = 8;
  const Word* words = addresses.words.data() + first;
  const Word* mask = addresses.mask != nullptr ? addresses.mask + first : nullptr;
  const int64_t left = std::ssize(addresses.words) - first;
  if (left == 1) return 1;
  const Word step = words[1] - words[0];
  const bool starts_row = addresses.row >= kWorthVectors && (first & (addresses.row - 1)) == 0;
  if (starts_row && is_even(words, mask, addresses.row, step)) return addresses.row;
  int64_t count = 1;
  while (count < left && words[count] - words[count - 1] == step && (mask == nullptr || mask[count] != 0)) ++count;
  return count;
}

}  // namespace

Memory::Memory(TensorSet& tensors, const Abi& abi) : buffers_(tensors.storages().size()) {
  const auto add_window = [this](Extent extent, const Tensor& tensor) {
    if (windows_.size() == kMostWindows) {
      throw InputError("limit", fmt::format("the interpreter takes at most {} tensors", kMostWindows), tensor.position);
    }
    const Word base = (windows_.size() + 1) * kWindowBytes + kWindowBytes / 2;
    buffers_[tensor.storage].whole_window = windows_.size();
    windows_.push_back({base, std::move(extent), &tensor, tensor.storage});
  };
  std::vector<int> views(buffers_.size());
  for (const Tensor& tensor : tensors.tensors()) {
    Buffer& buffer = buffers_[tensor.storage];
    buffer.storage = &tensors.storages()[tensor.storage];
    buffer.slot_shift = std::min(buffer.slot_shift, log2_bytes(tensor.spec.dtype));
    ++views[tensor.storage];
    add_window(reach_of(tensor, tensors, abi), tensor);
  }
  for (const Tensor& tensor : tensors.tensors()) {
    if (tensor.spec.view_of.empty() && views[tensor.storage] > 1) {
      add_window(Extent(buffers_[tensor.storage].storage->size()), tensor);
    }
  }
}

const Memory::Window* Memory::window_of(Word address) const {
  const Word index = address / kWindowBytes - 1;
  return index < windows_.size() ? &windows_[index] : nullptr;
}

Word Memory::address_of(const Tensor& tensor) const {
  const auto window = std::ranges::find(windows_, tensor.name, [](const Window& each) { return each.tensor->name; });
  return window->base + tensor.spec.offset * byte_size(tensor.spec.dtype);
}

Word Memory::to_integer(Word address) const {
  const Window* window = window_of(address);
  return window == nullptr ? address : address - window->base + windows_[buffers_[window->buffer].whole_window].base;
}

std::optional<Place> Memory::locate(Word address) const {
  const Window* window = window_of(address);
  if (window == nullptr) return std::nullopt;
  const TensorSpec& spec = window->tensor->spec;
  const Word byte = address - window->base;
  return Place{window->tensor, (as_signed(byte) >> log2_bytes(spec.dtype)) - spec.offset,
               window->extent.contains(byte, 1)};
}

/// Returns false, and adds nothing, unless it is plain that all are inside one tensor and aligned.
bool Memory::add_run(const Addresses& addresses, int64_t first, int64_t count, int shift,
                     std::vector<Run>& runs) const {
  constexpr Word kLongestStep = Word{1} << 34;
  const Word width = Word{1} << shift;
  const Word address = addresses.words[first];
  const Word step = count > 1 ? addresses.words[first + 1] - address : width;
  const Window* window = window_of(address);
  if (window == nullptr || ((address | step) & (width - 1)) != 0) return false;
  const Word byte = address - window->base;
  const Extent& extent = window->extent;
  const bool inside = step == width
                          ? extent.contains(byte, count * width)
                          : (step == 0 || !extent.has_gaps()) && step + kLongestStep < 2 * kLongestStep &&
                                extent.contains(byte, width) && extent.contains(byte + step * (count - 1), width);
  if (inside) runs.push_back({first, count, window->buffer, as_signed(byte >> shift), as_signed(step) >> shift});
  return inside;
}

std::optional<Fault> Memory::find_runs(const Addresses& addresses, std::vector<Run>& runs) const {
  const int shift = log2_bytes(addresses.dtype);
  std::optional<Fault> fault;
  runs.clear();
  for (int64_t first = 0, count = 1; first < std::ssize(addresses.words); first += std::exchange(count, 1)) {
    if (addresses.mask != nullptr && addresses.mask[first] == 0) continue;
    count = run_length(addresses, first);
    if (count > 1 && add_run(addresses, first, count, shift, runs)) continue;
    for (int64_t i = first; i < first + count; ++i) {
      if (add_run(addresses, i, 1, shift, runs) || fault) continue;
      const Word address = addresses.words[i];
      const Window* window = window_of(address);
      fault = Fault{i, address, window != nullptr && window->extent.contains(address - window->base, 1 << shift)};
    }
  }
  return fault;
}

std::string Memory::describe(Word address) const {
  const Window* window = window_of(address);
  if (window == nullptr) return fmt::format("address {:#x}, which is far from every tensor", address);
  const Tensor& tensor = *window->tensor;
  const int width = byte_size(tensor.spec.dtype);
  const int64_t bytes = as_signed(address - window->base) - tensor.spec.offset * width;
  std::string text = bytes % width == 0 ? fmt::format("element {}", bytes / width) : fmt::format("byte {}", bytes);
  text += fmt::format(" of '{}', which is {}", tensor.name, describe_array(tensor.spec.dtype, tensor.spec.shape));
  if (tensor.is_contiguous()) return text;
  for (size_t axis = 0; axis < tensor.spec.strides.size(); ++axis) {
    text += (axis == 0 ? " with strides [" : ", ") + std::to_string(tensor.spec.strides[axis]);
  }
  const uint64_t byte = address - window->base;
  return text + (window->extent.surrounds(byte) && !window->extent.contains(byte, 1) ? "] that skip it" : "]");
}

void Memory::read_values(const Tensor& tensor, int64_t first, std::span<double> values) const {
  const DType dtype = tensor.spec.dtype;
  const Buffer& buffer = buffers_[tensor.storage];
  const Codec& codec = codec_of(dtype);
  const Word* unrounded = may_be_unrounded(dtype) ? buffer.unrounded[log2_bytes(dtype)].get() : nullptr;
  with_bits(dtype, [&]<typename Bits>(Bits) {
    for_each_slot(tensor, first, std::ssize(values), [&](int64_t i, int64_t slot) {
      Bits bits;
      std::memcpy(&bits, buffer.storage->data() + slot * sizeof bits, sizeof bits);
      const Word stored = codec.decode(bits);
      const bool kept = unrounded != nullptr && codec.nearest(unrounded[slot]) == stored;
      values[i] = is_float(dtype) ? as_real(kept ? unrounded[slot] : stored) : element_value(dtype, bits);
    });
  });
}

void Memory::read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const {
  const Buffer& buffer = buffers_[tensor.storage];
  const Site* writers = buffer.writers.get();
  const int shift = log2_bytes(tensor.spec.dtype) - buffer.slot_shift;
  for_each_slot(tensor, first, std::ssize(written), [&](int64_t i, int64_t slot) {
    written[i] = static_cast<uint8_t>(writers != nullptr && writers[slot << shift] != 0);
  });
}

std::pair<Site, Stamp> Memory::last_write(const Tensor& tensor, int64_t index) const {
  const Buffer& buffer = buffers_[tensor.storage];
  const Site* writers = buffer.writers.get();
  if (writers == nullptr) return {};
  const int own_shift = log2_bytes(tensor.spec.dtype);
  const int64_t byte = tensor.slot_of(index) << own_shift;
  Stamp stamp = 0;
  // It may have been written through a pointer of another width.
  for (const int shift : {own_shift, 0, 1, 2, 3}) {
    const WriteRecord* writes = buffer.writes[shift].get();
    if (stamp == 0 && writes != nullptr) stamp = stamp_of(writes[byte >> shift]);
  }
  return {writers[byte >> buffer.slot_shift], stamp};
}

const Word* Memory::marks_of(const Tensor& tensor) const {
  return buffers_[tensor.storage].marks[log2_bytes(tensor.spec.dtype)].get();
}

Mark Memory::mark_of(const Tensor& tensor, int64_t index) const {
  return has_marks(tensor) ? Mark::of(marks_of(tensor)[tensor.slot_of(index)]) : Mark();
}

}  // namespace tilescope::interpreter
