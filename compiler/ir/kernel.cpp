#include "compiler/ir/kernel.h"

namespace tilescope::ir {

std::vector<Value>& Block::yielded() { return ops.back().operands; }
const std::vector<Value>& Block::yielded() const { return ops.back().operands; }

const AttrValue* Op::find(Attr key) const {
  for (const Attribute& attribute : attributes) {
    if (attribute.key == key) return &attribute.value;
  }
  return nullptr;
}

int64_t Op::integer(Attr key, int64_t absent) const {
  const AttrValue* value = find(key);
  return value != nullptr ? std::get<int64_t>(*value) : absent;
}

std::string_view Op::text(Attr key) const {
  const AttrValue* value = find(key);
  return value != nullptr ? std::string_view(std::get<std::string>(*value)) : std::string_view();
}

const std::vector<int64_t>& Op::list(Attr key) const {
  static const std::vector<int64_t> empty;
  const AttrValue* value = find(key);
  return value != nullptr ? std::get<std::vector<int64_t>>(*value) : empty;
}

void Op::set(Attr key, AttrValue value) {
  std::erase_if(attributes, [key](const Attribute& attribute) { return attribute.key == key; });
  attributes.push_back({key, std::move(value)});
}

Value Kernel::add_value(Type type, std::string value_name) {
  values_.push_back({std::move(type), std::move(value_name)});
  return static_cast<Value>(values_.size() - 1);
}

Loc Kernel::add_location(Location location) {
  locations_.push_back(std::move(location));
  return static_cast<Loc>(locations_.size() - 1);
}

std::vector<SourcePosition> Kernel::callers(Loc id) const {
  std::vector<SourcePosition> positions;
  for (Loc call = location(id).caller; call != Loc::Unknown; call = location(call).caller) {
    positions.push_back(location(call).position);
  }
  return positions;
}

Diagnostic Kernel::diagnostic_at(Loc id, std::string code, std::string message, Severity severity) const {
  return {severity, std::move(code), std::move(message), location(id).position, callers(id)};
}

}  // namespace tilescope::ir
