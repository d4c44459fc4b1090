#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/build.h"

// Kernels as compiled code describes them, and their names.

namespace tilescope::toolchain {

struct EntryParameter {
  /// `Bits` may be anything of that size, and `Word` an integer or an address.
  enum class Kind { Bits, Word, Integer, Float, Pointer, Aggregate };

  std::string name;  ///< "" where the source does not tell.
  int bytes = 0;
  Kind kind = Kind::Bits;
  std::optional<DType> dtype;  ///< Of a scalar, or of what a pointer points to, where that is known.
};

/// A global that tileiras defines in every module, from CUDA 13.3 on.
constexpr std::string_view kTileKernelMark = "___NV_TILE_LAUNCH_META_DATA___";

using Extents = std::array<int, 3>;

struct KernelEntry {
  std::string symbol;
  std::vector<EntryParameter> parameters;  ///< Those that a launch passes.
  int hidden_parameters = 0;               ///< Those that the driver adds, for a tile kernel.
  std::optional<Extents> required_block;
  std::optional<Extents> largest_block;  ///< Only its product is a limit.
  std::optional<Extents> cluster;        ///< The grid must be a multiple of this.
  bool has_dynamic_shared = false;
  /// Made by tileiras. It is launched with blocks of one thread, and the driver puts in the real ones.
  bool is_tile_kernel = false;
  SourcePosition position;  ///< Where to show what is wrong with its launch.
};

/// As C++ spells it, without its parameters: "ops::scale<float, 4>". A symbol that is not mangled is its own name.
std::string kernel_name(const std::string& symbol);

/// A name for each entry that `find_entry` takes. Overloads carry their parameter types.
std::vector<std::string> kernel_names(const std::vector<KernelEntry>& entries);

/// Whether `wanted` is `name`, or `name` without its namespaces or template arguments.
bool names_kernel(std::string_view wanted, std::string_view name);

/// The entry with that symbol or name, or null. Throws InputError, placed at `position`, if there are several.
const KernelEntry* find_entry(const std::vector<KernelEntry>& entries, const std::string& wanted,
                              const SourcePosition& position);

/// The entry that `build.launch` names, else the first. Fills the build's kernel, and its list of kernels if that is
/// empty. Throws InputError if there is none, or if a launch file leaves the choice open.
KernelEntry choose_entry(const std::vector<KernelEntry>& entries, Build& build);

/// Adds what a C++ type, such as "const float *", says of a parameter. A type that it does not know adds nothing.
void apply_cpp_type(std::string_view type, EntryParameter& parameter);

/// Does so for every parameter, if the entry's symbol is mangled.
void apply_mangled_types(KernelEntry& entry);

}  // namespace tilescope::toolchain
