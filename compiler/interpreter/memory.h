#pragma once

#include <array>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/interpreter/extent.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/races.h"
#include "compiler/interpreter/side_table.h"
#include "core/binary.h"

namespace tilescope::interpreter {

/// The elements that one load, store or atomic names.
struct Addresses {
  DType dtype;
  std::span<const Word> words;
  const Word* mask = nullptr;
  int64_t row = 1;  ///< The tile's last extent.
};

/// Neighbours in a tile that lie at equal distances in one buffer. `element` and `step` count in the access's width.
struct Run {
  int64_t first;
  int64_t count;
  size_t buffer;
  int64_t element;
  int64_t step;
};

/// The first element that an access had to skip.
struct Fault {
  int64_t element;
  Word address;
  bool misaligned;  ///< Otherwise out of bounds.
};

/// A storage with its side tables. Those in arrays go by the logarithm of the element's width.
struct Buffer {
  Storage* storage = nullptr;
  int slot_shift = 3;  ///< A slot is an element of its narrowest view, and has 2^slot_shift bytes.
  size_t whole_window = 0;
  bool may_be_written = false;
  bool blank = false;             ///< It holds only outputs, to which the launch gives no first value.
  bool has_stored_loads = false;  ///< Kept only where programs take turns.

  SideTable<Site> writers;        ///< By slot.
  SideTable<uint32_t> additions;  ///< By slot.
  std::array<SideTable<Word>, 4> marks;
  /// Each float that was stored in float64. It stands for the element as long as it rounds to the element's bits, so a
  /// write through another dtype needs no care.
  std::array<SideTable<Word>, 4> unrounded;
  std::array<SideTable<WriteRecord>, 4> writes;
  /// The oldest load of each element that no later one is known to follow.
  std::array<SideTable<Stamp>, 4> reads;
  std::array<SideTable<Site>, 4> readers;
};

inline int log2_bytes(DType dtype) { return std::countr_zero(static_cast<unsigned>(byte_size(dtype))); }
inline bool may_be_unrounded(DType dtype) { return is_float(dtype) && dtype != DType::F64; }

/// Global memory as programs see it. Each tensor lies in an address window of its own, far from every other, so an
/// address alone tells which tensor it came from, and pointer arithmetic is plain addition. Ports load and store.
class Memory {
 public:
  Memory(TensorSet& tensors, const Abi& abi);

  /// The address of a tensor's first element.
  Word address_of(const Tensor& tensor) const;
  /// An address as an integer. Views of one storage agree on it, and it is checked against their whole storage.
  Word to_integer(Word address) const;
  /// Nothing for an address that is far from every tensor.
  std::optional<Place> locate(Word address) const;
  /// "element 1000 of 'x', which is f32[1000]".
  std::string describe(Word address) const;

  /// Replaces `runs` with all the elements that are not masked off, but for those with a fault.
  std::optional<Fault> find_runs(const Addresses& addresses, std::vector<Run>& runs) const;

  size_t buffer_count() const { return buffers_.size(); }
  Buffer& buffer(size_t index) { return buffers_[index]; }
  const Buffer& buffer(size_t index) const { return buffers_[index]; }
  /// A lock for each stripe of 2^kStripeShift bytes, so that threads meet only where their programs nearly do.
  std::mutex& lock_of(size_t buffer, uint64_t stripe) { return locks_[(stripe + buffer * 101) % locks_.size()].mutex; }
  static constexpr int kStripeShift = 16;

  // As in Interpreter.
  void read_values(const Tensor& tensor, int64_t first, std::span<double> values) const;
  void read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const;
  /// The site and the stamp of an element's last write; zeros if there was none.
  std::pair<Site, Stamp> last_write(const Tensor& tensor, int64_t index) const;
  bool has_marks(const Tensor& tensor) const { return marks_of(tensor) != nullptr; }
  Mark mark_of(const Tensor& tensor, int64_t index) const;

 private:
  struct Window {
    Word base = 0;  ///< The address of the storage's first byte.
    Extent extent;
    const Tensor* tensor = nullptr;
    size_t buffer = 0;
  };

  struct alignas(64) Lock {
    std::mutex mutex;
  };

  const Window* window_of(Word address) const;
  const Word* marks_of(const Tensor& tensor) const;
  bool add_run(const Addresses& addresses, int64_t first, int64_t count, int shift, std::vector<Run>& runs) const;

  std::deque<Buffer> buffers_;
  std::vector<Window> windows_;  ///< One for each tensor, then one for each storage that several share.
  std::array<Lock, 512> locks_;
};

}  // namespace tilescope::interpreter
