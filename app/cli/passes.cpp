#include "app/cli/passes.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/cli/diff_listing.h"
#include "app/cli/sides.h"
#include "app/cli/terminal.h"
#include "app/cli/text_width.h"
#include "core/pass_series.h"
#include "core/split_list.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kNameWidth = 48;

std::string list_text(const std::vector<PassOutput>& passes) {
  std::vector<std::vector<std::string>> rows(1);
  for (const char* title : {"", "pass", "stage", "lines", "change"})
    rows.front().push_back(out().paint(Style::Dim, title));
  for (size_t i = 0; i < passes.size(); ++i) {
    const Listing& listing = passes[i].listing;
    rows.push_back({std::to_string(i), shortened(printable(passes[i].name), kNameWidth), printable(listing.name),
                    std::to_string(listing.lines.size()),
                    starts_series(passes, i) ? "" : counts_text(diff_listings(passes[i - 1].listing, listing).counts)});
  }
  return '\n' + table_text(rows) +
         out().paint(Style::Dim, "--pass N, --pass NAME or --pass all shows what they changed.") + '\n';
}

std::string pass_text(const Report& report, size_t i, size_t context) {
  const PassOutput& pass = report.passes[i];
  std::string text = '\n' + out().paint(Style::Bold, fmt::format("{} {}", i, printable(pass.name))) + "  " +
                     printable(pass.listing.name);
  if (starts_series(report.passes, i)) {
    text += '\n';
    for (const ListingLine& line : pass.listing.lines) text += printable(line.text) + '\n';
    return text;
  }
  const Listing& before = report.passes[i - 1].listing;
  const ListingDiff diff = diff_listings(before, pass.listing);
  return text + "  " + out().paint(Style::Dim, counts_text(diff.counts)) + '\n' +
         listing_diff_text({before, report}, {pass.listing, report}, diff, {.context = context}).text;
}

std::vector<bool> choose_passes(const std::vector<PassOutput>& passes, const std::string& choices) {
  std::vector<bool> chosen(passes.size());
  std::vector<std::string> names;
  for (const PassOutput& pass : passes) names.push_back(pass.name);
  for (const std::string& choice : split_list(choices)) {
    bool found = false;
    for (size_t i = 0; i < passes.size(); ++i) {
      if (choice != "all" && choice != names[i] && choice != std::to_string(i)) continue;
      chosen[i] = found = true;
    }
    if (found) continue;
    const std::string nearest = suggest_nearest(choice, names);
    throw InputError("usage", "no pass '" + choice + "' changed this kernel" +
                                  (nearest.empty() ? "; --passes lists those that did" : nearest));
  }
  return chosen;
}

}  // namespace

std::string passes_text(const Report& report, const Invocation& invocation) {
  if (report.passes.empty()) {
    throw InputError("usage",
                     invocation.request.file.ends_with(".json")
                         ? "this report holds no passes; save one with `tilescope compile FILE --passes --json`"
                         : report.toolchain + " shows no passes for this file");
  }
  if (invocation.pass.empty()) return list_text(report.passes);
  const std::vector<bool> chosen = choose_passes(report.passes, invocation.pass);
  std::string text;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i]) text += pass_text(report, i, invocation.context);
  }
  return text;
}

}  // namespace tilescope::cli
