// The methods of the built-in types.

#include <algorithm>
#include <cctype>
#include <cmath>

#include "compiler/python/cycles.h"
#include "compiler/python/runtime.h"
#include "compiler/python/utf8.h"

namespace tilescope::python {
namespace {

constexpr std::string_view kBlanks = " \t\n\r\f\v";
constexpr size_t kNowhere = std::string::npos;

std::string_view ascii(std::string_view text) {
  if (count_code_points(text) != text.size()) fail_unsupported("this method, on text beyond ASCII,");
  return text;
}

Value change_case(const Given& a, bool upper) {
  std::string text(ascii(a.text(0)));
  for (char& c : text) c = static_cast<char>(upper ? std::toupper(c) : std::tolower(c));
  return text;
}

Value strip(const Given& a, bool left, bool right) {
  const std::string_view set = a.get(1).is_none() ? kBlanks : ascii(a.text(1));
  std::string text = a.text(0);
  if (right) text.erase(text.find_last_not_of(set) + 1);
  if (left) text.erase(0, text.find_first_not_of(set));
  return text;
}

Value has_affix(const Given& a, bool at_start) {
  return std::ranges::any_of(a[1].is<Tuple>() ? *a[1].items() : Values{a[1]}, [&](const Value& affix) {
    const std::string& text = to_string(affix, "the argument");
    return at_start ? a.text(0).starts_with(text) : a.text(0).ends_with(text);
  });
}

/// An empty `separator` splits at runs of blanks.
Values split(std::string_view text, std::string_view separator, Int most) {
  Values parts;
  while (true) {
    spend(kStepCost);
    if (separator.empty()) text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    if (separator.empty() && text.empty()) return parts;
    const size_t end = most-- == 0 ? kNowhere : separator.empty() ? text.find_first_of(kBlanks) : text.find(separator);
    parts.emplace_back(std::string(text.substr(0, end)));
    if (end == kNowhere) return parts;
    text.remove_prefix(end + separator.size());
  }
}

const std::string& separator(const Given& a) {
  if (a.text(1).empty()) fail_unsupported("an empty separator");
  return a.text(1);
}

Value join(const std::string& between, const Values& parts) {
  Int size = 0;
  for (const Value& part : parts) size += to_string(part, "an item to join").size() + between.size();
  reserve_text(size);
  std::string text;
  for (const Value& part : parts) text += (&part == parts.data() ? "" : between) + part.as<std::string>();
  return text;
}

Value format_method(const Given& a) {
  Arguments arguments{*a[1].items()};
  spread_keywords(arguments, a[2]);
  return brace_format(a.text(0), arguments);
}

constexpr Native kStringMethods[]{
    {"lower", "self", [](const Given& a) { return change_case(a, false); }},
    {"upper", "self", [](const Given& a) { return change_case(a, true); }},
    {"strip", "self, chars?", [](const Given& a) { return strip(a, true, true); }},
    {"lstrip", "self, chars?", [](const Given& a) { return strip(a, true, false); }},
    {"rstrip", "self, chars?", [](const Given& a) { return strip(a, false, true); }},
    {"startswith", "self, prefix", [](const Given& a) { return has_affix(a, true); }},
    {"endswith", "self, suffix", [](const Given& a) { return has_affix(a, false); }},
    {"format", "self, *args, **kwargs", format_method},
    {"join", "self, iterable", [](const Given& a) { return join(a.text(0), iterate(a[1])); }},
    {"replace", "self, old, new", [](const Given& a) { return join(a.text(2), split(a.text(0), separator(a), -1)); }},
    {"count", "self, sub", [](const Given& a) { return Value(split(a.text(0), separator(a), -1).size() - 1); }},
    {"split", "self, sep?, maxsplit?",
     [](const Given& a) {
       return Value::list(split(a.text(0), a.get(1).is_none() ? "" : separator(a), a.has(2) ? a.integer(2) : -1));
     }},
    {"find", "self, sub",
     [](const Given& a) {
       const size_t place = a.text(0).find(a.text(1));
       return place == kNowhere ? Value(-1) : Value(count_code_points(a.text(0).substr(0, place)));
     }},
    {"removeprefix", "self, prefix",
     [](const Given& a) { return a.text(0).starts_with(a.text(1)) ? a.text(0).substr(a.text(1).size()) : a[0]; }},
    {"removesuffix", "self, suffix",
     [](const Given& a) {
       return a.text(0).ends_with(a.text(1)) ? a.text(0).substr(0, a.text(0).size() - a.text(1).size()) : a[0];
     }},
    {"isdigit", "self",
     [](const Given& a) { return Value(truth(a[0]) && ascii(a.text(0)).find_first_not_of("0123456789") == kNowhere); }},
};

Value index_of(const Given& a) {
  const Values& items = *a[0].items();
  for (size_t i = 0; i < items.size(); ++i) {
    if (equal(items[i], a[1])) return i;
  }
  raise("ValueError", fmt::format("{} is not in the {}", repr(a[1]), type_name(a[0])));
}

constexpr Native kSequenceMethods[]{
    {"index", "self, value", index_of},
    {"count", "self, value",
     [](const Given& a) {
       return Value(std::ranges::count_if(*a[0].items(), [&](const Value& item) { return equal(item, a[1]); }));
     }},
};

Value pop(const Value& container, const Value& index) {
  Value item = subscript(container, index);
  delete_item(container, index);
  return item;
}

/// Gives a list new items, and returns None as its methods do.
Value refill(const Value& list, Values items) {
  note_change(list);
  list.as<List>().items = std::move(items);
  return {};
}

Value extend(const Value& list, const Value& more) {
  binary_in_place(BinaryOperator::Add, list, more);
  return {};
}

constexpr Native kListMethods[]{
    {"append", "self, object", [](const Given& a) { return extend(a[0], Value::tuple({a[1]})); }},
    {"extend", "self, iterable", [](const Given& a) { return extend(a[0], a[1]); }},
    {"copy", "self", [](const Given& a) { return Value::list(iterate(a[0])); }},
    {"clear", "self", [](const Given& a) { return refill(a[0], {}); }},
    {"pop", "self, index?", [](const Given& a) { return pop(a[0], a.get(1, -1)); }},
    {"reverse", "self", [](const Given& a) { return refill(a[0], iterate(subscript(a[0], Slice{{}, {}, -1}))); }},
    {"sort", "self, *, key?, reverse?",
     [](const Given& a) { return refill(a[0], sorted(iterate(a[0]), a.get(1), truth(a.get(2)))); }},
    {"remove", "self, value",
     [](const Given& a) {
       delete_item(a[0], index_of(a));
       return Value();
     }},
    {"insert", "self, index, object",
     [](const Given& a) {
       Values items = iterate(a[0]);
       items.insert(items.begin() + subscript(a[0], Slice{0, a.integer(1)}).items()->size(), a[2]);
       return refill(a[0], std::move(items));
     }},
};

Value entries(const Given& a, bool with_keys) {
  reserve_items(length_of(a[0]));
  Values items;
  for (const auto& [key, value] : a[0].as<Dict>().items)
    items.push_back(with_keys ? Value::tuple({key, value}) : value);
  return Value::list(std::move(items));
}

Value get_entry(const Given& a) {
  const Value* entry = find_entry(a[0].as<Dict>(), a[1]);
  return entry != nullptr ? *entry : a.get(2);
}

constexpr Native kDictMethods[]{
    {"get", "self, key, default?", get_entry},
    {"keys", "self", [](const Given& a) { return Value::list(iterate(a[0])); }},
    {"values", "self", [](const Given& a) { return entries(a, false); }},
    {"items", "self", [](const Given& a) { return entries(a, true); }},
    {"copy", "self", [](const Given& a) { return binary(BinaryOperator::BitOr, a[0], Dict{}); }},
    {"pop", "self, key, default?",
     [](const Given& a) { return a.has(2) && !contains(a[0], a[1]) ? a[2] : pop(a[0], a[1]); }},
    {"setdefault", "self, key, default?",
     [](const Given& a) {
       set_item(a[0], a[1], get_entry(a));
       return get_entry(a);
     }},
    {"update", "self, *others, **kwargs",
     [](const Given& a) {
       note_change(a[0]);
       for (const Value& other : *a[1].items()) update_entries(a[0].as<Dict>(), other);
       update_entries(a[0].as<Dict>(), a[2]);
       return Value();
     }},
};

constexpr Native kSetMethods[]{
    {"add", "self, item",
     [](const Given& a) {
       binary_in_place(BinaryOperator::BitOr, a[0], make_set({a[1]}));
       return Value();
     }},
};

Value count_bits(const Given& a, bool only_ones) {
  int count = 0;
  for (Int rest = a.integer(0); rest != 0; rest /= 2) count += !only_ones || rest % 2 != 0 ? 1 : 0;
  return count;
}

constexpr Native kIntegerMethods[]{
    {"bit_length", "self", [](const Given& a) { return count_bits(a, false); }},
    {"bit_count", "self", [](const Given& a) { return count_bits(a, true); }},
};

constexpr Native kFloatMethods[]{
    {"is_integer", "self", [](const Given& a) { return Value(std::fmod(a.number(0), 1) == 0); }},
};

}  // namespace

const Native* find_method(const Value& receiver, std::string_view name) {
  if (receiver.is<std::string>()) return find_native(kStringMethods, name);
  if (receiver.is<Dict>()) return find_native(kDictMethods, name);
  if (receiver.is<Set>()) return find_native(kSetMethods, name);
  if (receiver.is<double>()) return find_native(kFloatMethods, name);
  if (receiver.as_integer()) return find_native(kIntegerMethods, name);
  if (const Native* method = receiver.is<List>() ? find_native(kListMethods, name) : nullptr) return method;
  return receiver.items() != nullptr ? find_native(kSequenceMethods, name) : nullptr;
}

}  // namespace tilescope::python
