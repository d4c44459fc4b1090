#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace tilescope::emulator {

constexpr int kWarpSize = 32;

class Block;

/// A scalar or a vector. Integers count as unsigned, and pointers as u64.
struct ValueType {
  DType element = DType::U32;
  int count = 1;

  int bytes() const { return byte_size(element) * count; }
};

/// A place in the kernel that needs the device: an intrinsic, inline PTX, or an access to its memory.
struct Site {
  std::string name;         ///< An intrinsic's name after "llvm.nvvm.", the text of inline PTX, or "load" or "store".
  std::string constraints;  ///< Of inline PTX.
  std::vector<ValueType> inputs;
  std::vector<ValueType> outputs;  ///< One for each member of a returned struct.
  std::string place;               ///< "file.py:12", or "" without debug information.
};

/// "`store` at file.py:12".
std::string describe(const Site& site);

/// Four bytes that spoil a result whatever their type: NaN, or a huge number of either sign.
uint32_t garbage_word(uint64_t seed);
inline std::byte garbage_byte(size_t offset) { return static_cast<std::byte>(garbage_word(offset / 4)); }

/// Element `index` of a register of A or B in a matrix product. The type f32 stands for tf32.
double factor_element(DType dtype, uint64_t word, int index);

/// One thread's operands at a site: a zero-extended word each. The value of a load or store may fill several.
struct Operands {
  uint64_t* in = nullptr;
  uint64_t* out = nullptr;
};

using WarpOperands = std::array<Operands, kWarpSize>;

/// What happens at a site. With neither function, it is the block's barrier.
struct Operation {
  Site site;
  std::function<void(Block&, Operands)> in_thread;
  /// Runs once, when every lane of a warp has arrived.
  std::function<void(Block&, const WarpOperands&)> in_warp;
};

enum class Space { Global, Shared };

// These throw Error for what they do not know.
Operation intrinsic_operation(const Site& site);
Operation inline_ptx_operation(const Site& site);
Operation wgmma_operation(const Site& site);
[[noreturn]] void reject_ptx(const Site& site);

/// A load takes an address; a store takes an address and the value.
Operation access_operation(const Site& site, Space space, int alignment);
/// An atomic add of 32 bits in shared memory.
Operation count_operation(const Site& site);
/// Counts one trip round a loop.
Operation iteration_operation(const Site& site);

std::vector<std::string> words_of(std::string_view text, std::string_view separators);

/// A name cut at its dots.
class Mnemonic {
 public:
  explicit Mnemonic(std::string_view name);

  /// Removes the next part, if it is one of `choices`, and returns it; else returns "".
  std::string take(std::initializer_list<std::string_view> choices);
  /// Removes the next parts, if they are those of `dotted`.
  bool take_all(std::string_view dotted);
  /// Every part must have been understood, or the name may mean something else.
  bool done() const { return rest_.empty(); }

 private:
  std::string rest_;
};

// Families of operations. Each returns nothing for a name that is not its own.
std::optional<Operation> warp_operation(const Site& site);
std::optional<Operation> math_operation(const Site& site, std::string_view name);
std::optional<Operation> conversion_operation(const Site& site);
/// For one statement of inline PTX, whose opcode names the site. All its operands are inputs, and it sets those that
/// are destinations in place.
std::optional<Operation> async_statement(const Site& site);

}  // namespace tilescope::emulator
