#pragma once

namespace llvm {
class Pass;
}

namespace tilescope::codegen {

/// For each pair of addresses that it compares, LLVM's straight-line strength reduction asks scalar evolution whether
/// the earlier one may be reused. The answer depends on that one alone and takes long to find: in a large kernel it
/// was most of the time to PTX. So the linker sends the question through a memo, which gives the same code.
///
/// Run `memo_switch(true)` just before that pass, which changes nothing until it has asked all its questions, and
/// `memo_switch(false)` just after it.
llvm::Pass* memo_switch(bool on);

}  // namespace tilescope::codegen
