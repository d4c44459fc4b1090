#include "core/tensor.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/parallel.h"
#include "core/with_bits.h"

namespace tilescope {
namespace {

constexpr size_t kPageBytes = 4096;
/// Up to this size a storage is handled whole, gaps included.
constexpr size_t kAlwaysDenseBytes = size_t{16} << 20;
constexpr double kMostAddressableBytes = 0x1p40;

/// AddressSanitizer sees an access past a block of the heap, but none past a mapping.
bool is_on_heap(size_t size) { return __has_feature(address_sanitizer) && size <= kAlwaysDenseBytes; }

struct Plan {
  size_t size = 0;
  double touched_bytes = 0;  ///< At most, counting a page for each run of elements.
  std::vector<const Tensor*> views;

  bool dense() const { return size <= kAlwaysDenseBytes || touched_bytes * 2 >= static_cast<double>(size); }
  double cost() const { return dense() ? static_cast<double>(size) : touched_bytes; }
};

/// A view as equal runs of bytes, one for each position on its widely strided axes.
struct Runs {
  double lowest_byte = 0;
  double run_bytes = 0;
  std::vector<std::pair<int64_t, int64_t>> wide_axes;  ///< Stride in elements, and extent.
  double count = 1;
  double end_byte = 0;
};

/// Works in doubles, which cannot overflow and are exact at every size that is accepted.
Runs runs_of(const TensorSpec& spec) {
  const double width = byte_size(spec.dtype);
  Runs runs{.lowest_byte = static_cast<double>(spec.offset) * width, .run_bytes = width};
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    const auto steps = static_cast<double>(spec.shape[axis] - 1);
    runs.lowest_byte += std::min(0.0, static_cast<double>(spec.strides[axis]) * steps * width);
    if (steps > 0) axes.emplace_back(std::abs(std::max(spec.strides[axis], -INT64_MAX)), spec.shape[axis]);
  }
  std::ranges::sort(axes);
  runs.end_byte = runs.lowest_byte + width;
  for (const auto& [stride, extent] : axes) {
    const double step = static_cast<double>(stride) * width;
    runs.end_byte += step * static_cast<double>(extent - 1);
    if (step <= runs.run_bytes + kPageBytes) {
      runs.run_bytes += step * static_cast<double>(extent - 1);
    } else {
      runs.wide_axes.emplace_back(stride, extent);
      runs.count *= static_cast<double>(extent);
    }
  }
  return runs;
}

[[noreturn]] void refuse_size(const Tensor& tensor, double bytes, const std::string& limit) {
  throw InputError(
      "limit",
      fmt::format("the launch needs {} for its tensors, '{}' being {}, but {}; make it smaller, for example with --set",
                  describe_bytes(bytes), tensor.name, describe_array(tensor.spec.dtype, tensor.spec.shape), limit),
      tensor.position);
}

void add_view(Plan& plan, const Tensor& tensor) {
  check(tensor.spec.strides.size() == tensor.spec.shape.size(), "a tensor needs one stride for each axis");
  double elements = 1;
  for (const int64_t extent : tensor.spec.shape) elements *= static_cast<double>(extent);
  if (elements <= 0) return;
  const Runs runs = runs_of(tensor.spec);
  if (const double bytes = std::max(runs.end_byte, elements); bytes > kMostAddressableBytes) {
    refuse_size(tensor, bytes, "a tensor may span at most " + describe_bytes(kMostAddressableBytes));
  }
  if (runs.lowest_byte < 0) {
    throw InputError("launch",
                     fmt::format("'{}' reaches below the start of its storage; raise its offset", tensor.name),
                     tensor.position);
  }
  plan.size = std::max(plan.size, static_cast<size_t>(runs.end_byte));
  plan.touched_bytes += runs.count * (runs.run_bytes + kPageBytes);
  plan.views.push_back(&tensor);
}

std::vector<ByteRange> used_ranges(const Plan& plan) {
  if (plan.size == 0) return {};
  if (plan.dense()) return {{0, plan.size}};
  std::vector<ByteRange> ranges;
  for (const Tensor* view : plan.views) {
    const Runs runs = runs_of(view->spec);
    for (int64_t run = 0; run < static_cast<int64_t>(runs.count); ++run) {
      auto start = static_cast<size_t>(runs.lowest_byte);
      int64_t rest = run;
      for (const auto& [stride, extent] : runs.wide_axes) {
        start += rest % extent * stride * byte_size(view->spec.dtype);
        rest /= extent;
      }
      ranges.push_back({start, static_cast<size_t>(runs.run_bytes)});
    }
  }
  std::ranges::sort(ranges, {}, &ByteRange::start);
  std::vector<ByteRange> merged{ranges.front()};
  for (const ByteRange& range : ranges) {
    ByteRange& last = merged.back();
    if (range.start > last.start + last.size + kPageBytes) {
      merged.push_back(range);
    } else {
      last.size = std::max(last.size, range.start + range.size - last.start);
    }
  }
  return merged;
}

void refuse_if_too_large(const std::vector<Plan>& plans) {
  double total = 0;
  for (const Plan& plan : plans) total += plan.cost();
  const auto memory = static_cast<double>(host_memory_bytes());
  if (total <= memory) return;
  refuse_size(*std::ranges::max_element(plans, {}, &Plan::cost)->views.front(), total,
              "this machine has " + describe_bytes(memory));
}

/// Calls `visit(i, address)` for `count` elements from `first` on.
template <typename Word, typename Byte, typename Visitor>
void visit_words(const Tensor& tensor, Byte* base, int64_t first, int64_t count, const Visitor& visit) {
  const bool contiguous = tensor.is_contiguous();
  const int64_t stride = contiguous ? 1 : tensor.spec.strides.back();
  for (int64_t done = 0; done < count;) {
    const int64_t row = contiguous ? count : tensor.spec.shape.back() - (first + done) % tensor.spec.shape.back();
    const int64_t length = std::min(row, count - done);
    Byte* start = base + tensor.slot_of(first + done) * static_cast<int64_t>(sizeof(Word));
    for (int64_t i = 0; i < length; ++i) visit(done + i, start + i * stride * static_cast<int64_t>(sizeof(Word)));
    done += length;
  }
}

template <DType Narrow>
const std::vector<double>& decoding_table() {
  static const std::vector<double> table = [] {
    std::vector<double> values(size_t{1} << bit_width(Narrow));
    for (size_t bits = 0; bits < values.size(); ++bits) values[bits] = decode_float(Narrow, bits);
    return values;
  }();
  return table;
}

}  // namespace

