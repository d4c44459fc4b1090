#pragma once

#include <string_view>

#include "core/listing.h"

namespace tilescope::toolchain {

/// Gives the PTX that a cubin holds its source lines back, from the cubin's two DWARF tables: of source lines and of
/// PTX lines, each by address. Tables that are damaged, or that cover several functions, leave it as it is.
void link_embedded_ptx(std::string_view source_table, std::string_view ptx_table, bool is_from_tileiras, Listing& ptx);

}  // namespace tilescope::toolchain
