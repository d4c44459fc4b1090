#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/diagnostic.h"

namespace tilescope {

/// Of UTF-8.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// A kernel source, header or launch file as UTF-8 with no byte order mark, and with its own line ends. Python is
/// decoded as its coding line says. Throws InputError with code `file`, `limit` or `syntax`.
std::string read_source_file(const std::string& path, const SourcePosition& named_at = {});

/// Throws InputError with code `limit` if the file is larger than one of its kind may be. Reads none of it.
void check_source_size(const std::string& path, const SourcePosition& named_at = {});

/// What the coding line of a Python file names, as `recode` spells it. Empty for UTF-8, and for other files.
std::string declared_encoding(const std::string& path, std::string_view bytes);

/// Nothing if an encoding is unknown or the text does not fit it.
std::optional<std::string> recode(std::string_view text, const std::string& from, const std::string& to);

/// Whether `bytes` start with the byte order mark of UTF-16, as what Windows PowerShell redirects does.
bool is_utf16(std::string_view bytes);

}  // namespace tilescope
