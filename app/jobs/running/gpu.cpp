#include "app/jobs/running/gpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "compiler/toolchain/compatibility.h"

namespace tilescope::jobs {
namespace {

using profiler::GpuOutputs;

std::optional<std::string> why_refused(const profiler::GpuContext& context, const Report& report) {
  const std::string& arch = report.binary->arch;
  if (auto why = toolchain::why_gpu_refuses(context.device().sm, arch)) return why;
  const auto ptxas = std::ranges::find(report.versions, "ptxas", &ToolVersion::name);
  if (ptxas == report.versions.end()) return std::nullopt;
  return toolchain::why_driver_refuses(context.driver_version(), ptxas->version, arch);
}

/// As Triton's own launcher does. A kernel that relies on L1 is several percent slower for it, here as it will be
/// there.
bool prefers_shared_memory(const Report& report) {
  constexpr int kMostWithoutOptingIn = 48 << 10;
  return report.toolchain.starts_with("triton") && report.binary->dynamic_shared_bytes > kMostWithoutOptingIn;
}

/// The driver has the last word on what it loads, so the tables are asked only why it did not.
profiler::GpuLaunch load(const profiler::GpuTensors& memory, const Report& report) {
  try {
    return {memory, *report.binary, report.abi, report.launch->grid};
  } catch (MachineError& error) {
    if (error.diagnostic().code != "toolchain-mismatch") throw;
    if (auto why = why_refused(memory.context(), report)) error.diagnostic().message = std::move(*why);
    throw;
  }
}

bool same_in(const TensorSet& first, const TensorSet& second, const Tensor& tensor) {
  return profiler::same_bits({&first, &tensor}, {&second, &tensor});
}

/// Poison in an integer that the kernel does read, such as a counter, could become an address.
bool may_be_blank(const Tensor& tensor, const TensorSet& inputs, const TensorRoles& roles) {
  const auto holds_input = [&](const Tensor& other) {
    if (other.storage != tensor.storage) return false;
    const TensorSpec& spec = other.spec;
    return spec.init || !spec.file.empty() || !roles.at(other.name).written || (spec.role && spec.role != Role::Out);
  };
  return is_float(tensor.spec.dtype) && std::ranges::none_of(inputs.tensors(), holds_input);
}

std::vector<std::string> blank_tensors(const TensorRoles& roles) {
  std::vector<std::string> blank;
  for (const auto& [name, role] : roles) {
    if (role.blank) blank.push_back(name);
  }
  return blank;
}

}  // namespace

std::optional<profiler::DeviceInfo> choose_device(const std::string& name) {
  return name == "cpu" ? std::nullopt : choose_device(name, profiler::list_devices());
}

std::optional<profiler::DeviceInfo> choose_device(const std::string& name, const profiler::DeviceList& list) {
  if (name == "cpu") return std::nullopt;
  size_t index = 0;
  if (!name.empty() && name != "cuda") {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.starts_with("cuda:") ? name.data() + 5 : end, end, index);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      throw InputError("usage", fmt::format("unknown device '{}'; use cpu, cuda or cuda:N", name));
    }
  }
  if (index < list.devices.size()) return list.devices[index];
  if (name.empty()) return std::nullopt;
  if (list.devices.empty()) throw MachineError("no-gpu", list.problem + ". To run without a GPU, use --device cpu");
  throw MachineError("no-gpu",
                     fmt::format("there is no {}: this machine's last GPU is cuda:{}", name, list.devices.size() - 1));
}

void announce_kernels(const JobRequest& request, const JobObserver& observer, std::string phase, size_t count,
                      double extra_seconds) {
  Progress progress{std::move(phase)};
  if (request.timeout_seconds > 0) {
    progress.kernel_deadline_seconds = request.timeout_seconds * static_cast<double>(count) + extra_seconds;
  }
  observer.progress(progress);
}

LoadedBuild::LoadedBuild(const profiler::GpuTensors& memory, const Report& report, const JobRequest& request,
                         const JobObserver& observer)
    : request_(request), observer_(observer), launch_(load(memory, report)) {
  if (prefers_shared_memory(report)) launch_.prefer_shared_memory();
}

