#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/files/elf.h"

namespace tilescope::toolchain {

/// Which of a cubin's two line tables to show, as nvdisasm's `-gp` and `-gi` choose.
enum class LineKind { Ptx, Source };

/// A cubin's instructions alone. For those nvdisasm prints no names, labels or lines, so they are added here.
class RawCode {
 public:
  /// Nothing for a cubin of which nvdisasm would say more than that, as it does of relocations and jump tables.
  /// The cubin must outlive the result.
  static std::optional<RawCode> of(std::string_view cubin);

  int sm() const { return elf_.sm(); }
  /// Those of all functions, end to end.
  const std::string& bytes() const { return bytes_; }

  /// Whether `disassembly` has each of the instructions once, at kRawCodeBase and up.
  bool is_covered_by(std::string_view disassembly) const;

  /// Turns that into the sections, labels, lines and instructions of `nvdisasm -c` on the cubin. Nothing if a branch
  /// leaves its section or the line table cannot be read.
  std::optional<std::string> restore(std::string_view disassembly, LineKind lines) const;

 private:
  /// Lines of text, by the offset in `bytes_` of the instruction that follows them.
  using Notes = std::map<uint64_t, std::string>;

  struct Function {
    size_t section;
    uint64_t start;  ///< In `bytes_`.
    uint64_t end;
    bool is_named_first = true;  ///< Before its section is. Of the two, the later symbol comes first.
  };

  explicit RawCode(std::string_view cubin) : elf_(cubin), symbols_(elf_.symbols()) {}

  const Function* function_in(size_t section) const;
  std::optional<Notes> line_comments(LineKind lines) const;

  Elf elf_;
  std::vector<Elf::Symbol> symbols_;
  std::vector<Function> functions_;
  Notes names_;
  std::string bytes_;
};

}  // namespace tilescope::toolchain
