#include "app/jobs/profiling/counter_choice.h"

#include <algorithm>

#include "app/jobs/profiling/counted_work.h"
#include "core/profile/figures.h"

namespace tilescope::jobs {

CounterChoice choose_counters(const profiler::cupti::Library& library, const profiler::cupti::Chip& chip,
                              const Listing* ptx, const std::vector<std::string>& asked) {
  CounterChoice choice{std::make_unique<profiler::cupti::CounterPlan>(library, chip), arithmetic_metrics(ptx, chip)};
  std::vector<std::string> metrics;
  const auto add = [&](const std::string& metric) {
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  };
  const auto exists = [&](const std::string& metric) {
    return chip.metrics.contains(metric.substr(0, metric.find('.')));
  };
  for (const std::vector<std::string>& names : metrics_of_figures()) {
    if (const auto found = std::ranges::find_if(names, exists); found != names.end()) {
      add(*found);
    } else {
      choice.missing.push_back({names.front(), chip.name + " has no such metric"});
    }
  }
  std::ranges::for_each(choice.arithmetic, add);
  for (const std::string& metric : asked) {
    try {
      add(choice.asked.emplace_back(choice.plan->complete(metric)));
    } catch (const InputError& error) {
      choice.refusals.push_back(error);
    }
  }
  choice.plan->choose(std::move(metrics));
  return choice;
}

}  // namespace tilescope::jobs