GpuOutputs LoadedBuild::run_poisoned(const TensorSet& inputs, const std::vector<std::string>& poisoned) {
  return profiler::run_poisoned(
      launch_, inputs, poisoned, [&] { announce_kernels(request_, observer_, "running on the GPU"); },
      [&] { observer_.progress({"reading the results"}); });
}

GpuOutputs LoadedBuild::run(const TensorSet& inputs, const TensorRoles& roles) {
  return run_poisoned(inputs, blank_tensors(roles));
}

profiler::Repeats LoadedBuild::repeat(const TensorSet& inputs, const TensorRoles& roles, const GpuOutputs& first,
                                      profiler::RepeatPlan plan) {
  constexpr const char* kPhase = "repeating the launch";
  plan.poisoned = blank_tensors(roles);
  for (const Tensor& tensor : inputs.tensors()) {
    if (roles.at(tensor.name).written || roles.at(tensor.name).blank) plan.written.push_back(tensor.storage);
  }
  plan.before_launch = [&] { announce_kernels(request_, observer_, kPhase); };
  plan.after_launch = [&] { observer_.progress({kPhase}); };
  return profiler::repeat_launch(launch_, inputs, first, plan);
}

void LoadedBuild::observe_roles(const TensorSet& inputs, TensorRoles& roles) {
  std::vector<const Tensor*> unknown;
  for (const Tensor& tensor : inputs.tensors()) {
    if (!tensor.spec.role) unknown.push_back(&tensor);
  }
  if (unknown.empty()) return;
  const TensorSet plain = run_poisoned(inputs, {}).tensors;
  const auto is_declared_output = [](const Tensor& tensor) { return tensor.spec.role.value_or(Role::In) != Role::In; };
  for (const Tensor* tensor : unknown) {
    TensorRole& role = roles.at(tensor->name);
    // What changes a declared output changes the tensors that it is a view of, too.
    const bool holds_output = std::ranges::any_of(inputs.tensors(), [&](const Tensor& other) {
      return other.storage == tensor->storage && is_declared_output(other);
    });
    role.read = true;
    role.written = !holds_output && !same_in(inputs, plain, *tensor);
    role.observed = true;
  }
  for (const Tensor* tensor : unknown) {
    if (!may_be_blank(*tensor, inputs, roles)) continue;
    const TensorSet poisoned = run_poisoned(inputs, {tensor->name}).tensors;
    TensorRole& role = roles.at(tensor->name);
    role.blank =
        std::ranges::all_of(inputs.tensors(), [&](const Tensor& any) { return same_in(plain, poisoned, any); });
    role.read = !role.blank;
  }
}

void require_room_on(const profiler::DeviceInfo& device, const TensorSet& tensors) {
  const double needed = profiler::GpuTensors::bytes_needed(tensors);
  const auto memory = static_cast<double>(device.memory_bytes);
  if (needed <= memory) return;
  const auto bytes_of = [&](const Tensor& tensor) { return tensors.storages()[tensor.storage].size(); };
  const Tensor& largest = *std::ranges::max_element(tensors.tensors(), {}, bytes_of);
  throw InputError(
      "limit",
      fmt::format("this launch needs {} of GPU memory ('{}' spans {}), but {} has {}; make it smaller, for "
                  "example with --set",
                  describe_bytes(needed), largest.name, describe_bytes(static_cast<double>(bytes_of(largest))),
                  device.name, describe_bytes(memory)),
      largest.position);
}

std::vector<size_t> storages_in_place(const TensorSet& inputs, const TensorRoles& roles) {
  std::vector<size_t> storages;
  for (const Tensor& tensor : inputs.tensors()) {
    const TensorRole& role = roles.at(tensor.name);
    if (role.written && !role.blank && std::ranges::count(storages, tensor.storage) == 0) {
      storages.push_back(tensor.storage);
    }
  }
  return storages;
}

}  // namespace tilescope::jobs
