#include "compiler/toolchain/files/dwarf_lines.h"

#include <algorithm>
#include <utility>

#include "compiler/toolchain/scan.h"

namespace tilescope::toolchain {
namespace {

enum Opcode : char { Extended, Copy, AdvancePc, AdvanceLine, SetFile, ConstAddPc = 8, FixedAdvancePc };
enum ExtendedOpcode { EndSequence = 1, SetAddress, NvidiaInlinedCall = 0x90 };

std::string signed_leb128(int64_t value) {
  std::string bytes;
  for (; value < -64 || value > 63; value >>= 7) bytes += static_cast<char>((value & 0x7f) | 0x80);
  return bytes + static_cast<char>(value & 0x7f);
}

}  // namespace

LineTable::LineTable(std::string_view bytes) : size_(bytes.size()), rest_(bytes) {
  const bool is_one_unit = fixed(4) == rest_.size();
  const uint64_t version = fixed(2);
  if (!is_one_unit || version < 2 || version > 3) return;
  read_header();
  if (line_range_ == 0 || address_unit_ == 0) return;
  for (begin_row(); !rest_.empty();) step();
}

SourcePosition LineTable::position(const Row& row) const {
  if (row.file >= files.size() || row.line < 1) return {};
  return {files[row.file], row.line};
}

std::vector<SourcePosition> LineTable::callers(const Sequence& sequence, const Row& row) const {
  const std::vector<Row>& rows = sequence.rows;
  std::vector<SourcePosition> calls;
  for (size_t index = &row - rows.data(); rows[index].caller != 0 && rows[index].caller <= index;) {
    index = rows[index].caller - 1;
    calls.push_back(position(rows[index]));
  }
  return calls;
}

std::string LineTable::encode_row(uint64_t address_step, int line_step) const {
  const uint64_t units = address_step / address_unit_;
  const auto line_part = static_cast<uint64_t>(int64_t{line_step} - line_base_);
  const uint64_t special = operand_counts_.size() + units * line_range_ + line_part;
  if (units > 0 && units <= UINT8_MAX && line_part < line_range_ && special <= UINT8_MAX) {
    return {static_cast<char>(special)};
  }
  std::string bytes;
  if (line_step != 0) bytes += static_cast<char>(AdvanceLine) + signed_leb128(line_step);
  // A number that is not negative reads the same as an unsigned one.
  if (units != 0) bytes += static_cast<char>(AdvancePc) + signed_leb128(static_cast<int64_t>(units));
  return bytes + static_cast<char>(Copy);
}

uint64_t LineTable::fixed(int bytes) {
  uint64_t value = 0;
  for (int i = 0; i < bytes && !rest_.empty(); ++i, rest_.remove_prefix(1)) {
    value |= uint64_t{static_cast<unsigned char>(rest_.front())} << (8 * i);
  }
  return value;
}

uint64_t LineTable::leb128(bool is_signed) {
  uint64_t value = 0;
  for (int shift = 0; shift < 56; shift += 7) {
    const uint64_t byte = fixed(1);
    value |= (byte & 0x7f) << shift;
    if ((byte & 0x80) == 0) return is_signed && (byte & 0x40) != 0 ? value | ~uint64_t{0} << (shift + 7) : value;
  }
  return value;
}

std::string LineTable::text() {
  std::string value(rest_.substr(0, rest_.find('\0')));
  rest_.remove_prefix(std::min(value.size() + 1, rest_.size()));
  return value;
}

void LineTable::read_header() {
  const uint64_t size = fixed(4);
  const std::string_view program = rest_.substr(std::min<uint64_t>(size, rest_.size()));
  address_unit_ = fixed(1);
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

void LineTable::advance(uint64_t address_step, uint64_t line_step) {
  row_.address += address_step;
  row_.address_step += address_step;
  row_.line = static_cast<int>(row_.line + line_step);
  row_.line_step = static_cast<int>(row_.line_step + line_step);
}

void LineTable::begin_row() {
  row_.begin = offset();
  row_.address_step = 0;
  row_.line_step = 0;
}

void LineTable::add_row() {
  row_.end = offset();
  sequence_.rows.push_back(row_);
}

void LineTable::step() {
  const uint64_t opcode = fixed(1);
  const uint64_t first_special = operand_counts_.size();
  if (opcode >= first_special) {
    const uint64_t steps = opcode - first_special;
    advance(steps / line_range_ * address_unit_, line_base_ + steps % line_range_);
    add_row();
    return begin_row();
  }
  switch (opcode) {
    case AdvancePc: return advance(leb128() * address_unit_, 0);
    case AdvanceLine: return advance(0, leb128(true));
    case ConstAddPc: return advance((255 - first_special) / line_range_ * address_unit_, 0);
    case FixedAdvancePc: return advance(fixed(2), 0);
    case Copy: add_row(); break;
    case Extended: step_extended(); break;
    case SetFile: row_.file = leb128(); break;
    default:
      for (uint64_t i = 0; i < operand_counts_[opcode]; ++i) leb128();
  }
  begin_row();
}

void LineTable::step_extended() {
  const uint64_t size = leb128();
  const std::string_view next = rest_.substr(std::min<uint64_t>(size, rest_.size()));
  const uint64_t opcode = fixed(1);
  if (opcode == SetAddress) {
    if (sequence_.rows.empty()) sequence_.address_at = offset();
    row_.address = fixed(8);
  }
  if (opcode == NvidiaInlinedCall) row_.caller = leb128();
  if (opcode == EndSequence) {
    sequences.push_back(std::exchange(sequence_, {}));
    row_ = {};
  }
  rest_ = next;
}

}  // namespace tilescope::toolchain
