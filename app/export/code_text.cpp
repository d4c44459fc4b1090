#include "app/export/code_text.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/file.h"
#include "core/json_archive.h"
#include "core/launch_text.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

constexpr std::string_view kReserved =
    // Python, and PyTorch's schemas.
    " False None True and as assert async await break class continue def del elif else except finally for from global"
    " if import in is lambda nonlocal not or pass raise return try while with yield self Ellipsis NoneType"
    // torch.compile passes an operator's arguments by keyword, beside these of its own.
    " ctx dispatch_key mode"
    // What an operator's own code names.
    " Any NamedTuple OPERATOR RuntimeError TypeError ValueError abs all base64 bytes cdiv ctypes dict enumerate"
    " functools getattr isinstance len list math max min next_power_of_2 property range reversed sorted str struct sum"
    " threading torch tuple zip"
    // C and C++.
    " alignas alignof and_eq asm auto bitand bitor bool case catch char char8_t char16_t char32_t co_await co_return"
    " co_yield compl concept const const_cast consteval constexpr constinit decltype default delete do double"
    " dynamic_cast enum explicit export extern false float friend goto inline int long mutable namespace new noexcept"
    " not_eq nullptr operator or_eq private protected public register reinterpret_cast requires restrict short signed"
    " sizeof static static_assert static_cast switch template this thread_local throw true typedef typeid typename"
    " typeof union unsigned using virtual void volatile wchar_t xor xor_eq"
    // Macros, and what a launcher's header names.
    " EOF NULL errno linux unix stdin stdout stderr int64_t tilescope_stream tilescope_tensor ";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

std::string python_escape(char c) { return fmt::format("\\x{:02x}", static_cast<unsigned char>(c)); }

}  // namespace

std::string identifier_for(std::string_view name) {
  std::string identifier;
  for (const char c : name) {
    if (is_letter(c) || is_digit(c)) {
      identifier += c;
    } else if (!identifier.empty() && identifier.back() != '_') {
      identifier += '_';
    }
  }
  while (identifier.ends_with('_') && !name.ends_with('_')) identifier.pop_back();
  if (identifier.empty() || is_digit(identifier.front())) identifier.insert(0, "x");
  return is_listed(kReserved, identifier) ? identifier + "_" : identifier;
}

const std::string& Identifiers::of(const std::string& name) {
  const auto [entry, is_new] = given_.try_emplace(name);
  if (!is_new) return entry->second;
  const std::string plain = entry->second = identifier_for(name);
  for (int count = 2; !taken_.insert(entry->second).second; ++count) entry->second = fmt::format("{}_{}", plain, count);
  return entry->second;
}

std::string python_string(std::string_view text) {
  std::string literal = "\"";
  bool is_ascii = true;
  for (const char c : text) {
    is_ascii = is_ascii && static_cast<unsigned char>(c) < 128;
    if (c == '"' || c == '\\') literal += '\\';
    literal += is_printable(c) ? std::string(1, c) : python_escape(c);
  }
  literal += '"';
  return is_ascii ? literal : "b" + literal + ".decode(errors=\"surrogateescape\")";
}

std::string python_block(std::string_view bytes) {
  std::string literal = "b'''\\\n";
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    const bool may_close = c == '\'' && (i + 1 == bytes.size() || bytes[i + 1] == '\'');
    if (may_close || c == '\\') literal += '\\';
    literal += is_printable(c) || c == '\n' ? std::string(1, c) : python_escape(c);
  }
  return literal + "'''";
}

std::string python_base64(std::string bytes) {
  constexpr size_t kWidth = 120;
  const std::string quoted = JsonArchive::write([&](JsonArchive& json) { json.base64(bytes); });
  const std::string_view digits = std::string_view(quoted).substr(1, quoted.size() - 2);
  std::string text = "base64.b64decode(\"\"\"\n";
  for (size_t start = 0; start < digits.size(); start += kWidth) (text += digits.substr(start, kWidth)) += '\n';
  return text + "\"\"\")";
}

std::string python_real(double value) {
  return std::isfinite(value) ? spell_real(value) : fmt::format("float(\"{}\")", value);
}

std::string_view torch_name(DType dtype) {
  constexpr std::array<std::string_view, 15> kNames{"bool",        "int8",    "int16",    "int32",   "int64",
                                                    "uint8",       "uint16",  "uint32",   "uint64",  "float8_e4m3fn",
                                                    "float8_e5m2", "float16", "bfloat16", "float32", "float64"};
  return kNames[static_cast<size_t>(dtype)];
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    // Two question marks start a trigraph.
    if (c == '"' || c == '\\' || c == '?') literal += '\\';
    literal += is_printable(c) ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

std::string c_integer(int64_t value) { return value == INT64_MIN ? "INT64_MIN" : std::to_string(value); }

std::string c_real(double value) {
  if (std::isnan(value)) return "NAN";
  return std::isfinite(value) ? spell_real(value) : value < 0 ? "-INFINITY" : "INFINITY";
}

std::string comment_text(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const char before = line.empty() ? ' ' : line.back();
    if ((before == '*' && c == '/') || (before == '/' && c == '*')) line += ' ';
    line += is_printable(c) && c != '\\' && c != '"' && c != '?' ? c : '_';
  }
  return line;
}

std::string runtime_text(const std::string& name) { return read_file(paths::resources() + "/export/" + name); }

}  // namespace tilescope::exporting
