#include "compiler/python/value.h"

#include <limits>

#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

/// Frees nested containers in a loop: a program can nest them deeper than the stack could unwind.
void release(const void* payload, void (*destroy)(const void*)) {
  struct Pending {
    const void* payload;
    void (*destroy)(const void*);
  };
  thread_local std::vector<Pending>* queue = nullptr;
  if (queue != nullptr) return queue->push_back({payload, destroy});
  std::vector<Pending> pending;
  queue = &pending;
  destroy(payload);
  while (!pending.empty()) {
    const Pending next = pending.back();
    pending.pop_back();
    next.destroy(next.payload);
  }
  queue = nullptr;
}

template <typename T>
std::shared_ptr<const T> share(T payload) {
  return {new T(std::move(payload)),
          [](const T* dead) { release(dead, [](const void* erased) { delete static_cast<const T*>(erased); }); }};
}

class NativeFunction : public Object {
 public:
  NativeFunction(std::string name, std::function<Value(const Arguments&)> body)
      : name_(std::move(name)), body_(std::move(body)) {}

  std::string type_name() const override { return "function"; }
  std::string repr() const override { return "<function " + name_ + ">"; }
  std::optional<Value> call(const Arguments& arguments) const override { return body_(arguments); }

 private:
  std::string name_;
  std::function<Value(const Arguments&)> body_;
};

class Record : public Object {
 public:
  Record(std::string type, Tuple fields) : type_(std::move(type)), fields_(std::move(fields)) {}

  std::string type_name() const override { return type_; }
  std::optional<Value> attribute(std::string_view name) const override {
    const auto& tuple = fields_.as<Tuple>();
    for (size_t i = 0; i < tuple.fields.size(); ++i) {
      if (tuple.fields[i] == name) return tuple.items[i];
    }
    return std::nullopt;
  }

 private:
  std::string type_;
  Value fields_;
};

[[noreturn]] void fail_expecting(const Value& value, std::string_view what, std::string_view type) {
  require_known(value);
  fail_type(fmt::format("{} must be {}, not {}", what, type, type_name(value)));
}

}  // namespace

Value::Value(std::string value) : data_(std::make_shared<const std::string>(std::move(value))) {}
Value::Value(External value) : data_(std::make_shared<const External>(std::move(value))) {}
Value::Value(Tuple value) : data_(share(std::move(value))) {}
Value::Value(List value) : data_(share(std::move(value))) {}
Value::Value(Set value) : data_(share(std::move(value))) {}
Value::Value(Dict value) : data_(share(std::move(value))) {}
Value::Value(Slice value) : data_(share(std::move(value))) {}
Value::Value(Function value) : data_(share(std::move(value))) {}

Value Value::tuple(Values items) { return Tuple{std::move(items)}; }
Value Value::list(Values items) { return List{std::move(items)}; }

bool Value::is_external(std::string_view name) const { return is<External>() && as<External>().name == name; }

Module* Value::module() const {
  Module* const* module = std::get_if<Module*>(&data_);
  return module == nullptr ? nullptr : *module;
}

const Values* Value::items() const {
  if (const auto* tuple = get_if<Tuple>()) return &tuple->items;
  if (const auto* list = get_if<List>()) return &list->items;
  return nullptr;
}

std::optional<Int> Value::as_integer() const {
  if (const auto* integer = get_if<Int>()) return *integer;
  if (const auto* flag = get_if<bool>()) return *flag ? 1 : 0;
  const std::optional<Value> inner = is<Object>() ? as<Object>().underlying() : std::nullopt;
  return inner ? inner->as_integer() : std::nullopt;
}

std::optional<double> Value::as_number() const {
  if (const auto* real = get_if<double>()) return *real;
  if (const std::optional<Int> integer = as_integer()) return static_cast<double>(*integer);
  return std::nullopt;
}

const Decorator* Function::find_decorator(std::string_view name) const {
  for (const Decorator& decorator : decorators) {
    if (decorator.name == name) return &decorator;
  }
  return nullptr;
}

