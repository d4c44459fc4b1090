#include "compiler/codegen/hopper.h"

namespace tilescope::codegen {
namespace {

using ir::Opcode;
using llvm::BasicBlock;
using llvm::Value;

/// Narrow elements cross between blocks in whole words, as the instructions on both sides have them.
bool travels_packed(const Emitter& emitter, ir::Value value) {
  const ir::Type& type = emitter.type_of(value);
  return type.dtype != DType::Bool && type.element_bytes() < 4 &&
         emitter.layout_of(value).register_count() * type.element_bytes() >= 4;
}

/// The registers of several values, one after another.
Registers flatten(Emitter& emitter, std::span<const ir::Value> values) {
  Registers all;
  for (ir::Value value : values) {
    const Registers own =
        travels_packed(emitter, value) ? emitter.pack(emitter.registers[value]) : emitter.registers[value];
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

struct Edge {
  Registers values;
  BasicBlock* from;
};

void connect(const Registers& phis, const Edge& first, const Edge& second) {
  for (size_t i = 0; i < phis.size(); ++i) {
    auto* phi = llvm::cast<llvm::PHINode>(phis[i]);
    phi->removeIncomingValue(0U, /*DeletePHIIfEmpty=*/false);
    for (const Edge* edge : {&first, &second}) phi->addIncoming(edge->values[i], edge->from);
  }
}

/// Until `connect`, its one input is unknown. Casts ask LLVM which bits are known, and it believes whatever holds of
/// every input: with only a loop's first value, all that holds of that; with none, even that it is never zero.
Value* open_phi(Emitter& emitter, llvm::Type* type, ir::Value value) {
  llvm::PHINode* phi = emitter.build.CreatePHI(type, 2, emitter.lowered.kernel.name_of(value));
  phi->addIncoming(llvm::UndefValue::get(type), &phi->getFunction()->getEntryBlock());
  return phi;
}

/// Defines `values` as phis of the types of `like`, and gives these flattened.
Registers define_phis(Emitter& emitter, std::span<const ir::Value> values, const Registers& like) {
  Registers phis;
  for (ir::Value value : values) {
    const int count = emitter.layout_of(value).register_count();
    Registers& own = emitter.registers[value];
    own.resize(travels_packed(emitter, value) ? count * emitter.type_of(value).element_bytes() / 4 : count);
    for (Value*& phi : own) {
      phi = open_phi(emitter, like[phis.size()]->getType(), value);
      phis.push_back(phi);
    }
  }
  for (ir::Value value : values) {
    Registers& own = emitter.registers[value];
    if (travels_packed(emitter, value)) own = emitter.unpack(own, emitter.llvm_type(emitter.type_of(value)));
  }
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
  const Registers index = define_phis(emitter, std::span(body.arguments).first(1), {start});
  const Registers carried = define_phis(emitter, std::span(body.arguments).subspan(1), initial);
  emit_block(emitter, body);

  emitter.locate(op.loc);
  const Registers next = flatten(emitter, body.yielded());
  BasicBlock* latch = build.GetInsertBlock();
  Value* distance = build.CreateSelect(descends, build.CreateSub(index[0], stop), build.CreateSub(stop, index[0]));
  connect(index, {{start}, before}, {{build.CreateAdd(index[0], step)}, latch});
  connect(carried, {initial, before}, {next, latch});
  build.CreateCondBr(build.CreateICmpUGT(distance, stride), head, after);
  build.SetInsertPoint(after);
  connect(define_phis(emitter, op.results, initial), {initial, before}, {next, latch});
}

void emit_while(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Block& condition = op.regions[0];
  const ir::Block& body = op.regions[1];
  const Registers initial = flatten(emitter, op.operands);
  BasicBlock* before = build.GetInsertBlock();
  BasicBlock* after = emitter.add_block("while.end");
  BasicBlock* taken = emitter.add_block("while.body");
  BasicBlock* head = emitter.add_block("while");
  build.CreateBr(head);
  build.SetInsertPoint(head);
  const Registers carried = define_phis(emitter, condition.arguments, initial);
  for (size_t i = 0; i < op.results.size(); ++i) {
    emitter.registers[op.results[i]] = emitter.registers[body.arguments[i]] = emitter.registers[condition.arguments[i]];
  }
  emit_block(emitter, condition);
  emitter.locate(op.loc);
  build.CreateCondBr(emitter.scalar(condition.yielded()[0]), taken, after);
  build.SetInsertPoint(taken);
  emit_block(emitter, body);
  emitter.locate(op.loc);
  connect(carried, {initial, before}, {flatten(emitter, body.yielded()), build.GetInsertBlock()});
  build.CreateBr(head);
  build.SetInsertPoint(after);
}

void emit_if(Emitter& emitter, const ir::Op& op) {
  if (op.has(ir::Attr::Elected)) {
    return in_elected_warp(emitter, emitter.scalar(op.operands[0]), [&] { emit_block(emitter, op.regions[0]); });
  }
  llvm::IRBuilder<>& build = emitter.build;
  BasicBlock* after = emitter.add_block("if.end");
  BasicBlock* otherwise = emitter.add_block("else");
  std::array branches{emitter.add_block("then"), otherwise};
  build.CreateCondBr(emitter.scalar(op.operands[0]), branches[0], branches[1]);
  std::array<Registers, 2> yielded;
  for (size_t i : {0, 1}) {
    build.SetInsertPoint(branches[i]);
    emit_block(emitter, op.regions[i]);
    emitter.locate(op.loc);
    yielded[i] = flatten(emitter, op.regions[i].yielded());
    branches[i] = build.GetInsertBlock();
    build.CreateBr(after);
  }
  build.SetInsertPoint(after);
  connect(define_phis(emitter, op.results, yielded[0]), {yielded[0], branches[0]}, {yielded[1], branches[1]});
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
    case Opcode::Dot: return op.text(ir::Attr::Via) == "wgmma" ? emit_wgmma(emitter, op) : emit_dot(emitter, op);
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
    case Opcode::SharedRing: emitter.owners[op.result()] = &op; return;
    case Opcode::AsyncCopy: return emit_async_copy(emitter, op);
    case Opcode::AsyncCommit: emitter.call_intrinsic("nvvm.cp.async.commit.group"); return;
    case Opcode::AsyncWait: return emit_async_wait(emitter, op);
    case Opcode::SharedLoad: return emit_shared_load(emitter, op);
    case Opcode::SharedStore: return emit_shared_store(emitter, op);
    case Opcode::SharedView: return emit_shared_view(emitter, op);
    case Opcode::DotWait: return emit_dot_wait(emitter, op);
    case Opcode::TensorMap: return emit_tensor_map(emitter, op);
    case Opcode::Signals: return emit_signals(emitter, op);
    case Opcode::SlotWait: return emit_slot_wait(emitter, op);
    case Opcode::SlotRelease: return emit_slot_release(emitter, op);
    case Opcode::SlotClaim: return emit_slot_claim(emitter, op);
    case Opcode::BulkCopy: return emit_bulk_copy(emitter, op);
    case Opcode::SignalsEnd: return emit_signals_end(emitter, op);
    case Opcode::BulkStore: return emit_bulk_store(emitter, op);
    case Opcode::BulkWait: return emit_bulk_wait(emitter);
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
