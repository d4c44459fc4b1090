#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace tilescope {

using FilePieces = std::initializer_list<std::string_view>;

/// As `write_file`, for bytes that are too many to join first.
void write_file_pieces(const std::string& path, FilePieces pieces);

}  // namespace tilescope
