#include "app/gui/models/place_history.h"

#include <algorithm>

namespace tilescope::gui {

constexpr int kFarLines = 12;
constexpr size_t kMostPlaces = 100;

void PlaceHistory::arrive(const SourcePosition& place, bool is_jump) {
  if (!places_.empty()) {
    SourcePosition& last = places_[here_];
    const bool is_near = last.file == place.file && std::abs(last.line - place.line) < kFarLines;
    if (last == place || (is_near && !is_jump)) {
      last = place;
      return;
    }
    places_.resize(here_ + 1);
  }
  if (places_.size() == kMostPlaces) places_.erase(places_.begin());
  here_ = places_.size();
  places_.push_back(place);
}

std::optional<SourcePosition> PlaceHistory::step(bool forward) {
  if (forward ? here_ + 1 >= places_.size() : here_ == 0) return std::nullopt;
  return places_[forward ? ++here_ : --here_];
}

void PlaceHistory::shift(const std::string& file, int line, int added) {
  for (SourcePosition& place : places_) {
    if (place.file == file && place.line > line) place.line = std::max(line, place.line + added);
  }
}

}  // namespace tilescope::gui
