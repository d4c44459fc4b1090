#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/listing.h"

// Turns compilers' text into listings in which every instruction and label knows its source line.

namespace tilescope::toolchain {

/// The "llvm" stage of a module printed with debug locations. The debug metadata itself is left out; what remains is
/// still a valid module.
Listing llvm_listing(std::string_view module);

/// The "ptx" stage of PTX with .file and .loc directives. Line N of the listing is line N of the text; only the DWARF
/// tables at its end are left out.
Listing ptx_listing(std::string_view ptx);

/// Whether a line of PTX is the directive of that name: ".loc".
bool is_ptx_directive(std::string_view line, std::string_view name);

/// The paths that the .file directives give, by their numbers.
std::map<int, std::string> files_of_ptx(const std::vector<std::string_view>& lines);

/// The "sass" stage of the output of `nvdisasm -c -gp`. An instruction takes the source of its line in `ptx`.
Listing sass_listing(std::string_view disassembly, const Listing& ptx);

/// The same for `nvdisasm -c -gi`, which names the source lines itself.
Listing sass_listing_by_source(std::string_view disassembly);

}  // namespace tilescope::toolchain