Value value_of(const ast::Constant& constant) {
  using Type = ast::Constant::Type;
  if (constant.has_named_escape) fail_unsupported("a \\N{...} escape");
  switch (constant.type) {
    case Type::None: return {};
    case Type::Ellipsis: return External{"builtins.Ellipsis"};
    case Type::Bool: return constant.integer != 0;
    case Type::Integer: return constant.integer;
    case Type::HugeInteger: fail_overflow();
    case Type::Float: return constant.real;
    case Type::String: return constant.text;
    case Type::Imaginary: fail_unsupported("a complex number");
    default: fail_unsupported("a bytes literal");
  }
}

std::string type_name(const Value& value) {
  if (const auto* object = value.get_if<Object>()) return object->type_name();
  if (const auto* name = value.get_if<External>()) return name->name;
  if (value.is<bool>()) return "bool";
  if (value.is<Int>()) return "int";
  if (value.is<double>()) return "float";
  if (value.is<std::string>()) return "str";
  if (value.is<DType>()) return "dtype";
  if (value.is<Range>()) return "range";
  if (value.is<Tuple>()) return "tuple";
  if (value.is<List>()) return "list";
  if (value.is<Set>()) return "set";
  if (value.is<Dict>()) return "dict";
  if (value.is<Slice>()) return "slice";
  if (value.is<Function>()) return "function";
  return value.is<Module>() ? "module" : "NoneType";
}

Value plain(const Value& value) { return value.is<Object>() ? value.as<Object>().underlying().value_or(value) : value; }

const void* identity_of(const Value& value) {
  const std::initializer_list<const void*> addresses{
      value.get_if<Tuple>(), value.get_if<List>(),     value.get_if<Set>(),    value.get_if<Dict>(),
      value.get_if<Slice>(), value.get_if<Function>(), value.get_if<Module>(), value.get_if<Object>()};
  for (const void* address : addresses) {
    if (address != nullptr) return address;
  }
  return nullptr;
}

Value native_function(std::string name, std::function<Value(const Arguments&)> body) {
  return make_object<NativeFunction>(std::move(name), std::move(body));
}

Value make_record(std::string type, std::vector<std::pair<std::string, Value>> fields) {
  Tuple tuple;
  for (auto& [name, value] : fields) {
    tuple.fields.push_back(std::move(name));
    tuple.items.push_back(std::move(value));
  }
  return make_object<Record>(std::move(type), std::move(tuple));
}

Value make_tuple_type(const std::string& name, const std::vector<std::string>& fields, const Values& defaults) {
  if (defaults.size() > fields.size()) fail_type("got more default values than field names");
  const size_t required = fields.size() - defaults.size();
  std::string signature;
  for (size_t i = 0; i < fields.size(); ++i) signature += (i > 0 ? ", " : "") + fields[i] + (i < required ? "" : "?");
  return native_function(name, [=](const Arguments& arguments) {
    Tuple tuple{{}, fields};
    for (const std::optional<Value>& given : bind_arguments(name, signature, arguments)) {
      tuple.items.push_back(given ? *given : defaults[tuple.items.size() - required]);
    }
    return Value(std::move(tuple));
  });
}

Int to_integer(const Value& value, std::string_view what) {
  const std::optional<Int> integer = value.as_integer();
  if (!integer) fail_expecting(value, what, "an integer");
  return *integer;
}

int64_t to_int64(const Value& value, std::string_view what) {
  const Int integer = to_integer(value, what);
  if (integer < std::numeric_limits<int64_t>::min() || integer > std::numeric_limits<int64_t>::max()) {
    throw InputError("limit", fmt::format("{} must fit in 64 bits, but is {}", what, repr(integer)));
  }
  return static_cast<int64_t>(integer);
}

double to_number(const Value& value, std::string_view what) {
  const std::optional<double> number = value.as_number();
  if (!number) fail_expecting(value, what, "a number");
  return *number;
}

const std::string& to_string(const Value& value, std::string_view what) {
  if (!value.is<std::string>()) fail_expecting(value, what, "a string");
  return value.as<std::string>();
}

}  // namespace tilescope::python
