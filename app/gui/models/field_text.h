#pragma once

// What a field of the launch form shows and takes: a launch file's value, without the quotes that TOML needs.

#include <optional>
#include <string>

#include "core/toml_document.h"

namespace tilescope::gui {

enum class FieldType {
  Value,    ///< A number, an expression, a list of those, a tensor such as `f16[M, K]`, or an inline table.
  Extents,  ///< A list, whose brackets may be left out.
  Words,    ///< Text that stands for itself.
  Flags,    ///< Words with spaces between them.
};

bool is_tensor(const TomlValue& value);

/// Of a tensor, only the dtype and the shape.
std::string field_text(const TomlValue& value, FieldType type);

/// The value that `typed` means in a field that holds `old`, or null. A tensor keeps its other fields.
/// Throws InputError for what no launch file could hold; whether the value makes sense is for the compile to say.
TomlValue field_value(std::string_view typed, FieldType type, const TomlValue* old);

/// To and from the expression of a `--set`.
std::string setting_of(const TomlValue& value);
TomlValue value_of_setting(std::string_view expression);

}  // namespace tilescope::gui
