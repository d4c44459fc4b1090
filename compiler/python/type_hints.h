#pragma once

// Annotations as values. cuTile reads what they evaluate to, so an alias means the same as what it stands for.

#include <optional>

#include "compiler/python/value.h"

namespace tilescope::python {

/// `origin[arguments...]`, such as `tuple[int, ...]` or `ct.Constant[int]`.
class GenericAlias : public Object {
 public:
  GenericAlias(Value generic, Values given) : origin(std::move(generic)), arguments(std::move(given)) {}

  Value origin;
  Values arguments;

  std::string type_name() const override { return "generic alias"; }
  std::optional<Value> subscript(const Value& index) const override;
  bool is_tuple() const { return origin.is_external("builtins.tuple") || origin.is_external("typing.Tuple"); }
};

/// `type[index]`, or nullopt if `type` is no generic type of a library's.
std::optional<Value> subscript_type(const Value& type, const Value& index);

/// What a parameter's annotation gives, also if it is quoted. None if it has none, or if it is a union.
Value evaluate_annotation(const Function& function, const ast::Parameter& parameter);

/// The hint itself, and all that `Annotated` and its aliases wrap or attach in it. A tuple type is not opened.
Values hint_parts(const Value& hint);

/// Whether one of those parts is `ct.Constant`, in any spelling.
bool marks_constant(const Value& hint);

}  // namespace tilescope::python
