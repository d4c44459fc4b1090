#include "compiler/python/literals.h"

#include <charconv>
#include <limits>

#include "compiler/python/utf8.h"

namespace tilescope::python {
namespace {

bool has_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

/// `rest` starts after the backslash. Returns how much of it the escape takes.
size_t append_escape(std::string_view rest, StringStyle style, ast::Constant& constant) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const char mark = rest.empty() ? '\0' : rest[0];
  if (mark == '\n') return 1;
  if (const size_t index = kLetters.find(mark); index != std::string_view::npos) {
    constant.text += kMeanings[index];
    return 1;
  }
  if (mark >= '0' && mark <= '7') {
    const std::string_view digits = rest.substr(0, 3).substr(0, rest.find_first_not_of("01234567"));
    append_code_point(constant.text, static_cast<char32_t>(*parse_digits(digits, 8)));
    return digits.size();
  }
  if (mark == 'x' || (!style.is_bytes && (mark == 'u' || mark == 'U'))) {
    const size_t count = mark == 'x' ? 2 : mark == 'u' ? 4 : 8;
    const std::optional<Int> value = parse_digits(rest.substr(1, count), 16);
    if (rest.size() <= count || !value || *value > 0x10FFFF) {
      throw InputError("syntax", std::string("malformed \\") + mark + " escape; write \\\\ for a backslash");
    }
    append_code_point(constant.text, static_cast<char32_t>(*value));
    return count + 1;
  }
  if (mark == 'N' && !style.is_bytes) {
    if (!rest.starts_with("N{") || !has_any(rest, "}")) {
      throw InputError("syntax", "malformed \\N escape; write \\\\ for a backslash");
    }
    constant.has_named_escape = true;
  }
  constant.text += '\\';
  return 0;
}

}  // namespace

std::optional<Int> parse_digits(std::string_view digits, int base) {
  if (digits.empty()) return std::nullopt;
  Int value = 0;
  for (const char c : digits) {
    const int letter = (c | 32) >= 'a' && (c | 32) <= 'z' ? (c | 32) - 'a' + 10 : base;
    const int digit = c >= '0' && c <= '9' ? c - '0' : letter;
    if (digit >= base || __builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value)) {
      return std::nullopt;
    }
  }
  return value;
}

std::optional<double> parse_float(std::string_view text) {
  if (text.empty() || has_any(text.substr(0, 1), "+-") || has_any(text, "(")) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if (error != std::errc::result_out_of_range) return value;
  const bool is_tiny = has_any(text, "eE") ? has_any(text, "-") : text.find_first_not_of('0') == text.find('.');
  return is_tiny ? 0 : std::numeric_limits<double>::infinity();
}

void read_number(std::string_view token, ast::Constant& constant) {
  using Type = ast::Constant::Type;
  std::string text(token);
  std::erase(text, '_');
  const std::string_view mark = std::string_view(text).substr(1, 1);
  const int base = has_any(mark, "xX") ? 16 : has_any(mark, "oO") ? 8 : has_any(mark, "bB") ? 2 : 10;
  if (base == 10 && has_any(text, ".eEjJ")) {
    constant.type = has_any(text, "jJ") ? Type::Imaginary : Type::Float;
    if (constant.type == Type::Imaginary) text.pop_back();
    constant.real = parse_float(text).value();
    return;
  }
  const std::optional<Int> value = parse_digits(std::string_view(text).substr(base == 10 ? 0 : 2), base);
  constant.type = value ? Type::Integer : Type::HugeInteger;
  constant.integer = value.value_or(0);
}

StringStyle style_of(std::string_view token) {
  const std::string_view prefix = token.substr(0, token.find_first_of("'\""));
  return {has_any(prefix, "rR"), has_any(prefix, "bB"), has_any(prefix, "fF")};
}

void append_string(std::string_view body, StringStyle style, ast::Constant& constant) {
  for (size_t i = 0; i < body.size(); ++i) {
    const char c = body[i];
    if (style.is_bytes && (c & 0x80) != 0)
      throw InputError("syntax", "bytes can only contain ASCII literal characters");
    if (c == '\\' && !style.is_raw) {
      i += append_escape(body.substr(i + 1), style, constant);
      continue;
    }
    constant.text += c;
    if (style.is_formatted && (c == '{' || c == '}') && i + 1 < body.size() && body[i + 1] == c) ++i;
  }
}

}  // namespace tilescope::python
