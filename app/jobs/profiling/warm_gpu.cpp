#include "app/jobs/profiling/warm_gpu.h"

#include <fmt/core.h>

#include <utility>

#include "app/jobs/running/launch_run.h"
#include "compiler/cache/cache.h"
#include "compiler/toolchain/cupti.h"
#include "core/fill.h"
#include "core/json_archive.h"
#include "profiler/peaks.h"

namespace tilescope::jobs {
namespace {

std::vector<Peak> saved_peaks(const cache::Cache& cache, const std::string& key) {
  try {
    return from_json<std::vector<Peak>>(cache.find(key).value_or("[]"));
  } catch (const JsonError&) {
    return {};
  }
}

/// Once tensors outgrow L2, the distance between them can change a time by several percent, so they lie back to back as
/// a framework's do. Smaller ones share pages, where guard zones keep a stray store from spoiling the next profile's
/// inputs.
profiler::GpuTensors::Guards guards_for(const TensorSet& tensors, const profiler::DeviceInfo& device) {
  using Guards = profiler::GpuTensors::Guards;
  return std::cmp_greater(tensors.used_bytes(), device.l2_bytes) ? Guards::Without : Guards::With;
}

}  // namespace

TensorSet make_inputs(const Launch& launch, uint64_t seed) {
  TensorSet inputs(tensors_of(launch));
  if (inputs.used_bytes() > host_memory_bytes()) {
    throw InputError("limit", fmt::format("the launch's tensors need {} of memory, but this machine has {}; make it "
                                          "smaller, for example with --set",
                                          describe_bytes(static_cast<double>(inputs.used_bytes())),
                                          describe_bytes(static_cast<double>(host_memory_bytes()))));
  }
  fill_tensors(inputs, seed);
  return inputs;
}

WarmGpu& WarmGpu::of(const profiler::DeviceInfo& device) {
  // Never destroyed: at exit the driver may be gone already.
  static auto& kept = *new std::optional<WarmGpu>;
  if (!kept || kept->context_.device().index != device.index) kept.emplace(device);
  kept->context_.make_current();
  return *kept;
}

WarmGpu::WarmGpu(const profiler::DeviceInfo& device)
    : context_(device), helpers_(profiler::PtxModule::load(context_, profiler::helper_ptx())) {}

const profiler::cupti::Library& WarmGpu::cupti() {
  const int driver = context_.driver_version();
  if (!cupti_) cupti_.emplace(toolchain::cupti_candidates(), driver, toolchain::cupti_cure(driver));
  return *cupti_;
}

std::vector<Peak> WarmGpu::peaks(const DeviceFacts& facts, bool measured, bool anew) {
  if (!peaks_.empty()) return peaks_;
  std::vector<Peak> peaks = profiler::peaks_by_formula(facts);
  if (!measured || !helpers_) return peaks;
  const cache::Cache cache = anew ? cache::Cache() : cache::Cache::of_user();
  const std::string key = cache::key_of({"peaks", facts.name, to_json(peaks), profiler::peak_ptx(facts.sm)});
  peaks_ = saved_peaks(cache, key);
  if (!peaks_.empty()) return peaks_;
  profiler::measure_peaks(context_, helpers(), peaks);
  if (profiler::are_held_back(peaks, facts.sm)) return peaks;
  cache.store(key, to_json(peaks));
  return peaks_ = peaks;
}

void WarmGpu::load(const Launch& launch, uint64_t seed) {
  const TensorSet wanted(tensors_of(launch));
  std::string origin = std::to_string(seed);
  for (const Tensor& tensor : wanted.tensors()) {
    if (!tensor.spec.file.empty()) origin += cache::stamp_of(tensor.spec.file);
  }
  if (origin == origin_ && same_tensors(wanted, *inputs_)) return;
  origin_.clear();
  memory_.reset();
  inputs_.reset();
  changed.clear();
  tensor_scope_.emplace(context_);
  require_room_on(context_.device(), wanted);
  inputs_ = make_inputs(launch, seed);
  memory_.emplace(context_, *inputs_, guards_for(*inputs_, context_.device())).upload(*inputs_);
  origin_ = std::move(origin);
}

}  // namespace tilescope::jobs
