#include "compiler/codegen/emitter.h"

namespace tilescope::codegen {
namespace {

using ir::Opcode;
using llvm::BasicBlock;
using llvm::Value;

/// The registers of several values, one after another.
Registers flatten(Emitter& emitter, std::span<const ir::Value> values) {
  Registers all;
  for (ir::Value value : values)
    all.insert(all.end(), emitter.registers[value].begin(), emitter.registers[value].end());
  return all;
}

void add_incoming(const Registers& phis, const Registers& incoming, BasicBlock* from) {
  for (size_t i = 0; i < phis.size(); ++i) llvm::cast<llvm::PHINode>(phis[i])->addIncoming(incoming[i], from);
}

/// Defines `values` as phis, and gives these flattened.
Registers define_phis(Emitter& emitter, std::span<const ir::Value> values, const Registers& first, BasicBlock* from) {
  for (ir::Value value : values) {
    Registers& phis = emitter.registers[value];
    phis.resize(emitter.layout_of(value).register_count());
    for (Value*& phi : phis) {
      phi =
          emitter.build.CreatePHI(emitter.llvm_type(emitter.type_of(value)), 2, emitter.lowered.kernel.name_of(value));
    }
  }
  Registers phis = flatten(emitter, values);
  add_incoming(phis, first, from);
  return phis;
}

/// Tests at the bottom, comparing the distance left with the step, since the next index itself may overflow.
void emit_for(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  Value* start = emitter.scalar(op.operands[0]);
  Value* stop = emitter.scalar(op.operands[1]);
  Value* step = emitter.scalar(op.operands[2]);
  const bool is_signed = is_signed_integer(emitter.type_of(op.operands[0]).dtype);
  const auto less = [&](Value* a, Value* b) {
    return is_signed ? build.CreateICmpSLT(a, b) : build.CreateICmpULT(a, b);
  };
  Value* descends = less(step, llvm::Constant::getNullValue(step->getType()));
  Value* stride = build.CreateSelect(descends, build.CreateNeg(step), step);
  Value* enters =
      build.CreateAnd(build.CreateSelect(descends, less(stop, start), less(start, stop)), build.CreateIsNotNull(step));

  const ir::Block& body = op.regions[0];
  const Registers initial = flatten(emitter, std::span(op.operands).subspan(passes::kLoopBounds));
  BasicBlock* before = build.GetInsertBlock();
  BasicBlock* after = emitter.add_block("for.end");
  BasicBlock* head = emitter.add_block("for");
  build.CreateCondBr(enters, head, after);
  build.SetInsertPoint(head);
  const Registers index = define_phis(emitter, std::span(body.arguments).first(1), {start}, before);
  const Registers carried = define_phis(emitter, std::span(body.arguments).subspan(1), initial, before);
  emit_block(emitter, body);

  emitter.locate(op.loc);
  const Registers next = flatten(emitter, body.yielded());
  BasicBlock* latch = build.GetInsertBlock();
  Value* distance = build.CreateSelect(descends, build.CreateSub(index[0], stop), build.CreateSub(stop, index[0]));
  add_incoming(index, {build.CreateAdd(index[0], step)}, latch);
  add_incoming(carried, next, latch);
  build.CreateCondBr(build.CreateICmpUGT(distance, stride), head, after);
  build.SetInsertPoint(after);
  add_incoming(define_phis(emitter, op.results, initial, before), next, latch);
}

void emit_while(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Block& condition = op.regions[0];
  const ir::Block& body = op.regions[1];
  BasicBlock* before = build.GetInsertBlock();
  BasicBlock* after = emitter.add_block("while.end");
  BasicBlock* taken = emitter.add_block("while.body");
  BasicBlock* head = emitter.add_block("while");
  build.CreateBr(head);
  build.SetInsertPoint(head);
  const Registers carried = define_phis(emitter, condition.arguments, flatten(emitter, op.operands), before);
  for (size_t i = 0; i < op.results.size(); ++i) {
    emitter.registers[op.results[i]] = emitter.registers[body.arguments[i]] = emitter.registers[condition.arguments[i]];
  }
  emit_block(emitter, condition);
  emitter.locate(op.loc);
  build.CreateCondBr(emitter.scalar(condition.yielded()[0]), taken, after);
  build.SetInsertPoint(taken);
  emit_block(emitter, body);
  emitter.locate(op.loc);
  add_incoming(carried, flatten(emitter, body.yielded()), build.GetInsertBlock());
  build.CreateBr(head);
  build.SetInsertPoint(after);
}

void emit_if(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  BasicBlock* after = emitter.add_block("if.end");
  BasicBlock* otherwise = emitter.add_block("else");
  std::array branches{emitter.add_block("then"), otherwise};
  build.CreateCondBr(emitter.scalar(op.operands[0]), branches[0], branches[1]);
  for (size_t i : {0, 1}) {
    build.SetInsertPoint(branches[i]);
    emit_block(emitter, op.regions[i]);
    emitter.locate(op.loc);
    branches[i] = build.GetInsertBlock();
    build.CreateBr(after);
  }
  build.SetInsertPoint(after);
  add_incoming(define_phis(emitter, op.results, flatten(emitter, op.regions[0].yielded()), branches[0]),
               flatten(emitter, op.regions[1].yielded()), branches[1]);
}

void emit_op(Emitter& emitter, const ir::Op& op) {
  switch (op.opcode) {
    case Opcode::Cast: return emit_cast(emitter, op);
    case Opcode::Reduce: return emit_reduce(emitter, op);
    case Opcode::Scan: return emit_scan(emitter, op);
    case Opcode::Gather: return emit_gather(emitter, op);
    case Opcode::Histogram: return emit_histogram(emitter, op);
    case Opcode::Asm:
    case Opcode::ImpureAsm: return emit_asm(emitter, op);
    case Opcode::Print: return emit_print(emitter, op);
    case Opcode::Assert: return emit_assert(emitter, op);
    case Opcode::Dot: return emit_dot(emitter, op);
    case Opcode::Load: return emit_load(emitter, op);
    case Opcode::Store: return emit_store(emitter, op);
    case Opcode::Atomic:
    case Opcode::AtomicCas: return emit_atomic(emitter, op);
    case Opcode::Barrier: return emitter.barrier();
    case Opcode::For: return emit_for(emitter, op);
    case Opcode::While: return emit_while(emitter, op);
    case Opcode::If: return emit_if(emitter, op);
    case Opcode::Yield: return;
    case Opcode::Convert: return emit_convert(emitter, op);
    case Opcode::SharedRing: emitter.rings[op.result()] = &op; return;
    case Opcode::AsyncCopy: return emit_async_copy(emitter, op);
    case Opcode::AsyncCommit: emitter.call_intrinsic("nvvm.cp.async.commit.group"); return;
    case Opcode::AsyncWait:
      emitter.call_intrinsic("nvvm.cp.async.wait.group", {emitter.build.getInt32(op.integer(ir::Attr::Pending))});
      return;
    case Opcode::SharedLoad: return emit_shared_load(emitter, op);
    default: break;
  }
  switch (class_of(op.opcode)) {
    case ir::OpClass::Source: return emit_source(emitter, op);
    case ir::OpClass::Shaping: return emit_shaping(emitter, op);
    case ir::OpClass::Elementwise: return emit_elementwise(emitter, op);
    default: throw InternalError("no code can be generated for " + std::string(name_of(op.opcode)));
  }
}

}  // namespace

void emit_block(Emitter& emitter, const ir::Block& block) {
  for (const ir::Op& op : block.ops) {
    emitter.locate(op.loc);
    emit_op(emitter, op);
  }
}

}  // namespace tilescope::codegen
