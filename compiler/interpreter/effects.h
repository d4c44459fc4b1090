#pragma once

// The user's own PTX, and printing.

#include <string>

#include "compiler/interpreter/plan.h"
#include "compiler/interpreter/ptx_snippet.h"
#include "compiler/ir/inline_ptx.h"

namespace tilescope::interpreter {

/// An asm op, prepared. Each run takes neighbouring elements, rounded to their dtypes in either precision.
class Assembly {
 public:
  /// Throws an InputError, `unsupported`, if the text does more than compute.
  Assembly(const ir::Kernel& kernel, const ir::Op& op);

  void run(const Step& step);

 private:
  std::vector<ir::AsmRegister> registers_;
  PtxSnippet snippet_;
};

/// What a print op writes for one element, without the line's end.
std::string printed_line(const Step& step, size_t element);

}  // namespace tilescope::interpreter
