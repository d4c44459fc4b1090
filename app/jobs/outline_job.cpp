#include "app/jobs/outline_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/outline_definition.h"
#include "compiler/frontend/survey.h"
#include "compiler/toolchain/nvrtc/cuda_source.h"
#include "core/file.h"
#include "core/outline.h"
#include "core/source_file.h"
#include "core/target.h"

namespace tilescope::jobs {
namespace {

/// For a source that asks which GPU it is on, when the request names none.
constexpr int kUsualSm = 90;

std::string problem_text(const Diagnostic& problem) {
  return problem.position.line > 0 ? fmt::format("line {}: {}", problem.position.line, problem.message)
                                   : problem.message;
}

FileOutline outline_of(const std::string& path, int sm) {
  FileOutline outline{path};
  try {
    if (path.ends_with(".cu")) {
      for (const toolchain::KernelDefinition& kernel : toolchain::scan_cuda(read_source_file(path), path).kernels) {
        const bool is_overload = std::ranges::count(outline.kernels, kernel.name, &OutlinedKernel::name) > 0;
        if (!is_overload) outline.kernels.push_back({kernel.name, kernel.position.line});
      }
      return outline;
    }
    const frontend::Survey survey = frontend::survey_file(path, sm);
    for (const frontend::EntryKernel& kernel : survey.kernels) outline.kernels.push_back({kernel.name, kernel.line});
    if (!survey.diagnostics.empty()) outline.problem = problem_text(survey.diagnostics.front());
  } catch (const Failure& failure) {
    outline.problem = problem_text(failure.diagnostic());
  }
  return outline;
}

}  // namespace

void outline(const JobRequest& request, Report& report) {
  const int sm = request.arch.empty() ? kUsualSm : parse_target(request.arch).sm;
  Outline answer;
  for (const std::string& path : request.outline.files) answer.files.push_back(outline_of(path, sm));
  if (request.outline.name.line > 0) {
    python::Definition found = find_definition(request, sm);
    answer.definition = std::move(found.place);
    answer.why_undefined = std::move(found.why_undefined);
  }
  report.outline = std::make_shared<const Outline>(std::move(answer));
}

}  // namespace tilescope::jobs
