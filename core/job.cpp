#include "core/job.h"

namespace tilescope {

std::string_view name_of(JobKind kind) {
  switch (kind) {
    case JobKind::Compile: return "compile";
    case JobKind::Run: return "run";
    case JobKind::Doctor: return "doctor";
    case JobKind::Toolchains: return "toolchains";
    case JobKind::Diff: return "diff";
    case JobKind::Bisect: return "bisect";
    case JobKind::Inspect: return "inspect";
    case JobKind::Profile: return "profile";
    case JobKind::Outline: return "outline";
    case JobKind::Tune: return "tune";
    case JobKind::Trial: return "trial";
  }
  throw InternalError("a job is of no known kind");
}

std::optional<JobKind> parse_job_kind(std::string_view name) {
  for (const JobKind kind :
       {JobKind::Compile, JobKind::Run, JobKind::Doctor, JobKind::Toolchains, JobKind::Diff, JobKind::Bisect,
        JobKind::Inspect, JobKind::Profile, JobKind::Outline, JobKind::Tune, JobKind::Trial}) {
    if (name == name_of(kind)) return kind;
  }
  return std::nullopt;
}

}  // namespace tilescope
