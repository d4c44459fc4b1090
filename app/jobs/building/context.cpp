#include "app/jobs/building/context.h"

#include <algorithm>
#include <cmath>

#include "core/target.h"

namespace tilescope::jobs {

bool BuildContext::wants(std::string_view stage) const {
  return std::ranges::find(kAllStages, stage) <= std::ranges::find(kAllStages, last_stage);
}

frontend::Request BuildContext::source_request() const {
  const int sm = report.arch.empty() ? 0 : parse_target(report.arch).sm;
  return {request.file, request.kernel, request.sets, request.unsaved, sm};
}

void BuildContext::add_stage(Listing listing) const { observer.stage(report.stages.emplace_back(std::move(listing))); }

void BuildContext::add_diagnostics(const std::vector<Diagnostic>& diagnostics) const {
  report.diagnostics.insert(report.diagnostics.end(), diagnostics.begin(), diagnostics.end());
}

void BuildContext::record_time(std::string stage, double milliseconds) const {
  report.timings.push_back({std::move(stage), std::round(milliseconds * 1000) / 1000});
}

void BuildContext::record_time(std::string stage, Clock::time_point start) const {
  record_time(std::move(stage), std::chrono::duration<double, std::milli>(Clock::now() - start).count());
}

void BuildContext::record_findings(frontend::Findings findings) const {
  for (frontend::SourceFile& source : findings.sources) {
    report.sources.push_back({std::move(source.path), std::move(source.text)});
  }
  report.source_file = std::move(findings.source);
  report.launch_file = std::move(findings.launch_file);
  report.kernel_names = std::move(findings.kernels);
  report.kernel = std::move(findings.kernel);
  report.guesses = std::move(findings.guesses);
  report.configurations = std::move(findings.configurations);
  add_diagnostics(findings.diagnostics);
}

}  // namespace tilescope::jobs
