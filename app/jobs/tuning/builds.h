#pragma once

#include <optional>
#include <string>

#include "app/jobs/comparing/workers.h"
#include "core/report.h"

// The builds of a search.

namespace tilescope::jobs {

/// The request's launch with its tile IR, if it has any, as a saved build with no binary. It takes milliseconds, and
/// runs none of the user's code. It fails as a compile would.
Report sketch_launch(JobRequest request, std::optional<int> gpu_sm);

/// Makes the request keep the sketch's guessed tensors and sizes, which would otherwise follow each candidate's tiles.
void pin_guesses(const Report& sketch, JobRequest& request);

/// Compiles as far as the cubin, and keeps only what a device needs. `sketch` is of the launch as written: if its dots
/// fit in registers, a candidate whose dots do not is refused before the long compile that it would take.
Report build_candidate(const JobRequest& request, const Report& sketch, WarmWorker& worker);

/// Equal for builds that would do the same on a GPU, or else in the interpreter.
std::string code_of(const Report& build, bool is_for_gpu);

}  // namespace tilescope::jobs
