#include <algorithm>
#include <span>

#include "compiler/layout/conversion.h"
#include "compiler/layout/panels.h"
#include "compiler/layout/shared_access.h"
#include "compiler/layout/swizzle.h"
#include "compiler/passes/op_plans.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;

/// A slot has one mbarrier for being full, and one for being free.
constexpr int64_t kSignalBytesPerSlot = 16;
/// This much never limits how many blocks an SM holds.
constexpr int64_t kFreeBytes = 2048;
constexpr size_t kMostAvoided = 3;

/// Lifetimes are positions in a walk of the kernel. None crosses a loop's back edge without spanning the loop.
struct Buffer {
  Op* owner;
  int64_t bytes;
  int first;
  int last;
  int64_t offset = 0;
};

void swizzle_ring(LoweredKernel& lowered, const Dataflow& dataflow, ir::Value ring) {
  layout::Layout writer;
  int copy_run = 0;
  std::vector<layout::Layout> readers;
  for (const Op* user : dataflow.users(ring)) {
    if (user->opcode == Opcode::AsyncCopy) copy_run = vector_length(lowered, *user);
    if (user->opcode == Opcode::AsyncCopy || user->opcode == Opcode::SharedStore)
      writer = lowered.layouts[user->operands[2]];
    if (user->opcode == Opcode::SharedLoad) readers.push_back(lowered.layouts[user->result()]);
  }
  lowered.layouts[ring] =
      layout::choose_shared_layout(writer, readers, lowered.kernel.type(ring).element_bytes(), copy_run);
}

void lay_out_panels(LoweredKernel& lowered, const Op& op) {
  lowered.layouts[op.result()] =
      layout::Panels(lowered.kernel.type(op.result()), static_cast<int>(op.integer(Attr::Axis))).layout();
}

int64_t bytes_needed(LoweredKernel& lowered, const Dataflow& dataflow, Op& op) {
  switch (op.opcode) {
    case Opcode::SharedRing: {
      op.has(Attr::Axis) ? lay_out_panels(lowered, op) : swizzle_ring(lowered, dataflow, op.result());
      const ir::Type& tile = lowered.kernel.type(op.result());
      return op.integer(Attr::Slots) * tile.element_count() * tile.element_bytes();
    }
    case Opcode::SharedView: lay_out_panels(lowered, op); return 0;
    case Opcode::Signals: return op.integer(Attr::Slots) * kSignalBytesPerSlot;
    case Opcode::TensorMap:  // It is put together in shared memory, and used from global.
      op.set(Attr::ScratchOffset, lowered.scratch_bytes);
      lowered.scratch_bytes += kTensorMapBytes;
      return kTensorMapBytes;
    case Opcode::Convert: {
      const layout::Conversion conversion =
          layout::plan_conversion(lowered.layouts[op.operands[0]], lowered.layouts[op.result()],
                                  lowered.kernel.type(op.result()).element_bytes());
      op.set(Attr::Via, std::string(name_of(conversion.kind)));
      return conversion.shared_bytes;
    }
    case Opcode::Load:
      // Threads that each read a changing word could part ways, and then miss each other at a barrier.
      if (!op.has(Attr::Volatile)) return 0;
      [[fallthrough]];
    case Opcode::Atomic:
    case Opcode::AtomicCas: return dataflow.users(op.result()).empty() ? 0 : plan_exchange(lowered, op).bytes;
    case Opcode::Reduce:
    case Opcode::Scan: return plan_exchange(lowered, op).bytes;
    case Opcode::Gather:
    case Opcode::Histogram: {
      const ir::Type& tile = lowered.kernel.type(op.opcode == Opcode::Gather ? op.operands[0] : op.result());
      return tile.element_count() * tile.element_bytes();
    }
    default: return 0;
  }
}

class BufferFinder {
 public:
  explicit BufferFinder(LoweredKernel& lowered) : lowered_(lowered), dataflow_(lowered.kernel) {
    visit(lowered.kernel.body);
  }

