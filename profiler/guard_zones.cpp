#include "profiler/guard_zones.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "profiler/tensor_place.h"

namespace tilescope::profiler {
namespace {

constexpr size_t kShortestGuard = size_t{64} << 10;
/// One of the GPU's large pages, so that a large tensor starts on one as it would without a guard.
constexpr size_t kLongestGuard = size_t{2} << 20;
/// What may be spent on the ends of one storage's wide gaps.
constexpr int64_t kWideGapBytes = int64_t{32} << 20;
constexpr int64_t kShortestGapEnd = 256;

/// Storages get different values, or a copy from one guard into another would leave no trace.
uint64_t pattern_bits(DType dtype, size_t storage, int pattern) {
  if (!is_float(dtype)) return pattern == 0 ? 0 : 1 + (pattern == 1 ? storage % 3 : storage / 3 % 4);
  if (pattern != 0) return element_bits(dtype, pattern == 1 ? 20000 : -96) - storage % 16;
  const uint64_t ones = UINT64_MAX >> (64 - 8 * byte_size(dtype));
  return is_fp8(dtype) ? ones : ones - 1 - storage % 32;
}

/// The widest integer, in which a small pattern is small for all; else the narrowest float, whose NaN is one for all.
DType guarded_dtype(const std::vector<const Tensor*>& views) {
  const auto rank = [](const Tensor* view) {
    return is_float(view->spec.dtype) ? -byte_size(view->spec.dtype) : byte_size(view->spec.dtype);
  };
  return (*std::ranges::max_element(views, {}, rank))->spec.dtype;
}

bool leaves_gaps(std::vector<const Tensor*> views, int64_t size) {
  std::ranges::sort(views, {}, [](const Tensor* view) { return span_of(*view).lowest; });
  int64_t covered = 0;
  for (const Tensor* view : views) {
    const ByteSpan span = span_of(*view);
    if (span.is_dense && span.lowest <= covered) covered = std::max(covered, span.end);
  }
  return covered < size;
}

Storage mark_elements(const TensorSet& tensors, const std::vector<const Tensor*>& views) {
  TensorSet marks({tensors.tensors().begin(), tensors.tensors().end()});
  for (const Tensor* view : views) {
    Tensor once = *view;
    for (size_t axis = 0; axis < once.spec.shape.size(); ++axis) {
      if (once.spec.strides[axis] == 0) once.spec.shape[axis] = std::min<int64_t>(once.spec.shape[axis], 1);
    }
    marks.generate(once, [](int64_t, std::span<uint64_t> bits) { std::ranges::fill(bits, UINT64_MAX); });
  }
  return std::move(marks.storages()[views.front()->storage]);
}

}  // namespace

size_t guard_bytes(size_t storage_bytes) {
  return std::clamp(std::bit_ceil(storage_bytes), kShortestGuard, kLongestGuard);
}

GuardZones::GuardZones(const TensorSet& tensors, size_t storage)
    : storage_(storage), size_(static_cast<int64_t>(tensors.storages()[storage].size())), lowest_owned_(size_) {
  std::vector<const Tensor*> views;
  for (const Tensor& tensor : tensors.tensors()) {
    if (tensor.storage != storage) continue;
    views.push_back(&tensor);
    if (tensor.element_count() > 0) lowest_owned_ = std::min(lowest_owned_, span_of(tensor).lowest);
  }
  dtype_ = guarded_dtype(views);
  const auto guard = static_cast<int64_t>(guard_bytes(size_));
  add(-guard, 0, false);
  if (leaves_gaps(views, size_)) {
    owned_ = mark_elements(tensors, views);
    add_gaps(owned_->used());
  }
  add(size_, size_ + guard, false);
}

void GuardZones::add(int64_t start, int64_t end, bool holds_elements) {
  while (start < end) {
    const GuardSide side = start < lowest_owned_ ? GuardSide::Before
                           : start < size_       ? GuardSide::Between
                                                 : GuardSide::After;
    const int64_t size =
        std::min<int64_t>(kLongestGuard, (side == GuardSide::Before ? std::min(end, lowest_owned_) : end) - start);
    pieces_.push_back({start, size, side, holds_elements});
    start += size;
  }
}

void GuardZones::add_gaps(const std::vector<ByteRange>& used) {
  const int64_t reach = std::clamp<int64_t>(kWideGapBytes / 2 / std::ssize(used), kShortestGapEnd, kLongestGuard);
  int64_t done = 0;
  for (const ByteRange& range : used) {
    const auto start = static_cast<int64_t>(range.start);
    const int64_t near_end = std::min(done + reach, start);
    add(done, near_end, false);
    add(std::max(near_end, start - reach), start, false);
    done = start + static_cast<int64_t>(range.size);
    add(start, done, true);
  }
}

void GuardZones::fill_with_pattern(const Piece& piece, const GuardFill& fill, std::vector<std::byte>& bytes) const {
  uint64_t word = pattern_bits(dtype_, storage_, fill[static_cast<size_t>(piece.side)]);
  for (int bits = 8 * byte_size(dtype_); bits < 64; bits *= 2) word |= word << bits;
  word = std::rotr(word, static_cast<int>(8 * (piece.start & 7)));
  bytes.resize((piece.size + 7) / 8 * 8);
  std::byte* data = bytes.data();
  for (size_t at = 0, end = bytes.size(); at < end; at += sizeof word) std::memcpy(data + at, &word, sizeof word);
  bytes.resize(piece.size);
}

void GuardZones::paint(const Piece& piece, const GuardFill& fill, const Storage& elements,
                       std::vector<std::byte>& bytes) const {
  fill_with_pattern(piece, fill, bytes);
  if (!piece.holds_elements) return;
  const std::byte* owned = owned_->data() + piece.start;
  const std::byte* values = elements.data() + piece.start;
  std::byte* data = bytes.data();
  for (int64_t i = 0, end = piece.size; i < end; ++i) data[i] = (values[i] & owned[i]) | (data[i] & ~owned[i]);
}

void GuardZones::inspect(const Piece& piece, const GuardFill& fill, const std::vector<std::byte>& bytes,
                         std::vector<StrayWrite>& found) const {
  std::vector<std::byte> expected;
  fill_with_pattern(piece, fill, expected);
  if (piece.holds_elements) {
    const std::byte* owned = owned_->data() + piece.start;
    const std::byte* now = bytes.data();
    std::byte* data = expected.data();
    for (int64_t i = 0, end = piece.size; i < end; ++i) data[i] = (now[i] & owned[i]) | (data[i] & ~owned[i]);
  }
  if (std::memcmp(bytes.data(), expected.data(), piece.size) == 0) return;
  const int64_t width = byte_size(dtype_);
  for (int64_t i = 0; i < piece.size; ++i) {
    if (bytes[i] == expected[i]) continue;
    const int64_t place = (piece.start + i) & -width;
    if (found.empty() || found.back().storage != storage_ || found.back().side != piece.side) {
      found.push_back({storage_, piece.side, place, place, 1});
    } else if (found.back().highest != place) {
      found.back().highest = place;
      ++found.back().elements;
    }
  }
}

void GuardZones::clear_gaps(Storage& copy) const {
  for (const Piece& piece : pieces_) {
    if (!piece.holds_elements) continue;
    const std::byte* owned = owned_->data() + piece.start;
    std::byte* data = copy.data() + piece.start;
    for (int64_t i = 0, end = piece.size; i < end; ++i) data[i] &= owned[i];
  }
}

}  // namespace tilescope::profiler
