#include "app/jobs/doctor.h"

#include <fmt/core.h>

#include "app/jobs/running/python.h"
#include "app/jobs/toolchains.h"
#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/cupti.h"
#include "compiler/toolchain/health.h"
#include "compiler/toolchain/sanitizer.h"
#include "compiler/toolchain/version.h"
#include "core/process.h"
#include "core/report_text.h"
#include "core/target.h"
#include "profiler/cupti/library.h"
#include "profiler/devices.h"

namespace tilescope::jobs {
namespace {

/// Our errors give the cause, a semicolon, and the cure.
HealthCheck failed_check(std::string name, std::string needed_for, const std::string& message) {
  const size_t split = message.find("; ");
  return {std::move(name), false, message.substr(0, split), std::move(needed_for),
          split == std::string::npos ? "" : message.substr(split + 2)};
}

/// `probe` describes what it found, or throws.
HealthCheck try_check(std::string name, std::string needed_for, const std::function<std::string()>& probe) {
  try {
    return {name, true, probe(), needed_for};
  } catch (const Failure& failure) {
    return failed_check(std::move(name), std::move(needed_for), failure.what());
  }
}

std::optional<Target> target_of(const profiler::DeviceInfo& device) {
  for (const Target& target : known_targets()) {
    if (target.sm == device.sm) return target;
  }
  return std::nullopt;
}

void check_gpus(const profiler::DeviceList& list, std::vector<HealthCheck>& checks) {
  const std::string needed_for = "timing, and runs on a GPU (compiling and --device cpu need none)";
  if (list.driver_version.empty()) {
    checks.push_back(failed_check("driver", needed_for, list.problem));
    checks.push_back({"gpu", false, "none can be seen without the driver", needed_for, "install the driver first"});
    return;
  }
  checks.push_back({"driver", true, "runs code for CUDA up to " + list.driver_version, needed_for});
  if (list.devices.empty()) checks.push_back(failed_check("gpu", needed_for, list.problem));
  for (const profiler::DeviceInfo& device : list.devices) {
    const bool is_supported = target_of(device).has_value();
    checks.push_back({"gpu", is_supported,
                      fmt::format("cuda:{} {}, sm_{}, {}, {} SMs", device.index, device.name, device.sm,
                                  bytes_text(device.memory_bytes), device.multiprocessors),
                      needed_for,
                      is_supported ? ""
                                   : fmt::format("use a GPU from {} to {}", known_targets().front().name(),
                                                 known_targets().back().name())});
  }
}

toolchain::Machine machine_of(const profiler::DeviceList& list) {
  toolchain::Machine machine;
  if (const auto driver = toolchain::Version::parse(list.driver_version)) {
    machine.driver_version = driver->number(0) * 1000 + driver->number(1) * 10;
  }
  if (!list.devices.empty()) machine.gpu = target_of(list.devices[0]);
  return machine;
}

void check_tools(const toolchain::Machine& machine, Report& report) {
  std::string ptxas_version;
  const auto describe = [&](const std::string& name, const toolchain::Tool& tool) {
    report.versions.push_back({name, tool.version()});
    return tool.version() + ", " + tool.path;
  };
  report.checks.push_back(try_check("ptxas", "resources, cubins, SASS and runs on a GPU", [&] {
    const auto [ptxas, note] =
        toolchain::choose_assembler(machine.gpu.value_or(known_targets().front()), machine.driver_version);
    if (note && note->severity != Severity::Note) throw MachineError(note->code, note->message);
    if (note) report.diagnostics.push_back(*note);
    ptxas_version = ptxas.version();
    return describe("ptxas", ptxas);
  }));
  report.checks.push_back(
      try_check("nvdisasm", "SASS", [&] { return describe("nvdisasm", toolchain::find_nvdisasm(ptxas_version)); }));
  report.checks.push_back(try_check("libdevice", "compiling sin, erf and other maths", toolchain::find_libdevice));
  report.checks.push_back(try_check("compute-sanitizer", "run --sanitize",
                                    [&] { return describe("compute-sanitizer", toolchain::find_sanitizer()); }));
}

std::string describe_cupti(const toolchain::Machine& machine) {
  const profiler::cupti::Library library(toolchain::cupti_candidates(), machine.driver_version.value_or(INT32_MAX),
                                         toolchain::cupti_cure(machine.driver_version));
  profiler::cupti::require_permission();
  return library.version() + ", " + library.path();
}

void check_toolchains(const toolchain::Machine& machine, Report& report) {
  for (const toolchain::Part& part : list_toolchains(report)) {
    if (part.kind == toolchain::PartKind::Embedded || is_instrument(part.kind)) continue;
    report.checks.push_back(try_check(part.id, "--toolchain " + part.id, [&] { return check_part(part, machine); }));
  }
}

std::string describe_python(const std::string& chosen) {
  constexpr const char* kProbe =
      "import platform, numpy; print(platform.python_version(), 'with NumPy', numpy.__version__)";
  constexpr double kProbeSeconds = 60;
  const std::string python = find_python(chosen);
  // Python would otherwise import modules from the working folder.
  const std::string program = std::string("import sys; sys.path = [p for p in sys.path if p]; ") + kProbe;
  const ProcessResult result = run_process({{python, "-c", program}}, {}, deadline_in(kProbeSeconds));
  if (!result.succeeded()) {
    throw MachineError("no-python", fmt::format("{0} cannot import NumPy; run `{0} -m pip install numpy`", python));
  }
  return last_lines(result.out, 1) + ", " + python;
}

}  // namespace

void doctor(const JobRequest& request, Report& report, const JobObserver& observer) {
  report.toolchain = "embedded";
  report.versions.push_back({"tilescope", std::string(tilescope_version())});
  observer.progress({"asking the driver"});
  const profiler::DeviceList list = profiler::list_devices();
  check_gpus(list, report.checks);
  for (const profiler::DeviceInfo& device : list.devices) {
    const std::optional<Target> target = target_of(device);
    if (target) report.devices.push_back({fmt::format("cuda:{}", device.index), device.name, target->name()});
  }
  observer.progress({"looking for tools"});
  const toolchain::Machine machine = machine_of(list);
  check_tools(machine, report);
  report.checks.push_back(
      try_check("cupti", "a profile's counters and stall samples", [&] { return describe_cupti(machine); }));
  observer.progress({"looking for Python"});
  report.checks.push_back(try_check("python", "Python references", [&] { return describe_python(request.python); }));
  observer.progress({"looking for toolchains"});
  check_toolchains(machine, report);
}

}  // namespace tilescope::jobs
