#include "compiler/interpreter/access_findings.h"

#include <fmt/core.h>

#include "core/text.h"

namespace tilescope::interpreter {

std::string describe_fault(const Step& step, const Fault& fault, const Memory& memory) {
  const bool block = !step.scratch.empty();
  const ir::Type& tile = *(block ? step.scratch : step.in)[0]->type;
  std::string_view verb = step.out.empty() ? "stores to" : "atomically updates";
  if (ir::class_of(step.op->opcode) == ir::OpClass::Read) verb = "loads";
  std::string cure = "mask the access, or correct the offsets or the tensor's shape";
  if (block) cure = "have that axis checked, or correct the block's shape, strides or offsets";
  if (fault.misaligned) cure = fmt::format("the address must be a multiple of {} bytes", byte_size(tile.dtype));
  const std::string element =
      tile.is_scalar() ? "" : "," + describe_element(tile.shape, fault.element) + " of its tile";
  return fmt::format("{} {}{}; {}", verb, memory.describe(fault.address), element, cure);
}

std::optional<std::string> describe_stray_block(const Step& step, const Memory& memory) {
  if (!step.op->has(ir::Attr::Overlaps)) return std::nullopt;
  const ir::Shape& shape = step.scratch[0]->type->shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t extent = as_signed(step.in[1 + axis]->words[0]);
    const int64_t start = as_signed(step.in[1 + 2 * shape.size() + axis]->words[0]);
    if (start < extent && start > -shape[axis]) continue;
    return fmt::format(
        "{} a tile that lies wholly outside its array, which is undefined: on axis {} the tile starts at {}, and the "
        "extent is {}. The array starts at {}; correct the index, which counts tiles, or the array's shape",
        step.out.empty() ? "stores" : "loads", axis, start, extent, memory.describe(step.in[0]->words[0]));
  }
  return std::nullopt;
}

std::optional<Overflow> find_overflow(const Step& step, const Addresses& addresses, const Memory& memory) {
  if (!step.scratch.empty()) {
    const size_t scalars = 1 + 3 * step.scratch[0]->type->shape.size();
    for (size_t i = 0; i < scalars; ++i) {
      if (const Site flaw = step.in[i]->mark(0).flaw; flaw != 0) return Overflow{flaw, addresses.words[0]};
    }
    return std::nullopt;
  }
  const auto is_inside = [&](Word address) { return memory.locate(address).value_or(Place{}).inside; };
  for (size_t i = 0; !step.in.empty() && step.in[0]->marked && i < addresses.words.size(); ++i) {
    const Mark mark = step.in[0]->mark(i);
    if (mark.flaw == 0) continue;
    const Word meant = addresses.words[i] + static_cast<int64_t>(mark.shortfall());
    const bool is_off = addresses.mask != nullptr && addresses.mask[i] == 0;
    if (is_off && !step.masks_by_offset) continue;
    if (is_inside(meant)) return Overflow{mark.flaw, addresses.words[i], meant};
    if (!is_off && !is_inside(addresses.words[i])) return Overflow{mark.flaw, addresses.words[i]};
  }
  return std::nullopt;
}

std::string describe_element(const ir::Shape& shape, int64_t element) {
  std::vector<std::string> coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    coordinates[axis] = std::to_string(element % shape[axis]);
  }
  return shape.empty() ? "" : " at [" + join(coordinates, ", ") + "]";
}

}  // namespace tilescope::interpreter
