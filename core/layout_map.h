#pragma once

// The type of every name in a kernel's source, and the layouts that one build gives its tiles.

#include <string>
#include <vector>

#include "core/diagnostic.h"
#include "core/tile_layout.h"

namespace tilescope {

/// One of the layouts that a value lives in.
struct Placement {
  int layout = 0;            ///< An index into the map's layouts.
  std::string how;           ///< "loaded", "converted by shuffles".
  int line = 0;              ///< Of the listing, from 1: where it comes to be.
  std::vector<int> used_at;  ///< The source lines whose code reads it.
  bool is_copy = false;      ///< These threads send the elements to shared memory, and never hold them.

  bool operator==(const Placement&) const = default;
};

/// What a word of the source holds. A helper that is called twice, or a tuple, gives one word several.
struct NamedTile {
  enum class Role {
    Read,
    Assigned,
    Call,
    Temporary,  ///< A value of the listing that has no name in the source.
  };

  SourcePosition position;  ///< Where the word starts. A temporary has no column, and perhaps no line.
  std::string name;
  Role role = Role::Read;
  std::string part;    ///< Of a tuple: "[1]".
  std::string called;  ///< In a helper: "called at line 17".
  std::string type;    ///< "f16[128, 64]", "i32", "constexpr 64".
  bool is_tile = false;
  int value = -1;       ///< An index into the map's values; -1 if the listing has nothing that was traced to it.
  int placement = 0;    ///< The one that matters most at this place.
  bool listed = false;  ///< Whether a list of the kernel's tiles would have it.

  bool operator==(const NamedTile&) const = default;
};

/// What a line of the listing makes, stores or defines.
struct ListedLine {
  int line = 0;  ///< From 1.
  int name = 0;  ///< An index into the map's names.
  int placement = 0;

  bool operator==(const ListedLine&) const = default;
};

struct LayoutMap {
  std::string stage;   ///< The listing that the layouts were read from: "layout" or "ttgir". "" for none.
  std::string remark;  ///< Why the names are missing, or are not linked to the listing.
  std::vector<TileLayout> layouts;
  std::vector<std::vector<Placement>> values;  ///< None is empty.
  std::vector<NamedTile> names;                ///< In the order of the source.
  std::vector<ListedLine> lines;

  /// The indexes of the names whose word starts there.
  std::vector<int> names_at(const SourcePosition& word) const;

  bool operator==(const LayoutMap&) const = default;
};

class JsonArchive;
void transfer(JsonArchive& json, LayoutMap& map);

}  // namespace tilescope
