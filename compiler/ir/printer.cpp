#include "compiler/ir/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <unordered_map>
#include <unordered_set>

#include "core/roundoff.h"
#include "core/text.h"

namespace tilescope::ir {
namespace {

/// A header wider than this gets a line for each parameter.
constexpr size_t kHeaderWidth = 100;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c >= 0x80; }

bool is_word(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 && text.front() != '.' &&
         std::ranges::all_of(text, is_word_character);
}

std::string word_or_quoted(std::string_view text) {
  if (is_word(text) && text != "inf" && text != "nan") return std::string(text);
  std::string quoted = "\"";
  for (char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

/// Few digits that read back as `value` in `dtype`, never looking like an integer.
std::string float_text(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  const bool whole = value == std::trunc(value) && std::abs(value) < 1e9;
  for (int digits = 1; !whole && digits < 10; ++digits) {
    const double shorter = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    if (rounded_to(dtype, shorter) == value) {
      value = shorter;
      break;
    }
  }
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string attribute_text(const AttrValue& value, DType dtype = DType::F64) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return dtype == DType::U64 ? std::to_string(static_cast<uint64_t>(*integer)) : std::to_string(*integer);
  }
  if (const auto* real = std::get_if<double>(&value)) return float_text(*real, is_float(dtype) ? dtype : DType::F64);
  if (const auto* text = std::get_if<std::string>(&value)) return word_or_quoted(*text);
  std::vector<std::string> items;
  for (int64_t item : std::get<std::vector<int64_t>>(value)) items.push_back(std::to_string(item));
  return "[" + join(items, ",") + "]";
}

bool is_flag(const Attribute& attribute) {
  const bool named = attribute.key == Attr::Approximate || attribute.key == Attr::PropagateNan ||
                     attribute.key == Attr::TowardZero || attribute.key == Attr::Reverse ||
                     attribute.key == Attr::Volatile || attribute.key == Attr::Overlaps;
  return named && attribute.value == AttrValue(int64_t{1});
}

std::string braced(const std::vector<std::string>& items) {
  return items.empty() ? "" : " {" + join(items, ", ") + "}";
}

class Printer {
 public:
  Printer(const Kernel& kernel, const PrintOptions& options)
      : kernel_(kernel), options_(options), names_(kernel.value_count()) {}

  Listing print() {
    print_header();
    print_block(kernel_.body, 1, kernel_.loc);
    add_line(0, "}", kernel_.loc);
    return std::move(listing_);
  }

 private:
  void add_line(int depth, const std::string& text, Loc loc) {
    listing_.lines.push_back(
        {std::string(2 * depth, ' ') + text, kernel_.location(loc).position, kernel_.callers(loc)});
  }

  /// Values get their names as they first appear, so the text does not depend on what passes have deleted.
  std::string name(Value value) {
    if (index_of(value) >= names_.size()) return "%?";
    std::string& chosen = names_[index_of(value)];
    if (chosen.empty()) chosen = "%" + fresh_name(kernel_.name_of(value));
    return chosen;
  }

  std::string fresh_name(std::string wanted) {
    std::ranges::replace_if(wanted, [](unsigned char c) { return !is_word_character(c); }, '_');
    if (!is_word(wanted)) return std::to_string(next_number_++);
    std::string candidate = wanted;
    while (!taken_.insert(candidate).second) candidate = fmt::format("{}.{}", wanted, ++suffixes_[wanted]);
    return candidate;
  }

  std::string names(const std::vector<Value>& values) {
    std::vector<std::string> parts;
    for (Value value : values) parts.push_back(name(value));
    return join(parts, ", ");
  }

  std::string type_text(Value value) const {
    const std::string note = options_.annotate ? options_.annotate(value) : "";
    return to_string(kernel_.type(value)) + (note.empty() || note.front() == ' ' ? "" : " ") + note;
  }

  std::vector<std::string> declarations(const Block& block) {
    std::vector<std::string> parts;
    for (Value argument : block.arguments) parts.push_back(name(argument) + ": " + type_text(argument));
    return parts;
  }

  void print_header() {
    std::vector<std::string> parts = declarations(kernel_.body);
    for (size_t i = 0; i < std::min(parts.size(), kernel_.parameters.size()); ++i) {
      const ParameterFacts& facts = kernel_.parameters[i];
      std::vector<std::string> items;
      if (facts.divisor != 1) items.push_back(fmt::format("divisor={}", facts.divisor));
      if (facts.alias_of >= 0) items.push_back(fmt::format("alias_of={}", facts.alias_of));
      if (facts.negative) items.emplace_back("negative");
      parts[i] += braced(items);
    }
    const std::string opening = "kernel " + word_or_quoted(kernel_.name) + "(";
    const std::string whole = opening + join(parts, ", ") + ") {";
    if (whole.size() <= kHeaderWidth || parts.empty()) return add_line(0, whole, kernel_.loc);
    add_line(0, opening, kernel_.loc);
    for (size_t i = 0; i < parts.size(); ++i) add_line(2, parts[i] + (i + 1 < parts.size() ? "," : ") {"), kernel_.loc);
  }

  std::string op_text(const Op& op) {
    std::string text = op.results.empty() ? "" : names(op.results) + " = ";
    text += name_of(op.opcode);
    if (!op.operands.empty()) text += " " + names(op.operands);
    std::vector<std::string> items;
    for (const Attribute& attribute : op.attributes) {
      if (op.opcode == Opcode::Constant && attribute.key == Attr::Value && op.results.size() == 1) {
        text += " " + attribute_text(attribute.value, kernel_.type(op.result()).dtype);
      } else {
        items.emplace_back(name_of(attribute.key));
        if (!is_flag(attribute)) items.back() += "=" + attribute_text(attribute.value);
      }
    }
    text += braced(items);
    for (size_t i = 0; i < op.results.size(); ++i) text += (i == 0 ? " : " : ", ") + type_text(op.results[i]);
    return text;
  }

  static bool is_bare_yield(const Op& op) { return op.opcode == Opcode::Yield && op.operands.empty(); }

  static bool is_empty(const Block& block) {
    return block.arguments.empty() && block.ops.size() == 1 && is_bare_yield(block.ops.front());
  }

  /// An op without a location, such as a yield that a pass made, links to the op around it.
  void print_block(const Block& block, int depth, Loc around) {
    for (const Op& op : block.ops) {
      if (&op == &block.ops.back() && is_bare_yield(op)) break;
      print_op(op, depth, op.loc == Loc::Unknown ? around : op.loc);
    }
  }

  void print_op(const Op& op, int depth, Loc loc) {
    std::string text = op_text(op);
    for (const Block& region : op.regions) {
      if (&region != &op.regions.front()) {
        if (op.opcode == Opcode::If && is_empty(region)) break;
        text += op.opcode == Opcode::If ? " else" : " do";
      }
      if (!region.arguments.empty()) text += " (" + join(declarations(region), ", ") + ")";
      add_line(depth, text + " {", loc);
      print_block(region, depth + 1, loc);
      text = "}";
    }
    add_line(depth, text, loc);
  }

  const Kernel& kernel_;
  const PrintOptions& options_;
  Listing listing_{.name = "tile"};
  std::vector<std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> suffixes_;
  int next_number_ = 0;
};

}  // namespace

Listing print(const Kernel& kernel, const PrintOptions& options) { return Printer(kernel, options).print(); }

std::string to_string(const Kernel& kernel) {
  std::string text;
  for (const ListingLine& line : print(kernel).lines) text += line.text + "\n";
  return text;
}

}  // namespace tilescope::ir
