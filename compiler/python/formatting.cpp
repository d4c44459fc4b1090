// Values as text: repr, str, format specifiers, `%` and str.format.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "compiler/python/evaluator.h"
#include "compiler/python/literals.h"
#include "compiler/python/runtime.h"
#include "compiler/python/utf8.h"

namespace tilescope::python {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

/// Removes and returns the leading run of characters from `set`.
std::string_view take_all(std::string_view& text, std::string_view set) {
  const std::string_view run = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(run.size());
  return run;
}

std::string magnitude_digits(Int value, int base) {
  std::string digits;
  do {
    digits.insert(digits.begin(), "0123456789abcdef"[std::abs(static_cast<int>(value % base))]);
    value /= base;
  } while (value != 0);
  return digits;
}

std::string float_repr(double value) {
  if (std::isnan(value)) return "nan";
  const double size = std::abs(value);
  const bool is_fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 32> buffer{};
  char* const end = std::to_chars(buffer.begin(), buffer.end(), value,
                                  is_fixed ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string text(buffer.begin(), end);
  return is_fixed && !is_one_of('.', text) ? text + ".0" : text;
}

std::string quoted(std::string_view text) {
  const char quote = is_one_of('\'', text) && !is_one_of('"', text) ? '"' : '\'';
  std::string result(1, quote);
  for (const char c : text) {
    if (const size_t index = std::string_view("\n\r\t\\").find(c); index != std::string_view::npos || c == quote) {
      result += {'\\', c == quote ? quote : "nrt\\"[index]};
    } else if (static_cast<unsigned char>(c) < ' ' || c == 0x7F) {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result + quote;
}

void append_item(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
  if (list.size() > (1 << 16)) throw InputError("limit", "the value is too large to print");
}

std::string listed(const Values& items) {
  std::string list;
  for (const Value& item : items) append_item(list, repr(item));
  return list;
}

struct Spec {
  std::string fill = " ";
  char align = 0;
  char sign = '-';
  bool alternate = false;
  bool zeros = false;
  int width = 0;
  char grouping = 0;
  int precision = -1;
  char type = 0;
};

int take_count(std::string_view& text) {
  const std::string_view digits = take_all(text, kDigits);
  if (digits.size() > 4) throw InputError("limit", "a format's width and precision must be under 10000");
  return static_cast<int>(parse_digits(digits, 10).value_or(0));
}

Spec parse_spec(std::string_view whole) {
  std::string_view text = whole;
  const auto take_one = [&](std::string_view set) {
    const char c = text.empty() ? '\0' : text[0];
    return is_one_of(c, set) && take(text, c) ? c : '\0';
  };
  Spec spec;
  const size_t first = first_code_point(text).bytes;
  const bool has_fill = text.size() > first && is_one_of(text[first], "<>=^");
  if (has_fill) spec.fill = text.substr(0, first);
  text.remove_prefix(has_fill ? first : 0);
  spec.align = take_one("<>=^");
  if (const char sign = take_one("+- ")) spec.sign = sign;
  spec.alternate = take(text, '#');
  spec.zeros = take(text, '0');
  if (spec.zeros && !has_fill) spec.fill = "0";
  spec.width = take_count(text);
  spec.grouping = take_one(",_");
  if (take(text, '.')) spec.precision = take_count(text);
  spec.type = take_one("sdboxXeEfFgG%");
  if (!text.empty() || (spec.zeros && spec.grouping != 0)) fail_unsupported(fmt::format("the format '{}'", whole));
  return spec;
}

std::string padded(const Spec& spec, char default_align, const std::string& prefix, const std::string& body) {
  const char align = spec.align != 0 ? spec.align : default_align;
  const int missing = std::max(0, spec.width - static_cast<int>(prefix.size() + count_code_points(body)));
  const int before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  std::string left;
  std::string right;
  for (int i = 0; i < missing; ++i) (i < before ? left : right) += spec.fill;
  return (align == '=' ? prefix + left : left + prefix) + body + right;
}

std::string float_digits(double size, const Spec& spec) {
  const int precision = spec.precision < 0 ? 6 : spec.precision;
  if (spec.alternate) fail_unsupported("'#' in the format of a float");
  if (spec.type == '%') return fmt::format("{:.{}f}%", size * 100, precision);
  if (is_one_of(spec.type, "fF")) return fmt::format("{:.{}f}", size, precision);
  if (is_one_of(spec.type, "eE")) return fmt::format("{:.{}e}", size, precision);
  if (spec.type == 0 && spec.precision < 0) return float_repr(size);
  std::string text = fmt::format("{:.{}g}", size, std::max(precision, 1));
  if (spec.type != 0 || text.find_first_not_of(kDigits) != std::string::npos) return text;
  if (static_cast<int>(text.size()) < precision) return text + ".0";
  // With no room left for the ".0", Python turns to an exponent.
  const std::string rest = text.substr(1, text.find_last_not_of('0'));
  return fmt::format("{}{}{}e+{:02}", text[0], rest.empty() ? "" : ".", rest, text.size() - 1);
}

std::string format_number(const Value& value, const Spec& spec) {
  const double number = *value.as_number();
  std::string prefix = std::signbit(number) && !std::isnan(number) ? "-"
                       : spec.sign == '-'                          ? ""
                                                                   : std::string{spec.sign};
  const int base = spec.type == 'b' ? 2 : spec.type == 'o' ? 8 : is_one_of(spec.type, "xX") ? 16 : 10;
  const bool as_integer = is_one_of(spec.type, "dboxX") || (spec.type == 0 && value.as_integer());
  if (spec.type == 's' || (as_integer && (!value.as_integer() || spec.precision >= 0))) {
    raise("ValueError", fmt::format("the format does not suit a value of type '{}'", type_name(value)));
  }
  std::string body = as_integer ? magnitude_digits(*value.as_integer(), base) : float_digits(std::abs(number), spec);
  if (spec.alternate && base != 10) prefix += {'0', spec.type};
  if (spec.grouping != 0) {
    const int group = base == 10 ? 3 : 4;
    const auto whole =
        static_cast<int>(as_integer ? body.size() : std::min(body.find_first_not_of(kDigits), body.size()));
    for (int i = whole - group; i > 0; i -= group) body.insert(i, 1, spec.grouping);
  }
  if (is_one_of(spec.type, "XEFG")) {
    for (char& c : body) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
  }
  return padded(spec, spec.zeros ? '=' : '>', prefix, body);
}

/// One `%` conversion, after the percent sign.
std::string percent_field(std::string_view& text, const Value& value) {
  const std::string_view flags = take_all(text, "-+ #0");
  const std::string size(take_all(text, "0123456789."));
  const char type = text.empty() ? ' ' : text[0];
  if (!is_one_of(type, "srdioxXeEfFgG")) fail_unsupported(fmt::format("the conversion '%{}'", type));
  text.remove_prefix(1);
  const bool left = is_one_of('-', flags);
  if (type == 's' || type == 'r') return format_field(value, type, (left ? "<" : ">") + size);
  std::string spec = left ? "<" : "";
  if (is_one_of('+', flags) || is_one_of(' ', flags)) spec += is_one_of('+', flags) ? '+' : ' ';
  if (is_one_of('#', flags)) spec += '#';
  if (is_one_of('0', flags) && !left) spec += '0';
  if (!is_one_of(type, "di")) return format(value, spec + size + type);
  return format(value.is<double>() ? float_to_integer(value.as<double>()) : value, spec + size + 'd');
}

Value field_value(std::string_view name, const Arguments& arguments, size_t& automatic) {
  if (name.find_first_not_of(kDigits) == std::string_view::npos) {
    return subscript(Value::tuple(arguments.positional),
                     name.empty() ? automatic++ : parse_digits(name, 10).value_or(0));
  }
  for (const auto& [keyword, value] : arguments.keywords) {
    if (keyword == name) return value;
  }
  fail_unsupported(fmt::format("the field '{}', which is not an argument's name,", name));
}

}  // namespace

std::string repr(const Value& value) {
  const Recursion recursion;
  spend(kStepCost);
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* integer = value.get_if<Int>()) return (*integer < 0 ? "-" : "") + magnitude_digits(*integer, 10);
  if (const auto* real = value.get_if<double>()) return float_repr(*real);
  if (const auto* text = value.get_if<std::string>()) return quoted(*text);
  if (const auto* dtype = value.get_if<DType>()) return std::string(triton_name_of(*dtype));
  if (const auto* name = value.get_if<External>()) return name->name;
  if (const auto* object = value.get_if<Object>()) return object->repr();
  if (const auto* function = value.get_if<Function>()) return "<function " + function->name() + ">";
  if (const auto* module = value.get_if<Module>()) return "<module " + quoted(path_of(*module)) + ">";
  if (const auto* list = value.get_if<List>()) return "[" + listed(list->items) + "]";
  if (const auto* tuple = value.get_if<Tuple>())
    return "(" + listed(tuple->items) + (tuple->items.size() == 1 ? ",)" : ")");
  if (const auto* set = value.get_if<Set>()) return set->items.empty() ? "set()" : "{" + listed(set->items) + "}";
  if (const auto* slice = value.get_if<Slice>())
    return "slice(" + listed({slice->start, slice->stop, slice->step}) + ")";
  if (const auto* range = value.get_if<Range>()) {
    return fmt::format("range({}, {}{})", range->start, range->stop, range->step == 1 ? "" : ", " + repr(range->step));
  }
  if (value.is_none()) return "None";
  std::string entries;
  for (const auto& [key, item] : value.as<Dict>().items) append_item(entries, repr(key) + ": " + repr(item));
  return "{" + entries + "}";
}

std::string str(const Value& value) {
  const Value shown = plain(value);
  require_known(shown);
  std::string text = shown.is<std::string>() ? shown.as<std::string>() : repr(shown);
  reserve_text(text.size());
  return text;
}

std::string format(const Value& value, std::string_view spec) {
  if (spec.empty()) return str(value);
  const Spec parsed = parse_spec(spec);
  if (value.as_number()) return format_number(value, parsed);
  std::string text = str(value);
  if (parsed.type != 0 && parsed.type != 's') {
    raise("ValueError", fmt::format("the format '{}' does not suit a value of type '{}'", spec, type_name(value)));
  }
  if (parsed.precision >= 0) text = str(subscript(text, Slice{0, parsed.precision}));
  return padded(parsed, '<', "", text);
}

std::string format_field(const Value& value, char conversion, std::string_view spec) {
  if (conversion == 0) return format(value, spec);
  require_known(value);
  const std::string text = conversion == 's' ? str(value) : repr(value);
  if (conversion == 'a' && count_code_points(text) != text.size()) fail_unsupported("'!a' of text beyond ASCII");
  return format(text, spec);
}

std::string percent_format(std::string_view text, const Value& values) {
  const Values items = values.is<Tuple>() ? *values.items() : Values{values};
  size_t used = 0;
  std::string result;
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c != '%' || take(text, '%')) {
      result += c;
      continue;
    }
    if (used == items.size()) fail_type("not enough arguments for format string");
    result += percent_field(text, items[used++]);
    reserve_text(result.size());
  }
  if (used < items.size()) fail_type("not all arguments converted during string formatting");
  return result;
}

std::string brace_format(std::string_view text, const Arguments& arguments) {
  size_t automatic = 0;
  std::string result;
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (!is_one_of(c, "{}") || take(text, c)) {
      result += c;
      continue;
    }
    const size_t end = text.find('}');
    if (c == '}' || end == std::string_view::npos) raise("ValueError", "single brace in format string");
    std::string_view field = text.substr(0, end);
    text.remove_prefix(end + 1);
    const std::string_view name = field.substr(0, field.find_first_of("!:"));
    field.remove_prefix(name.size());
    const char conversion = take(field, '!') && !field.empty() ? field[0] : '\0';
    take(field, conversion);
    take(field, ':');
    result += format_field(field_value(name, arguments, automatic), conversion, field);
    reserve_text(result.size());
  }
  return result;
}

}  // namespace tilescope::python