Storage::Storage(size_t size, std::vector<ByteRange> used) : size_(size), used_(std::move(used)) {
  if (is_on_heap(size_)) {
    data_ = static_cast<std::byte*>(std::calloc(size_, 1));
    return;
  }
  void* memory = mmap(nullptr, size_ + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    throw MachineError("out-of-memory",
                       fmt::format("cannot reserve {} for a tensor; make the launch smaller with --set",
                                   describe_bytes(static_cast<double>(size_))));
  }
  madvise(memory, size_ + 1, used_.size() == 1 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(memory);
}

Storage::Storage(const Storage& other) : Storage(other.size_, other.used_) {
  constexpr int64_t kPieceBytes = int64_t{4} << 20;
  for (const ByteRange& range : used_) {
    for_each_piece(static_cast<int64_t>(range.size), kPieceBytes, [&](int64_t first, int64_t count) {
      std::memcpy(data_ + range.start + first, other.data_ + range.start + first, count);
    });
  }
}

Storage::Storage(Storage&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)), used_(std::move(other.used_)) {}

Storage& Storage::operator=(Storage other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(used_, other.used_);
  return *this;
}

Storage::~Storage() {
  if (is_on_heap(size_)) {
    std::free(data_);
  } else if (data_ != nullptr) {
    munmap(data_, size_ + 1);
  }
}

int64_t Tensor::element_count() const {
  int64_t count = 1;
  for (const int64_t extent : spec.shape) count *= extent;
  return count;
}

int64_t Tensor::slot_of(int64_t index) const {
  int64_t slot = spec.offset;
  for (size_t axis = spec.shape.size(); axis-- > 0;) {
    slot += index % spec.shape[axis] * spec.strides[axis];
    index /= spec.shape[axis];
  }
  return slot;
}

std::vector<int64_t> Tensor::coordinates_of(int64_t index) const {
  std::vector<int64_t> coordinates(spec.shape.size());
  for (size_t axis = spec.shape.size(); axis-- > 0;) {
    coordinates[axis] = index % spec.shape[axis];
    index /= spec.shape[axis];
  }
  return coordinates;
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (size_t axis = spec.shape.size(); axis-- > 0;) {
    if (spec.shape[axis] != 1 && spec.strides[axis] != expected) return false;
    expected *= spec.shape[axis];
  }
  return true;
}

