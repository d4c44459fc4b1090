#include "compiler/toolchain/files/line_table.h"

#include <algorithm>
#include <set>
#include <span>

#include "compiler/toolchain/scan.h"

namespace tilescope::toolchain {
namespace {

struct Row {
  uint64_t address = 0;
  uint64_t file = 1;
  int line = 1;
  uint64_t caller = 0;  ///< The row of the call through which this was inlined, from 1.
};

/// One unit of .debug_line, in DWARF 2 or 3. Reading past its end gives zeros.
class LineTable {
 public:
  std::vector<std::string> files{""};
  std::vector<Row> rows;

  explicit LineTable(std::string_view bytes) : rest_(bytes) {
    const bool is_one_unit = fixed(4) == rest_.size();
    const uint64_t version = fixed(2);
    if (!is_one_unit || version < 2 || version > 3) return;
    read_header();
    if (line_range_ == 0) return;
    int sequences = 0;
    while (!rest_.empty()) sequences += step() ? 1 : 0;
    if (sequences != 1) rows.clear();
  }

  SourcePosition position(const Row& row) const {
    if (row.file >= files.size() || row.line < 1) return {};
    return {files[row.file], row.line};
  }

 private:
  uint64_t fixed(int bytes) {
    uint64_t value = 0;
    for (int i = 0; i < bytes && !rest_.empty(); ++i, rest_.remove_prefix(1)) {
      value |= uint64_t{static_cast<unsigned char>(rest_.front())} << (8 * i);
    }
    return value;
  }

  uint64_t leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const uint64_t byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if ((byte & 0x80) == 0) return is_signed && (byte & 0x40) != 0 ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    return value;
  }

  std::string text() {
    std::string value(rest_.substr(0, rest_.find('\0')));
    rest_.remove_prefix(std::min(value.size() + 1, rest_.size()));
    return value;
  }

  void read_header() {
    const uint64_t size = fixed(4);
    const std::string_view program = rest_.substr(std::min<uint64_t>(size, rest_.size()));
    address_step_ = fixed(1);
    fixed(1);
    line_base_ = static_cast<int>(fixed(1) ^ 0x80) - 0x80;
    line_range_ = fixed(1);
    operand_counts_.resize(std::max<uint64_t>(fixed(1), 1));
    for (size_t opcode = 1; opcode < operand_counts_.size(); ++opcode) operand_counts_[opcode] = fixed(1);
    std::vector<std::string> folders{""};
    for (std::string folder; !(folder = text()).empty();) folders.push_back(folder);
    for (std::string name; !(name = text()).empty();) {
      const uint64_t folder = leb128();
      files.push_back(join_path(folder < folders.size() ? folders[folder] : "", name));
      leb128();
      leb128();
    }
    rest_ = program;
  }

  void advance_line(uint64_t lines) { row_.line = static_cast<int>(row_.line + lines); }

  /// Runs one instruction, and returns whether it ended a sequence.
  bool step() {
    enum Opcode { Extended, Copy, AdvancePc, AdvanceLine, SetFile, ConstAddPc = 8, FixedAdvancePc };
    const uint64_t opcode = fixed(1);
    const uint64_t first_special = operand_counts_.size();
    if (opcode >= first_special) {
      row_.address += (opcode - first_special) / line_range_ * address_step_;
      advance_line(line_base_ + (opcode - first_special) % line_range_);
      rows.push_back(row_);
      return false;
    }
    switch (opcode) {
      case Extended: return step_extended();
      case Copy: rows.push_back(row_); break;
      case AdvancePc: row_.address += leb128() * address_step_; break;
      case AdvanceLine: advance_line(leb128(true)); break;
      case SetFile: row_.file = leb128(); break;
      case ConstAddPc: row_.address += (255 - first_special) / line_range_ * address_step_; break;
      case FixedAdvancePc: row_.address += fixed(2); break;
      default:
        for (uint64_t i = 0; i < operand_counts_[opcode]; ++i) leb128();
    }
    return false;
  }

  bool step_extended() {
    enum Opcode { EndSequence = 1, SetAddress, NvidiaInlinedCall = 0x90 };
    const uint64_t size = leb128();
    const std::string_view next = rest_.substr(std::min<uint64_t>(size, rest_.size()));
    const uint64_t opcode = fixed(1);
    if (opcode == SetAddress) row_.address = fixed(8);
    if (opcode == NvidiaInlinedCall) row_.caller = leb128();
    rest_ = next;
    return opcode == EndSequence;
  }

  std::string_view rest_;
  uint64_t address_step_ = 1;
  int line_base_ = 0;
  uint64_t line_range_ = 0;
  std::vector<uint64_t> operand_counts_;
  Row row_;
};

/// tileiras gives line N of a block of inline PTX the source line N below the true one, and what follows the block
/// keeps the last of those.
void undo_inline_offsets(std::span<ListingLine> lines) {
  int offset = -1;  // From the latest opening brace, while that is open.
  SourcePosition shifted;
  int true_line = 0;
  std::set<int> seen;
  for (ListingLine& line : lines) {
    if (line.text.empty()) continue;
    offset = line.text == "{" ? 0 : line.text == "}" || offset < 0 ? -1 : offset + 1;
    if (line.source.line == 0) continue;
    if (offset > 0 && seen.contains(line.source.line - offset)) {
      shifted = line.source;
      true_line = line.source.line - offset;
    }
    if (line.source == shifted) {
      line.source.line = true_line;
    } else {
      shifted = {};
      seen.insert(line.source.line);
    }
  }
}

/// Each .loc directive has left an empty line, so the lines between two of those share their source.
void fill_runs(std::span<ListingLine> lines) {
  const auto is_gap = [](const ListingLine& line) { return line.text.empty() || line.text == "}"; };
  for (auto start = lines.begin(); start != lines.end();) {
    const auto end = std::find_if(start + 1, lines.end(), is_gap);
    const auto known = std::find_if(start, end, [](const ListingLine& line) { return line.source.line != 0; });
    for (auto line = start; known != end && line != end; ++line) {
      if (is_gap(*line) || line->source.line != 0) continue;
      line->source = known->source;
      line->callers = known->callers;
    }
    start = end;
  }
}

}  // namespace

void link_embedded_ptx(std::string_view source_table, std::string_view ptx_table, bool is_from_tileiras, Listing& ptx) {
  const LineTable sources(source_table);
  const LineTable instructions(ptx_table);
  if (!std::ranges::is_sorted(sources.rows, {}, &Row::address)) return;
  for (const Row& instruction : instructions.rows) {
    const auto next = std::ranges::upper_bound(sources.rows, instruction.address, {}, &Row::address);
    if (next == sources.rows.begin() || instruction.line < 1 || instruction.line > ptx.lines.size()) continue;
    ListingLine& line = ptx.lines[instruction.line - 1];
    if (line.source.line != 0) continue;
    size_t index = next - sources.rows.begin() - 1;
    line.source = sources.position(sources.rows[index]);
    while (sources.rows[index].caller != 0 && sources.rows[index].caller <= index) {
      index = sources.rows[index].caller - 1;
      line.callers.push_back(sources.position(sources.rows[index]));
    }
  }
  const auto body = std::ranges::find(ptx.lines, "{", &ListingLine::text);
  if (is_from_tileiras && body != ptx.lines.end()) undo_inline_offsets({body + 1, ptx.lines.end()});
  fill_runs(ptx.lines);
}

}  // namespace tilescope::toolchain
