// Classes, as far as kernels use them: enums, named tuples, and namespaces of constants and static functions.

#include "compiler/python/module.h"
#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

enum class Base : uint8_t { Plain, Enum, IntEnum, StrEnum, NamedTuple };

class Member : public Object {
 public:
  Member(std::string type, std::string name, Value value, bool is_its_value)
      : type_(std::move(type)), name_(std::move(name)), value_(std::move(value)), is_its_value_(is_its_value) {}

  std::string type_name() const override { return type_; }
  std::string repr() const override { return type_ + "." + name_; }
  bool truth() const override { return !is_its_value_ || python::truth(value_); }
  std::optional<Value> underlying() const override { return is_its_value_ ? std::optional(value_) : std::nullopt; }
  std::optional<Value> attribute(std::string_view name) const override {
    if (name == "name") return name_;
    return name == "value" ? std::optional(value_) : std::nullopt;
  }

 private:
  std::string type_;
  std::string name_;
  Value value_;
  bool is_its_value_;
};

class Class : public Object {
 public:
  Class(const ast::ClassDef& definition, Base base, Scope& scope) : name_(definition.name), base_(base), scope_(scope) {
    for (const Node* statement : definition.body) add(*statement);
  }

  std::string type_name() const override { return name_; }
  std::string repr() const override { return "<class '" + name_ + "'>"; }
  std::optional<Values> iterate() const override { return is_enum() ? std::optional(members_) : std::nullopt; }

  std::optional<Value> attribute(std::string_view name) const override {
    if (name == "__name__") return name_;
    if (const auto failure = failures_.find(std::string(name)); failure != failures_.end())
      throw InputError(failure->second);
    const auto found = scope_.names.find(std::string(name));
    return found == scope_.names.end() ? std::nullopt : found->second;
  }

  std::optional<Value> subscript(const Value& index) const override {
    if (!is_enum()) return std::nullopt;
    std::optional<Value> member = attribute(to_string(index, "a member's name"));
    if (!member) raise("KeyError", fmt::format("{} has no member {}", name_, python::repr(index)));
    return member;
  }

  std::optional<Value> call(const Arguments& arguments) const override {
    if (base_ == Base::Plain) fail_unsupported(fmt::format("making an instance of the class '{}'", name_));
    if (base_ == Base::NamedTuple) return python::call(make_tuple_type(name_, fields_, defaults_), arguments);
    const Value wanted = *bind_arguments(name_, "value", arguments)[0];
    if (const Value* member = find_member(wanted)) return *member;
    raise("ValueError", fmt::format("{} is not a valid {}", python::repr(wanted), name_));
  }

 private:
  bool is_enum() const { return base_ != Base::Plain && base_ != Base::NamedTuple; }

  const Value* find_member(const Value& value) const {
    for (const Value& member : members_) {
      if (equal(python::attribute(member, "value"), value) || equal(member, value)) return &member;
    }
    return nullptr;
  }

  void add(const Node& statement) {
    const auto* annotated = statement.get_if<ast::AnnAssign>();
    const auto* assignment = statement.get_if<ast::Assign>();
    if (base_ == Base::NamedTuple && annotated != nullptr) {
      fields_.push_back(dotted_name(*annotated->target));
      if (annotated->value != nullptr) defaults_.push_back(evaluate(*annotated->value, scope_));
    } else if (is_enum() && assignment != nullptr) {
      for (const Node* target : assignment->targets) add_member(*target, *assignment->value);
    } else if (is_enum() && annotated != nullptr && annotated->value != nullptr) {
      add_member(*annotated->target, *annotated->value);
    } else {
      add_attributes(statement);
    }
  }

  /// What cannot be evaluated fails only when it is asked for.
  void add_attributes(const Node& statement) {
    try {
      execute(statement, scope_);
    } catch (const InputError& error) {
      Effects effects;
      add_effects(statement, false, effects);
      effects.bound.merge(effects.changed);
      for (const std::string& name : effects.bound) {
        failures_.emplace(name, error.diagnostic());
        scope_.names[name] = std::nullopt;  // Later statements must not see an earlier value, or a global.
      }
    }
  }

  void add_member(const Node& target, const Node& expression) {
    const std::string name = dotted_name(target);
    if (target.kind != Kind::Name || name.starts_with('_')) fail_unsupported("this assignment in an enum");
    const auto* automatic = expression.get_if<ast::Call>();
    Value value;
    if (automatic == nullptr || !evaluate(*automatic->func, scope_).is_external("enum.auto")) {
      value = evaluate(expression, scope_);
      if (value.is<Member>()) value = python::attribute(value, "value");
    } else if (base_ == Base::StrEnum) {
      value = python::call(python::attribute(name, "lower"), {});
    } else {
      value = python::binary(BinaryOperator::Add, highest_.value_or(0), 1);
    }
    if (value.as_integer() && (!highest_ || *value.as_integer() > *highest_)) highest_ = value.as_integer();
    const Value* same = find_member(value);
    scope_.names[name] =
        same != nullptr ? *same : members_.emplace_back(make_object<Member>(name_, name, value, base_ != Base::Enum));
  }

  std::string name_;
  Base base_;
  Scope& scope_;
  std::map<std::string, Diagnostic> failures_;
  Values members_;
  std::optional<Int> highest_;
  std::vector<std::string> fields_;
  Values defaults_;
};

Base base_of(const ast::ClassDef& definition, Scope& scope) {
  std::string names;
  for (const Node* base : definition.bases) names += (names.empty() ? "" : ", ") + type_name(evaluate(*base, scope));
  if (names.empty() || names == "builtins.object") return Base::Plain;
  if (names == "enum.Enum") return Base::Enum;
  if (names == "enum.IntEnum" || names == "builtins.int, enum.Enum" || names == "builtins.str, enum.Enum")
    return Base::IntEnum;
  if (names == "enum.StrEnum") return Base::StrEnum;
  if (names == "typing.NamedTuple") return Base::NamedTuple;
  fail_unsupported(fmt::format("a class derived from {}", names));
}

}  // namespace

Value define_class(const ast::ClassDef& definition, Scope& scope) {
  if (!definition.keywords.empty()) fail_unsupported("a class with a metaclass or keywords");
  for (const Node* decorator : definition.decorators) {
    const Node& head = decorator->kind == Kind::Call ? *decorator->as<ast::Call>().func : *decorator;
    const Value value = evaluate(head, scope);
    if (value.is_external("enum.unique") || value.is_external("dataclasses.dataclass")) continue;
    fail_unknown(fmt::format("the class '{}' under the decorator '{}'", definition.name, dotted_name(head)));
  }
  return make_object<Class>(definition, base_of(definition, scope),
                            scope.module->new_scope(Scope::Kind::Class, &scope));
}

bool is_class(const Value& value) { return value.is<Class>(); }

}  // namespace tilescope::python
