#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "core/dtype.h"

// Whatever comes from a user's files enters generated code only through these.

namespace tilescope::exporting {

/// Letters, digits and underscores, starting with a letter, and no word that Python, C or a launcher reserves.
std::string identifier_for(std::string_view name);

/// Gives each name an identifier of its own, the same whenever it is asked.
class Identifiers {
 public:
  const std::string& of(const std::string& name);

 private:
  std::map<std::string, std::string> given_;
  std::set<std::string> taken_;
};

std::string python_string(std::string_view text);
/// A bytes literal that keeps the text's lines.
std::string python_block(std::string_view bytes);
/// An expression that gives the bytes, given `import base64`.
std::string python_base64(std::string bytes);
std::string python_real(double value);
/// The name of a dtype in `torch`.
std::string_view torch_name(DType dtype);

std::string c_string(std::string_view text);
std::string c_integer(int64_t value);
std::string c_real(double value);

/// One line that can end no comment or docstring, in any of the languages.
std::string comment_text(std::string_view text);

/// The text of a file of resources/export.
std::string runtime_text(const std::string& name);

}  // namespace tilescope::exporting
