#pragma once

#include <functional>

#include "core/job.h"
#include "core/report.h"

namespace tilescope::worker {

using JobFunction = std::function<Report(const JobRequest&, const JobObserver&)>;

/// Answers requests on stdin and stdout (core/job_protocol.h) until stdin closes, then ends the process.
/// A compile that a newer request finds under way stops at its next stage, and ends with Skipped instead of a report.
/// From here on, whatever else is printed to stdout goes to stderr.
[[noreturn]] void serve(const JobFunction& execute);

/// The same behind a runner: it also answers a link (app/jobs/remote/link_messages.h), and sends no stages or drafts.
[[noreturn]] void serve_far_side(const JobFunction& execute);

/// A fault poisons the CUDA context for the life of the process, and after a bug of ours nothing can be trusted.
bool must_exit(const JobRequest& request, const Report& report);

}  // namespace tilescope::worker
