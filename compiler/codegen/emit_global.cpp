// Global accesses are inline PTX: a predicate keeps masked ones in straight-line code, where ptxas can overlap them.

#include <fmt/core.h>

#include "compiler/codegen/global_access.h"
#include "compiler/codegen/inline_ptx.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using ir::Attr;
using llvm::Value;

/// PTX takes one of volatile, a cache operator and an eviction priority. The last two are only hints.
std::string qualifiers(const Emitter& emitter, const ir::Op& op, const Registers& words) {
  const bool evicts = op.has(Attr::Eviction) && emitter.lowered.instructions.eviction_hints;
  std::string text = op.has(Attr::Volatile) ? ".volatile.global"
                     : op.has(Attr::Cache)  ? fmt::format(".global.{}", op.text(Attr::Cache))
                     : evicts               ? fmt::format(".global.L1::{}", op.text(Attr::Eviction))
                                            : ".global";
  if (words.size() > 1) text += fmt::format(".v{}", words.size());
  return text + fmt::format(".b{}", words[0]->getType()->getIntegerBitWidth());
}

}  // namespace

void emit_load(Emitter& emitter, const ir::Op& op) {
  const GlobalAccess access(emitter, op);
  llvm::Type* element = emitter.llvm_type(emitter.type_of(op.result()));
  Registers result(emitter.layout_of(op.result()).register_count());
  for (const std::vector<int>& indices : access.vectors()) {
    Value* predicate = access.predicate(indices[0]);
    const Registers other = op.operands.size() > 2
                                ? access.words(op.operands[2], indices)
                                : emitter.pack(Registers(indices.size(), llvm::Constant::getNullValue(element)));
    InlinePtx instruction(emitter, InlinePtx::Threads::Apart);
    std::vector<std::string> outputs;
    for (Value* word : other)
      outputs.push_back(instruction.output(word->getType(), predicate != nullptr ? word : nullptr));
    const std::string text = fmt::format("ld{} {{{}}}, [{}];", qualifiers(emitter, op, other), join(outputs, ", "),
                                         instruction.input(access.address(indices[0])));
    const Registers elements = emitter.unpack(instruction.emit(text, predicate), element);
    for (size_t i = 0; i < indices.size(); ++i) result[indices[i]] = elements[i];
  }
  access.set_result(std::move(result));
}

void emit_store(Emitter& emitter, const ir::Op& op) {
  const GlobalAccess access(emitter, op);
  for (const std::vector<int>& indices : access.vectors()) {
    const Registers words = access.words(op.operands[1], indices);
    InlinePtx instruction(emitter, InlinePtx::Threads::Apart);
    const std::string address = instruction.input(access.address(indices[0]));
    std::vector<std::string> inputs;
    for (Value* word : words) inputs.push_back(instruction.input(word));
    instruction.emit(fmt::format("st{} [{}], {{{}}};", qualifiers(emitter, op, words), address, join(inputs, ", ")),
                     access.predicate(indices[0]));
  }
}

}  // namespace tilescope::codegen
