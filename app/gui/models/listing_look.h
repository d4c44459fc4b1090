#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "app/gui/models/line_links.h"
#include "app/gui/models/signal.h"

namespace tilescope::gui {

class Session;
struct ShownListing;
struct StageOutput;

struct ListingOptions {
  bool bands = true;
  bool arrows = true;
  bool hides_debug = true;
  bool hides_directives = false;
  bool hides_comments = false;

  bool filters_as(const ListingOptions& other) const {
    return hides_debug == other.hides_debug && hides_directives == other.hides_directives &&
           hides_comments == other.hides_comments;
  }
};

/// One of the options, as menus offer it.
struct ListingSwitch {
  bool ListingOptions::* value;
  const char* name;  ///< Under which it is remembered.
  const char* title;
  const char* keys;
};

constexpr std::array<ListingSwitch, 5> kListingSwitches{{
    {&ListingOptions::bands, "bands", "Colour by Source Line", "Ctrl+Alt+B"},
    {&ListingOptions::arrows, "arrows", "Jump Arrows and Loops", "Ctrl+Alt+A"},
    {&ListingOptions::hides_debug, "hide-debug", "Hide Debug Information", "Ctrl+Alt+G"},
    {&ListingOptions::hides_directives, "hide-directives", "Hide Directives", "Ctrl+Alt+I"},
    {&ListingOptions::hides_comments, "hide-comments", "Hide Comments", "Ctrl+Alt+M"},
}};

/// What all listings have in common: their options, and a band of colour for each source line.
/// A band is known by the number that its line has now, so stale listings agree with fresh ones. 0 is for none.
class ListingLook {
 public:
  explicit ListingLook(Session& session);

  const ListingOptions& options() const { return options_; }
  /// Also remembers it.
  void toggle(const ListingSwitch& which);

  /// Replaces the listing that `view` has on show. Null is for none.
  void show(const void* view, std::shared_ptr<const ShownListing> listing);
  int band_of(const StageOutput& output, const ListingLine& line) const;
  /// A line of a document, from 1, has a band if a listing on show has code from it.
  int band_of(const std::string& file, int line) const;

  Signal<> options_changed;
  Signal<> bands_changed;

 private:
  /// Null for a file that is not open, and so cannot have been edited.
  const LineShift* shift_since(const StageOutput& output, const std::string& file) const;

  const Session& session_;
  ListingOptions options_;
  std::map<const void*, std::shared_ptr<const ShownListing>> shown_;
  mutable std::map<std::pair<uint64_t, std::string>, LineShift> shifts_;  ///< By revision and file.
};

}  // namespace tilescope::gui
