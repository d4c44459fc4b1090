#include "app/jobs/running/roles.h"

#include <algorithm>
#include <set>

#include "compiler/interpreter/parameter_use.h"

namespace tilescope::jobs {
namespace {

void add_kernel_uses(TensorRoles& roles, const ir::Kernel& kernel, const Abi& abi) {
  const std::vector<interpreter::ParameterUse> uses = interpreter::parameter_uses(kernel);
  check(uses.size() == abi.size(), "the kernel's parameters differ from its ABI");
  for (size_t i = 0; i < abi.size(); ++i) {
    if (!abi[i].pointer) continue;
    TensorRole& role = roles.at(abi[i].tensor);
    if (uses[i].written && !role.written) role.store = kernel.location(uses[i].store).position;
    role.read |= uses[i].read;
    role.written |= uses[i].written;
    role.atomic |= uses[i].atomic;
  }
}

}  // namespace

TensorRoles infer_roles(const TensorSet& tensors, const ir::Kernel* kernel, const Abi& abi) {
  TensorRoles roles;
  for (const Tensor& tensor : tensors.tensors()) roles[tensor.name].store = tensor.position;
  if (kernel != nullptr) add_kernel_uses(roles, *kernel, abi);

  std::set<size_t> meaningful_storages;
  for (const Tensor& tensor : tensors.tensors()) {
    TensorRole& role = roles[tensor.name];
    if (tensor.spec.role) {
      role.read = *tensor.spec.role != Role::Out;
      role.written = *tensor.spec.role != Role::In;
    }
    if (role.read || tensor.spec.init || !tensor.spec.file.empty()) meaningful_storages.insert(tensor.storage);
  }
  for (const Tensor& tensor : tensors.tensors()) {
    roles[tensor.name].blank = roles[tensor.name].written && !meaningful_storages.contains(tensor.storage);
  }
  return roles;
}

bool programs_communicate(const ir::Kernel& kernel, const Abi& abi, const TensorSet& tensors) {
  std::set<ir::Value> old_values;
  bool communicate = false;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    communicate |= std::ranges::any_of(op.operands, [&](ir::Value value) { return old_values.contains(value); });
    if (op.opcode == ir::Opcode::Atomic || op.opcode == ir::Opcode::AtomicCas) {
      old_values.insert(op.results.begin(), op.results.end());
    }
  });
  if (communicate || old_values.empty()) return communicate;

  // With the atomics gone, what is still read is read by a load.
  ir::Kernel loads_only = kernel;
  ir::walk(loads_only.body, [](ir::Op& op) {
    if (ir::class_of(op.opcode) == ir::OpClass::Write) op.operands.clear();
  });
  const auto all_uses = interpreter::parameter_uses(kernel);
  const auto load_uses = interpreter::parameter_uses(loads_only);
  for (size_t i = 0; i < abi.size(); ++i) {
    for (size_t j = 0; j < abi.size() && all_uses[i].atomic; ++j) {
      if (load_uses[j].read && tensors.at(abi[i].tensor).storage == tensors.at(abi[j].tensor).storage) return true;
    }
  }
  return false;
}

}  // namespace tilescope::jobs
