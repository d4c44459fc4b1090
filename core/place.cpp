#include "core/place.h"

#include "core/text.h"

namespace tilescope {

std::string places_text(const std::vector<Place>& places) {
  std::vector<std::string> lines;
  for (const Place& place : places) lines.push_back(place.device + (place.runner.empty() ? "" : "@" + place.runner));
  return join(lines, "\n");
}

std::vector<Place> parse_places(std::string_view text) {
  std::vector<Place> places;
  for (const std::string_view line : split_lines(text)) {
    const size_t at = line.find('@');
    places.push_back({std::string(line.substr(0, at)), at == line.npos ? "" : std::string(line.substr(at + 1))});
  }
  if (places.empty()) places.emplace_back();
  return places;
}

bool is_elsewhere(std::string_view text) { return text == "all" || text.find_first_of("@\n") != text.npos; }

bool holds_allocation(std::string_view runner) { return runner.find("srun") != runner.npos; }

}  // namespace tilescope
