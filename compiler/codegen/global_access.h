#pragma once

#include "compiler/codegen/emitter.h"

namespace tilescope::codegen {

/// How one load, store or atomic divides into instructions. An index is that of a register.
class GlobalAccess {
 public:
  GlobalAccess(Emitter& emitter, const ir::Op& op);

  /// The indices that each instruction covers.
  std::vector<std::vector<int>> vectors() const;
  llvm::Value* address(int index) const;
  /// Null if the access is unconditional.
  llvm::Value* predicate(int index) const;
  Registers words(ir::Value value, const std::vector<int>& indices) const;
  /// Where one thread acted for all that hold an element, the others get its result.
  void set_result(Registers elements) const;

 private:
  Emitter& emitter_;
  const ir::Op& op_;
  const layout::Layout& held_;
  const ir::Type& type_;
  layout::Columns along_;
  llvm::Value* acts_ = nullptr;  ///< Whether this thread does; null if all do.
};

}  // namespace tilescope::codegen
