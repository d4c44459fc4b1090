#include "compiler/interpreter/access.h"

#include <fmt/core.h>

#include <limits>

#include "compiler/interpreter/elementwise.h"

namespace tilescope::interpreter {
namespace {

using ir::Attr;
using ir::Opcode;

const Word* optional_operand(const Step& step, size_t index) {
  return index < step.in.size() ? step.in[index]->words.data() : nullptr;
}

/// Spells out a block access as addresses and a mask, an axis at a time: each element so far becomes a row.
Access expand_block(const Step& step) {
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
    for (int64_t row = rows - 1; row >= 0; --row) {
      const Word start = addresses[row];
      const Word inside = mask[row];
      for (int64_t i = 0; i < count; ++i) {
        addresses[row * count + i] = start + (offset + i) * stride;
        mask[row * count + i] = !checked || offset + i < extent ? inside : 0;
      }
    }
    rows *= count;
  }
  return {dtype, step.scratch[0]->words, mask, step.site, step.sharing};
}

AccessOutcome load(const Step& step, Memory& memory) {
  Register& result = *step.out[0];
  const bool block = step.op->opcode == Opcode::BlockLoad;
  if (!block && step.in.size() == 3) {
    std::ranges::copy(step.in[2]->words, result.words.begin());
  } else {
    const bool nan = block && is_float(result.type->dtype) && step.op->text(Attr::Padding) == "nan";
    std::ranges::fill(result.words, nan ? as_word(std::numeric_limits<double>::quiet_NaN()) : 0);
  }
  const Access access =
      block ? expand_block(step)
            : Access{result.type->dtype, step.in[0]->words, optional_operand(step, 1), step.site, step.sharing};
  return {memory.load(access, result.words.data(), result.numerics)};
}

AccessOutcome store(const Step& step, Memory& memory) {
  const bool block = step.op->opcode == Opcode::BlockStore;
  const Register& value = block ? *step.in.back() : *step.in[1];
  const Access access =
      block ? expand_block(step) : Access{value.type->dtype, step.in[0]->words, optional_operand(step, 2), step.site};
  Numerics numerics;
  for (const Register* operand : step.in) numerics.merge(operand->numerics);
  return {memory.store(access, value.words.data(), numerics), true};
}

AccessOutcome atomic(const Step& step, Memory& memory, Precision precision) {
  Register& result = *step.out[0];
  const DType dtype = result.type->dtype;
  const Codec& codec = codec_of(dtype);
  const bool swaps = step.op->opcode == Opcode::AtomicCas;
  const bool sums = step.op->text(Attr::Kind) == "add";
  const AtomicUpdate update = atomic_update(swaps ? "exch" : step.op->text(Attr::Kind), dtype);
  const Word* mask = swaps ? nullptr : optional_operand(step, 2);
  const Numerics of_operands = result.numerics;
  AccessOutcome outcome;
  for (size_t i = 0; i < result.words.size(); ++i) {
    Word& old = result.words[i] = 0;
    if (mask != nullptr && mask[i] == 0) continue;
    const Access access{dtype, step.in[0]->words.subspan(i, 1), nullptr, step.site, step.sharing, sums};
    if (const std::optional<Fault> fault = memory.load(access, &old, result.numerics)) {
      if (!outcome.fault) outcome.fault = Fault{static_cast<int64_t>(i), fault->address, fault->misaligned};
      continue;
    }
    if (swaps && codec.nearest(old) != codec.nearest(step.in[1]->words[i])) continue;
    Word next = update(old, step.in[swaps ? 2 : 1]->words[i]);
    if (precision == Precision::Declared || !is_float(dtype)) next = codec.nearest(next);
    Numerics numerics = of_operands;
    if (sums && is_float(dtype)) numerics.accumulate(dtype, memory.count_addition(access.addresses[0]));
    memory.store(access, &next, numerics);
    outcome.changed_memory |= next != old;
  }
  return outcome;
}

std::string describe_element(const ir::Shape& shape, int64_t index) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    text = (axis == 0 ? "" : ", ") + std::to_string(index % shape[axis]) + text;
  }
  return shape.empty() ? "" : fmt::format(", at [{}] of its tile", text);
}

}  // namespace

AccessOutcome run_access(const Step& step, Memory& memory, Precision precision) {
  switch (step.op->opcode) {
    case Opcode::Load:
    case Opcode::BlockLoad: return load(step, memory);
    case Opcode::Store:
    case Opcode::BlockStore: return store(step, memory);
    case Opcode::Barrier: return {};
    default: return atomic(step, memory, precision);
  }
}

std::string describe_fault(const Step& step, const Fault& fault, const Memory& memory) {
  const bool block = !step.scratch.empty();
  const ir::Type& tile = *(block ? step.scratch : step.in)[0]->type;
  std::string_view verb = step.out.empty() ? "stores to" : "atomically updates";
  if (ir::class_of(step.op->opcode) == ir::OpClass::Read) verb = "loads";
  std::string cure = "mask the access, or correct the offsets or the tensor's shape";
  if (block) cure = "have that axis checked, or correct the block's shape, strides or offsets";
  if (fault.misaligned) cure = fmt::format("the address must be a multiple of {} bytes", byte_size(tile.dtype));
  return fmt::format("{} {}{}; {}", verb, memory.describe(fault.address), describe_element(tile.shape, fault.element),
                     cure);
}

std::optional<std::string> describe_stray_block(const Step& step, const Memory& memory) {
  if (!step.op->has(Attr::Overlaps)) return std::nullopt;
  const ir::Shape& shape = step.scratch[0]->type->shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t extent = as_signed(step.in[1 + axis]->words[0]);
    const int64_t start = as_signed(step.in[1 + 2 * shape.size() + axis]->words[0]);
    if (start < extent && start > -shape[axis]) continue;
    return fmt::format(
        "{} a tile that lies wholly outside its array, which is undefined: on axis {} the tile starts at {}, and the "
        "extent is {}. The array starts at {}; correct the index, which counts tiles, or the array's shape",
        step.out.empty() ? "stores" : "loads", axis, start, extent, memory.describe(step.in[0]->words[0]));
  }
  return std::nullopt;
}

}  // namespace tilescope::interpreter
