#pragma once

#include <string>
#include <string_view>

#include "core/listing.h"

namespace tilescope::gui {

enum class Syntax { Plain, TileIr, Llvm, Ptx, Sass, Toml };

/// Also the numbers of the editor's styles.
enum class Token : char { Plain, Comment, Keyword, Opcode, Modifier, Register, Number, String, Type, Label, Predicate };

Syntax syntax_of_stage(std::string_view stage);

/// A Token for each byte of `text`, which is whole lines. No line depends on another, so any part can be done alone.
std::string classify(Syntax syntax, std::string_view text);

/// One line, with an instruction behind its address. It ends as the line's own text does.
std::string display_text(const ListingLine& line);
/// A listing as its pane shows it.
std::string display_text(const Listing& listing);

}  // namespace tilescope::gui
