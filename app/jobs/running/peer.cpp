#include "app/jobs/running/peer.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/comparing/workers.h"
#include "app/jobs/compile.h"
#include "app/jobs/running/files.h"
#include "app/jobs/running/gpu.h"
#include "app/jobs/saved_report.h"
#include "compiler/cache/cache.h"
#include "core/file.h"
#include "core/first_error.h"
#include "core/launch_text.h"
#include "core/report_json.h"

namespace tilescope::jobs {
namespace {

JobRequest request_for_peer(const BuiltSide& side, const JobRequest& request) {
  const Report& tested = *side.report;
  JobRequest peer{.kind = JobKind::Run,
                  .file = side.file,
                  .kernel = request.kernel,
                  .toolchain = tested.launch->reference.toolchain,
                  .sets = request.sets,
                  .unsaved = request.unsaved,
                  .no_cache = request.no_cache};
  if (!names_saved_report(peer)) return peer;
  peer.file = tested.launch_file.empty() ? tested.source_file : tested.launch_file;
  peer.kernel = tested.launch->kernel;
  peer.sets.clear();
  for (const SourceText& source : tested.sources) peer.unsaved[source.file] = source.text;
  return peer;
}

/// The settings that give `peer` the values of `tested`, which a guess or an unknown --set may have changed.
std::vector<std::string> settings_to_match(const Launch& tested, const Launch& peer) {
  std::vector<std::string> sets;
  for (const auto table : {&Launch::args, &Launch::lets, &Launch::globals}) {
    for (const NamedValue& entry : tested.*table) {
      const auto& data = entry.value.data;
      if (std::holds_alternative<TensorSpec>(data) || std::holds_alternative<DescriptorSpec>(data)) continue;
      const auto found = std::ranges::find(peer.*table, entry.name, &NamedValue::name);
      if (found == (peer.*table).end() || found->value != entry.value) {
        sets.push_back(entry.name + "=" + as_setting(spell(entry.value)));
      }
    }
  }
  using Option = std::pair<std::string_view, int CompileOptions::*>;
  for (const auto& [name, option] :
       {Option{"num_warps", &CompileOptions::num_warps}, Option{"num_stages", &CompileOptions::num_stages},
        Option{"num_ctas", &CompileOptions::num_ctas}}) {
    if (tested.options.*option != peer.options.*option)
      sets.push_back(fmt::format("{}={}", name, tested.options.*option));
  }
  return sets;
}

void blame_reference(Failure& failure, const ReferenceSpec& spec) {
  Diagnostic& found = failure.diagnostic();
  found.message.insert(0, fmt::format("in the reference, {}: ", spec.toolchain));
  if (found.position.file.empty()) found.position = spec.position;
}

using Builder = std::function<Report(const JobRequest&)>;

Report build_peer(const BuiltSide& side, const JobRequest& request, const Builder& build_one) {
  const Launch& tested = *side.report->launch;
  try {
    JobRequest wanted = request_for_peer(side, request);
    Report peer = build_one(wanted);
    if (const auto sets = settings_to_match(tested, peer.launch.value()); !sets.empty()) {
      wanted.sets.insert(wanted.sets.end(), sets.begin(), sets.end());
      peer = build_one(wanted);
    }
    if (!same_values(tested, *peer.launch)) {
      throw InputError("reference",
                       "its tensors or its grid differ from those under test; put every value in the launch file");
    }
    return peer;
  } catch (Failure& failure) {
    blame_reference(failure, tested.reference);
    throw;
  }
}

/// Among a request's unsaved texts. It is the same wherever the launch's files are.
std::string name_of_attached_peer(Launch tested) {
  for_each_file(tested, [](std::string& path) { path = file_name_of(path); });
  return "/reference/" + cache::key_of({to_json(tested)});
}

}  // namespace

void attach_peer(const BuiltSide& side, const std::string& build_for, JobRequest& request,
                 const JobObserver& observer) {
  const Launch& tested = *side.report->launch;
  if (tested.reference.kind != ReferenceSpec::Kind::Toolchain) return;
  const std::string name = name_of_attached_peer(tested);
  if (request.unsaved.contains(name)) return;
  observer.progress({"building the reference"});
  WarmWorker worker;
  const Report peer = build_peer(side, request, [&](JobRequest wanted) {
    wanted.kind = JobKind::Compile;
    wanted.last_stage = "cubin";
    wanted.device = build_for;
    Report built = worker.compile(wanted, 0);
    const Diagnostic* error = first_error(built.diagnostics);
    if (error != nullptr) throw Failure(built.status, *error);
    return built;
  });
  request.unsaved[name] = report_to_json(peer);
}

Array copy_of(const TensorSet& tensors, const Tensor& tensor) {
  Array array(tensor.name, tensor.spec.dtype, tensor.spec.shape);
  array.memory.generate(array.tensor(),
                        [&](int64_t first, std::span<uint64_t> bits) { tensors.read_bits(tensor, first, bits); });
  return array;
}

PeerReference::PeerReference(const BuiltSide& side, const JobRequest& request, const profiler::DeviceInfo& device,
                             const JobObserver& observer)
    : tested_(*side.report), request_(request), device_(device), observer_(observer) {
  if (const auto attached = request.unsaved.find(name_of_attached_peer(*tested_.launch));
      attached != request.unsaved.end()) {
    peer_ = report_from_json(attached->second);
    return;
  }
  const JobObserver quiet{
      .progress = [&](const Progress& progress) { observer.progress({"building the reference: " + progress.phase}); }};
  peer_ = build_peer(side, request, [&](const JobRequest& wanted) {
    Report built;
    build(wanted, {"cubin", device.sm}, built, quiet);
    return built;
  });
}

std::map<std::string, Array> PeerReference::compute(const TensorSet& inputs, const TensorRoles& roles) const {
  const ReferenceSpec& spec = tested_.launch->reference;
  TensorSet results;
  try {
    const profiler::GpuContext context(device_);
    const profiler::GpuTensors memory(context, inputs);
    results = LoadedBuild(memory, peer_, request_, observer_).run(inputs, roles).tensors;
  } catch (profiler::KernelFault& fault) {
    blame_reference(fault, spec);
    tested_.diagnostics.push_back(fault.diagnostic());
    throw InputError("reference", fmt::format("the reference, {}, crashed; name another toolchain", describe()),
                     spec.position);
  } catch (Failure& failure) {
    blame_reference(failure, spec);
    throw;
  }
  std::map<std::string, Array> arrays;
  for (const Tensor& tensor : inputs.tensors()) {
    if (roles.at(tensor.name).written || !profiler::same_bits({&inputs, &tensor}, {&results, &tensor})) {
      arrays.emplace(tensor.name, copy_of(results, tensor));
    }
  }
  return arrays;
}

}  // namespace tilescope::jobs
