#pragma once

#include "compiler/codegen/inline_ptx.h"

namespace tilescope::codegen {

/// The warp's number in its block, in a form that ptxas knows to be the same in all lanes.
llvm::Value* warp_index(Emitter& emitter);

/// Runs what `body` emits in the first warp. `condition` is the same in all threads, or null.
void in_elected_warp(Emitter& emitter, llvm::Value* condition, const std::function<void()>& body);
/// In one lane of each warp that gets here, always the same. With a loop in `body`, ptxas would no longer trust the
/// lanes to meet again.
void in_elected_lane(Emitter& emitter, const std::function<void()>& body);
void in_elected_thread(Emitter& emitter, const std::function<void()>& body);

/// Puts this thread's accesses to shared memory so far before those of wgmma and the TMA.
void fence_async_proxy(Emitter& emitter);

void emit_wgmma(Emitter& emitter, const ir::Op& op);
void emit_dot_wait(Emitter& emitter, const ir::Op& op);
void emit_tensor_map(Emitter& emitter, const ir::Op& op);
void emit_signals(Emitter& emitter, const ir::Op& op);
void emit_slot_wait(Emitter& emitter, const ir::Op& op);
void emit_slot_release(Emitter& emitter, const ir::Op& op);
void emit_slot_claim(Emitter& emitter, const ir::Op& op);
void emit_bulk_copy(Emitter& emitter, const ir::Op& op);
void emit_signals_end(Emitter& emitter, const ir::Op& op);
void emit_bulk_store(Emitter& emitter, const ir::Op& op);
void emit_bulk_wait(Emitter& emitter);

}  // namespace tilescope::codegen
