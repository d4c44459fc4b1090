#include "compiler/frontend/launch_scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/frontend/launch_table.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

using python::Value;
using Kind = Node::Kind;

constexpr size_t kMaxChain = 100;

/// Carries the error of one entry through the evaluation of another, which would otherwise claim it as its own.
struct EntryFailure : std::exception {
  explicit EntryFailure(Diagnostic cause) : diagnostic(std::move(cause)) {}
  Diagnostic diagnostic;
};

/// `ct`, `np` and `torch`, of which expressions need only the dtypes.
class DTypeModule : public python::Object {
 public:
  std::string type_name() const override { return "module"; }
  std::optional<Value> attribute(std::string_view name) const override {
    const std::optional<DType> dtype = parse_dtype(name);
    return dtype ? std::optional<Value>(*dtype) : std::nullopt;
  }
};

std::optional<Value> predefined(const std::string& name) {
  if (name == "cdiv" || name == "next_power_of_2") return python::external("triton." + name);
  if (name == "triton" || name == "math") return python::external(name);
  if (name == "tl") return python::external("triton.language");
  if (name == "ct" || name == "np" || name == "torch") return python::make_object<DTypeModule>();
  if (name == "true" || name == "false") return Value(name == "true");
  if (name == "inf") return Value(std::numeric_limits<double>::infinity());
  if (name == "nan") return Value(std::numeric_limits<double>::quiet_NaN());
  if (auto builtin = python::find_builtin(name)) return builtin;
  if (const auto dtype = parse_dtype(name)) return Value(*dtype);
  return std::nullopt;
}

const std::vector<std::string> kDTypeNames{"bool", "i8",     "i16",    "i32", "i64",  "u8",  "u16", "u32",
                                           "u64",  "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"};

int64_t to_integer(const Value& value, const Node& node, std::string_view what) {
  const auto integer = value.as_integer();
  if (integer && !value.is<bool>()) {
    if (*integer == static_cast<int64_t>(*integer)) return static_cast<int64_t>(*integer);
    node.fail(fmt::format("{} is {}, which does not fit in 64 bits; make it smaller", what, python::repr(value)));
  }
  const bool divides = value.is<double>() && node.text.find('/') != std::string::npos;
  node.fail(fmt::format("{} is {}; it must be an integer{}", what, python::repr(value),
                        divides ? ", so divide with // or cdiv" : ""));
}

}  // namespace

Fallback Fallback::fixed(LaunchValue value, SourcePosition position) {
  return {[value = std::move(value)](LaunchScope& /*scope*/) { return value; }, std::move(position)};
}

const Node& element_of(const Node& node, size_t index) {
  const Node* place = node.kind == Kind::List && index < node.children.size() ? &node.children[index] : &node;
  return *place;
}

const NamedValue& LaunchScope::resolve(const void* key, const Node& place,
                                       const std::function<LaunchValue()>& compute) {
  if (const auto done = values_.find(key); done != values_.end()) return done->second;
  const auto repeated = std::ranges::find(pending_, key, &decltype(pending_)::value_type::first);
  if (repeated != pending_.end()) {
    std::string cycle;
    for (auto step = repeated; step != pending_.end(); ++step) cycle += step->second + " -> ";
    place.fail(fmt::format("'{0}' depends on itself ({1}{0}); give one of these a plain value", place.key, cycle));
  }
  if (pending_.size() >= kMaxChain) {
    place.fail(fmt::format("over {} names depend on each other in a row; shorten the chain", kMaxChain), "limit");
  }
  pending_.emplace_back(key, place.key);
  try {
    NamedValue result{place.key, compute(), place.position};
    pending_.pop_back();
    return values_.emplace(key, std::move(result)).first->second;
  } catch (...) {
    pending_.pop_back();
    throw;
  }
}

const NamedValue& LaunchScope::entry(const Node& node) {
  return resolve(&node, node, [&] { return value(node, node.key); });
}

const NamedValue* LaunchScope::find(const std::string& name) {
  used_.insert(name);
  for (const Node* section : {&file_.args, &file_.lets, &file_.options}) {
    if (const Node* node = section->find(name)) return &entry(*node);
  }
  // Before [globals], because a parameter hides a module-level name.
  if (const auto found = fallbacks_.find(name); found != fallbacks_.end()) {
    const Fallback& fallback = found->second;
    return &resolve(&fallback, {.key = name, .position = fallback.position}, [&] { return fallback.compute(*this); });
  }
  const Node* global = file_.globals.find(name);
  return global == nullptr ? nullptr : &entry(*global);
}

std::vector<std::string> LaunchScope::names() const {
  std::vector<std::string> all;
  for (const Node* section : {&file_.args, &file_.lets, &file_.options, &file_.globals}) {
    for (const Node& node : section->children) all.push_back(node.key);
  }
  for (const auto& [name, fallback] : fallbacks_) {
    if (std::ranges::count(all, name) == 0) all.push_back(name);
  }
  return all;
}