  std::vector<Buffer> buffers;

 private:
  void visit(ir::Block& block) {
    for (Op& op : block.ops) {
      const int start = ++position_;
      for (ir::Value operand : op.operands) {
        if (lasting_.contains(operand)) buffers[lasting_[operand]].last = start;
      }
      if (op.has(Attr::Vector)) op.set(Attr::Vector, int64_t{vector_length(lowered_, op)});
      if (keeps_shared_memory(op)) lasting_[op.result()] = buffers.size();
      if (const int64_t bytes = bytes_needed(lowered_, dataflow_, op)) buffers.push_back({&op, bytes, start, start});
      for (ir::Block& region : op.regions) visit(region);
      if (op.opcode != Opcode::For && op.opcode != Opcode::While) continue;
      for (Buffer& buffer : buffers) {
        if (buffer.first < start && buffer.last > start) buffer.last = position_;
      }
    }
  }

  LoweredKernel& lowered_;
  Dataflow dataflow_;
  std::unordered_map<ir::Value, size_t> lasting_;
  int position_ = 0;
};

/// The lowest aligned offset where `buffer` meets none of `placed` that lives at the same time.
int64_t first_fit(const Buffer& buffer, std::vector<Buffer> placed) {
  std::erase_if(placed, [&](const Buffer& other) { return other.last < buffer.first || buffer.last < other.first; });
  std::ranges::sort(placed, {}, &Buffer::offset);
  const bool has_panels = buffer.owner->opcode == Opcode::SharedRing && buffer.owner->has(Attr::Axis);
  const int64_t alignment = has_panels ? layout::kPanelAlignment : layout::kBankRowBytes;
  int64_t offset = 0;
  for (const Buffer& other : placed) {
    if (offset + buffer.bytes <= other.offset) break;
    offset = std::max(offset, (other.offset + other.bytes + alignment - 1) / alignment * alignment);
  }
  return offset;
}

/// Scratch that keeps clear of the scratch used just before it needs no barrier before it is written.
void spread_scratch(std::span<Buffer> scratch, const std::vector<Buffer>& long_lived, int64_t room) {
  for (size_t i = 0; i < scratch.size(); ++i) {
    for (size_t avoided = std::min(i, kMostAvoided); avoided > 0; --avoided) {
      std::vector<Buffer> taken = long_lived;
      for (Buffer earlier : scratch.subspan(i - avoided, avoided)) {
        earlier.last = scratch[i].last;
        taken.push_back(earlier);
      }
      const int64_t offset = first_fit(scratch[i], std::move(taken));
      if (offset + scratch[i].bytes > room) continue;
      scratch[i].offset = offset;
      break;
    }
  }
}

int64_t end_of(const std::vector<Buffer>& buffers) {
  int64_t end = 0;
  for (const Buffer& buffer : buffers) end = std::max(end, buffer.offset + buffer.bytes);
  return end;
}

}  // namespace

void allocate_shared_memory(LoweredKernel& lowered) {
  // What lasts is placed before the scratch that lives inside its lifetime, and the largest first.
  std::vector<Buffer> buffers = BufferFinder(lowered).buffers;
  std::ranges::sort(buffers, {},
                    [](const Buffer& it) { return std::pair(it.last > it.first ? -it.bytes : 0, it.first); });
  std::vector<Buffer> long_lived;
  for (Buffer& buffer : buffers) {
    buffer.offset = first_fit(buffer, long_lived);
    if (buffer.last > buffer.first) long_lived.push_back(buffer);
  }
  const int64_t room = std::max(end_of(buffers), kFreeBytes);
  spread_scratch(std::span(buffers).subspan(long_lived.size()), long_lived, room);
  for (const Buffer& buffer : buffers) {
    buffer.owner->set(Attr::SharedOffset, buffer.offset);
    buffer.owner->set(Attr::SharedBytes, buffer.bytes);
  }
  lowered.shared_bytes = end_of(buffers);
}

}  // namespace tilescope::passes
