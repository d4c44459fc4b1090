#include "app/gui/models/field_text.h"

#include <algorithm>
#include <sstream>

#include "core/diagnostic.h"
#include "core/dtype.h"
#include "core/split_list.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

using Kind = TomlValue::Kind;

TomlValue string_of(std::string_view text) { return {.kind = Kind::String, .text = std::string(text)}; }

std::optional<std::vector<std::string_view>> bracketed_items(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']') ? split_items(text.substr(1, text.size() - 2)) : std::nullopt;
}

TomlValue expression_value(std::string_view text);

TomlValue list_of(const std::vector<std::string_view>& items) {
  TomlValue list{.kind = Kind::List};
  for (const std::string_view item : items) {
    // As in the file and in `--set`, ["M", "K"] holds names.
    const std::optional<TomlValue> quoted = item.starts_with('"') ? parse_toml_value(item) : std::nullopt;
    list.children.push_back(quoted ? *quoted : expression_value(item));
  }
  return list;
}

TomlValue expression_value(std::string_view text) {
  if (text == "True" || text == "False") text = text == "True" ? "true" : "false";
  if (const auto items = bracketed_items(text)) return list_of(*items);
  const std::optional<TomlValue> value = parse_toml_value(text);
  if (text.starts_with('{') && !value) {
    throw InputError("syntax", R"(this is not a TOML table; write one as in { dtype = "i64", value = 7 })");
  }
  // 2048-10-10 is a subtraction, and no date.
  const bool is_date = text.find_first_of("-:", 1) != text.npos && text.find_first_of("eE") == text.npos;
  return value && (value->kind == Kind::Table || (value->kind == Kind::Plain && !is_date)) ? *value : string_of(text);
}

std::string expression_text(const TomlValue& value) {
  if (value.kind != Kind::List) return setting_of(value);
  std::vector<std::string> items;
  for (const TomlValue& item : value.children) {
    const std::string text = expression_text(item);
    const auto parts = split_items(text);
    const bool reads_back = parts && parts->size() == 1 && parts->front() == text && !text.starts_with('"');
    items.push_back(reads_back ? text : item.spelled());
  }
  return "[" + join(items, ", ") + "]";
}

TomlValue extents_value(std::string_view text, const TomlValue* old) {
  const auto items = split_items(text);
  if (!items || bracketed_items(text)) return expression_value(text);
  const bool was_expression = old != nullptr && old->kind != Kind::List;
  const bool is_tuple =
      text.ends_with(".shape") || text.ends_with(".stride()") || (text.starts_with('(') && text.find(',') != text.npos);
  return items->size() == 1 && (was_expression || is_tuple) ? expression_value(text) : list_of(*items);
}

TomlValue flags_value(std::string_view text) {
  if (const auto list = parse_toml_value(text); list && list->kind == Kind::List) return *list;
  TomlValue flags{.kind = Kind::List};
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) flags.children.push_back(string_of(word));
  return flags;
}

std::string flags_text(const TomlValue& value) {
  std::vector<std::string> words;
  for (const TomlValue& flag : value.children) words.push_back(flag.text);
  const std::string text = join(words, " ");
  return flags_value(text).spelled() == value.spelled() ? text : value.spelled();
}

std::optional<TomlValue> tensor_value(std::string_view text, const TomlValue* old) {
  const bool was_tensor = old != nullptr && is_tensor(*old);
  const size_t bracket = std::min(text.find('['), text.size());
  const std::string_view dtype = trim(text.substr(0, bracket));
  const std::optional<DType> known = parse_dtype(dtype);
  const bool is_short_name = known && name_of(*known) == dtype;
  const bool has_shape = bracket < text.size();
  // A slip in a tensor's field must not replace the whole tensor with an expression.
  const bool means_tensor = has_shape
                                ? is_short_name || (was_tensor && (!dtype.empty() || old->find("dtype") == nullptr))
                                : was_tensor && known;
  if (text.starts_with('{') || !means_tensor) return std::nullopt;
  TomlValue tensor = was_tensor ? *old : TomlValue();
  if (!dtype.empty()) tensor.put("dtype", string_of(dtype));
  if (!has_shape) return tensor;
  const auto items = bracketed_items(text.substr(bracket));
  if (!items) throw InputError("syntax", "the brackets do not pair up; write a tensor as in f16[M, K]");
  const bool is_unpacked = items->size() == 1 && items->front().starts_with('*');
  tensor.put("shape", is_unpacked ? string_of(items->front().substr(1)) : list_of(*items));
  return tensor;
}

std::string tensor_text(const TomlValue& tensor) {
  const TomlValue* dtype = tensor.find("dtype");
  const TomlValue* shape = tensor.find("shape");
  const std::string extents = shape == nullptr            ? ""
                              : shape->kind == Kind::List ? expression_text(*shape)
                                                          : "[*" + setting_of(*shape) + "]";
  return (dtype != nullptr ? setting_of(*dtype) : "") + extents;
}

}  // namespace

bool is_tensor(const TomlValue& value) {
  const auto has = [&](std::string_view key) { return value.find(key) != nullptr; };
  return (has("dtype") || has("shape") || has("view_of")) && !has("value") && !has("descriptor");
}

std::string field_text(const TomlValue& value, FieldType type) {
  if (type == FieldType::Flags) return flags_text(value);
  return type == FieldType::Value && is_tensor(value) ? tensor_text(value) : expression_text(value);
}

TomlValue field_value(std::string_view typed, FieldType type, const TomlValue* old) {
  typed = trim(typed);
  if (type == FieldType::Flags) return flags_value(typed);
  if (type == FieldType::Extents) return extents_value(typed, old);
  if (type == FieldType::Words) {
    const std::optional<TomlValue> quoted = parse_toml_value(typed);
    return quoted && quoted->kind == Kind::String ? *quoted : string_of(typed);
  }
  const std::optional<TomlValue> tensor = tensor_value(typed, old);
  return tensor ? *tensor : expression_value(typed);
}

std::string setting_of(const TomlValue& value) { return value.kind == Kind::String ? value.text : value.spelled(); }

TomlValue value_of_setting(std::string_view expression) {
  expression = trim(expression);
  const std::optional<TomlValue> value = parse_toml_value(expression);
  if (value && (value->kind == Kind::List || value->kind == Kind::Table)) return *value;
  // Any other list is Python's, in which quotes make strings.
  return expression.starts_with('[') || expression.starts_with('{') ? string_of(expression)
                                                                    : expression_value(expression);
}

}  // namespace tilescope::gui
