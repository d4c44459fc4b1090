#include "app/gui/models/line_notes.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/gui/models/line_links.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr size_t kMostReasons = 4;

std::string heat_text(const Heat& heat, std::string_view where = {}) {
  return fmt::format("{} of the stall samples{}: {}", percent_text(heat.share), where, heat.reasons_text(kMostReasons));
}

std::string instruction_text(const InstructionFacts& facts) {
  return fmt::format("{} live register{}{}{}", facts.live_registers, facts.live_registers == 1 ? "" : "s",
                     facts.control.empty() ? "" : "\n", facts.control);
}

}  // namespace

std::string percent_text(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share < 0.0995 ? 1 : 0);
}

double largest_share(const LineNotes& notes) {
  double largest = 0;
  for (const auto& [line, note] : notes) largest = std::max(largest, note.share);
  return largest;
}

std::vector<int> lines_above(const LineNotes& notes, double share) {
  std::vector<int> lines;
  for (const auto& [line, note] : notes) {
    if (note.share > share) lines.push_back(line);
  }
  return lines;
}

std::optional<int> hottest_among(const LineNotes& notes, const std::vector<int>& lines) {
  std::optional<int> hottest;
  double largest = 0;
  for (const auto& [line, note] : notes) {
    if (note.share <= largest || !std::ranges::binary_search(lines, line)) continue;
    hottest = line;
    largest = note.share;
  }
  return hottest;
}

LineNotes notes_on_listing(const ProfileRecord& record, const Listing& listing) {
  const Listing* profiled = record.report.stage(listing.name);
  if (profiled == nullptr || *profiled != listing) return {};
  const std::vector<Heat> heat = listing_heat(record.report, *profiled);
  const std::vector<InstructionFacts>& instructions = record.profile().analysis.instructions;
  LineNotes notes;
  for (int i = 0; i < std::ssize(listing.lines); ++i) {
    if (!heat.empty() && heat[i].samples > 0) notes[i] = {heat[i].share, heat_text(heat[i])};
    const std::optional<uint32_t>& address = listing.lines[i].address;
    if (!address) continue;
    const auto facts = std::ranges::lower_bound(instructions, *address, {}, &InstructionFacts::address);
    if (facts != instructions.end() && facts->address == *address) notes[i].instruction = instruction_text(*facts);
  }
  return notes;
}

LineNotes notes_on_document(const ProfileRecord& record, const Document& document) {
  const auto past = record.texts.find(document.path());
  if (past == record.texts.end()) return {};
  const std::vector<std::string_view> before = split_lines(past->second);
  const std::vector<std::string_view> after = split_lines(document.text());
  LineNotes notes;
  for (const LineHeat& line : record.heat) {
    const int was = line.position.line;
    if (line.position.file != document.path() || was < 1 || was > std::ssize(before)) continue;
    const int now = follow_line(past->second, document.text(), was);
    if (now < 1 || trim(before[was - 1]) != trim(after[now - 1])) continue;
    std::vector<std::string> parts;
    if (line.own.samples > 0) parts.push_back(heat_text(line.own));
    if (line.inlined.samples > 0) parts.push_back(heat_text(line.inlined, ", in what it calls"));
    notes[now - 1] = {line.own.share + line.inlined.share, join(parts, "\n")};
  }
  return notes;
}

}  // namespace tilescope::gui
