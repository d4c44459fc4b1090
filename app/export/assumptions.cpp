#include "app/export/assumptions.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "app/jobs/compile.h"
#include "app/jobs/saved_report.h"
#include "compiler/frontend/launch_file.h"
#include "compiler/interpreter/parameter_use.h"

namespace tilescope::exporting {
namespace {

void add_divisor(Assumptions& assumptions, const std::string& name, int64_t divisor) {
  int64_t& known = assumptions.divisors.try_emplace(name, 1).first->second;
  known = std::lcm(known, std::max<int64_t>(divisor, 1));
}

/// `tl.multiple_of`, `ct.assume_divisible_by` and descriptors that the kernel makes, where they speak of a parameter.
void add_promises(Assumptions& assumptions, const ir::Kernel& kernel, const Abi& abi) {
  std::map<ir::Value, size_t> parameters;
  for (size_t i = 0; i < abi.size(); ++i) parameters[kernel.body.arguments[i]] = i;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode != ir::Opcode::Hint && op.opcode != ir::Opcode::Cast) return;
    const auto found = parameters.find(op.operands.front());
    if (found == parameters.end()) return;
    parameters[op.result()] = found->second;
    const std::vector<int64_t>& promised = op.list(ir::Attr::MultipleOf);
    if (promised.size() == 1) add_divisor(assumptions, abi[found->second].name, promised.front());
  });
}

/// cuTile passes every extent and stride, whatever it made of them. The embedded front end follows its rules, and
/// leaves out those that became constants, except that newer versions also make one of an extent of 1.
void add_cutile_rules(Assumptions& assumptions, const Report& report) {
  const Abi none;
  const Abi& modelled = report.model ? report.model->abi : none;
  for (const AbiParameter& parameter : report.abi) {
    if (!array_part(parameter.name)) continue;
    const auto twin = std::ranges::find(modelled, parameter.name, &AbiParameter::name);
    if (twin == modelled.end() || parameter.bits == 1) {
      assumptions.constants.insert(parameter.name);
    } else {
      add_divisor(assumptions, parameter.name, twin->divisor);
    }
  }
}

/// Code that is written for one thread does not say which pointers it casts to vectors.
void add_launch_alignment(Assumptions& assumptions, const Launch& launch) {
  constexpr int kWidestAccess = 16;
  for (const NamedTensor& tensor : tensors_of(launch)) {
    add_divisor(assumptions, tensor.name, std::gcd(tensor.spec.offset * byte_size(tensor.spec.dtype), kWidestAccess));
  }
}

}  // namespace

std::optional<ArrayPart> array_part(const std::string& name) {
  const size_t dot = name.rfind('.');
  ArrayPart part{.owner = name.substr(0, dot)};
  const char* end = name.data() + name.size();
  if (dot == std::string::npos || std::from_chars(name.data() + dot + 1, end, part.axis).ptr != end)
    return std::nullopt;
  const auto strip = [&](std::string_view suffix) {
    const bool has_it = part.owner.ends_with(suffix);
    if (has_it) part.owner.resize(part.owner.size() - suffix.size());
    return has_it;
  };
  part.is_stride = strip(".stride");
  if (!part.is_stride && !strip(".shape")) return std::nullopt;
  strip(".base");
  return part;
}

Assumptions assumptions_of(const Report& report) {
  Assumptions assumptions{.keeps_signs = report.toolchain.starts_with("embedded")};
  for (const AbiParameter& parameter : report.abi) add_divisor(assumptions, parameter.name, parameter.divisor);
  if (report.launch->language == Language::CuTile && !report.toolchain.starts_with("embedded")) {
    add_cutile_rules(assumptions, report);
  }
  if (!frontend::is_tile_language(report.launch->language)) add_launch_alignment(assumptions, *report.launch);
  const std::optional<ir::Kernel> kernel = jobs::tile_ir_of(report, report.source_file);
  if (!kernel) return assumptions;
  const Abi& abi = jobs::source_abi(report);
  add_promises(assumptions, *kernel, abi);
  const std::vector<interpreter::ParameterUse> uses = interpreter::parameter_uses(*kernel);
  const SizeUses sizes = size_uses(*kernel);
  assumptions.has_narrow_offsets = sizes.has_narrow_offsets;
  assumptions.written.emplace();
  assumptions.sizes.emplace();
  for (size_t i = 0; i < abi.size(); ++i) {
    if (!abi[i].pointer && !is_float(abi[i].dtype)) (*assumptions.sizes)[abi[i].name] = sizes.parameters[i];
    if (abi[i].pointer && !abi[i].tensor.empty()) {
      Sweep& sweep = assumptions.sweeps.emplace_back(abi[i].tensor, sizes.addresses[i].grid_axes);
      for (const size_t bound : sizes.addresses[i].loop_bounds) sweep.loop_bounds.insert(abi[bound].name);
    }
    if (uses[i].written) assumptions.written->insert(abi[i].tensor);
  }
  return assumptions;
}

}  // namespace tilescope::exporting
