#include "compiler/layout/listed_tiles.h"

#include <algorithm>

#include "compiler/layout/listing_syntax.h"

namespace tilescope::layout {

int TileReader::add(ListedTile made) {
  const int index = static_cast<int>(read_.tiles.size());
  made.line = line_;
  std::erase(made.operands, kNoTile);
  if (!made.name.empty()) names_[made.name] = index;
  read_.by_line.try_emplace(line_, index);
  read_.tiles.push_back(std::move(made));
  return index;
}

std::vector<int> TileReader::operands_in(std::string_view text) const {
  std::vector<int> operands;
  for (const std::string_view name : value_names(text)) {
    const auto found = names_.find(name);
    operands.push_back(found != names_.end() ? found->second : kNoTile);
  }
  return operands;
}

void TileReader::note_uses(const std::vector<int>& operands) {
  for (const int operand : operands) {
    if (operand != kNoTile) tile(operand).used_at.push_back(line_);
  }
}

void TileReader::note_move(int from, int to) {
  if (from != kNoTile && to != kNoTile) read_.moves.emplace_back(from, to);
}

void TileReader::note_copy(int pointers, int buffer) {
  if (pointers == kNoTile || buffer == kNoTile) return;
  note_move(add({.kind = ListedTile::Kind::Step,
                 .op = "async_copy",
                 .element = tile(buffer).element,
                 .layout = tile(pointers).layout,
                 .how = "as copied to shared memory"}),
            buffer);
}

int TileReader::add_layout(TileLayout layout) {
  const auto index = std::ranges::find(read_.layouts, layout) - read_.layouts.begin();
  if (index == std::ssize(read_.layouts)) read_.layouts.push_back(std::move(layout));
  return static_cast<int>(index);
}

}  // namespace tilescope::layout
