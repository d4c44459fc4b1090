// The TMA, its tensor maps, and the mbarriers of its pipelines.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/codegen/hopper.h"
#include "compiler/codegen/shared_memory.h"
#include "compiler/layout/panels.h"
#include "compiler/layout/shared_access.h"
#include "core/text.h"

namespace tilescope::codegen {
namespace {

using ir::Attr;
using llvm::Value;

constexpr int kMbarrierBytes = 8;
constexpr uint64_t kLargestStrideBytes = (uint64_t{1} << 40) - 1;

enum class Signal { Full, Free };

Value* mbarrier(Emitter& emitter, ir::Value signals, Value* slot, Signal signal) {
  const ir::Op& owner = *emitter.owners[signals];
  Value* first = shared_base(emitter, owner, signal == Signal::Full ? 0 : owner.integer(Attr::Slots) * kMbarrierBytes);
  return emitter.build.CreatePtrAdd(first, emitter.build.CreateMul(slot, emitter.build.getInt32(kMbarrierBytes)));
}

/// For an op that starts with (signals, slot).
Value* mbarrier(Emitter& emitter, const ir::Op& op, Signal signal) {
  return mbarrier(emitter, op.operands[0], emitter.scalar(op.operands[1]), signal);
}

void for_each_mbarrier(Emitter& emitter, ir::Value signals, const std::function<void(Value*, Signal)>& visit) {
  for (const Signal signal : {Signal::Full, Signal::Free}) {
    for (int slot = 0; slot < emitter.owners[signals]->integer(Attr::Slots); ++slot) {
      visit(mbarrier(emitter, signals, emitter.build.getInt32(slot), signal), signal);
    }
  }
}

void wait_for_phase(Emitter& emitter, Value* barrier, Value* phase) {
  emit_ptx(emitter,
           "{ .reg .pred done;\n\twaiting: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;\n\t"
           "@!done bra waiting; }",
           {barrier, phase});
}

/// Whether threads load from the rings of these signals themselves, and do not leave all reading to wgmma.
bool threads_read_rings(const Emitter& emitter, ir::Value signals) {
  std::set<ir::Value> loaded;
  bool found = false;
  ir::walk(emitter.lowered.kernel.body, [&](const ir::Op& op) {
    if (op.opcode == ir::Opcode::SharedLoad) loaded.insert(op.operands[0]);
    if (op.opcode != ir::Opcode::SignalsEnd || op.operands[0] != signals) return;
    found = std::ranges::any_of(op.operands, [&](ir::Value ring) { return loaded.contains(ring); });
  });
  return found;
}

Value* is_first_lane(Emitter& emitter) { return emitter.is_first_among(layout::kWarpSize - 1); }

/// Where the map lies in this block's part of the scratch memory.
Value* map_address(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const auto read = [&](const std::string& name) {
    return build.CreateZExt(emitter.call_intrinsic("nvvm.read.ptx.sreg." + name), build.getInt64Ty());
  };
  Value* block = read("ctaid.z");
  for (const std::string axis : {"y", "x"}) {
    Value* before = build.CreateMul(block, read("nctaid." + axis));
    block = build.CreateAdd(before, read("ctaid." + axis));
  }
  Value* own =
      build.CreatePtrAdd(emitter.scratch, build.CreateMul(block, build.getInt64(emitter.lowered.scratch_bytes)));
  return build.CreatePtrAdd(own, build.getInt64(op.integer(Attr::ScratchOffset)));
}

/// A map numbers its axes from the contiguous one.
void fill_map(Emitter& emitter, const ir::Op& op, Value* draft) {
  llvm::IRBuilder<>& build = emitter.build;
  const std::vector<int64_t>& box = op.list(Attr::Box);
  const size_t rank = box.size();
  const int element_bytes = byte_size(emitter.type_of(op.result()).dtype);
  const auto set = [&](std::string_view field, std::string_view type, const std::string& operands,
                       Value* value = nullptr) {
    emit_ptx(emitter, fmt::format("tensormap.replace.tile.{}.shared::cta.b1024.{} [$0], {};", field, type, operands),
             value != nullptr ? Registers{draft, value} : Registers{draft});
  };
  set("global_address", "b64", "$1", emitter.scalar(op.operands[0]));
  set("rank", "b32", std::to_string(rank - 1));
  Value* too_large = build.getFalse();
  for (size_t i = 0; i < rank; ++i) {
    const std::string operands = fmt::format("{}, $1", i);
    Value* extent = emitter.scalar(op.operands[rank - i]);
    too_large = build.CreateOr(build.CreateICmpUGT(extent, build.getInt64(INT32_MAX)), too_large);
    set("box_dim", "b32", operands, build.getInt32(box[rank - 1 - i]));
    set("global_dim", "b32", operands, build.CreateTrunc(extent, build.getInt32Ty()));
    set("element_stride", "b32", operands, build.getInt32(1));
    if (i + 1 == rank) break;
    Value* stride = build.CreateMul(emitter.scalar(op.operands[2 * rank - 1 - i]), build.getInt64(element_bytes));
    too_large = build.CreateOr(build.CreateICmpUGT(stride, build.getInt64(kLargestStrideBytes)), too_large);
    set("global_stride", "b64", operands, stride);
  }
  // Unsigned integers of the elements' width, and a swizzle of 32, 64 or 128 bytes.
  set("elemtype", "b32", std::to_string(layout::log2_exact(element_bytes)));
  set("swizzle_mode", "b32", std::to_string(layout::log2_exact(box.back() * element_bytes / 16)));
  set("interleave_layout", "b32", "0");
  set("fill_mode", "b32", "0");
  emitter.when(too_large, [&] { emitter.call_intrinsic("trap"); });
}

/// Calls `move` for each box of the tile in (ring, slot), with its address and the text and operands of its place in
/// the tensor. `place` is (map, offsets...), whose operands are numbered from $1.
void for_each_box(Emitter& emitter, const ir::Op& op, std::span<const ir::Value> place,
                  const std::function<void(const std::string&, Registers)>& move) {
  llvm::IRBuilder<>& build = emitter.build;
  const ir::Value ring = op.operands[0];
  const layout::Panels panels(emitter.type_of(ring), static_cast<int>(emitter.owners[ring]->integer(Attr::Axis)));
  const std::vector<int64_t>& box = emitter.owners[place[0]]->list(Attr::Box);
  const size_t row_axis = std::ranges::find_if(box, [](int64_t length) { return length > 1; }) - box.begin();
  std::vector<std::string> names;
  for (size_t i = 0; i < box.size(); ++i) names.push_back(fmt::format("${}", i + 2));
  Value* address = slot_address(emitter, ring, op.operands[1]);
  int64_t bytes = 0;
  for (int64_t column = 0; column < panels.shape[panels.axis]; column += box.back()) {
    for (int64_t row = 0; row < panels.rows; row += box[row_axis], bytes += box[row_axis] * panels.row_bytes) {
      Registers operands{build.CreatePtrAdd(address, build.getInt32(bytes)), emitter.scalar(place[0])};
      for (size_t axis = box.size(); axis-- > 0;) {
        const int64_t further = axis + 1 == box.size() ? column : axis == row_axis ? row : 0;
        operands.push_back(build.CreateAdd(emitter.scalar(place[1 + axis]), build.getInt32(further)));
      }
      move(fmt::format("[$1, {{{}}}]", join(names, ", ")), std::move(operands));
    }
  }
}

}  // namespace

// Each map is made by another warp, side by side. A barrier comes before its first use.
void emit_tensor_map(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  Value* map = build.CreateAddrSpaceCast(map_address(emitter, op), build.getPtrTy());
  Value* draft = shared_base(emitter, op);
  const int64_t maker = (op.integer(Attr::ScratchOffset) / passes::kTensorMapBytes + 1) % emitter.lowered.warps;
  emitter.when(build.CreateICmpEQ(warp_index(emitter), build.getInt32(maker)), [&] {
    const layout::Columns lanes = layout::unit_columns(layout::kWarpSize - 1);
    build.CreateStore(build.getInt32(0), shared_address(emitter, draft, lanes, 0, layout::kWordBytes));
    emitter.sync_warp();
    emitter.when(is_first_lane(emitter), [&] { fill_map(emitter, op, draft); });
    emitter.sync_warp();
    emit_ptx(emitter,
             "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [$0], [$1], 128;",
             {map_address(emitter, op), draft});
    emit_ptx(emitter, "fence.proxy.tensormap::generic.acquire.gpu [$0], 128;", {map});
    // Some assemblers let the fence return before it has dropped the cached map.
    emit_ptx(emitter, "cp.async.bulk.commit_group;\n\tcp.async.bulk.wait_group.read 0;");
  });
  emitter.owners[op.result()] = &op;
  emitter.registers[op.result()] = {map};
}

void emit_signals(Emitter& emitter, const ir::Op& op) {
  emitter.owners[op.result()] = &op;
  in_elected_thread(emitter, [&] {
    for_each_mbarrier(emitter, op.result(), [&](Value* barrier, Signal signal) {
      const int arrivals = signal == Signal::Full ? 1 : emitter.lowered.warps;
      emit_ptx(emitter, fmt::format("mbarrier.init.shared::cta.b64 [$0], {};", arrivals), {barrier});
    });
  });
  fence_async_proxy(emitter);
  emitter.barrier();
}

void emit_signals_end(Emitter& emitter, const ir::Op& op) {
  emitter.barrier();
  in_elected_thread(emitter, [&] {
    for_each_mbarrier(emitter, op.operands[0], [&](Value* barrier, Signal) {
      emit_ptx(emitter, "mbarrier.inval.shared::cta.b64 [$0];", {barrier});
    });
  });
}

void emit_slot_wait(Emitter& emitter, const ir::Op& op) {
  wait_for_phase(emitter, mbarrier(emitter, op, Signal::Full), emitter.scalar(op.operands[2]));
}

void emit_slot_release(Emitter& emitter, const ir::Op& op) {
  // An mbarrier alone does not keep the next copy, in another proxy, behind those loads.
  if (threads_read_rings(emitter, op.operands[0])) fence_async_proxy(emitter);
  emitter.sync_warp();
  emit_ptx(emitter, "@$1 mbarrier.arrive.shared::cta.b64 _, [$0];",
           {mbarrier(emitter, op, Signal::Free), is_first_lane(emitter)});
}

void emit_slot_claim(Emitter& emitter, const ir::Op& op) {
  if (op.operands.size() > 2) {
    wait_for_phase(emitter, mbarrier(emitter, op, Signal::Free), emitter.scalar(op.operands[2]));
  }
  in_elected_lane(emitter, [&] {
    emit_ptx(emitter, fmt::format("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], {};", op.integer(Attr::Bytes)),
             {mbarrier(emitter, op, Signal::Full)});
  });
}

void emit_bulk_copy(Emitter& emitter, const ir::Op& op) {
  const std::span place = std::span(op.operands).subspan(3);
  Value* full = mbarrier(emitter, op.operands[2], emitter.scalar(op.operands[1]), Signal::Full);
  in_elected_lane(emitter, [&] {
    for_each_box(emitter, op, place, [&](const std::string& source, Registers operands) {
      operands.push_back(full);
      emit_ptx(
          emitter,
          fmt::format("cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [$0], {}, [${}];",
                      place.size() - 1, source, operands.size() - 1),
          operands);
    });
  });
}

void emit_bulk_store(Emitter& emitter, const ir::Op& op) {
  const std::span place = std::span(op.operands).subspan(2);
  in_elected_thread(emitter, [&] {
    for_each_box(emitter, op, place, [&](const std::string& target, const Registers& operands) {
      emit_ptx(
          emitter,
          fmt::format("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group {}, [$0];", place.size() - 1, target),
          operands);
    });
    emit_ptx(emitter, "cp.async.bulk.commit_group;");
  });
}

void emit_bulk_wait(Emitter& emitter) {
  in_elected_thread(emitter, [&] { emit_ptx(emitter, "cp.async.bulk.wait_group 0;"); });
}

}  // namespace tilescope::codegen
