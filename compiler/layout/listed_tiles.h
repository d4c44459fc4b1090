#pragma once

// The tiles of a finished build, read back from its listing. What is shown of them is thus what that build has.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/listing.h"
#include "core/tile_layout.h"

namespace tilescope::layout {

/// One SSA value that is a tile or a buffer, or a step in moving one. Tiles refer to each other by index.
struct ListedTile {
  enum class Kind {
    Result,
    Argument,  ///< Of a region.
    Step,      ///< No value: the threads that fill a buffer, or the scratch memory of a conversion.
    View,      ///< No layout to show: a stack of buffers, or a part of one.
    Barrier,   ///< A buffer that holds no data.
  };

  Kind kind = Kind::Result;
  int line = 0;         ///< An index into the listing.
  std::string name;     ///< "%x_12".
  std::string op;       ///< Without its dialect: "load".
  std::string element;  ///< "f16", "*f32".
  int layout = 0;
  std::string how;      ///< How it comes to have that layout, for people; "" if it is simply computed.
  std::string literal;  ///< A constant's value, or a range's start.
  std::vector<int> operands;
  std::vector<int> becomes;  ///< The results and arguments of the loop or branch that it is yielded to.
  std::vector<int> used_at;  ///< The lines that compute with it, as opposed to moving it.
};

struct ListedTiles {
  std::vector<TileLayout> layouts;
  std::vector<ListedTile> tiles;
  /// Pairs that are the same elements in two places, such as the two sides of a conversion.
  std::vector<std::pair<int, int>> moves;
  /// For each line that makes or stores a tile, or defines a layout: that tile, or one with that layout.
  std::map<int, int> by_line;

  const TileLayout& layout_of(int tile) const { return layouts[tiles[tile].layout]; }
};

/// With `built_for_sm`, the listing is known to be what these passes make for that target, so what they plan and do not
/// print is added: the scratch memory of conversions, and how buffers are read.
ListedTiles read_layout_stage(const Listing& listing, std::optional<int> built_for_sm);

ListedTiles read_ttgir(const Listing& listing);

/// What the two readers share: the names in scope, and the line that is being read.
class TileReader {
 protected:
  static constexpr int kNoTile = -1;

  ListedTile& tile(int index) { return read_.tiles[index]; }
  /// Gives `made` the present line, and its name to what follows.
  int add(ListedTile made);
  /// A name that is given to something other than a tile.
  void shadow(const std::string& name) { names_.erase(name); }
  /// For each value that `text` names, its tile or kNoTile.
  std::vector<int> operands_in(std::string_view text) const;
  void note_uses(const std::vector<int>& operands);
  void note_move(int from, int to);
  /// The threads that hold `pointers` copy their elements into `buffer`.
  void note_copy(int pointers, int buffer);
  int add_layout(TileLayout layout);

  ListedTiles read_;
  int line_ = 0;

 private:
  std::map<std::string, int, std::less<>> names_;
};

}  // namespace tilescope::layout
