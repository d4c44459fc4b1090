#pragma once

#include <string>
#include <vector>

#include "core/diff/code_summary.h"
#include "core/diff/limits.h"
#include "core/diff/listing_diff.h"
#include "core/report.h"
#include "core/run_comparison.h"

namespace tilescope {

class JsonArchive;

// Every `variant`, `left` and `right` here is an index into Report::variants.

struct SideSummary {
  int variant = 0;
  CodeSummary code;

  bool operator==(const SideSummary&) const = default;
};

/// One stage of two builds. `diff_listings` on their listings gives the rows again.
struct StageChange {
  std::string stage;
  int left = 0;
  int right = 0;
  DiffCounts counts;

  bool operator==(const StageChange&) const = default;
};

/// A source line whose code differs between two builds, at the last stage that both have.
struct SourceChange {
  std::string file;
  int line = 0;
  std::string text;  ///< The source line, trimmed; "" if the report does not hold the file.
  std::string stage;
  int left = 0;
  int right = 0;
  int changed_lines = 0;  ///< Of its code, both sides added up.
  int left_lines = 0;     ///< All of its code on each side.
  int right_lines = 0;

  bool operator==(const SourceChange&) const = default;
};

/// Sets of variants whose code is identical or the same but for names, in the order of their first members.
using CodeGroups = std::vector<std::vector<int>>;

struct StageGroups {
  std::string stage;
  CodeGroups groups;  ///< A variant that lacks the stage is in none.

  bool operator==(const StageGroups&) const = default;
};

/// What differs between the builds of a diff. Builds that failed are left out of all of it.
struct Comparison {
  std::vector<SideSummary> sides;
  /// The first side against each later one, at every stage that both have: by side, then in the compiler's order.
  std::vector<StageChange> changes;
  std::vector<SourceChange> source_changes;  ///< For the same pairs: up to ten each, the most changed first.
  std::vector<StageGroups> stage_groups;     ///< For each stage that two or more sides have.
  CodeGroups groups;                         ///< By the code that runs: see `same_final_code`.

  // What the diff job adds to `compare_builds`.
  std::optional<RunComparison> run;  ///< With a side for each variant, built or not.
  std::vector<LimitCheck> limits;

  bool operator==(const Comparison&) const = default;
};

/// A variant has failed if it has no stages, or a status other than Success and CheckFailed.
bool was_built(const Report& variant);

Comparison compare_builds(const std::vector<Report>& variants);

/// The names of the listings that both have, in the compiler's order.
std::vector<std::string> common_stages(const Report& left, const Report& right);

/// Whether two builds end in the same stage, for one arch, with code that is identical or the same but for names.
/// What that code does not show must be equal too: see `differences_beside_code`.
bool same_final_code(const Report& left, const Report& right);

/// The source lines whose code differs in `diff`, the most changed first. Leaves `left` and `right` at 0.
std::vector<SourceChange> changed_source_lines(const Report& left, const Report& right, const std::string& stage,
                                               const ListingDiff& diff);

/// The members that a comparison adds to its report's object.
void transfer_comparison(JsonArchive& json, Report& report);

}  // namespace tilescope
