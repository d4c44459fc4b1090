#include "core/profile/tables.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/profile/cells.h"
#include "core/profile/heat.h"
#include "core/profile/profile.h"
#include "core/report.h"
#include "core/text.h"

namespace tilescope {
namespace {

struct Entry {
  std::string label;
  std::string unit;
  std::optional<double> value;
  std::string instead;  ///< What to show for no value, if not "missing".
};

using Entries = std::function<std::vector<Entry>(const Report&)>;

Cell change_cell(const Entry& now, std::optional<double> before) {
  if (!now.value || !before) return {"-"};
  const bool in_points = now.unit == "%";
  if (!in_points && *before == 0) return *now.value == 0 ? Cell{"same", 0} : Cell{"from none"};
  const double change = in_points ? *now.value - *before : 100 * (*now.value / *before - 1);
  return {std::abs(change) < 0.05 ? "same" : fmt::format("{:+.1f}{}", change, in_points ? " points" : "%"), change};
}

Cell value_cell(const Entry& entry) {
  return !entry.value && !entry.instead.empty() ? Cell{entry.instead} : number_cell(entry.value, entry.unit);
}

Table figure_table(Table table, const Entries& entries, const Report& report, const Report* baseline) {
  const std::vector<Entry> earlier = baseline != nullptr ? entries(*baseline) : std::vector<Entry>();
  if (baseline != nullptr) table.header.insert(table.header.end(), {"baseline", "change"});
  for (const Entry& entry : entries(report)) {
    std::vector<Cell>& cells = table.rows.emplace_back(TableRow{{{entry.label}, value_cell(entry)}}).cells;
    if (baseline == nullptr) continue;
    const auto found = std::ranges::find(earlier, entry.label, &Entry::label);
    const Entry before = found != earlier.end() ? *found : Entry();
    cells.insert(cells.end(), {value_cell(before), change_cell(entry, before.value)});
  }
  return table;
}

std::vector<Entry> summary_entries(const Report& report) {
  const Profile& profile = *report.profile;
  std::vector<Entry> entries;
  if (const std::optional<Timing>& timing = profile.timing) {
    entries = {{fmt::format("median time, {}", timing->mode), "µs", timing->median_us},
               {"lower quartile", "µs", timing->lower_quartile_us},
               {"upper quartile", "µs", timing->upper_quartile_us},
               {"SM clock, MHz", "", timing->sm_clock_mhz}};
    if (timing->throttled > 0) entries.push_back({"samples dropped as throttled", "", timing->throttled});
  } else {
    entries.push_back({"median time", "µs"});
  }
  if (const std::optional<Resources>& resources = report.resources) {
    entries.push_back({"registers", "", resources->registers});
    entries.push_back({"spills", "KiB", resources->spill_bytes});
    entries.push_back({"shared memory", "KiB", resources->shared_bytes});
  }
  if (const std::vector<InstructionFacts>& code = profile.analysis.instructions; !code.empty()) {
    entries.push_back(
        {"most live registers", "", std::ranges::max(code, {}, &InstructionFacts::live_registers).live_registers});
  }
  if (const std::optional<Occupancy>& occupancy = profile.analysis.occupancy) {
    entries.push_back({"occupancy at best", "%", 100.0 * occupancy->warps / occupancy->most_warps});
  }
  return entries;
}

std::vector<Entry> counter_entries(const Report& report) {
  std::vector<Entry> entries;
  for (const Figure& one : figures_of(*report.profile)) {
    entries.push_back({one.label, one.unit, one.value, one.is_moot ? "no such access" : ""});
  }
  for (const std::string& name : report.profile->asked_metrics) {
    entries.push_back({name, "", report.profile->counter(name)});
  }
  return entries;
}

std::vector<Entry> metric_entries(const Report& report) {
  std::vector<Entry> entries;
  for (const auto& [name, value] : report.profile->counters) {
    entries.push_back({name, name.find(".pct") != std::string::npos ? "%" : "", value});
  }
  return entries;
}

std::vector<Entry> stall_entries(const Report& report) {
  const Heat total = total_heat(report);
  std::vector<Entry> entries;
  for (const auto& [reason, count] : total.by_reason) {
    entries.push_back({fmt::format("{} ({})", stall_meaning(reason), reason), "%",
                       100.0 * static_cast<double>(count) / static_cast<double>(total.samples)});
  }
  std::ranges::sort(entries, std::greater(), &Entry::value);
  return entries;
}

Table advice_table(const Report& report) {
  Table table{
      "advice", "Advice", {"line", "problem", "evidence", "try", "code"}, {}, "No rule found anything to change."};
  for (const Advice& advice : report.profile->advice) {
    table.rows.push_back(
        {{place_cell(advice.position), {advice.problem}, {advice.evidence}, {advice.change}, {advice.code}},
         advice.position});
  }
  return table;
}

Table line_table(const Report& report) {
  Table table{
      "lines", "Hot lines", {"line", "samples", "with its calls", "source", "why"}, {}, why_missing(report, "samples")};
  for (const LineHeat& line : source_heat(report)) {
    table.rows.push_back({{place_cell(line.position),
                           number_cell(100 * line.own.share, "%"),
                           number_cell(100 * (line.own.share + line.inlined.share), "%"),
                           code_cell(report, line.position),
                           {(line.own.samples > 0 ? line.own : line.inlined).reasons_text(2)}},
                          line.position});
  }
  if (report.profile->sampling) table.note = "missing: the binary has no source lines; build it with -lineinfo";
  return table;
}

Table instruction_table(const Report& report) {
  Table table{"instructions",
              "Instructions",
              {"address", "instruction", "line", "samples", "why", "live registers", "control"}};
  const Listing* sass = report.stage("sass");
  if (sass == nullptr) return table.note = why_missing(report, "sass"), table;
  const std::vector<Heat> heat = listing_heat(report, *sass);
  const std::vector<InstructionFacts>& facts = report.profile->analysis.instructions;
  for (size_t i = 0; i < sass->lines.size(); ++i) {
    const ListingLine& line = sass->lines[i];
    if (!line.address) continue;
    const auto fact = std::ranges::lower_bound(facts, *line.address, {}, &InstructionFacts::address);
    const bool is_known = fact != facts.end() && fact->address == *line.address;
    table.rows.push_back({{{fmt::format("{:04x}", *line.address), *line.address},
                           {std::string(trim(line.text))},
                           place_cell(line.source),
                           heat.empty() ? Cell{"missing"} : number_cell(100 * heat[i].share, "%"),
                           {heat.empty() ? "" : heat[i].reasons_text(2)},
                           is_known ? number_cell(fact->live_registers) : Cell{"missing"},
                           {is_known ? fact->control : ""}},
                          line.source});
  }
  return table;
}

std::optional<double> percent_of(std::optional<double> share) {
  return share ? std::optional(100 * *share) : std::nullopt;
}

Table roofline_table(const Report& report) {
  Table table{
      "roofline",
      "Roofline",
      {"counted in", "arithmetic", "operations", "bytes", "for each byte", "rate", "of peak", "bandwidth", "of peak"},
      {},
      why_missing(report, "operations")};
  const std::vector<RooflinePoint> points = roofline_of(*report.profile);
  for (const Work& work : report.profile->work) {
    std::vector<Cell> cells{{work.origin},
                            {work.unit},
                            number_cell(work.operations),
                            number_cell(work.bytes, "B"),
                            work.bytes > 0 ? number_cell(work.operations / work.bytes) : Cell{"-"}};
    const auto point = std::ranges::find(points, work.origin, &RooflinePoint::origin);
    if (point != points.end()) {
      cells.insert(
          cells.end(),
          {number_cell(point->operations_per_second, "op/s"), number_cell(percent_of(point->share_of_arithmetic), "%"),
           number_cell(point->bytes_per_second, "B/s"), number_cell(percent_of(point->share_of_bandwidth), "%")});
    }
    cells.resize(table.header.size(), {"missing"});
    table.rows.push_back({std::move(cells)});
  }
  return table;
}

Table peak_table(const Report& report) {
  Table table{"peaks", "Peaks", {"unit", "by formula", "measured"}, {}, why_missing(report, "peaks")};
  for (const Peak& peak : report.profile->peaks) {
    const char* unit = peak.unit == "dram" ? "B/s" : "op/s";
    table.rows.push_back({{{peak.unit}, number_cell(peak.formula, unit), number_cell(peak.measured, unit)}});
  }
  return table;
}

Table device_table(const Report& report) {
  Table table{"device", "GPU", {"property", "value"}, {}, why_missing(report, "time")};
  const std::optional<DeviceFacts>& device = report.profile->device;
  if (!device) return table;
  table.rows = {{{{"name"}, {fmt::format("{}, sm_{}", device->name, device->sm)}}},
                {{{"SMs"}, number_cell(device->multiprocessors)}},
                {{{"highest SM clock, MHz"}, number_cell(device->sm_clock_mhz)}},
                {{{"memory"}, size_cell(device->memory_bytes)}},
                {{{"memory clock, MHz"}, number_cell(device->memory_clock_mhz)}},
                {{{"memory bus, bits"}, number_cell(device->bus_bits)}},
                {{{"L2"}, size_cell(device->l2_bytes)}}};
  return table;
}

/// What may make the two do different work, besides their constants.
std::string other_work(const Report& report, const Report& baseline) {
  if (report.kernel != baseline.kernel) return "; the baseline is of " + baseline.kernel;
  std::vector<std::string> names;
  for (const AbiParameter& now : report.abi) {
    const auto before = std::ranges::find(baseline.abi, now.name, &AbiParameter::name);
    if (before != baseline.abi.end() && before->bits != now.bits) names.push_back(now.name);
  }
  return names.empty() ? "" : "; the baseline has another " + join(names, ", ");
}

std::string csv_text(std::string text) {
  if (text.size() > 1 && std::string_view("=+-@\t\r").find(text.front()) != std::string::npos) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::vector<Table> tables_of(const Report& report, const Report* baseline) {
  const auto figures = [&](const char* name, const char* title, const char* what, const char* part,
                           const Entries& entries) {
    return figure_table({name, title, {what, "value"}, {}, why_missing(report, part)}, entries, report, baseline);
  };
  std::vector<Table> tables{figures("summary", "Summary", "figure", "time", summary_entries),
                            advice_table(report),
                            line_table(report),
                            figures("stalls", "Stalls", "reason", "samples", stall_entries),
                            figures("counters", "Counters", "figure", "counters", counter_entries),
                            roofline_table(report)};
  for (Table& table : analysis_tables(report)) tables.push_back(std::move(table));
  tables.insert(tables.end(),
                {instruction_table(report), figures("metrics", "Metrics", "name", "counters", metric_entries),
                 peak_table(report), device_table(report)});
  return tables;
}

std::vector<std::string> table_names() {
  std::vector<std::string> names;
  for (const Table& table : tables_of({.profile = std::make_shared<Profile>()})) names.push_back(table.name);
  return names;
}

std::string to_csv(const Table& table) {
  std::vector<std::string> fields;
  for (const std::string& title : table.header) fields.push_back(csv_text(title));
  std::string text = join(fields, ",") + "\r\n";
  for (const TableRow& row : table.rows) {
    fields.clear();
    for (const Cell& cell : row.cells)
      fields.push_back(cell.number ? fmt::format("{}", *cell.number) : csv_text(cell.text));
    text += join(fields, ",") + "\r\n";
  }
  return text;
}

std::string profile_headline(const Report& report) {
  const Profile& profile = *report.profile;
  if (!profile.timing) return "The time is " + why_missing(report, "time");
  std::string text = duration_text(profile.timing->median_us);
  const std::vector<RooflinePoint> points = roofline_of(profile);
  if (points.empty() || points.front().bound().empty()) return text;
  // The source's figures come from a sample. Its bytes are the better measure all the same, as L2 hides some from DRAM.
  const bool is_counted = points.front().bound() == "arithmetic" && points.back().unit == points.front().unit;
  const RooflinePoint& point = is_counted ? points.back() : points.front();
  if (points.front().bound() == "memory") {
    return text + fmt::format(", {}: {:.0f}% of the memory's bandwidth", rate_text(point.bytes_per_second, "B/s"),
                              100 * *point.share_of_bandwidth);
  }
  return text + fmt::format(", {}: {:.0f}% of the peak for {}", rate_text(point.operations_per_second, "op/s"),
                            100 * *point.share_of_arithmetic, point.unit);
}

std::string baseline_headline(const Report& report, const Report& baseline) {
  const std::string caveat = other_work(report, baseline);
  if (report.profile->against_baseline) return difference_text(*report.profile->against_baseline) + caveat;
  const std::optional<Timing>& now = report.profile->timing;
  const std::optional<Timing>& before = baseline.profile->timing;
  if (!now || !before || before->median_us <= 0) return {};
  const bool is_alike = now->mode == before->mode && report.profile->device && baseline.profile->device &&
                        report.profile->device->name == baseline.profile->device->name;
  if (!is_alike) return fmt::format("{}, but on another GPU or in another mode", duration_text(before->median_us));
  return fmt::format("{} to {}: {:+.1f}%, timed apart{}", duration_text(before->median_us),
                     duration_text(now->median_us), 100 * (now->median_us / before->median_us - 1), caveat);
}

}  // namespace tilescope
