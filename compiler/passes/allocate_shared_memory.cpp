#include <algorithm>

#include "compiler/layout/conversion.h"
#include "compiler/layout/shared_access.h"
#include "compiler/layout/swizzle.h"
#include "compiler/passes/op_plans.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Op;
using ir::Opcode;

/// Lifetimes are positions in a walk of the kernel. None crosses a loop's back edge without spanning the loop.
struct Buffer {
  Op* owner;
  int64_t bytes;
  int first;
  int last;
  int64_t offset = 0;
};

void swizzle_ring(LoweredKernel& lowered, const Dataflow& dataflow, ir::Value ring) {
  const Op* copy = nullptr;
  std::vector<layout::Layout> readers;
  for (const Op* user : dataflow.users(ring)) {
    if (user->opcode == Opcode::AsyncCopy) copy = user;
    if (user->opcode == Opcode::SharedLoad) readers.push_back(lowered.layouts[user->result()]);
  }
  lowered.layouts[ring] =
      layout::choose_shared_layout(lowered.layouts[*pointer_of(*copy)], readers,
                                   lowered.kernel.type(ring).element_bytes(), vector_length(lowered, *copy));
}

int64_t bytes_needed(LoweredKernel& lowered, const Dataflow& dataflow, Op& op) {
  switch (op.opcode) {
    case Opcode::SharedRing: {
      swizzle_ring(lowered, dataflow, op.result());
      const ir::Type& tile = lowered.kernel.type(op.result());
      return op.integer(Attr::Slots) * tile.element_count() * tile.element_bytes();
    }
    case Opcode::Convert: {
      const layout::Conversion conversion =
          layout::plan_conversion(lowered.layouts[op.operands[0]], lowered.layouts[op.result()],
                                  lowered.kernel.type(op.result()).element_bytes());
      op.set(Attr::Via, std::string(name_of(conversion.kind)));
      return conversion.shared_bytes;
    }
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

std::vector<Buffer> find_buffers(LoweredKernel& lowered) {
  const Dataflow dataflow(lowered.kernel);
  std::vector<Buffer> buffers;
  std::unordered_map<ir::Value, size_t> rings;
  int position = 0;
  ir::walk(lowered.kernel.body, [&](Op& op) {
    ++position;
    for (ir::Value operand : op.operands) {
      if (rings.contains(operand)) buffers[rings[operand]].last = position;
    }
    if (op.has(Attr::Vector)) op.set(Attr::Vector, int64_t{vector_length(lowered, op)});
    if (op.opcode == Opcode::SharedRing) rings[op.result()] = buffers.size();
    if (const int64_t bytes = bytes_needed(lowered, dataflow, op)) buffers.push_back({&op, bytes, position, position});
  });
  return buffers;
}

/// The lowest offset, on a row of banks, where `buffer` meets none of `placed` that lives at the same time.
int64_t first_fit(const Buffer& buffer, std::vector<Buffer> placed) {
  std::erase_if(placed, [&](const Buffer& other) { return other.last < buffer.first || buffer.last < other.first; });
  std::ranges::sort(placed, {}, &Buffer::offset);
  int64_t offset = 0;
  for (const Buffer& other : placed) {
    if (offset + buffer.bytes <= other.offset) break;
    const int64_t rows = (other.offset + other.bytes + layout::kBankRowBytes - 1) / layout::kBankRowBytes;
    offset = std::max(offset, rows * layout::kBankRowBytes);
  }
  return offset;
}

}  // namespace

void allocate_shared_memory(LoweredKernel& lowered) {
  // In program order each ring is placed before the scratch that lives inside its lifetime.
  std::vector<Buffer> long_lived;
  for (Buffer& buffer : find_buffers(lowered)) {
    buffer.offset = first_fit(buffer, long_lived);
    if (buffer.last > buffer.first) long_lived.push_back(buffer);
    buffer.owner->set(Attr::SharedOffset, buffer.offset);
    buffer.owner->set(Attr::SharedBytes, buffer.bytes);
    lowered.shared_bytes = std::max(lowered.shared_bytes, buffer.offset + buffer.bytes);
  }
}

}  // namespace tilescope::passes