bool Tensor::may_overlap() const {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    if (spec.shape[axis] > 1) axes.emplace_back(std::abs(spec.strides[axis]), spec.shape[axis]);
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

TensorSet::TensorSet(const std::vector<NamedTensor>& tensors) {
  size_t owners = 0;
  for (const NamedTensor& tensor : tensors) tensors_.push_back({tensor, tensor.spec.view_of.empty() ? owners++ : 0});
  std::vector<Plan> plans(owners);
  for (Tensor& tensor : tensors_) {
    const Tensor* owner = &tensor;
    for (size_t hops = 0; !owner->spec.view_of.empty(); ++hops) {
      check(hops < tensors_.size(), "tensors are views of each other");
      owner = &at(owner->spec.view_of);
    }
    tensor.storage = owner->storage;
    add_view(plans[tensor.storage], tensor);
  }
  refuse_if_too_large(plans);
  for (const Plan& plan : plans) storages_.emplace_back(plan.size, used_ranges(plan));
}

const Tensor* TensorSet::find(std::string_view name) const {
  const auto found = std::ranges::find(tensors_, name, &Tensor::name);
  return found == tensors_.end() ? nullptr : &*found;
}

const Tensor& TensorSet::at(std::string_view name) const {
  const Tensor* tensor = find(name);
  if (tensor == nullptr) throw InternalError(fmt::format("the launch has no tensor '{}'", name));
  return *tensor;
}

size_t TensorSet::used_bytes() const {
  size_t bytes = 0;
  for (const Storage& storage : storages_) {
    for (const ByteRange& range : storage.used()) bytes += range.size;
  }
  return bytes;
}

uint64_t TensorSet::bits(const Tensor& tensor, int64_t index) const {
  uint64_t result = 0;
  read_bits(tensor, index, {&result, 1});
  return result;
}

void TensorSet::set_bits(const Tensor& tensor, int64_t index, uint64_t bits) { write_bits(tensor, index, {&bits, 1}); }

double TensorSet::value(const Tensor& tensor, int64_t index) const {
  return element_value(tensor.spec.dtype, bits(tensor, index));
}

void TensorSet::set_value(const Tensor& tensor, int64_t index, double value) {
  set_bits(tensor, index, element_bits(tensor.spec.dtype, value));
}

void TensorSet::read_bits(const Tensor& tensor, int64_t first, std::span<uint64_t> bits) const {
  check(first >= 0 && first + std::ssize(bits) <= tensor.element_count(), "a read goes past the end of a tensor");
  with_bits(tensor.spec.dtype, [&]<typename Word>(Word) {
    visit_words<Word>(tensor, storages_[tensor.storage].data(), first, std::ssize(bits),
                      [bits](int64_t i, const std::byte* address) {
                        Word word;
                        std::memcpy(&word, address, sizeof word);
                        bits[i] = word;
                      });
  });
}

void TensorSet::write_bits(const Tensor& tensor, int64_t first, std::span<const uint64_t> bits) {
  check(first >= 0 && first + std::ssize(bits) <= tensor.element_count(), "a write goes past the end of a tensor");
  with_bits(tensor.spec.dtype, [&]<typename Word>(Word) {
    visit_words<Word>(tensor, storages_[tensor.storage].data(), first, std::ssize(bits),
                      [bits](int64_t i, std::byte* address) { std::memcpy(address, &bits[i], sizeof(Word)); });
  });
}

void TensorSet::generate(const Tensor& tensor,
                         const std::function<void(int64_t first, std::span<uint64_t> bits)>& source) {
  const auto write = [&](int64_t first, int64_t size) {
    std::array<uint64_t, kPieceElements> buffer;
    for (const int64_t end = first + size; first < end; first += kPieceElements) {
      const std::span<uint64_t> bits(buffer.data(), std::min(kPieceElements, end - first));
      source(first, bits);
      write_bits(tensor, first, bits);
    }
  };
  if (tensor.may_overlap()) return write(0, tensor.element_count());
  for_each_piece(tensor.element_count(), 64 * kPieceElements, write);
}

double element_value(DType dtype, uint64_t bits) {
  if (is_float(dtype)) return decode_float(dtype, bits);
  if (dtype == DType::Bool) return (bits & 0xFF) != 0 ? 1 : 0;
  if (dtype == DType::U64) return static_cast<double>(bits);
  return static_cast<double>(wrap_integer(dtype, static_cast<int64_t>(bits)));
}

void element_values(DType dtype, std::span<const uint64_t> bits, std::span<double> values) {
  const auto convert = [&](const auto& decode) { std::ranges::transform(bits, values.begin(), decode); };
  const auto look_up = [&](const std::vector<double>& table) { convert([&](uint64_t word) { return table[word]; }); };
  switch (dtype) {
    case DType::F8E4M3: return look_up(decoding_table<DType::F8E4M3>());
    case DType::F8E5M2: return look_up(decoding_table<DType::F8E5M2>());
    case DType::F16: return look_up(decoding_table<DType::F16>());
    case DType::BF16: return look_up(decoding_table<DType::BF16>());
    case DType::F32: return convert([](uint64_t word) { return std::bit_cast<float>(static_cast<uint32_t>(word)); });
    case DType::F64: return convert([](uint64_t word) { return std::bit_cast<double>(word); });
    default: return convert([dtype](uint64_t word) { return element_value(dtype, word); });
  }
}

uint64_t element_bits(DType dtype, double value) {
  if (dtype == DType::F32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (is_float(dtype)) return encode_float(dtype, value);
  if (dtype == DType::Bool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  if (value >= 0x1p64) return UINT64_MAX;
  if (value >= 0x1p63) return dtype == DType::I64 ? INT64_MAX : static_cast<uint64_t>(value);
  return static_cast<uint64_t>(static_cast<int64_t>(std::max(value, -0x1p63))) &
         (UINT64_MAX >> (64 - bit_width(dtype)));
}

size_t host_memory_bytes() {
  auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGE_SIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (size_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

std::string describe_array(DType dtype, std::span<const int64_t> shape) {
  return fmt::format("{}[{}]", name_of(dtype), fmt::join(shape, ", "));
}

std::string describe_bytes(double bytes) {
  constexpr std::array<std::string_view, 6> kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, kUnits[unit]);
}

}  // namespace tilescope
