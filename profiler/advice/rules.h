#pragma once

#include "profiler/advice/subject.h"

// Each function adds the advice of one code. docs/advice.md states when.

namespace tilescope::profiler {

struct Finding {
  Advice advice;
  double stake = 0;  ///< The share of the time that it concerns: by the samples if there are any, else estimated.
};

using Findings = std::vector<Finding>;

void find_narrow_accesses(const Subject& subject, Findings& findings);
void find_uncoalesced_accesses(const Subject& subject, Findings& findings);
void find_bank_conflicts(const Subject& subject, Findings& findings);
void find_spills(const Subject& subject, Findings& findings);
void find_dots_off_tensor_cores(const Subject& subject, Findings& findings);
void find_shallow_pipelines(const Subject& subject, Findings& findings);
void find_deep_pipeline(const Subject& subject, Findings& findings);
void find_partial_wave(const Subject& subject, Findings& findings);
void find_small_grid(const Subject& subject, Findings& findings);

}  // namespace tilescope::profiler
