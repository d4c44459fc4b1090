#include "compiler/interpreter/undefined.h"

#include <fmt/core.h>

namespace tilescope::interpreter {

Diagnostic describe_undefined(const ir::Kernel& kernel, const ir::Op& load, bool is_blank, std::string_view effect) {
  if (is_blank) {
    return kernel.diagnostic_at(load.loc, "unwritten",
                                fmt::format("this reads elements of an output before anything has written them, and "
                                            "they {}. Write them first, or give the tensor an `init`",
                                            effect));
  }
  const bool fails = load.text(ir::Attr::Padding) == "undetermined";
  const bool padded = load.has(ir::Attr::Padding);
  const std::string_view cure =
      fails    ? "They may hold anything: give it a `padding_mode`"
      : padded ? "They read as zero today, but Triton does not promise it: give it a `padding_option`"
               : "They read as zero today, but Triton does not promise it: give it `other`";
  return kernel.diagnostic_at(load.loc, "undefined-value",
                              fmt::format("the {} lanes of this load {}. {}, or mask them before they are used",
                                          padded ? "padded" : "masked-off", effect, cure),
                              fails ? Severity::Error : Severity::Warning);
}

}  // namespace tilescope::interpreter
