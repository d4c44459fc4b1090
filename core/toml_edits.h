#pragma once

// The smallest edits of a TOML text that change one value. Everything else keeps its bytes, and a comment whose place
// goes is moved to the line above. Each throws InputError, and changes nothing, if it cannot be made.

#include "core/toml_document.h"

namespace tilescope {

/// Adds whatever tables are missing on the way. A new key follows the last one of its table, in the same style.
void set_value(TomlDocument& document, const TomlPath& path, const TomlValue& value);

/// Does nothing if there is no such value.
void remove_value(TomlDocument& document, const TomlPath& path);

/// Whether the line on which the value begins ends with `# guessed`.
bool has_guess_mark(const TomlDocument& document, const TomlPath& path);
void remove_guess_mark(TomlDocument& document, const TomlPath& path);

}  // namespace tilescope
