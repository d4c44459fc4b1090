#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope::toolchain {

/// A section that holds one line table, in DWARF 2 or 3. Any other has no sequences. Reading past its end gives zeros.
class LineTable {
 public:
  struct Row {
    uint64_t address = 0;
    uint64_t file = 1;
    int line = 1;
    uint64_t caller = 0;  ///< The row, in its sequence, of the call through which this was inlined; from 1.

    /// The bytes of the instructions that last moved the address and the line, and made the row.
    size_t begin = 0;
    size_t end = 0;
    uint64_t address_step = 0;
    int line_step = 0;
  };

  /// The rows of one function.
  struct Sequence {
    size_t address_at = 0;  ///< Where its first address is written, which a relocation ties to the function.
    std::vector<Row> rows;
  };

  std::vector<std::string> files{""};
  std::vector<Sequence> sequences;

  explicit LineTable(std::string_view bytes);

  SourcePosition position(const Row& row) const;
  /// The calls through which `row`, one of `sequence`'s, was inlined, innermost first.
  std::vector<SourcePosition> callers(const Sequence& sequence, const Row& row) const;

  /// The instructions that make a row after these steps, as ptxas writes them.
  std::string encode_row(uint64_t address_step, int line_step) const;

 private:
  size_t offset() const { return size_ - rest_.size(); }
  uint64_t fixed(int bytes);
  uint64_t leb128(bool is_signed = false);
  std::string text();
  void read_header();
  void advance(uint64_t address_step, uint64_t line_step);
  void begin_row();
  void add_row();
  void step();
  void step_extended();

  size_t size_;
  std::string_view rest_;
  uint64_t address_unit_ = 1;
  int line_base_ = 0;
  uint64_t line_range_ = 0;
  std::vector<uint64_t> operand_counts_;
  Sequence sequence_;
  Row row_;
};

}  // namespace tilescope::toolchain
