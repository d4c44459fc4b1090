#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/launch.h"

namespace tilescope {

/// How many elements to read or write at a time: few enough for the stack and the cache.
constexpr int64_t kPieceElements = 4096;

struct ByteRange {
  size_t start = 0;
  size_t size = 0;

  bool operator==(const ByteRange&) const = default;
};

/// Page-aligned memory that starts as zeros. A page costs nothing until it is touched, so huge strides are cheap.
class Storage {
 public:
  /// `used` lists, in order, the parts that hold elements. Copies and transfers move only those.
  Storage(size_t size, std::vector<ByteRange> used);
  Storage(const Storage& other);
  Storage(Storage&& other) noexcept;
  Storage& operator=(Storage other) noexcept;
  ~Storage();

  std::byte* data() { return data_; }
  const std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  const std::vector<ByteRange>& used() const { return used_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  std::vector<ByteRange> used_;
};

/// A named, strided view of one storage. An `index` counts its elements in row-major order of its shape.
struct Tensor : NamedTensor {
  size_t storage = 0;  ///< Its place in `TensorSet::storages`.

  int64_t element_count() const;
  /// Where an element lies, in elements from the start of the storage.
  int64_t slot_of(int64_t index) const;
  std::vector<int64_t> coordinates_of(int64_t index) const;
  /// Whether `slot_of(index)` is `spec.offset + index`.
  bool is_contiguous() const;
  /// False only if every element surely has a slot of its own.
  bool may_overlap() const;
};

/// The tensors of one launch in host memory. A copy shares nothing with its original.
class TensorSet {
 public:
  TensorSet() = default;
  /// Every element starts as zero: see core/fill.h. Throws InputError for a view that starts before its storage,
  /// and, before allocating anything, for tensors too large for this machine.
  explicit TensorSet(const std::vector<NamedTensor>& tensors);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  const Tensor* find(std::string_view name) const;
  const Tensor& at(std::string_view name) const;

  std::span<Storage> storages() { return storages_; }
  std::span<const Storage> storages() const { return storages_; }
  /// The memory that a copy takes.
  size_t used_bytes() const;

  // `tensor` may come from any copy of this set.

  uint64_t bits(const Tensor& tensor, int64_t index) const;
  void set_bits(const Tensor& tensor, int64_t index, uint64_t bits);
  double value(const Tensor& tensor, int64_t index) const;
  void set_value(const Tensor& tensor, int64_t index, double value);

  /// Consecutive elements from `first` on: much quicker than one at a time.
  void read_bits(const Tensor& tensor, int64_t first, std::span<uint64_t> bits) const;
  void write_bits(const Tensor& tensor, int64_t first, std::span<const uint64_t> bits);
  /// Writes a whole tensor, asking `source` for its pieces from several threads. Of overlapping elements, the last
  /// wins.
  void generate(const Tensor& tensor, const std::function<void(int64_t first, std::span<uint64_t> bits)>& source);

 private:
  std::vector<Tensor> tensors_;
  std::vector<Storage> storages_;
};

/// The number that an element's bits stand for. 64-bit integers may be rounded.
double element_value(DType dtype, uint64_t bits);
void element_values(DType dtype, std::span<const uint64_t> bits, std::span<double> values);
/// The bits of the element nearest to `value`. To an integer it truncates, then wraps.
uint64_t element_bits(DType dtype, double value);

/// The memory that this process may use, in bytes: the machine's, or its control group's if that is less.
size_t host_memory_bytes();

/// "f16[128, 64]".
std::string describe_array(DType dtype, std::span<const int64_t> shape);
/// "1.5 GiB".
std::string describe_bytes(double bytes);

}  // namespace tilescope
