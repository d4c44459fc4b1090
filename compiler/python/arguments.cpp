// Matching a call's arguments to parameters.

#include <algorithm>

#include "compiler/python/runtime.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

using Mode = ast::Parameter::Mode;

struct Slot {
  std::string_view name;
  Mode mode = Mode::Normal;
  bool is_optional = false;

  bool takes_keyword() const { return mode == Mode::Normal || mode == Mode::KeywordOnly; }
};

std::vector<Slot> parse_signature(std::string_view signature) {
  std::vector<Slot> slots;
  Mode mode = Mode::Normal;
  while (!signature.empty()) {
    const size_t comma = std::min(signature.find(','), signature.size());
    const std::string_view word = trim(signature.substr(0, comma));
    signature.remove_prefix(std::min(comma + 1, signature.size()));
    if (word.starts_with("**")) {
      slots.push_back({word.substr(2), Mode::DoubleStar});
    } else if (word.starts_with('*')) {
      if (word != "*") slots.push_back({word.substr(1), Mode::Star});
      mode = Mode::KeywordOnly;
    } else {
      slots.push_back({word.substr(0, word.find('?')), mode, word.ends_with('?')});
    }
  }
  return slots;
}

/// A TypeError with a code of its own, since it holds whatever the arguments' values are.
[[noreturn]] void fail_binding(std::string_view message) {
  try {
    fail_type(message);
  } catch (InputError& error) {
    error.diagnostic().code = "call";
    throw;
  }
}

[[noreturn]] void fail_keyword(std::string_view function, const std::vector<Slot>& slots, const std::string& keyword) {
  std::vector<std::string> names;
  for (const Slot& slot : slots) {
    if (slot.takes_keyword()) names.emplace_back(slot.name);
  }
  fail_binding(fmt::format("{}() got an unexpected keyword argument '{}'{}", function, keyword,
                           suggest_nearest(keyword, names)));
}

BoundArguments bind_slots(std::string_view function, const std::vector<Slot>& slots, const Arguments& arguments) {
  BoundArguments bound(slots.size());
  const Values& positional = arguments.positional;
  const Dict* extra_keywords = nullptr;
  size_t used = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].mode <= Mode::Normal && used < positional.size()) {
      bound[i] = positional[used++];
    } else if (slots[i].mode == Mode::Star) {
      bound[i] = Value::tuple({positional.begin() + used, positional.end()});
      used = positional.size();
    } else if (slots[i].mode == Mode::DoubleStar) {
      extra_keywords = &bound[i].emplace(Dict{}).as<Dict>();
    }
  }
  if (used < positional.size()) {
    fail_binding(fmt::format("{}() takes at most {} positional argument{}, but got {}", function, used,
                             used == 1 ? "" : "s", positional.size()));
  }
  for (const auto& [keyword, value] : arguments.keywords) {
    size_t i = 0;
    while (i < slots.size() && !(slots[i].takes_keyword() && slots[i].name == keyword)) ++i;
    if (i == slots.size() && extra_keywords == nullptr) fail_keyword(function, slots, keyword);
    if (i < slots.size() ? bound[i].has_value() : find_entry(*extra_keywords, keyword) != nullptr) {
      fail_binding(fmt::format("{}() got multiple values for argument '{}'", function, keyword));
    }
    if (i < slots.size()) {
      bound[i] = value;
    } else {
      extra_keywords->items.emplace_back(keyword, value);
    }
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    if (bound[i] || slots[i].is_optional) continue;
    fail_binding(fmt::format("{}() is missing the required argument '{}'", function, slots[i].name));
  }
  return bound;
}

}  // namespace

BoundArguments bind_arguments(const ast::FunctionDef& definition, const Arguments& arguments) {
  std::vector<Slot> slots;
  for (const ast::Parameter* parameter : definition.parameters) {
    slots.push_back({parameter->name, parameter->mode, parameter->default_value != nullptr});
  }
  return bind_slots(definition.name, slots, arguments);
}

BoundArguments bind_arguments(std::string_view function, std::string_view signature, const Arguments& arguments) {
  return bind_slots(function, parse_signature(signature), arguments);
}

void spread_positional(Arguments& arguments, const Value& value) {
  for (Value& item : iterate(value)) arguments.positional.push_back(std::move(item));
}

void spread_keywords(Arguments& arguments, const Value& value) {
  require_known(value);
  if (!value.is<Dict>()) fail_type(fmt::format("the argument after ** must be a dict, not {}", type_name(value)));
  for (const auto& [key, item] : value.as<Dict>().items)
    arguments.keywords.emplace_back(to_string(key, "a keyword"), item);
}

}  // namespace tilescope::python
