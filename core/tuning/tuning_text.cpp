#include "core/tuning/tuning_text.h"

#include <algorithm>
#include <numeric>

#include "core/profile/cells.h"
#include "core/text.h"
#include "core/toml_edits.h"

namespace tilescope {
namespace {

bool has_several_toolchains(const Ranking& ranking) {
  return std::ranges::any_of(ranking.candidates, [&](const Candidate& candidate) {
    return candidate.toolchain != ranking.candidates.front().toolchain;
  });
}

Cell value_cell(const std::string& value) {
  if (value.empty()) return {"-"};
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  return {value, *end == '\0' ? std::optional(number) : std::nullopt};
}

std::string remark_of(const Ranking& ranking, size_t index) {
  const Candidate& candidate = ranking.candidates[index];
  std::vector<std::string> parts;
  if (ranking.best == index) parts.emplace_back("best");
  if (candidate.as_written) parts.emplace_back("as written");
  if (candidate.same_as) parts.push_back(fmt::format("same code as {}", *candidate.same_as + 1));
  if (!candidate.detail.empty()) parts.push_back(candidate.detail.substr(0, candidate.detail.find('\n')));
  return join(parts, "; ");
}

/// A number, a boolean, a list or a table stands for itself, and anything else is an expression in quotes.
TomlValue toml_value_of(const std::string& expression) {
  const std::string text = expression == "True" ? "true" : expression == "False" ? "false" : expression;
  const std::optional<TomlValue> value = parse_toml_value(text);
  const bool is_plain = value && value->kind == TomlValue::Kind::Plain;
  const bool is_kept = is_plain ? text == "true" || text == "false" || value_cell(text).number
                                : value && value->kind != TomlValue::Kind::String;
  return is_kept ? *value : TomlValue{.kind = TomlValue::Kind::String, .text = text};
}

}  // namespace

std::vector<size_t> ranked_order(const Ranking& ranking) {
  std::vector<size_t> order(ranking.candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) {
    const Candidate& each = ranking.candidates[index];
    return std::tuple(ranking.best != index, each.outcome, !each.finalist, each.time_us.value_or(0), index);
  });
  return order;
}

Table ranking_table(const Tuning& tuning, const Ranking& ranking) {
  const bool is_timed = !ranking.device_name.empty();
  const bool names_toolchain = has_several_toolchains(ranking);
  Table table{.name = "tuning", .title = ranking_title(ranking), .header = {"#"}};
  for (const TunedName& tuned : tuning.names) table.header.push_back(tuned.name);
  if (names_toolchain) table.header.emplace_back("toolchain");
  if (is_timed) table.header.insert(table.header.end(), {"time", "launches"});
  table.header.insert(table.header.end(), {"registers", "spills", "shared", "outcome", "remark"});
  const Cell none{"-"};
  for (const size_t index : ranked_order(ranking)) {
    const Candidate& candidate = ranking.candidates[index];
    std::vector<Cell>& cells = table.rows.emplace_back().cells;
    cells.push_back(value_cell(std::to_string(index + 1)));
    for (const TunedName& tuned : tuning.names) cells.push_back(value_cell(value_in(candidate.sets, tuned.name)));
    if (names_toolchain) cells.push_back({candidate.toolchain});
    if (is_timed) {
      cells.push_back(candidate.time_us ? number_cell(candidate.time_us, "µs") : none);
      cells.push_back(candidate.time_us ? value_cell(std::to_string(candidate.timed_launches)) : none);
    }
    const std::optional<Resources>& used = candidate.resources;
    cells.push_back(used ? value_cell(std::to_string(used->registers)) : none);
    cells.push_back(used ? size_cell(used->spill_bytes) : none);
    cells.push_back(used ? size_cell(used->shared_bytes) : none);
    cells.push_back({std::string(name_of(candidate.outcome))});
    cells.push_back({remark_of(ranking, index)});
  }
  return table;
}

std::string ranking_title(const Ranking& ranking) {
  std::string place = ranking.device_name.empty() ? "the CPU, built for " + ranking.arch : ranking.device_name;
  if (ranking.devices > 1) place += fmt::format(" ({} of them)", ranking.devices);
  return (ranking.size.empty() ? "" : join(ranking.size, " ") + " ") + "on " + place;
}

std::string outcomes_text(const Ranking& ranking) {
  std::map<TrialOutcome, int> counts;
  for (const Candidate& candidate : ranking.candidates) ++counts[candidate.outcome];
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  const auto resumed = std::ranges::count(ranking.candidates, true, &Candidate::resumed);
  return fmt::format("{} candidates: {}{}", ranking.candidates.size(), join(parts, ", "),
                     resumed > 0 ? fmt::format("; {} taken from an earlier search", resumed) : "");
}

std::string best_text(const Ranking& ranking) {
  if (ranking.device_name.empty()) return "none: nothing was timed, as that needs a GPU";
  if (!ranking.best) {
    const bool is_cut_short = std::ranges::any_of(ranking.candidates, [](const Candidate& each) {
      return each.outcome == TrialOutcome::Untried || each.outcome == TrialOutcome::Pass;
    });
    return is_cut_short ? "none: the search has not finished" : "none: no candidate passed";
  }
  const Candidate& best = ranking.candidates[*ranking.best];
  std::string text = join(best.sets, " ") + (has_several_toolchains(ranking) ? " by " + best.toolchain : "") + ": " +
                     duration_text(*best.time_us);
  const Candidate& first = ranking.candidates.front();
  if (*ranking.best == 0) return text + ", which is the launch as written";
  if (!first.time_us || !(*best.time_us > 0)) return text;
  return text + fmt::format(", {:.2f}x as fast as the launch as written", *first.time_us / *best.time_us);
}

std::string triton_configs_text(const Tuning& tuning) {
  std::vector<std::string> lines;
  for (const Ranking& ranking : tuning.rankings) {
    if (!ranking.best) continue;
    const std::string& config = ranking.candidates[*ranking.best].triton_config;
    if (!config.empty() && std::ranges::count(lines, config) == 0) lines.push_back(config);
  }
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

std::string with_candidate(std::string launch_text, const Tuning& tuning, const Candidate& candidate) {
  std::optional<TomlDocument> document = TomlDocument::parse(std::move(launch_text));
  if (!document)
    throw InputError("syntax", "the launch file is no longer valid TOML; correct it", {tuning.launch_file});
  for (const auto& [name, section] : tuning.names) {
    const std::string expression = value_in(candidate.sets, name);
    if (expression.empty()) continue;
    TomlPath path;
    if (!section.empty()) path.push_back(section);
    const size_t dot = name.find('.');
    path.push_back(name.substr(0, dot));
    if (dot != std::string::npos) path.push_back(name.substr(dot + 1));
    std::vector<TomlPath> paths{path};
    // A parameter that shares an option's name shares its value.
    if (section == "args" && document->find({"options", name}) != nullptr) paths.push_back({"options", name});
    for (const TomlPath& each : paths) {
      remove_guess_mark(*document, each);
      set_value(*document, each, toml_value_of(expression));
    }
  }
  return document->text;
}

}  // namespace tilescope
