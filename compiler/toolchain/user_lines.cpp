#include "compiler/toolchain/user_lines.h"

#include <algorithm>
#include <cstdlib>

namespace tilescope::toolchain {

UserLines::UserLines(const std::vector<SourceText>& sources) {
  for (const SourceText& source : sources) files_.insert(source.file);
}

std::vector<SourcePosition> UserLines::user_places(const ListingLine& line) const {
  std::vector<SourcePosition> places;
  if (files_.contains(line.source.file)) places.push_back(line.source);
  for (const SourcePosition& caller : line.callers) {
    if (files_.contains(caller.file)) places.push_back(caller);
  }
  return places;
}

void UserLines::learn(const Listing& listing) {
  for (const ListingLine& line : listing.lines) {
    if (line.source.line == 0 || files_.contains(line.source.file)) continue;
    std::vector<SourcePosition> places = user_places(line);
    if (places.empty()) continue;
    auto& known = callers_[{line.source.file, line.source.line}];
    if (std::ranges::count(known, places) == 0) known.push_back(std::move(places));
  }
}

void UserLines::apply(Listing& listing) const {
  const auto first = std::ranges::find_if(listing.lines, [&](const auto& line) { return !user_places(line).empty(); });
  if (first == listing.lines.end()) return;
  std::vector<SourcePosition> before = user_places(*first);
  const auto distance = [&](const std::vector<SourcePosition>& places) {
    return std::pair(places.front().file != before.front().file, std::abs(places.front().line - before.front().line));
  };
  for (ListingLine& line : listing.lines) {
    if (line.source.line == 0) continue;
    std::vector<SourcePosition> places = user_places(line);
    if (places.empty()) {
      const auto known = callers_.find({line.source.file, line.source.line});
      places = known == callers_.end() ? before : *std::ranges::min_element(known->second, {}, distance);
    } else {
      before = places;
    }
    line.source = places.front();
    line.callers.assign(places.begin() + 1, places.end());
  }
}

}  // namespace tilescope::toolchain
