#include <algorithm>
#include <limits>

#include "compiler/ir/builder.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Opcode;
using ir::Value;

struct Addresses {
  Value pointers;
  Value mask;
};

Addresses address_block(ir::Builder& build, const ir::Op& op, const ir::Shape& shape) {
  const size_t rank = shape.size();
  const ir::Type base_type = build.type(op.operands[0]);
  const ir::Type pointers_type = base_type.with_shape(shape);
  Value pointers = build.broadcast(op.operands[0], shape);
  Value corner = build.constant({DType::I64}, 0);
  Value mask = build.constant({DType::Bool, shape}, 1);
  for (size_t axis = 0; axis < rank; ++axis) {
    const Value extent = op.operands[1 + axis];
    const Value stride = op.operands[1 + rank + axis];
    const Value offset = op.operands[1 + 2 * rank + axis];
    ir::Shape along(rank, 1);
    along[axis] = shape[axis];
    const Value range = build.emit(Opcode::Arange, {}, {DType::I32, {shape[axis]}}, {{Attr::Start, int64_t{0}}});
    const Value steps = build.reshape(build.cast(range, DType::I64), along);
    const Value distances = build.binary(Opcode::Mul, steps, build.broadcast(stride, along));
    pointers = build.emit(Opcode::AddPtr, {pointers, build.broadcast(distances, shape)}, pointers_type);
    corner = build.binary(Opcode::Add, corner, build.binary(Opcode::Mul, offset, stride));
    if (std::ranges::count(op.list(Attr::Checked), axis) == 0) continue;

    // As unsigned numbers, negative indices are past the end too.
    const Value indices = build.cast(build.binary(Opcode::Add, steps, build.broadcast(offset, along)), DType::U64);
    const Value size = build.cast(build.binary(Opcode::Max, extent, build.constant({DType::I64}, 0)), DType::U64);
    const Value inside = build.binary(Opcode::Lt, indices, build.broadcast(size, along));
    mask = build.binary(Opcode::And, mask, build.broadcast(inside, shape));
  }
  // The corner is added last, so that in a loop all that comes before is invariant.
  return {build.emit(Opcode::AddPtr, {pointers, build.broadcast(corner, shape)}, pointers_type), mask};
}

void expand_in(ir::Kernel& kernel, ir::Block& block) {
  for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
    for (ir::Block& region : op->regions) expand_in(kernel, region);
    const bool loads = op->opcode == Opcode::BlockLoad;
    if (!loads && op->opcode != Opcode::BlockStore) continue;

    ir::Builder build(kernel, block, op, op->loc);
    const Value tile = loads ? op->result() : op->operands.back();
    const Addresses addresses = address_block(build, *op, kernel.type(tile).shape);
    op->opcode = loads ? Opcode::Load : Opcode::Store;
    op->operands = {addresses.pointers, addresses.mask};
    if (!loads) op->operands.insert(op->operands.begin() + 1, tile);
    if (op->text(Attr::Padding) == "nan") {
      op->operands.push_back(build.float_constant(kernel.type(tile), std::numeric_limits<double>::quiet_NaN()));
    }
    std::erase_if(op->attributes, [](const auto& it) {
      return it.key == Attr::Checked || it.key == Attr::Padding || it.key == Attr::Overlaps;
    });
  }
}

}  // namespace

void expand_block_accesses(ir::Kernel& kernel) { expand_in(kernel, kernel.body); }

}  // namespace tilescope::passes
