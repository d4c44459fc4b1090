#pragma once

namespace llvm {
class Function;
}

namespace tilescope::codegen {

/// Reads, after each loop, the registers that its wgmmas take as `a` in every turn.
///
/// ptxas 12.8 to 13.0 take such registers to be dead after the wgmma if a few branches follow it, and give them to a
/// later wgmma of the same loop, so every turn but the first is wrong. A later use keeps them alive. An operand
/// that might only turn out to be the same in every turn is made anew in each.
void keep_resident_operands(llvm::Function& function);

}  // namespace tilescope::codegen
