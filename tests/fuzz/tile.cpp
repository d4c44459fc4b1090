// Tile IR, as a saved report holds it. What verifies must print as a text that gives the same kernel.

#include "compiler/ir/parser.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {

void try_input(std::string_view input) {
  ir::Kernel kernel;
  if (!accepts([&] { kernel = ir::parse(input); })) return;
  const std::string printed = ir::to_string(kernel);
  try {
    ir::verify(kernel);
  } catch (const InternalError& error) {
    // This is how the verifier refuses. Whoever reads a report turns it into an InputError.
    if (error.diagnostic().message.starts_with("invalid tile IR in ")) return;
    throw;
  }
  const ir::Kernel again = ir::parse(printed);
  ir::verify(again);
  check(ir::to_string(again) == printed, "a printed kernel reads back as another");
}

}  // namespace tilescope::fuzz
