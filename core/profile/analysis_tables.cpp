#include <algorithm>

#include "core/profile/cells.h"
#include "core/profile/profile.h"
#include "core/report.h"
#include "core/text.h"

namespace tilescope {
namespace {

Cell flag_cell(bool flag) { return {flag ? "yes" : "no"}; }

/// What the analysis says of that part, or if it says nothing, that there is none.
std::string note_on(const Report& report, std::string_view word, std::string none) {
  for (const Missing& missing : report.profile->missing) {
    if (missing.part.find(word) != std::string::npos) return "missing: " + missing.why;
  }
  return report.stage("sass") != nullptr ? std::move(none) : why_missing(report, "sass");
}

Table occupancy_table(const Report& report) {
  Table table{"occupancy", "Occupancy", {"figure", "value"}, {}, note_on(report, "occupancy", "missing")};
  const std::optional<Occupancy>& occupancy = report.profile->analysis.occupancy;
  if (!occupancy) return table;
  const auto add = [&](std::string label, Cell value) {
    table.rows.push_back({{{std::move(label)}, std::move(value)}});
  };
  add("threads in a block", number_cell(occupancy->threads));
  add("blocks on an SM", number_cell(occupancy->blocks));
  add(fmt::format("warps on an SM, of {}", occupancy->most_warps), number_cell(occupancy->warps));
  for (const OccupancyLimit& limit : occupancy->limits) {
    add(fmt::format("blocks, by the limit on {}", limit.resource), number_cell(limit.blocks));
  }
  add("limited by", {occupancy->limiter});
  if (!occupancy->one_more_block.empty()) add("one more block needs", {occupancy->one_more_block});
  add("blocks in the grid", number_cell(static_cast<double>(occupancy->grid_blocks)));
  add("waves", number_cell(occupancy->waves()));
  return table;
}

Table shared_table(const Report& report) {
  Table table{"shared", "Shared memory", {"line", "buffer", "size", "offset"}};
  table.note = note_on(report, "shared", "The kernel uses none.");
  for (const SharedBuffer& buffer : report.profile->analysis.shared) {
    const Cell offset = buffer.offset ? number_cell(static_cast<double>(*buffer.offset)) : Cell{"-"};
    table.rows.push_back(
        {{place_cell(buffer.position), {buffer.purpose}, size_cell(buffer.bytes), offset}, buffer.position});
  }
  return table;
}

Table access_table(const Report& report) {
  Table table{"accesses",
              "Accesses",
              {"line", "access", "tensor", "bytes a thread", "instructions", "in a loop", "sectors", "at best",
               "bank conflicts"}};
  table.note = note_on(report, "access", "The kernel has none.");
  for (const AccessFacts& access : report.profile->analysis.accesses) {
    const bool is_bulk = access.bits == 0;
    const auto cell_if = [&](std::string_view space, std::optional<double> value) {
      return value || (!is_bulk && access.kind.starts_with(space)) ? number_cell(value) : Cell{"-"};
    };
    Cell conflicts = cell_if("shared", access.bank_conflicts);
    if (access.bank_conflicts) conflicts.text = *access.bank_conflicts > 1 ? conflicts.text + "-way" : "none";
    table.rows.push_back({{place_cell(access.position),
                           {access.kind},
                           {access.tensor.empty() ? "-" : access.tensor},
                           is_bulk ? Cell{"bulk"} : number_cell(access.bits / 8.0),
                           number_cell(access.instructions),
                           flag_cell(access.in_loop),
                           cell_if("global", access.sectors),
                           cell_if("global", access.ideal_sectors),
                           conflicts},
                          access.position});
  }
  return table;
}

Table loop_table(const Report& report) {
  Table table{"loops", "Loops", {"line", "addresses", "depth", "instructions", "mix"}};
  table.note = note_on(report, "loop", "The SASS has none.");
  for (const LoopMix& loop : report.profile->analysis.loops) {
    std::vector<InstructionCount> mix = loop.mix;
    std::ranges::sort(mix, {}, [](const InstructionCount& entry) { return std::pair(-entry.count, entry.name); });
    std::vector<std::string> parts;
    for (const InstructionCount& entry : mix) parts.push_back(fmt::format("{} {}", entry.count, entry.name));
    table.rows.push_back({{place_cell(loop.position),
                           {fmt::format("{:04x} to {:04x}", loop.first_address, loop.last_address)},
                           number_cell(loop.depth),
                           number_cell(loop.instructions),
                           {join(parts, ", ")}},
                          loop.position});
  }
  return table;
}

Table spill_table(const Report& report) {
  Table table{"spills", "Spills", {"line", "stores", "loads", "stored by a thread", "in a loop", "source"}};
  table.note = note_on(report, "spill", "There are none.");
  for (const Spill& spill : report.profile->analysis.spills) {
    table.rows.push_back({{place_cell(spill.position), number_cell(spill.stores), number_cell(spill.loads),
                           size_cell(spill.bytes), flag_cell(spill.in_loop), code_cell(report, spill.position)},
                          spill.position});
  }
  return table;
}

}  // namespace

std::vector<Table> analysis_tables(const Report& report) {
  return {occupancy_table(report), shared_table(report), access_table(report), loop_table(report), spill_table(report)};
}

}  // namespace tilescope
