#include <fmt/core.h>
#include <llvm/IR/InlineAsm.h>

#include "compiler/codegen/shared_memory.h"
#include "compiler/layout/shared_access.h"
#include "core/text.h"

// Global accesses are inline PTX: a predicate keeps masked ones in straight-line code, where ptxas can overlap them.

namespace tilescope::codegen {
namespace {

using ir::Attr;
using layout::Bits;
using llvm::Value;

/// One instruction of inline PTX. Outputs must be added before inputs.
class Instruction {
 public:
  explicit Instruction(Emitter& emitter) : build_(emitter.build) {}

  /// `kept` is what the output holds if the predicate is false; null where there will be no predicate.
  std::string output(llvm::Type* type, Value* kept) {
    result_types_.push_back(type);
    constraints_.push_back("=" + constraint_of(in_register(type)));
    if (kept != nullptr) kept_.push_back(kept);
    return fmt::format("${}", constraints_.size() - 1);
  }

  std::string input(Value* value) {
    arguments_.push_back(build_.CreateZExt(value, in_register(value->getType())));
    constraints_.push_back(constraint_of(arguments_.back()->getType()));
    return fmt::format("${}", constraints_.size() - 1);
  }

  Registers emit(std::string text, Value* predicate) {
    if (predicate != nullptr) text = "@" + input(predicate) + " " + text;
    for (size_t i = 0; i < kept_.size(); ++i) {
      input(kept_[i]);
      constraints_.back() = std::to_string(i);
    }
    std::vector<llvm::Type*> parameters;
    for (Value* argument : arguments_) parameters.push_back(argument->getType());
    std::vector<llvm::Type*> outputs;
    for (llvm::Type* type : result_types_) outputs.push_back(in_register(type));
    llvm::Type* returned = outputs.empty()       ? build_.getVoidTy()
                           : outputs.size() == 1 ? outputs[0]
                                                 : llvm::StructType::get(build_.getContext(), outputs);
    Value* call = build_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(returned, parameters, false),
                                                         text + ";", join(constraints_, ","), true),
                                    arguments_);
    Registers results;
    for (unsigned i = 0; i < outputs.size(); ++i) {
      results.push_back(
          build_.CreateTrunc(outputs.size() == 1 ? call : build_.CreateExtractValue(call, i), result_types_[i]));
    }
    return results;
  }

 private:
  /// PTX has no 8-bit registers.
  llvm::Type* in_register(llvm::Type* type) const { return type->isIntegerTy(8) ? build_.getInt16Ty() : type; }

  static std::string constraint_of(llvm::Type* type) {
    return type->isIntegerTy(1) ? "b" : type->isIntegerTy(16) ? "h" : type->isIntegerTy(32) ? "r" : "l";
  }

  llvm::IRBuilder<>& build_;
  std::vector<std::string> constraints_;
  std::vector<llvm::Type*> result_types_;
  Registers arguments_;
  Registers kept_;
};

/// The instructions of one load, store or atomic.
class Access {
 public:
  Access(Emitter& emitter, const ir::Op& op)
      : emitter_(emitter), op_(op), held_(emitter.layout_of(op.operands[0])), type_(emitter.type_of(op.operands[0])) {
    if (op.has(Attr::Axis)) along_ = layout::unit_columns(layout::axis_mask(type_.shape, op.integer(Attr::Axis)));
    if (class_of(op.opcode) == ir::OpClass::Write)
      owner_ = emitter.is_first_among(layout::ignored_inputs(held_.threads()));
  }

  std::vector<std::vector<int>> vectors(int64_t longest = layout::kWidestAccessBytes) const {
    layout::Columns data =
        layout::slice(along_, 0, layout::log2_exact(std::min(op_.integer(Attr::Vector, 1), longest)));
    for (Bits& column : data) column = register_of(held_, column);
    return group_registers(held_, data);
  }

  /// Contiguous elements are addressed from the thread's first, which leaves one pointer and immediate offsets.
  Value* address(int index) const {
    const layout::Columns contiguous = layout::slice(along_, 0, layout::log2_exact(op_.integer(Attr::Contiguous, 1)));
    const Bits element = layout::multiply(held_.registers, index);
    const Bits ahead = element & layout::support(contiguous);
    Value* first = emitter_.registers[op_.operands[0]][register_of(held_, element ^ ahead)];
    if (ahead == 0) return first;
    return emitter_.build.CreatePtrAdd(first,
                                       emitter_.build.getInt64(int64_t{ahead / along_[0]} * byte_size(type_.dtype)));
  }

  /// Of the threads that hold the same element, only one writes it. Null if the access is unconditional.
  Value* predicate(int index) const {
    const std::optional<ir::Value> mask = passes::mask_of(op_);
    if (!mask) return owner_;
    Value* enabled = emitter_.registers[*mask][index];
    return owner_ == nullptr ? enabled : emitter_.build.CreateAnd(enabled, owner_);
  }

