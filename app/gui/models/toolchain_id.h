#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/launch.h"

// What the window can tell from a toolchain's id, such as "triton@3.4.0+ptxas@13.0".

namespace tilescope::gui {

/// "triton@3.4.0" and "ptxas@13.0". Either may be "".
std::string front_end_of(std::string_view id);
std::string assembler_of(std::string_view id);
std::string toolchain_id(const std::string& front_end, const std::string& assembler);

/// "triton", for an id or a part of one.
std::string kind_of(std::string_view id);

/// The id with a front end that executes nothing, if it names none.
std::string completed(std::string_view id, Language language);

bool executes_source(std::string_view id);

/// Whether the front end of that kind compiles the language.
bool reads(std::string_view kind, Language language);

/// The listings that it makes of a source in that language, in order.
std::vector<std::string> stages_made(std::string_view id, Language language);

/// The one of `stages` that plays the part of `stage`, as "ttir" does that of "tile"; "" if none does.
std::string counterpart_of(std::string_view stage, const std::vector<std::string>& stages);

/// "LLVM IR".
std::string stage_title(std::string_view stage);

}  // namespace tilescope::gui
