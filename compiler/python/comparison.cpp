// Equality, order, identity and membership.

#include <algorithm>
#include <compare>
#include <list>

#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

using Op = CompareOperator;

/// Exact, which converting the integer to a float is not.
std::partial_ordering order_mixed(Int integer, double real) {
  const std::partial_ordering rough = static_cast<double>(integer) <=> real;
  if (rough != 0) return rough;
  return real >= 0x1p127 ? std::partial_ordering::less : integer <=> static_cast<Int>(real);
}

std::optional<std::partial_ordering> order_scalars(const Value& left, const Value& right) {
  const std::optional<Int> a = left.as_integer();
  const std::optional<Int> b = right.as_integer();
  if (a && b) return *a <=> *b;
  if (a && right.is<double>()) return order_mixed(*a, right.as<double>());
  if (b && left.is<double>()) return 0 <=> order_mixed(*b, left.as<double>());
  if (left.is<double>() && right.is<double>()) return left.as<double>() <=> right.as<double>();
  if (!left.is<std::string>() || !right.is<std::string>()) return std::nullopt;
  spend(static_cast<int64_t>(left.as<std::string>().size() / 64));
  return left.as<std::string>() <=> right.as<std::string>();
}

bool is_subset(const Value& part, const Value& whole) {
  return std::ranges::all_of(part.as<Set>().items, [&](const Value& item) { return contains(whole, item); });
}

bool equal_dicts(const Dict& a, const Dict& b) {
  return a.items.size() == b.items.size() && std::ranges::all_of(a.items, [&](const auto& entry) {
           const Value* other = find_entry(b, entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

bool plain_equal(const Value& left, const Value& right) {
  if (const auto order = order_scalars(left, right)) return *order == 0;
  if (identity_of(left) != nullptr && identity_of(left) == identity_of(right)) return true;
  if (left.is<External>() && right.is_external(left.as<External>().name)) return true;
  require_known(left);
  require_known(right);
  if (left.is<DType>() && right.is<DType>()) return left.as<DType>() == right.as<DType>();
  if (left.items() != nullptr && right.items() != nullptr) {
    return left.is<List>() == right.is<List>() && std::ranges::equal(*left.items(), *right.items(), equal);
  }
  if (left.is<Set>() && right.is<Set>()) return is_subset(left, right) && is_subset(right, left);
  if (left.is<Dict>() && right.is<Dict>()) return equal_dicts(left.as<Dict>(), right.as<Dict>());
  if (left.is<Range>() && right.is<Range>()) return std::ranges::equal(iterate(left), iterate(right), equal);
  if (left.is<Slice>() && right.is<Slice>()) {
    const auto& a = left.as<Slice>();
    const auto& b = right.as<Slice>();
    return equal(a.start, b.start) && equal(a.stop, b.stop) && equal(a.step, b.step);
  }
  return left.is_none() && right.is_none();
}

std::partial_ordering order(Op op, const Value& left, const Value& right) {
  if (const auto result = order_scalars(left, right)) return *result;
  const Recursion recursion;
  if (left.items() != nullptr && right.items() != nullptr && left.is<List>() == right.is<List>()) {
    const auto [a, b] = std::ranges::mismatch(*left.items(), *right.items(), equal);
    if (a != left.items()->end() && b != right.items()->end()) return order(op, *a, *b);
    return left.items()->size() <=> right.items()->size();
  }
  if (left.is<Set>() && right.is<Set>()) {
    if (!is_subset(left, right) && !is_subset(right, left)) return std::partial_ordering::unordered;
    return length_of(left) <=> length_of(right);
  }
  require_known(left);
  require_known(right);
  fail_type(
      fmt::format("'{}' is not supported between '{}' and '{}'", spelling(op), type_name(left), type_name(right)));
}

bool is_same(const Value& left, const Value& right) {
  require_known(left);
  require_known(right);
  if (identity_of(left) != nullptr || identity_of(right) != nullptr) return identity_of(left) == identity_of(right);
  return type_name(left) == type_name(right) && equal(left, right);
}

}  // namespace

Value compare(CompareOperator op, const Value& left, const Value& right) {
  if (op == Op::Is || op == Op::IsNot) return is_same(left, right) == (op == Op::Is);
  if (op == Op::In || op == Op::NotIn) return contains(right, left) == (op == Op::In);
  const Recursion recursion;
  spend(1);
  for (const Value* side : {&left, &right}) {
    if (!side->is<Object>()) continue;
    if (std::optional<Value> result = side->as<Object>().compare(op, left, right)) return *result;
  }
  if (op == Op::Eq || op == Op::NotEq) return plain_equal(plain(left), plain(right)) == (op == Op::Eq);
  const std::partial_ordering result = order(op, plain(left), plain(right));
  return op == Op::Lt ? result < 0 : op == Op::LtE ? result <= 0 : op == Op::Gt ? result > 0 : result >= 0;
}

bool equal(const Value& left, const Value& right) {
  if (!left.is<Int>() || !right.is<Int>()) return truth(compare(Op::Eq, left, right));
  spend(1);
  return left.as<Int>() == right.as<Int>();
}

bool contains(const Value& container, const Value& item) {
  if (const auto* dict = container.get_if<Dict>()) return find_entry(*dict, item) != nullptr;
  if (const auto* text = container.get_if<std::string>()) {
    reserve_text(text->size());
    return text->find(to_string(plain(item), "the left operand of 'in <string>'")) != std::string::npos;
  }
  if (const auto* range = container.get_if<Range>(); range != nullptr && item.as_integer()) {
    const Int value = *item.as_integer();
    const bool inside =
        range->step > 0 ? value >= range->start && value < range->stop : value <= range->start && value > range->stop;
    return inside && (value - range->start) % range->step == 0;
  }
  const auto matches = [&](const Value& member) { return equal(member, item); };
  if (const auto* set = container.get_if<Set>()) return std::ranges::any_of(set->items, matches);
  return std::ranges::any_of(iterate(container), matches);
}

Values sorted(Values items, const Value& key, bool reverse) {
  Values keys;
  std::list<size_t> places;  // Its sort is stable, and safe with keys that have no total order.
  for (const Value& item : items) {
    places.push_back(keys.size());
    keys.push_back(key.is_none() ? item : call(key, {{item}}));
  }
  places.sort([&](size_t a, size_t b) { return truth(compare(Op::Lt, keys[reverse ? b : a], keys[reverse ? a : b])); });
  Values result;
  for (const size_t place : places) result.push_back(std::move(items[place]));
  return result;
}

}  // namespace tilescope::python