  Registers words(ir::Value value, const std::vector<int>& indices) const {
    Registers elements;
    for (int index : indices) elements.push_back(emitter_.registers[value][index]);
    return emitter_.pack(elements);
  }

  Value* owner() const { return owner_; }

 private:
  Emitter& emitter_;
  const ir::Op& op_;
  const layout::Layout& held_;
  const ir::Type& type_;
  layout::Columns along_;
  Value* owner_ = nullptr;
};

/// PTX takes one of volatile, a cache operator and an eviction priority. The last two are only hints.
std::string qualifiers(const ir::Op& op, const Registers& words) {
  std::string text = op.has(Attr::Volatile)   ? ".volatile.global"
                     : op.has(Attr::Cache)    ? fmt::format(".global.{}", op.text(Attr::Cache))
                     : op.has(Attr::Eviction) ? fmt::format(".global.L1::{}", op.text(Attr::Eviction))
                                              : ".global";
  if (words.size() > 1) text += fmt::format(".v{}", words.size());
  return text + fmt::format(".b{}", words[0]->getType()->getIntegerBitWidth());
}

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
Registers emit_one_atomic(Emitter& emitter, const ir::Op& op, const Access& access, const std::vector<int>& indices,
                          std::string_view semantics) {
  llvm::IRBuilder<>& build = emitter.build;
  const Registers words = access.words(op.operands[1], indices);
  const auto as_operand = [](const std::vector<std::string>& names) {
    return names.size() == 1 ? names[0] : "{" + join(names, ", ") + "}";
  };
  const auto perform = [&](const std::string& operation, Value* predicate, const Registers& kept) {
    Instruction instruction(emitter);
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
        fmt::format("atom.global.{}.{}.{} {}", semantics, op.text(Attr::Scope), operation, join(operands, ", ")),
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
Registers emit_atomics(Emitter& emitter, const ir::Op& op, const Access& access) {
  constexpr int kPtxWithVectorAtomics = 81;
  const ir::Type& type = emitter.type_of(op.result());
  const std::vector<std::vector<int>> vectors = emitter.options.ptx_version >= kPtxWithVectorAtomics
                                                    ? access.vectors()
                                                    : access.vectors(type.element_bytes() == 2 ? 2 : 1);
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

void emit_load(Emitter& emitter, const ir::Op& op) {
  const Access access(emitter, op);
  llvm::Type* element = emitter.llvm_type(emitter.type_of(op.result()));
  Registers result(emitter.layout_of(op.result()).register_count());
  for (const std::vector<int>& indices : access.vectors()) {
    Value* predicate = access.predicate(indices[0]);
    const Registers other = op.operands.size() > 2
                                ? access.words(op.operands[2], indices)
                                : emitter.pack(Registers(indices.size(), llvm::Constant::getNullValue(element)));
    Instruction instruction(emitter);
    std::vector<std::string> outputs;
    for (Value* word : other)
      outputs.push_back(instruction.output(word->getType(), predicate != nullptr ? word : nullptr));
    const std::string text = fmt::format("ld{} {{{}}}, [{}]", qualifiers(op, other), join(outputs, ", "),
                                         instruction.input(access.address(indices[0])));
    const Registers elements = emitter.unpack(instruction.emit(text, predicate), element);
    for (size_t i = 0; i < indices.size(); ++i) result[indices[i]] = elements[i];
  }
  emitter.registers[op.result()] = std::move(result);
}

void emit_store(Emitter& emitter, const ir::Op& op) {
  const Access access(emitter, op);
  for (const std::vector<int>& indices : access.vectors()) {
    const Registers words = access.words(op.operands[1], indices);
    Instruction instruction(emitter);
    const std::string address = instruction.input(access.address(indices[0]));
    std::vector<std::string> inputs;
    for (Value* word : words) inputs.push_back(instruction.input(word));
    instruction.emit(fmt::format("st{} [{}], {{{}}}", qualifiers(op, words), address, join(inputs, ", ")),
                     access.predicate(indices[0]));
  }
}

void emit_atomic(Emitter& emitter, const ir::Op& op) {
  const Access access(emitter, op);
  const layout::Layout& held = emitter.layout_of(op.result());
  Registers old = emit_atomics(emitter, op, access);
  if (op.has(Attr::SharedBytes)) {
    // The threads that share an element learn its old value from the one that performed the atomic.
    ExchangeArrays arrays(emitter, op);
    emitter.when(access.owner(), [&] {
      for (size_t i = 0; i < old.size(); ++i)
        arrays.write(held.threads(), layout::multiply(held.registers, i), {old[i]});
    });
    emitter.barrier();
    for (size_t i = 0; i < old.size(); ++i)
      old[i] = arrays.read(held.threads(), layout::multiply(held.registers, i))[0];
  }
  emitter.registers[op.result()] = std::move(old);
}

}  // namespace tilescope::codegen
