#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/diagnostic.h"

namespace tilescope::frontend {

/// A TOML value and where it was written. The members of a table are in the order of the file.
struct Node {
  enum class Kind { Bool, Integer, Float, String, List, Table };

  Kind kind = Kind::Table;
  int64_t integer = 0;  ///< Also of a Bool.
  double real = 0;
  std::string text;
  std::vector<Node> children;
  std::string key;  ///< For a member of a table.
  SourcePosition key_position;
  SourcePosition position;
  std::string origin;  ///< For a value that is in no file: where it came from, such as "--set n=4".

  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);
  /// Adds `member` to a table, in place of any with the same key.
  void put(Node member);
  std::vector<std::string> keys() const;

  /// "an integer", "a table".
  std::string_view describe() const;

  /// Throw InputError at the value, or at its key.
  [[noreturn]] void fail(const std::string& message, const std::string& code = "launch") const;
  [[noreturn]] void fail_at_key(const std::string& message, const std::string& code = "launch") const;

  /// Fails unless the node is of this kind, saying that `what` must be `form`.
  const Node& expect(Kind expected, std::string_view what, std::string_view form) const;
  /// Fails at the first member of a table that is not `known`. `where` completes "unknown key 'x' ...".
  void expect_keys(const std::vector<std::string>& known, std::string_view where) const;
};

/// Parses a TOML file. Throws InputError with code `syntax`.
Node parse_document(const std::string& path, std::string_view text);

/// Reads a value given outside any file: a TOML inline table, list or boolean, else a string holding an expression.
Node parse_value(std::string_view text, const std::string& origin, const SourcePosition& position = {});

/// "; did you mean 'x'?" if one of `known` is near `name`, else "; <lead> a, b, c".
std::string suggest_or_list(std::string_view name, const std::vector<std::string>& known, std::string_view lead);

}  // namespace tilescope::frontend
