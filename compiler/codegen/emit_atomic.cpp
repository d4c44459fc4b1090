#include <fmt/core.h>

#include "compiler/codegen/global_access.h"
#include "compiler/codegen/inline_ptx.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using ir::Attr;
using llvm::Value;

/// "add.f32", "add.noftz.v4.f16x2", "max.u64", "cas.b16". For a float's min or max, the form that orders non-negative
/// values.
std::string atomic_operation(Emitter& emitter, const ir::Op& op, size_t elements, size_t words) {
  const DType dtype = emitter.type_of(op.result()).dtype;
  const int bits = bit_width(dtype);
  const std::string kind(op.opcode == ir::Opcode::AtomicCas ? "cas" : op.text(Attr::Kind));
  if (kind == "add" && dtype == DType::BF16 && !emitter.options.target.has_bf16_atomics()) {
    emitter.unsupported(op, fmt::format("{} has no atomic add on bf16; use f16 or f32, or a target from sm_90 on",
                                        emitter.options.target.name()));
  }
  if (kind == "add" && is_float(dtype) && bits >= 16) {
    return fmt::format("add{}{}.{}{}", bits == 16 ? ".noftz" : "", words > 1 ? fmt::format(".v{}", words) : "",
                       name_of(dtype), elements > words ? "x2" : "");
  }
  if (bits < (kind == "cas" ? 16 : 32)) {
    emitter.unsupported(
        op, fmt::format("the GPU has no atomic {} on {}; use a 32-bit or 64-bit dtype", kind, name_of(dtype)));
  }
  const bool orders = kind == "min" || kind == "max";
  const char letter = orders ? (is_float(dtype) || is_signed_integer(dtype) ? 's' : 'u') : kind == "add" ? 'u' : 'b';
  return fmt::format("{}.{}{}", kind, letter, bits);
}

/// Gives the old words.
Registers emit_one_atomic(Emitter& emitter, const ir::Op& op, const GlobalAccess& access,
                          const std::vector<int>& indices, std::string_view semantics) {
  llvm::IRBuilder<>& build = emitter.build;
  const Registers words = access.words(op.operands[1], indices);
  const auto as_operand = [](const std::vector<std::string>& names) {
    return names.size() == 1 ? names[0] : "{" + join(names, ", ") + "}";
  };
  const auto perform = [&](const std::string& operation, Value* predicate, const Registers& kept) {
    InlinePtx instruction(emitter, InlinePtx::Threads::Apart);
    std::vector<std::string> outputs;
    for (Value* word : kept)
      outputs.push_back(instruction.output(word->getType(), predicate != nullptr ? word : nullptr));
    std::vector<std::string> operands{as_operand(outputs), "[" + instruction.input(access.address(indices[0])) + "]"};
    for (size_t i = 1; i < (op.opcode == ir::Opcode::AtomicCas ? 3 : 2); ++i) {
      std::vector<std::string> inputs;
      for (Value* word : i == 1 ? words : access.words(op.operands[i], indices))
        inputs.push_back(instruction.input(word));
      operands.push_back(as_operand(inputs));
    }
    return instruction.emit(
        fmt::format("atom.global.{}.{}.{} {};", semantics, op.text(Attr::Scope), operation, join(operands, ", ")),
        predicate);
  };
  const std::string operation = atomic_operation(emitter, op, indices.size(), words.size());
  const std::string_view kind = op.text(Attr::Kind);
  const Registers zeros(words.size(), llvm::Constant::getNullValue(words[0]->getType()));
  Value* enabled = access.predicate(indices[0]);
  const DType dtype = emitter.type_of(op.result()).dtype;
  if (!is_float(dtype) || (kind != "min" && kind != "max")) return perform(operation, enabled, zeros);

  // As bits, non-negative floats are ordered like signed integers, and negative ones like unsigned integers reversed.
  if (enabled == nullptr) enabled = build.getTrue();
  const Registers old = perform(operation, build.CreateAnd(enabled, build.CreateIsNotNeg(words[0])), zeros);
  return perform(fmt::format("{}.u{}", kind == "min" ? "max" : "min", bit_width(dtype)),
                 build.CreateAnd(enabled, build.CreateIsNeg(words[0])), old);
}

void emit_fence(Emitter& emitter, std::string_view scope) {
  const char* name = scope == "cta" ? "block" : scope == "gpu" ? "device" : "";
  emitter.build.CreateFence(llvm::AtomicOrdering::AcquireRelease,
                            emitter.module.getContext().getOrInsertSyncScopeID(name));
}

/// Each instruction that releases or acquires is a fence of its own. The elements of a tile have no order among
/// themselves, so one fence on either side of them all does as much. ptxas makes a `red` of what is then relaxed and
/// unused.
Registers emit_atomics(Emitter& emitter, const ir::Op& op, const GlobalAccess& access) {
  const ir::Type& type = emitter.type_of(op.result());
  const std::vector<std::vector<int>> vectors = access.vectors();
  const std::string_view semantics = op.text(Attr::Semantics);
  const bool fences = vectors.size() > 1;
  if (fences && (semantics == "release" || semantics == "acq_rel")) emit_fence(emitter, op.text(Attr::Scope));
  Registers old(emitter.layout_of(op.result()).register_count());
  for (const std::vector<int>& indices : vectors) {
    const Registers words = emit_one_atomic(emitter, op, access, indices, fences ? "relaxed" : semantics);
    const Registers elements = emitter.unpack(words, emitter.llvm_type(type));
    for (size_t i = 0; i < indices.size(); ++i) old[indices[i]] = elements[i];
  }
  if (fences && (semantics == "acquire" || semantics == "acq_rel")) emit_fence(emitter, op.text(Attr::Scope));
  return old;
}

}  // namespace

void emit_atomic(Emitter& emitter, const ir::Op& op) {
  const GlobalAccess access(emitter, op);
  access.set_result(emit_atomics(emitter, op, access));
}

}  // namespace tilescope::codegen
