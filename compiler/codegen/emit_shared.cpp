#include <fmt/core.h>

#include "compiler/codegen/hopper.h"
#include "compiler/codegen/shared_memory.h"
#include "compiler/layout/conversion.h"
#include "compiler/layout/shared_access.h"

namespace tilescope::codegen {
namespace {

using layout::Bits;
using layout::Layout;
using layout::SharedAccess;
using llvm::Value;

/// A tile in shared memory.
struct SharedTile {
  Value* base;
  const Layout& layout;
  const ir::Type& type;

  Value* address(Emitter& emitter, const SharedAccess& access, int first_register) const {
    return shared_address(emitter, base, access.address.threads(),
                          layout::multiply(access.address.registers, first_register), type.element_bytes());
  }
};

SharedTile ring_slot(Emitter& emitter, const ir::Op& op) {
  const ir::Value ring = op.operands[0];
  return {slot_address(emitter, ring, op.operands[1]), emitter.layout_of(ring), emitter.type_of(ring)};
}

/// Such a ring is there for wgmma or the TMA.
bool is_in_panels(const Emitter& emitter, ir::Value ring) { return emitter.owners[ring]->has(ir::Attr::Axis); }

bool has_stmatrix(const Emitter& emitter) { return layout::has_stmatrix(emitter.options.target.sm); }

std::string matrix_intrinsic(const char* instruction, SharedAccess::Kind kind, size_t count) {
  return fmt::format("nvvm.{}.sync.aligned.m8n8.x{}{}.b16", instruction, count,
                     kind == SharedAccess::Kind::TransposedMatrix ? ".trans" : "");
}

/// Unless lanes of `held` have copies, this must be reached by whole warps.
void write_tile(Emitter& emitter, const SharedTile& tile, const Layout& held, const Registers& values) {
  llvm::IRBuilder<>& build = emitter.build;
  const SharedAccess access = plan_store(held, tile.layout, tile.type.element_bytes(), has_stmatrix(emitter));
  for (const std::vector<int>& group : group_registers(held, access.data)) {
    Registers elements;
    for (int index : group) elements.push_back(values[index]);
    Registers words = emitter.pack(elements);
    Value* address = tile.address(emitter, access, group[0]);
    if (access.kind != SharedAccess::Kind::Vector) {
      const std::string name = matrix_intrinsic("stmatrix", access.kind, words.size());
      words.insert(words.begin(), address);
      emitter.call_intrinsic(name, words, {address->getType()});
      continue;
    }
    Value* data = words[0];
    if (words.size() > 1) {
      data = llvm::PoisonValue::get(llvm::FixedVectorType::get(words[0]->getType(), words.size()));
      for (size_t i = 0; i < words.size(); ++i) data = build.CreateInsertElement(data, words[i], i);
    }
    build.CreateAlignedStore(data, address, llvm::Align(group.size() * tile.type.element_bytes()));
  }
}

Registers read_words(Emitter& emitter, SharedAccess::Kind kind, Value* address, int bytes, int element_bytes) {
  llvm::IRBuilder<>& build = emitter.build;
  const bool is_vector = kind == SharedAccess::Kind::Vector;
  const int word_bytes = std::clamp(layout::kWordBytes, element_bytes, bytes);
  const unsigned count = bytes / word_bytes;
  Value* data = nullptr;
  if (is_vector) {
    llvm::Type* word = build.getIntNTy(8 * word_bytes);
    data = build.CreateAlignedLoad(count == 1 ? word : llvm::FixedVectorType::get(word, count), address,
                                   llvm::Align(bytes));
  } else {
    data = emitter.call_intrinsic(matrix_intrinsic("ldmatrix", kind, count), {address}, {address->getType()});
  }
  if (count == 1) return {data};
  Registers words;
  for (unsigned i = 0; i < count; ++i)
    words.push_back(is_vector ? build.CreateExtractElement(data, i) : build.CreateExtractValue(data, i));
  return words;
}

Registers read_tile(Emitter& emitter, const SharedTile& tile, const Layout& held) {
  const int element_bytes = tile.type.element_bytes();
  const SharedAccess access = plan_load(held, tile.layout, element_bytes);
  Registers values(held.register_count());
  for (const std::vector<int>& group : group_registers(held, access.data)) {
    const Registers words = read_words(emitter, access.kind, tile.address(emitter, access, group[0]),
                                       group.size() * element_bytes, element_bytes);
    const Registers elements = emitter.unpack(words, emitter.llvm_type(tile.type));
    for (size_t i = 0; i < group.size(); ++i) values[group[i]] = elements[i];
  }
  return values;
}

/// The registers that hold the elements of one round, in the order of the round's own layout.
std::vector<int> registers_of_round(const Layout& held, Bits round_bits, Bits round) {
  std::vector<int> indices;
  for (int i = 0; i < held.register_count(); ++i) {
    if ((layout::multiply(held.registers, i) & round_bits) == round) indices.push_back(i);
  }
  return indices;
}

Registers convert_through_shared(Emitter& emitter, const ir::Op& op, const layout::Conversion& conversion) {
  const Layout& from = emitter.layout_of(op.operands[0]);
  const Layout& to = emitter.layout_of(op.result());
  const SharedTile tile{shared_base(emitter, op), conversion.shared, emitter.type_of(op.result())};
  const layout::Columns rounds = layout::unit_columns(conversion.round_bits);
  Registers result(to.register_count());
  for (Bits count = 0; count < layout::bit(rounds.size()); ++count) {
    const Bits round = layout::multiply(rounds, count);
    Registers sent;
    for (int index : registers_of_round(from, conversion.round_bits, round))
      sent.push_back(emitter.registers[op.operands[0]][index]);
    if (count > 0) emitter.barrier();
    emitter.when(emitter.is_first_among(layout::ignored_inputs(from.threads())),
                 [&] { write_tile(emitter, tile, drop_bits(from, conversion.round_bits), sent); });
    emitter.barrier();
    const Registers received = read_tile(emitter, tile, drop_bits(to, conversion.round_bits));
    const std::vector<int> indices = registers_of_round(to, conversion.round_bits, round);
    for (size_t i = 0; i < indices.size(); ++i) result[indices[i]] = received[i];
  }
  return result;
}

}  // namespace

void emit_convert(Emitter& emitter, const ir::Op& op) {
  const Layout& from = emitter.layout_of(op.operands[0]);
  const Layout& to = emitter.layout_of(op.result());
  const layout::Conversion conversion =
      plan_conversion(from, to, emitter.type_of(op.result()).element_bytes(), has_stmatrix(emitter));
  if (conversion.kind == layout::Conversion::Kind::Shared) {
    emitter.registers[op.result()] = convert_through_shared(emitter, op, conversion);
    return;
  }
  layout::Columns source_lane;
  for (Bits column : to.lanes) source_lane.push_back(*layout::solve(from.lanes, column));
  Registers result;
  for (int i = 0; i < to.register_count(); ++i) {
    Value* value = emitter.registers[op.operands[0]][register_of(from, layout::multiply(to.registers, i))];
    const bool stays = conversion.kind == layout::Conversion::Kind::Rename;
    result.push_back(stays ? value : emitter.shuffle("idx", value, emitter.thread_part(source_lane)));
  }
  emitter.registers[op.result()] = std::move(result);
}

void emit_shared_load(Emitter& emitter, const ir::Op& op) {
  emitter.registers[op.result()] = read_tile(emitter, ring_slot(emitter, op), emitter.layout_of(op.result()));
}

void emit_shared_store(Emitter& emitter, const ir::Op& op) {
  const Layout& held = emitter.layout_of(op.operands[2]);
  emitter.when(emitter.is_first_among(layout::ignored_inputs(held.threads())),
               [&] { write_tile(emitter, ring_slot(emitter, op), held, emitter.registers[op.operands[2]]); });
  if (is_in_panels(emitter, op.operands[0])) fence_async_proxy(emitter);
}

void emit_shared_view(Emitter& emitter, const ir::Op& op) {
  emitter.registers[op.result()] = {slot_address(emitter, op.operands[0], op.operands[1])};
}

// cp.async writes through the generic proxy, like any store.
void emit_async_wait(Emitter& emitter, const ir::Op& op) {
  emitter.call_intrinsic("nvvm.cp.async.wait.group", {emitter.build.getInt32(op.integer(ir::Attr::Pending))});
  if (std::ranges::any_of(op.operands, [&](ir::Value ring) { return is_in_panels(emitter, ring); }))
    fence_async_proxy(emitter);
}

void emit_async_copy(Emitter& emitter, const ir::Op& op) {
  llvm::IRBuilder<>& build = emitter.build;
  const SharedTile tile = ring_slot(emitter, op);
  const ir::Value pointers = *passes::pointer_of(op);
  const Layout& held = emitter.layout_of(pointers);
  const int bytes = op.integer(ir::Attr::Vector) * tile.type.element_bytes();
  const SharedAccess access = plan_vector_access(held, tile.layout, tile.type.element_bytes(), bytes);
  // Only the widest copy can bypass L1.
  const bool bypass = bytes == layout::kWidestAccessBytes && op.text(ir::Attr::Cache) != "ca";
  const std::string name = fmt::format("nvvm.cp.async.{}.shared.global.{}.s", bypass ? "cg" : "ca", bytes);
  emitter.when(emitter.is_first_among(layout::ignored_inputs(held.threads())), [&] {
    for (const std::vector<int>& group : group_registers(held, access.data)) {
      Value* size = build.CreateSelect(emitter.registers[*passes::mask_of(op)][group[0]], build.getInt32(bytes),
                                       build.getInt32(0));
      emitter.call_intrinsic(name,
                             {tile.address(emitter, access, group[0]), emitter.registers[pointers][group[0]], size});
    }
  });
}

}  // namespace tilescope::codegen
