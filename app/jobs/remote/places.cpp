#include "app/jobs/remote/places.h"

#include <fmt/core.h>

#include "app/jobs/remote/job_array.h"
#include "app/jobs/remote/link.h"

namespace tilescope::jobs {
namespace {

std::vector<Place> gpus_behind(const std::string& runner, const JobObserver& observer) {
  Link link(runner);
  link.open(observer);
  const auto list = link.ask<profiler::DeviceList>("gpus");
  if (list.devices.empty()) throw MachineError("no-gpu", runner_name(runner) + " finds no GPU: " + list.problem);
  std::vector<Place> places;
  for (const profiler::DeviceInfo& gpu : list.devices) places.push_back({fmt::format("cuda:{}", gpu.index), runner});
  return places;
}

}  // namespace

Places::Places(const std::string& device, const JobObserver& observer) {
  const std::vector<Place> named = parse_places(device);
  for (const Place& place : named) {
    const bool is_array = is_job_array(place.runner);
    if (is_array && (place.device == "all" || place.device != named.front().device)) {
      throw InputError("usage", "each task of a job array uses one device; ask for --gpus=1, and for more tasks");
    }
    if (is_array) {
      observer.progress({"submitting the job array"});
      const JobArray& array = *arrays_.emplace_back(std::make_unique<JobArray>(place.runner));
      for (const std::string& runner : array.runners()) places_.push_back({place.device, runner});
    } else if (place.device == "all") {
      for (Place& gpu : gpus_behind(place.runner, observer)) places_.push_back(std::move(gpu));
    } else {
      places_.push_back(place);
    }
  }
}

Places::~Places() = default;

}  // namespace tilescope::jobs
