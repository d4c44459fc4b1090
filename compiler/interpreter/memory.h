#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/interpreter/extent.h"
#include "compiler/interpreter/numerics.h"
#include "compiler/interpreter/races.h"
#include "compiler/interpreter/word.h"
#include "compiler/ir/kernel.h"
#include "core/binary.h"
#include "core/tensor.h"

namespace tilescope::interpreter {

struct Access {
  DType dtype;
  std::span<const Word> addresses;
  const Word* mask = nullptr;
  Site site = 0;
  Sharing sharing = Sharing::Plain;
  /// For a write: false if a load that sees a stale value does no harm, as before an atomic maximum.
  bool disturbs = true;
};

/// An access that races with an earlier one of another program.
struct Race {
  Word address;
  ProgramId other_program;
  ir::Loc other;
  bool other_writes;
};

/// The first element that an access had to skip.
struct Fault {
  int64_t element;
  Word address;
  bool misaligned;  ///< Otherwise out of bounds.
};

/// Global memory as programs see it. Each tensor lies in an address window of its own, far from every other, so an
/// address alone tells which tensor it came from, and pointer arithmetic is plain addition.
class Memory {
 public:
  Memory(TensorSet& tensors, const Abi& abi, Precision precision);

  /// The address of a tensor's first element.
  Word address_of(const Tensor& tensor) const;
  /// An address as an integer. Views of one storage agree on it, and it is checked against their whole storage.
  Word to_integer(Word address) const;
  Site add_site(ir::Loc loc);

  /// Looks for races from now on. Loads are recorded only for the storages of `written`.
  void find_races(std::span<const Tensor* const> written, bool has_signals);
  void start_program(const ProgramId& id);
  /// The first race since the last call.
  std::optional<Race> take_race() { return std::exchange(race_, std::nullopt); }

  /// Leaves masked-off `values` as they are. Merges in the numerics of the stores whose values it reads.
  std::optional<Fault> load(const Access& access, Word* values, Numerics& numerics);
  std::optional<Fault> store(const Access& access, const Word* values, const Numerics& numerics);
  /// Counts one more atomic addition to the element at a valid address, and gives their number so far.
  int64_t count_addition(Word address);

  /// "element 1000 of 'x', which is f32[1000]".
  std::string describe(Word address) const;

  // As in Interpreter.
  void read_values(const Tensor& tensor, int64_t first, std::span<double> values) const;
  void read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const;
  std::optional<ir::Loc> writer_of(const Tensor& tensor, int64_t index) const;
  Numerics numerics_of(const Tensor& tensor) const { return buffers_[tensor.storage].numerics; }

 private:
  /// A storage with its side tables, each of which is made when first needed.
  struct Buffer {
    Storage* storage = nullptr;
    int slot_shift = 3;  ///< A slot is an element of its narrowest view, and has 2^slot_shift bytes.
    size_t whole_window = 0;
    std::optional<Storage> writers;    ///< A Site for each slot.
    std::optional<Storage> additions;  ///< A uint32_t for each slot.
    /// By the logarithm of the width: a Word for each float stored in float64. It stands for the element as long as
    /// it rounds to the element's bits, so a write through another dtype needs no care.
    std::array<std::optional<Storage>, 3> unrounded;
    Numerics numerics;
    bool records_loads = false;
    /// By the logarithm of the width: a WriteRecord and a ReadRecord for each element.
    std::array<std::optional<Storage>, 4> writes;
    std::array<std::optional<Storage>, 4> reads;
  };

  struct Window {
    Word base = 0;  ///< The address of the storage's first byte.
    Extent extent;
    const Tensor* tensor = nullptr;
    size_t buffer = 0;
  };

  struct SiteInfo {
    ir::Loc loc = ir::Loc::Unknown;
    Numerics latest;
  };

  const Window* window_of(Word address) const;
  template <typename Bits, typename Open>
  std::optional<Fault> for_each_element(const Access& access, const Open& open) const;
  template <typename Bits>
  void record_loads(const Access& access);
  void record_store(const Access& access, int64_t i, bool changes, WriteRecord& write, ReadRecord read);
  void note_race(Word address, Stamp stamp, Site site, bool other_writes);

  Precision precision_;
  std::vector<Buffer> buffers_;
  std::vector<Window> windows_;  ///< One for each tensor, then one for each storage that several share.
  std::vector<SiteInfo> sites_{SiteInfo{}};
  std::optional<RaceDetector> races_;
  std::optional<Race> race_;
};

}  // namespace tilescope::interpreter
