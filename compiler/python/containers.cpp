// Subscripts, iteration and changes to containers.

#include <algorithm>

#include "compiler/python/cycles.h"
#include "compiler/python/runtime.h"
#include "compiler/python/type_hints.h"
#include "compiler/python/utf8.h"

namespace tilescope::python {
namespace {

[[noreturn]] void fail_object(const Value& value, std::string_view lack) {
  require_known(value);
  fail_type(fmt::format("'{}' object {}", type_name(value), lack));
}

Int place_in(const Value& sequence, const Value& index) {
  const Int length = length_of(sequence);
  const Int place = to_integer(index, "an index");
  if (place < -length || place >= length) {
    raise("IndexError", fmt::format("index {} is out of range for a {} of length {}", repr(place), type_name(sequence),
                                    repr(length)));
  }
  return place < 0 ? place + length : place;
}

Range places_in(const Value& sequence, const Slice& slice) {
  const int64_t length = to_int64(length_of(sequence), "a length");
  const int64_t step = slice.step.is_none() ? 1 : to_int64(slice.step, "a slice's step");
  if (step == 0) raise("ValueError", "slice step cannot be zero");
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = length + low;
  const auto bound = [&](const Value& given, int64_t fallback) {
    if (given.is_none()) return fallback;
    const Int place = to_integer(given, "a slice's bound");
    return static_cast<int64_t>(std::clamp<Int>(place < 0 ? place + length : place, low, high));
  };
  return {bound(slice.start, step > 0 ? low : high), bound(slice.stop, step > 0 ? high : low), step};
}

Value slice_of(const Value& sequence, const Range& places) {
  if (const auto* range = sequence.get_if<Range>()) {
    const auto at = [&](Int place) { return to_int64(range->start + place * range->step, "a range's bound"); };
    return Range{at(places.start), at(places.stop), to_int64(Int{range->step} * places.step, "a range's step")};
  }
  if (const auto* text = sequence.get_if<std::string>()) {
    const std::vector<std::string_view> points = split_code_points(*text);
    std::string result;
    for (const Value& place : iterate(places)) result += points[place.as<Int>()];
    return result;
  }
  Values items;
  for (const Value& place : iterate(places)) items.push_back((*sequence.items())[place.as<Int>()]);
  return sequence.is<List>() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

void require_hashable(const Value& key) {
  if (key.is<List>() || key.is<Dict>()) fail_type(fmt::format("unhashable type: '{}'", type_name(key)));
}

[[noreturn]] void fail_key(const Value& key) { raise("KeyError", fmt::format("the dict has no key {}", repr(key))); }

}  // namespace

Int length_of(const Range& range) {
  const Int distance = range.step > 0 ? Int{range.stop} - range.start : Int{range.start} - range.stop;
  return distance <= 0 ? 0 : (distance - 1) / (range.step > 0 ? range.step : -Int{range.step}) + 1;
}

Int length_of(const Value& value) {
  if (const Values* items = value.items()) return items->size();
  if (const auto* text = value.get_if<std::string>()) {
    reserve_text(text->size());
    return count_code_points(*text);
  }
  if (const auto* range = value.get_if<Range>()) return length_of(*range);
  if (const auto* set = value.get_if<Set>()) return set->items.size();
  if (const auto* dict = value.get_if<Dict>()) return dict->items.size();
  if (const auto items = value.is<Object>() ? value.as<Object>().iterate() : std::nullopt) return items->size();
  fail_object(value, "has no len()");
}

Value subscript(const Value& value, const Value& index) {
  if (const auto* dict = value.get_if<Dict>()) {
    if (const Value* entry = find_entry(*dict, index)) return *entry;
    fail_key(index);
  }
  if (const auto item = value.is<Object>() ? value.as<Object>().subscript(index) : std::nullopt) return *item;
  if (std::optional<Value> alias = subscript_type(value, index)) return *alias;
  if (value.items() == nullptr && !value.is<std::string>() && !value.is<Range>()) {
    fail_object(value, "is not subscriptable");
  }
  if (const auto* slice = index.get_if<Slice>()) return slice_of(value, places_in(value, *slice));
  const Int place = place_in(value, index);
  if (const auto* range = value.get_if<Range>()) return range->start + place * range->step;
  if (const auto* text = value.get_if<std::string>()) return std::string(split_code_points(*text)[place]);
  return (*value.items())[place];
}

Values members_of(const Value& value) {
  if (const auto items = value.is<Object>() ? value.as<Object>().iterate() : std::nullopt) return *items;
  if (value.items() == nullptr && !value.is<std::string>() && !value.is<Range>() && !value.is<Set>() &&
      !value.is<Dict>()) {
    fail_object(value, "is not iterable");
  }
  const Int length = length_of(value);
  reserve_items(length);
  if (const Values* items = value.items()) return *items;
  if (const auto* set = value.get_if<Set>()) return set->items;
  Values items;
  if (const auto* range = value.get_if<Range>()) {
    for (Int i = 0; i < length; ++i) items.emplace_back(range->start + i * range->step);
  } else if (const auto* dict = value.get_if<Dict>()) {
    for (const auto& entry : dict->items) items.push_back(entry.first);
  } else {
    for (const std::string_view point : split_code_points(value.as<std::string>()))
      items.emplace_back(std::string(point));
  }
  return items;
}

Values iterate(const Value& value) {
  if (value.is<Set>() && length_of(value) > 1) fail_unknown("the order of a set");
  return members_of(value);
}

Values unpack(const Value& value, const Nodes& targets) {
  Values items = iterate(value);
  const auto star = std::ranges::find(targets, Kind::Starred, &Node::kind);
  const bool has_star = star != targets.end();
  const size_t named = targets.size() - (has_star ? 1 : 0);
  if (items.size() < named || (!has_star && items.size() > named)) {
    raise("ValueError",
          fmt::format("{} values to unpack (expected {}{}, got {})", items.size() < named ? "not enough" : "too many",
                      has_star ? "at least " : "", named, items.size()));
  }
  if (!has_star) return items;
  const auto first = items.begin() + (star - targets.begin());
  const auto last = first + (items.size() - named);
  const Value rest = Value::list({first, last});
  items.insert(items.erase(first, last), rest);
  return items;
}

Value* find_entry(const Dict& dict, const Value& key) {
  require_hashable(key);
  for (auto& entry : dict.items) {
    if (equal(entry.first, key)) return &entry.second;
  }
  return nullptr;
}

void set_entry(const Dict& dict, const Value& key, const Value& value) {
  if (Value* entry = find_entry(dict, key)) {
    *entry = value;
  } else {
    dict.items.emplace_back(key, value);
  }
}

void update_entries(const Dict& dict, const Value& source) {
  for (const Value& item : iterate(source)) {
    const Values pair = source.is<Dict>() ? Values{item, subscript(source, item)} : iterate(item);
    if (pair.size() != 2) raise("ValueError", "a dict is made from pairs of key and value");
    set_entry(dict, pair[0], pair[1]);
  }
}

Value make_set(const Values& items) {
  Value set = Set{};
  for (const Value& item : items) {
    require_hashable(item);
    if (!contains(set, item)) set.as<Set>().items.push_back(item);
  }
  return set;
}

void set_item(const Value& container, const Value& index, const Value& item) {
  note_change(container);
  if (const auto* dict = container.get_if<Dict>()) return set_entry(*dict, index, item);
  if (!container.is<List>()) fail_object(container, "does not support item assignment");
  if (index.is<Slice>()) fail_unsupported("assignment to a slice");
  container.as<List>().items[place_in(container, index)] = item;
}

void delete_item(const Value& container, const Value& index) {
  if (const auto* dict = container.get_if<Dict>()) {
    const auto entry = std::ranges::find_if(dict->items, [&](const auto& other) { return equal(other.first, index); });
    if (entry == dict->items.end()) fail_key(index);
    spend(dict->items.end() - entry);
    dict->items.erase(entry);
    return;
  }
  if (!container.is<List>()) fail_object(container, "does not support item deletion");
  if (index.is<Slice>()) fail_unsupported("deleting a slice");
  Values& items = container.as<List>().items;
  const auto place = items.begin() + static_cast<int64_t>(place_in(container, index));
  spend(items.end() - place);
  items.erase(place);
}

}  // namespace tilescope::python
