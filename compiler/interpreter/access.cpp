#include "compiler/interpreter/access.h"

#include <limits>

#include "compiler/interpreter/elementwise.h"
#include "compiler/interpreter/simd.h"

namespace tilescope::interpreter {
namespace {

using ir::Attr;
using ir::Opcode;

/// Spells out a block access as addresses and a mask, an axis at a time: each element so far becomes a row.
Addresses expand_block(const Step& step) {
  const ir::Shape& shape = step.scratch[0]->type->shape;
  const DType dtype = step.in[0]->type->dtype;
  Word* addresses = step.scratch[0]->words.data();
  Word* mask = step.scratch[1]->words.data();
  addresses[0] = step.in[0]->words[0];
  mask[0] = 1;
  int64_t rows = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t count = shape[axis];
    const Word extent = std::max<int64_t>(0, as_signed(step.in[1 + axis]->words[0]));
    const Word stride = step.in[1 + shape.size() + axis]->words[0] * byte_size(dtype);
    const Word offset = step.in[1 + 2 * shape.size() + axis]->words[0];
    const bool checked = std::ranges::count(step.op->list(Attr::Checked), axis) > 0;
    vectorised([=] {
      for (int64_t row = rows - 1; row >= 0; --row) {
        const Word inside = mask[row];
        Word address = addresses[row] + offset * stride;
        for (int64_t i = 0; i < count; ++i, address += stride) addresses[row * count + i] = address;
        for (int64_t i = 0; i < count; ++i) mask[row * count + i] = !checked || offset + i < extent ? inside : 0;
      }
    });
    rows *= count;
  }
  return {dtype, step.scratch[0]->words, mask, shape.empty() ? 1 : shape.back()};
}

Addresses addresses_of(const Step& step) {
  if (!step.scratch.empty()) return expand_block(step);
  const Register& pointers = *step.in[0];
  const Register* mask = mask_of(step);
  return {pointers.type->dtype, pointers.words, mask != nullptr ? mask->words.data() : nullptr,
          pointers.type->is_scalar() ? 1 : pointers.type->shape.back()};
}

/// What is read or written is undefined wherever its address or its mask is.
void mark_undefined_places(const Step& step, const Addresses& addresses, Register& values) {
  const size_t scalars = step.scratch.empty() ? 1 : 1 + 3 * values.type->shape.size();
  std::vector<const Register*> places(step.in.begin(), step.in.begin() + static_cast<ptrdiff_t>(scalars));
  places.push_back(mask_of(step));
  for (const Register* place : places) {
    if (place == nullptr || !place->marked) continue;
    ensure_marks(values);
    for (size_t i = 0; i < values.words.size(); ++i) {
      const bool counts = place == places.back() || addresses.mask == nullptr || addresses.mask[i] != 0;
      Mark mark = values.mark(i);
      if (counts && mark.undefined == 0) mark.undefined = place->mark(place->words.size() == 1 ? 0 : i).undefined;
      values.marks[i] = mark.word();
    }
  }
}

bool has_marks(const Step& step) { return std::ranges::any_of(step.in, &Register::marked); }

/// Copies `others` to where `mask` is zero; with `is_tile` false, the first of them to every such place.
void blend(std::span<Word> words, const Word* mask, const Word* others, bool is_tile) {
  vectorised([=, first = others[0]] {
    if (is_tile) {
      for (size_t i = 0; i < words.size(); ++i) words[i] = (words[i] & -mask[i]) | (others[i] & (mask[i] - 1));
    } else {
      for (size_t i = 0; i < words.size(); ++i) words[i] = (words[i] & -mask[i]) | (first & (mask[i] - 1));
    }
  });
}

void pad(const Step& step, const Word* mask) {
  Register& result = *step.out[0];
  const bool block = !step.scratch.empty();
  const std::string_view padding = step.op->text(Attr::Padding);
  if (!block && step.in.size() == 3) {
    blend(result.words, mask, step.in[2]->words.data(), true);
    if (!step.in[2]->marked) return;
    ensure_marks(result);
    blend(result.marks, mask, step.in[2]->marks.data(), true);
  } else if (padding == "nan") {
    const Word nan = as_word(std::numeric_limits<double>::quiet_NaN());
    blend(result.words, mask, &nan, false);
  } else if (!block || padding.starts_with("unde")) {
    const Word undefined = Mark{step.site}.word();
    ensure_marks(result);
    blend(result.marks, mask, &undefined, false);
  }
}

std::optional<Fault> load(const Step& step, const Addresses& addresses, Port& port) {
  Register& result = *step.out[0];
  Cargo cargo{result.words.data(), result.marks.data(), false, result.numerics};
  const std::optional<Fault> fault = port.load({addresses, step.site, step.sharing, false, step.is_stored}, cargo);
  result.marked = cargo.marked;
  result.numerics = cargo.numerics;
  if (!port.was_whole() && addresses.mask != nullptr) pad(step, addresses.mask);
  if (has_marks(step)) mark_undefined_places(step, addresses, result);
  return fault;
}

/// A copy of what a store or an atomic writes, with marks of its own in `marks` if there are any. An integer that
/// wrapped is from then on just a number.
Register written_values(const Step& step, const Addresses& addresses, std::vector<Word>& marks) {
  Register values =
      *(step.op->opcode == Opcode::BlockStore || step.op->opcode == Opcode::AtomicCas ? step.in.back() : step.in[1]);
  for (const Register* operand : step.in) values.numerics.merge(operand->numerics);
  if (!has_marks(step)) return values;
  const bool floats = is_float(values.type->dtype);
  for (size_t i = 0; i < values.words.size(); ++i) {
    marks.push_back((floats ? values.mark(i) : Mark{values.mark(i).undefined}).word());
  }
  values.marks = marks;
  values.marked = true;
  mark_undefined_places(step, addresses, values);
  return values;
}

std::optional<Fault> store(const Step& step, const Addresses& addresses, Port& port) {
  std::vector<Word> marks;
  const Register values = written_values(step, addresses, marks);
  return port.store({addresses, step.site}, {values.words.data(), values.marks.data(), values.marked, values.numerics});
}

void atomic(const Step& step, Port& port, MarkFlow& flow, AccessOutcome& outcome) {
  Register& result = *step.out[0];
  const Addresses& addresses = outcome.addresses;
  const DType dtype = result.type->dtype;
  const Codec& codec = codec_of(dtype);
  const bool swaps = step.op->opcode == Opcode::AtomicCas;
  const std::string_view kind = swaps ? "exch" : step.op->text(Attr::Kind);
  const bool sums = kind == "add";
  const AtomicUpdate update = atomic_update(kind, dtype);
  std::vector<Word> marks;
  const Register values = written_values(step, addresses, marks);
  for (size_t i = 0; i < result.words.size(); ++i) {
    Word& old = result.words[i] = 0;
    if (addresses.mask != nullptr && addresses.mask[i] == 0) continue;
    const Access access{{dtype, addresses.words.subspan(i, 1)}, step.site, step.sharing, sums};
    Word old_mark = 0;
    Cargo read{&old, &old_mark, false, result.numerics};
    if (const std::optional<Fault> fault = port.load(access, read)) {
      if (!outcome.fault) outcome.fault = Fault{static_cast<int64_t>(i), fault->address, fault->misaligned};
      continue;
    }
    result.numerics = read.numerics;
    if (old_mark != 0) {
      ensure_marks(result);
      result.marks[i] = old_mark;
    }
    if (swaps && codec.nearest(old) != codec.nearest(step.in[1]->words[i])) continue;
    Word next = update(old, values.words[i]);
    if (step.precision == Precision::Declared || !is_float(dtype)) next = codec.nearest(next);
    Word mark = values.mark(i).word();
    if (kind != "exch") mark = flow.after_atomic(step, {old, values.words[i]}, {old_mark, mark}, next);
    Cargo written{&next, &mark, mark != 0, values.numerics};
    if (sums && is_float(dtype)) written.numerics.accumulate(dtype, port.count_addition(dtype));
    port.store(access, written);
    outcome.changed_memory |= next != old;
  }
}

}  // namespace

const Register* mask_of(const Step& step) {
  const size_t index = step.op->opcode == Opcode::Load ? 1 : 2;
  return step.scratch.empty() && step.op->opcode != Opcode::AtomicCas && index < step.in.size() ? step.in[index]
                                                                                                : nullptr;
}

AccessOutcome run_access(const Step& step, Port& port, MarkFlow& flow) {
  if (step.op->opcode == Opcode::Barrier) return {};
  AccessOutcome outcome{addresses_of(step)};
  if (ir::class_of(step.op->opcode) == ir::OpClass::Read) {
    outcome.fault = load(step, outcome.addresses, port);
    flow.follow(step);
  } else if (step.out.empty()) {
    outcome.fault = store(step, outcome.addresses, port);
    outcome.changed_memory = true;
  } else {
    atomic(step, port, flow, outcome);
  }
  return outcome;
}

}  // namespace tilescope::interpreter
