#pragma once

#include <optional>
#include <string>

#include "compiler/codegen/backend.h"
#include "compiler/toolchain/moved_lines.h"

namespace tilescope::jobs {

/// One kernel's place among the LLVM IR and PTX that this process made last. Where its source lines are plays no part,
/// so it finds them again after an edited comment as well as after an undo.
class RecentCode {
 public:
  RecentCode(const ir::Kernel& kernel, const codegen::BackendOptions& options);

  struct Listings {
    Listing llvm;
    Listing ptx;
  };
  /// Linked to the kernel's present lines.
  std::optional<Listings> find() const;
  /// Takes the code's LLVM IR and PTX.
  void keep(codegen::DeviceCode& code) const;

 private:
  toolchain::LineMap lines_;
  std::string key_;
};

}  // namespace tilescope::jobs
