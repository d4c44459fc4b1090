#include "compiler/passes/aliasing.h"

namespace tilescope::passes {

ValueTable<Storages> analyze_aliasing(ir::Kernel& kernel) {
  ValueTable<Storages> storages;
  for (size_t i = 0; i < kernel.body.arguments.size(); ++i) {
    if (!kernel.type(kernel.body.arguments[i]).pointer) continue;
    const int alias = kernel.parameters[i].alias_of;
    // Past 64 parameters, storages share bits, which errs on the safe side.
    storages[kernel.body.arguments[i]] = Storages{1} << ((alias < 0 ? i : alias) % 64);
  }
  bool changed = true;
  const auto include = [&](ir::Value value, Storages more) {
    changed |= (more & ~storages[value]) != 0;
    storages[value] |= more;
  };
  while (changed) {
    changed = false;
    ir::walk(kernel.body, [&](ir::Op& op) {
      for (const Channel& channel : channels_of(op)) {
        for (ir::Value target : channel.targets)
          include(target, storages[*channel.sources[0]] | storages[*channel.sources[1]]);
      }
      if (op.opcode == ir::Opcode::For)
        include(op.regions[0].arguments[0], storages[op.operands[0]] | storages[op.operands[2]]);
      if (class_of(op.opcode) == ir::OpClass::Control) return;
      Storages inherited = 0;
      bool from_pointer = false;
      if (is_pure(op.opcode) || op.opcode == ir::Opcode::Convert) {
        for (ir::Value operand : op.operands) {
          inherited |= storages[operand];
          from_pointer |= kernel.type(operand).pointer;
        }
      }
      for (ir::Value result : op.results)
        include(result, kernel.type(result).pointer && !from_pointer ? kAllStorages : inherited);
    });
  }
  return storages;
}

}  // namespace tilescope::passes
