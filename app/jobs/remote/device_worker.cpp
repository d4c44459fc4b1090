#include "app/jobs/remote/device_worker.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/building/target_gpu.h"
#include "app/jobs/remote/link.h"
#include "app/jobs/remote/python_imports.h"
#include "app/jobs/remote/sent_files.h"
#include "app/jobs/running/files.h"
#include "app/jobs/running/gpu.h"
#include "app/jobs/running/peer.h"
#include "app/jobs/saved_report.h"
#include "core/file.h"

namespace tilescope::jobs {
namespace {

/// The saved builds that a request names, by their names.
std::map<std::string, Report> read_builds(const JobRequest& request) {
  std::vector<std::string> files{request.file};
  for (const Side& side : request.diff.sides) files.push_back(side.file);
  std::map<std::string, Report> builds;
  for (const std::string& file : files) {
    if (!file.ends_with(".json") || builds.contains(file)) continue;
    Report& build = builds[file] = read_saved_report(request, file);
    if (build.launch) relocate_files(build, file);
  }
  return builds;
}

/// A file that is not here is left out, and may yet be there.
void add_files_of(Launch& launch, bool with_reference, std::set<std::string>& files) {
  if (!with_reference) launch.reference = {};
  add_with_imports(launch.reference.python_file, files);
  for_each_file(launch, [&](const std::string& path) {
    if (is_file(path)) files.insert(path);
  });
}

std::string prefixed(const std::string& runner, const std::string& message) {
  return runner.empty() ? message : fmt::format("behind {}: {}", runner_name(runner), message);
}

}  // namespace

DeviceWorker::DeviceWorker(Place place) : place_(std::move(place)), link_(std::make_unique<Link>(place_.runner)) {}

DeviceWorker::~DeviceWorker() = default;

bool DeviceWorker::is_warm() const { return link_->has_worker(); }

PlaceFacts DeviceWorker::connect(const JobObserver& observer, const std::stop_token& stop) {
  link_->open(observer, stop);
  if (facts_of_ == link_->connections()) return facts_;
  const auto list = place_.device == "cpu" ? profiler::DeviceList() : link_->ask<profiler::DeviceList>("gpus");
  try {
    facts_.gpu = choose_device(place_.device, list);
  } catch (MachineError& error) {
    error.diagnostic().message = prefixed(place_.runner, error.what());
    throw;
  }
  facts_.build_for = target_text(target_gpu_of(facts_.gpu, list.driver_version));
  facts_of_ = link_->connections();
  return facts_;
}

Report DeviceWorker::execute(JobRequest request, const JobObserver& observer) {
  Report report{.kind = request.kind};
  try {
    request.device = place_.device;
    const std::vector<NamedTensor> tensors = send_builds(request, observer);
    const std::string save = request.save;
    if (!save.empty()) request.save = link_->ask<std::string>("scratch");
    report = link_->execute(request, observer);
    for (Diagnostic& found : report.diagnostics) {
      const bool is_lack = found.severity == Severity::Error && report.status == ExitStatus::MachineLacks;
      if (is_lack) found.message = prefixed(place_.runner, found.message);
    }
    for (size_t i = 0; !save.empty() && i < tensors.size() && link_->has_worker(); ++i) {
      observer.progress({"fetching the tensors"});
      for (const char* folder : {"in", "out"}) {
        const std::string name = fmt::format("{}/{}.npy", folder, tensors[i].name);
        fetch_file(*link_, name, save + "/" + name);
      }
    }
  } catch (const Failure& failure) {
    report.fail(failure);
  }
  return report;
}

std::vector<NamedTensor> DeviceWorker::send_builds(JobRequest& request, const JobObserver& observer) {
  std::map<std::string, Report> builds = read_builds(request);
  if (builds.empty()) link_->open(observer);
  const PlaceFacts facts = builds.empty() ? PlaceFacts() : connect(observer);
  const bool checks = request.kind != JobKind::Profile;
  std::set<std::string> files;
  for (auto& [name, build] : builds) {
    if (!build.launch) continue;
    Launch launch = *build.launch;
    add_files_of(launch, checks, files);
    if (checks && facts.gpu) attach_peer({&build, nullptr, name}, facts.build_for, request, observer);
  }
  const std::string root = send_files(*link_, files, observer);
  std::vector<NamedTensor> tensors;
  for (auto& [name, build] : builds) {
    if (build.launch) {
      tensors = tensors_of(*build.launch);
      for_each_file(*build.launch, [&](std::string& path) { path.insert(0, files.contains(path) ? root : ""); });
    }
    request.unsaved[name] = report_to_json(build);
  }
  return tensors;
}

bool runner_failed(const Report& report) {
  return std::ranges::any_of(report.diagnostics, [](const Diagnostic& found) {
    return found.severity == Severity::Error && found.code.starts_with("runner");
  });
}

}  // namespace tilescope::jobs
