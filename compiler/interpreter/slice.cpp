#include "compiler/interpreter/slice.h"

#include <algorithm>
#include <span>

namespace tilescope::interpreter {

using ir::Opcode;
using Values = std::span<const ir::Value>;

std::vector<bool> backward_slice(const ir::Kernel& kernel, std::vector<ir::Value> roots,
                                 const std::function<bool(const ir::Op&)>& follows) {
  std::vector<std::vector<ir::Value>> sources(kernel.value_count());
  const auto pairwise = [&](Values from, Values to) {
    for (size_t i = 0; i < from.size(); ++i) sources[ir::index_of(to[i])].push_back(from[i]);
  };
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode == Opcode::If) {
      for (const ir::Block& region : op.regions) pairwise(region.yielded(), op.results);
    } else if (op.opcode == Opcode::For || op.opcode == Opcode::While) {
      if (op.opcode == Opcode::For) pairwise(Values(op.operands).first(1), op.regions[0].arguments);
      for (Values from : {Values(op.operands).last(op.results.size()), Values(op.regions.back().yielded())}) {
        for (const ir::Block& region : op.regions) pairwise(from, Values(region.arguments).last(from.size()));
        pairwise(from, op.results);
      }
    } else if (!op.results.empty() && follows(op)) {
      for (ir::Value result : op.results) sources[ir::index_of(result)] = op.operands;
    }
  });
  std::vector<bool> reached(kernel.value_count());
  while (!roots.empty()) {
    const size_t index = ir::index_of(roots.back());
    roots.pop_back();
    if (reached[index]) continue;
    reached[index] = true;
    roots.insert(roots.end(), sources[index].begin(), sources[index].end());
  }
  return reached;
}

bool passes_on_wraps(const ir::Kernel& kernel, const ir::Op& op) {
  const auto is_whole = [&](ir::Value value) {
    const ir::Type& type = kernel.type(value);
    return type.pointer || (!is_float(type.dtype) && type.dtype != DType::Bool);
  };
  if (op.results.empty() || !is_whole(op.result())) return false;
  switch (op.opcode) {
    case Opcode::Add:
    case Opcode::Sub:
    case Opcode::Mul:
    case Opcode::Shl:
    case Opcode::Min:
    case Opcode::Max:
    case Opcode::Select:
    case Opcode::Hint:
    case Opcode::AddPtr: return true;
    case Opcode::Div: return is_signed_integer(kernel.type(op.result()).dtype);
    case Opcode::Cast: return is_whole(op.operands[0]);
    case Opcode::Bitcast: return kernel.type(op.result()).pointer || kernel.type(op.operands[0]).pointer;
    default: return ir::class_of(op.opcode) == ir::OpClass::Shaping;
  }
}

std::vector<bool> find_offsets(const ir::Kernel& kernel) {
  std::vector<ir::Value> roots;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    const ir::OpClass kind = ir::class_of(op.opcode);
    if ((kind != ir::OpClass::Read && kind != ir::OpClass::Write) || op.operands.empty()) return;
    const size_t count = op.opcode == Opcode::BlockLoad    ? op.operands.size()
                         : op.opcode == Opcode::BlockStore ? op.operands.size() - 1
                                                           : 1;
    roots.insert(roots.end(), op.operands.begin(), op.operands.begin() + static_cast<ptrdiff_t>(count));
  });
  return backward_slice(kernel, std::move(roots), [&](const ir::Op& op) { return passes_on_wraps(kernel, op); });
}

std::vector<bool> find_uses_of_products(const ir::Kernel& kernel, const std::vector<bool>& offsets) {
  std::vector<bool> uses(kernel.value_count());
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.results.empty() || !ir::is_pure(op.opcode)) return;
    const size_t result = ir::index_of(op.result());
    uses[result] = (op.opcode == Opcode::Mul && offsets[result]) ||
                   std::ranges::any_of(op.operands, [&](ir::Value operand) { return uses[ir::index_of(operand)]; });
  });
  return uses;
}

std::vector<bool> find_conditions(const ir::Kernel& kernel) {
  std::vector<ir::Value> roots;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode == Opcode::If) roots.push_back(op.operands[0]);
    if (op.opcode == Opcode::While) roots.push_back(op.regions[0].yielded()[0]);
  });
  return backward_slice(kernel, std::move(roots), [](const ir::Op&) { return true; });
}

std::vector<bool> find_stored(const ir::Kernel& kernel) {
  std::vector<ir::Value> roots;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    const bool exchanges = op.opcode == Opcode::Atomic && op.text(ir::Attr::Kind) == "exch";
    if (op.opcode == Opcode::Store || exchanges) roots.push_back(op.operands[1]);
    if (op.opcode == Opcode::BlockStore) roots.push_back(op.operands.back());
  });
  // A load that is only the first guess of a compare-and-swap loop does no harm when it is stale.
  return backward_slice(kernel, std::move(roots), [](const ir::Op& op) { return ir::is_pure(op.opcode); });
}

}  // namespace tilescope::interpreter
