#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

using TomlPath = std::vector<std::string>;

/// A TOML value, and the bytes of the text that spell it.
struct TomlValue {
  enum class Kind { String, Plain, List, Table };
  /// How it came to be: after `=` or in a list; by a `[header]`; as part of a dotted key; or as part of a header.
  enum class Form { Written, Header, Dotted, Implied };

  Kind kind = Kind::Table;
  Form form = Form::Written;
  std::string key;                  ///< In its table.
  std::string text;                 ///< A string's content, or a number, boolean or date as it is spelled.
  std::vector<TomlValue> children;  ///< In the order of the text.
  size_t start = 0;                 ///< Of its whole key, else the same as `begin`.
  size_t begin = 0;                 ///< Of the value, or of the header. The other forms have only a beginning.
  size_t end = 0;

  const TomlValue* find(std::string_view name) const;
  /// Into a table, in place of any member of that name.
  void put(const std::string& name, TomlValue member);
  /// On one line, and the same for every way to lay it out.
  std::string spelled() const;
};

/// A valid TOML text with the place of everything in it. toml++ keeps neither comments nor the form of a table.
struct TomlDocument {
  struct Span {
    size_t begin = 0;
    size_t end = 0;
  };

  std::string text;
  TomlValue root{.form = TomlValue::Form::Header};
  std::vector<Span> comments;

  /// Absent if the text is not valid.
  static std::optional<TomlDocument> parse(std::string text);

  const TomlValue* find(const TomlPath& path) const;
  /// The root, and as many of the values along `path` as there are.
  std::vector<const TomlValue*> chain(const TomlPath& path) const;
  /// Of the innermost entry or header there. Both count from 1, and the column counts code points.
  TomlPath path_at(int line, int column) const;
  /// From 1.
  int line_of(const TomlValue& value) const;
};

/// What may stand after `=`, and nothing more. Absent for anything else.
std::optional<TomlValue> parse_toml_value(std::string_view text);

}  // namespace tilescope