std::optional<Value> LaunchScope::look_up(const std::string& name, const Node& user) {
  try {
    if (const NamedValue* found = find(name)) return to_python(found->value, name);
  } catch (const InputError& error) {
    throw EntryFailure(error.diagnostic());
  }
  if (auto known = predefined(name)) return known;
  if (name == "num_warps") return Value(CompileOptions{}.num_warps);
  if (name == "num_stages") return Value(CompileOptions{}.num_stages);
  if (name == "num_ctas") return Value(CompileOptions{}.num_ctas);

  std::vector<std::string> candidates = names();
  std::erase(candidates, user.key);
  candidates.insert(candidates.end(), {"cdiv", "next_power_of_2", "min", "max", "None"});
  std::string cure = suggest_nearest(name, candidates);
  if (cure.empty()) cure = user.origin.empty() ? "; define it under [let]" : "; define it with another --set";
  if (trim(user.text) == name)
    cure += fmt::format("{} If it is a string, write \"'{}'\"", cure.ends_with('?') ? "" : ".", name);
  throw InputError("undefined-name", fmt::format("name '{}' is not defined{}", name, cure));
}

Value LaunchScope::expression(const Node& node, const python::NameLookup& functions) {
  if (trim(node.text).empty()) node.fail("the expression is empty; an empty string is written \"''\"");
  try {
    const SourcePosition start{node.position.file, std::max(node.position.line, 1), node.position.column + 1};
    const python::Node& root = *trees_.emplace_back(python::parse_expression(node.text, start)).root;
    return evaluator_.evaluate(root, [&](const std::string& name) {
      std::optional<Value> function = functions ? functions(name) : std::nullopt;
      return function ? function : look_up(name, node);
    });
  } catch (const EntryFailure& failure) {
    throw InputError(failure.diagnostic);
  } catch (const InputError& error) {
    if (node.origin.empty() && error.diagnostic().position.line > 0) throw;
    node.fail(error.what(), error.diagnostic().code);
  }
}

Value LaunchScope::expression(const Node& node) {
  switch (node.kind) {
    case Kind::Bool: return node.integer != 0;
    case Kind::Integer: return node.integer;
    case Kind::Float: return node.real;
    case Kind::String: return expression(node, {});
    case Kind::List: break;
    case Kind::Table: node.fail("a table cannot stand here; give a number or an expression in quotes");
  }
  python::Values items;
  for (const Node& child : node.children) items.push_back(expression(child));
  return Value::tuple(std::move(items));
}

LaunchValue LaunchScope::value(const Node& node, const std::string& name) {
  if (node.kind == Kind::Table) return read_table(node, name, *this);
  if (node.kind == Kind::List) {
    LaunchValue::Tuple tuple;
    for (const Node& child : node.children) tuple.push_back(value(child, fmt::format("{}.{}", name, tuple.size())));
    // Lists of lists could otherwise double in size with each name.
    if (spell({tuple}).size() > 1'000'000) node.fail("the tuple is too large; use a tensor", "limit");
    return {std::move(tuple)};
  }
  const Value result = expression(node);
  try {
    return from_python(result);
  } catch (const InputError& error) {
    node.fail(error.what(), error.diagnostic().code);
  }
}

int64_t LaunchScope::integer(const Node& node, std::string_view what) {
  return to_integer(expression(node), node, what);
}

double LaunchScope::number(const Node& node, std::string_view what) {
  const Value result = expression(node);
  if (!result.as_number() || result.is<bool>()) {
    node.fail(fmt::format("{} is {}; it must be a number", what, python::repr(result)));
  }
  return *result.as_number();
}

bool LaunchScope::boolean(const Node& node, std::string_view what) {
  const Value result = expression(node);
  if (!result.is<bool>()) node.fail(fmt::format("{} is {}; it must be true or false", what, python::repr(result)));
  return result.as<bool>();
}

DType LaunchScope::dtype(const Node& node) {
  const std::string text(trim(node.expect(Kind::String, "dtype", "a name in quotes, such as \"f16\"").text));
  if (const auto spelled = parse_dtype(text)) return *spelled;
  const std::string head = text.substr(0, text.find('.'));
  if (std::ranges::count(names(), head) > 0 || text.find_first_of(" ([") != std::string::npos) {
    const Value result = expression(node);
    if (const auto* dtype = result.get_if<DType>()) return *dtype;
    const auto* name = result.get_if<std::string>();
    if (const auto spelled = name != nullptr ? parse_dtype(*name) : std::nullopt) return *spelled;
    node.fail(fmt::format("dtype is {}; it must be a dtype, such as \"f16\"", python::repr(result)));
  }
  std::vector<std::string> candidates = kDTypeNames;
  candidates.insert(candidates.end(), {"float16", "bfloat16", "float32", "float64", "int8", "int32", "int64", "uint8"});
  const std::string suggestion = suggest_nearest(text.substr(text.rfind('.') + 1), candidates);
  node.fail(fmt::format("unknown dtype '{}'{} The dtypes are {}", text, suggestion.empty() ? "." : suggestion,
                        join(kDTypeNames, ", ")));
}

std::vector<int64_t> LaunchScope::integers(const Node& node, std::string_view what) {
  const Value result = expression(node);
  if (result.items() == nullptr) {
    node.fail(fmt::format("{} is {}; it must be a list, such as [\"n\", 64]", what, python::repr(result)));
  }
  std::vector<int64_t> numbers;
  for (const Value& item : *result.items()) {
    const size_t index = numbers.size();
    numbers.push_back(to_integer(item, element_of(node, index), fmt::format("entry {} of {}", index, what)));
  }
  return numbers;
}

}  // namespace tilescope::frontend
