#include "app/jobs/running/sanitized_launch.h"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "app/jobs/running/gpu.h"
#include "core/fill.h"
#include "core/paths.h"

namespace tilescope::jobs {
namespace {

using Json = nlohmann::json;

constexpr const char* kBuildFile = "/build.json";
constexpr const char* kOptionsFile = "/options.json";
constexpr const char* kOutcomeFile = "/outcome.json";

void launch_once(const std::string& folder, const std::function<void(const char*, const Json&)>& tell) {
  const Report report = report_from_json(read_file(folder + kBuildFile));
  const Json options = Json::parse(read_file(folder + kOptionsFile));
  const profiler::GpuContext context(choose_device("cuda:" + options.at("device").dump()).value());
  TensorSet inputs(tensors_of(report.launch.value()));
  fill_tensors(inputs, options.at("seed").get<uint64_t>());
  const profiler::GpuTensors memory(context, inputs, profiler::GpuTensors::Guards::Without);
  std::vector<uint64_t> addresses(inputs.storages().size());
  for (size_t storage = 0; storage < addresses.size(); ++storage) addresses[storage] = memory.address_of(storage);
  tell("addresses", addresses);
  memory.upload(inputs);
  profiler::GpuLaunch launch(memory, report.binary.value(), report.abi, report.launch->grid);
  launch.enqueue();
  context.wait();
  tell("finished", true);
}

}  // namespace

SanitizedLaunch::SanitizedLaunch(const Report& report, uint64_t seed, int device) {
  Report build = report;
  build.stages.clear();
  write_file(folder_.path() + kBuildFile, report_to_json(build));
  write_file(folder_.path() + kOptionsFile, Json{{"seed", seed}, {"device", device}}.dump());
}

std::vector<std::string> SanitizedLaunch::command() const {
  write_file(folder_.path() + kOutcomeFile, "{}");
  return {paths::sibling_program("tilescope"), std::string(kSanitizedLaunchCommand), folder_.path()};
}

SanitizedLaunch::Outcome SanitizedLaunch::outcome() const {
  const Json told = Json::parse(read_file(folder_.path() + kOutcomeFile));
  return {told.value("addresses", std::vector<uint64_t>()), told.value("finished", false), told.value("crashed", false),
          told.value("error", "")};
}

int serve_sanitized_launch(const std::string& folder) {
  // The sanitizer writes to the same stream, and what the kernel prints has been shown already.
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  Json outcome = Json::object();
  const auto tell = [&](const char* key, const Json& value) {
    outcome[key] = value;
    write_file(folder + kOutcomeFile, outcome.dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  try {
    launch_once(folder, tell);
  } catch (const std::exception& error) {
    outcome["crashed"] = dynamic_cast<const profiler::KernelFault*>(&error) != nullptr;
    tell("error", error.what());
  }
  return 0;
}

}  // namespace tilescope::jobs
