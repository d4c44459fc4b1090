#include "core/diff/comparison.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/diff/beside_code.h"
#include "core/text.h"

namespace tilescope {
namespace {

constexpr size_t kMaxSourceChanges = 10;

template <class Same>
CodeGroups group(const std::vector<int>& variants, Same same) {
  CodeGroups groups;
  for (const int variant : variants) {
    const auto found =
        std::ranges::find_if(groups, [&](const std::vector<int>& members) { return same(members.front(), variant); });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(variant);
  }
  return groups;
}

/// The line of the user's to blame: code inlined from a library counts for the line that called it.
const SourcePosition& position_of(const Report& build, const ListingLine& line) {
  if (build.source(line.source.file) != nullptr) return line.source;
  const auto caller =
      std::ranges::find_if(line.callers, [&](const SourcePosition& at) { return build.source(at.file) != nullptr; });
  return caller == line.callers.end() ? line.source : *caller;
}

/// Counts code by source line. Two sides share an entry where the file, the line and its text are the same.
class SourceTally {
 public:
  SourceChange* entry_for(const Report& build, const ListingLine& line) {
    const SourcePosition& position = position_of(build, line);
    if (position.line <= 0) return nullptr;
    const auto [lines, is_new] = sources_.try_emplace(build.source(position.file));
    if (is_new && lines->first != nullptr) lines->second = split_lines(lines->first->text);
    const std::string_view text = position.line <= lines->second.size() ? trim(lines->second[position.line - 1]) : "";
    return &entries_[{position.file, position.line, text}];
  }

  std::vector<SourceChange> changed(const std::string& stage) const {
    std::vector<SourceChange> changes;
    for (const auto& [key, counts] : entries_) {
      if (counts.changed_lines == 0) continue;
      SourceChange& change = changes.emplace_back(counts);
      std::tie(change.file, change.line, change.text) = key;
      change.stage = stage;
    }
    std::ranges::sort(changes, {}, [](const SourceChange& change) {
      return std::tuple<int, const std::string&, int, const std::string&>(-change.changed_lines, change.file,
                                                                          change.line, change.text);
    });
    return changes;
  }

 private:
  std::map<const SourceText*, std::vector<std::string_view>> sources_;
  std::map<std::tuple<std::string_view, int, std::string_view>, SourceChange> entries_;
};

void compare_pair(const std::vector<Report>& variants, int left, int right, Comparison& comparison) {
  const std::vector<std::string> stages = common_stages(variants[left], variants[right]);
  for (const std::string& stage : stages) {
    const ListingDiff diff = diff_listings(*variants[left].stage(stage), *variants[right].stage(stage));
    comparison.changes.push_back({stage, left, right, diff.counts});
    if (stage != stages.back()) continue;
    std::vector<SourceChange> lines = changed_source_lines(variants[left], variants[right], stage, diff);
    lines.resize(std::min(lines.size(), kMaxSourceChanges));
    for (SourceChange& line : lines) {
      line.left = left;
      line.right = right;
      comparison.source_changes.push_back(std::move(line));
    }
  }
}

}  // namespace

bool was_built(const Report& variant) {
  return !variant.stages.empty() &&
         (variant.status == ExitStatus::Success || variant.status == ExitStatus::CheckFailed);
}

std::vector<std::string> common_stages(const Report& left, const Report& right) {
  std::vector<std::string> stages;
  for (const std::string_view stage : kAllStages) {
    if (left.stage(stage) != nullptr && right.stage(stage) != nullptr) stages.emplace_back(stage);
  }
  return stages;
}

bool same_final_code(const Report& left, const Report& right) {
  if (left.stages.empty() || right.stages.empty()) return false;
  const Listing& code = left.stages.back();
  return code.name == right.stages.back().name && differences_beside_code(left, right).empty() &&
         have_same_code(code, right.stages.back());
}

std::vector<SourceChange> changed_source_lines(const Report& left, const Report& right, const std::string& stage,
                                               const ListingDiff& diff) {
  SourceTally tally;
  for (const DiffRow& row : diff.rows) {
    if (row.kind == RowKind::Ignored) continue;
    const auto count = [&](const Report& build, int line, int SourceChange::* total) {
      SourceChange* entry = line == kNoLine ? nullptr : tally.entry_for(build, build.stage(stage)->lines[line]);
      if (entry == nullptr) return;
      ++(entry->*total);
      entry->changed_lines += row.is_difference() && row.kind != RowKind::Moved;
    };
    count(left, row.left, &SourceChange::left_lines);
    count(right, row.right, &SourceChange::right_lines);
  }
  return tally.changed(stage);
}

Comparison compare_builds(const std::vector<Report>& variants) {
  std::vector<int> built;
  for (int variant = 0; variant < variants.size(); ++variant) {
    if (was_built(variants[variant])) built.push_back(variant);
  }
  const auto having = [&](std::string_view stage) {
    std::vector<int> found = built;
    std::erase_if(found, [&](int variant) { return variants[variant].stage(stage) == nullptr; });
    return found;
  };

  Comparison comparison;
  // Counts of two different stages could not be compared.
  const std::string counted = having("sass").size() >= having("ptx").size() ? "sass" : "ptx";
  for (const int variant : built) {
    comparison.sides.push_back({variant, summarize_code(variants[variant], counted)});
    if (variant != built.front()) compare_pair(variants, built.front(), variant, comparison);
  }
  for (const std::string_view stage : kAllStages) {
    const std::vector<int> members = having(stage);
    if (members.size() < 2) continue;
    const auto same = [&](int left, int right) {
      for (const StageChange& change : comparison.changes) {
        if (change.stage == stage && change.left == left && change.right == right)
          return is_same_code(change.counts.likeness);
      }
      return have_same_code(*variants[left].stage(stage), *variants[right].stage(stage));
    };
    comparison.stage_groups.push_back({std::string(stage), group(members, same)});
  }
  comparison.groups =
      group(built, [&](int left, int right) { return same_final_code(variants[left], variants[right]); });
  return comparison;
}

}  // namespace tilescope
