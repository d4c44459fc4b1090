#include "compiler/codegen/hopper.h"

namespace tilescope::codegen {

using llvm::Value;

Value* warp_index(Emitter& emitter) {
  if (emitter.warp_index != nullptr) return emitter.warp_index;
  emitter.at_entry([&] {
    Value* own = emitter.build.CreateLShr(emitter.call_intrinsic("nvvm.read.ptx.sreg.tid.x"), layout::kLaneBits);
    emitter.warp_index = emitter.shuffle("idx", own, emitter.build.getInt32(0));
  });
  return emitter.warp_index;
}

void in_elected_warp(Emitter& emitter, Value* condition, const std::function<void()>& body) {
  Value* is_first = emitter.build.CreateIsNull(warp_index(emitter));
  emitter.when(condition == nullptr ? is_first : emitter.build.CreateAnd(is_first, condition), body);
}

// ptxas knows that `elect` leaves one lane, and then keeps the TMA's operands in uniform registers.
void in_elected_lane(Emitter& emitter, const std::function<void()>& body) {
  InlinePtx code(emitter, InlinePtx::Threads::Together);
  code.output(emitter.build.getInt32Ty());
  Value* elected = code.emit("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 $0, 1, 0, p; }")[0];
  emitter.when(emitter.build.CreateIsNotNull(elected), body);
}

void in_elected_thread(Emitter& emitter, const std::function<void()>& body) {
  in_elected_warp(emitter, nullptr, [&] { in_elected_lane(emitter, body); });
}

void fence_async_proxy(Emitter& emitter) { emit_ptx(emitter, "fence.proxy.async.shared::cta;"); }

}  // namespace tilescope::codegen
