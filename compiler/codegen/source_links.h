#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/ir/kernel.h"

namespace llvm {
class DIBuilder;
class DILocation;
class DISubprogram;
class Function;
}  // namespace llvm

namespace tilescope::codegen {

/// Carries the IR's locations, with their inline stacks, through LLVM to PTX.
///
/// LLVM's PTX writer gives only the innermost line of an inlined location. So just before it runs, each location is
/// replaced by a serial number, and afterwards the numbers are written out as `.loc` chains with `inlined_at`.
class SourceLinks {
 public:
  SourceLinks(const ir::Kernel& kernel, llvm::Function& function);
  ~SourceLinks();

  llvm::DILocation* location(ir::Loc loc);

  /// Call once the function is complete.
  void finish();
  /// Gives instructions that optimisation left without a line that of their neighbour.
  void fill_gaps();
  void number_locations();
  /// `ptx` with real `.loc` and `.file` directives in place of the numbered ones.
  std::string restore_locations(const std::string& ptx) const;

 private:
  llvm::DISubprogram* scope(const ir::Location& location);

  const ir::Kernel& kernel_;
  llvm::Function& function_;
  std::unique_ptr<llvm::DIBuilder> builder_;
  std::map<std::pair<std::string, std::string>, llvm::DISubprogram*> scopes_;
  std::vector<const llvm::DILocation*> numbered_;
};

}  // namespace tilescope::codegen
