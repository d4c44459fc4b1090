#include "compiler/frontend/triton/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/triton/shapes.h"
#include "core/text.h"

namespace tilescope::triton {
namespace {

std::string_view constexpr_cure(const Value& argument) {
  return argument.is<Tensor>() ? "annotate the parameter or variable that it comes from with tl.constexpr" : "";
}

}  // namespace

Call::Call(Emitter& emitter, std::string function, std::string_view signature, const python::Arguments& arguments)
    : e(emitter), function_(std::move(function)) {
  for (std::optional<Value>& argument : python::bind_arguments(function_, signature, arguments)) {
    signature.remove_prefix(signature.find_first_not_of("?, *"));
    const std::string_view name = signature.substr(0, signature.find_first_of("?,"));
    signature.remove_prefix(name.size());
    arguments_.emplace_back(name, std::move(argument).value_or(Value()));
  }
}

const Value& Call::value(std::string_view name) const {
  const auto found = std::ranges::find(arguments_, name, &std::pair<std::string_view, Value>::first);
  check(found != arguments_.end(), "a builtin reads a parameter that is not in its signature");
  return found->second;
}

ir::Value Call::numbers(std::string_view name) const {
  const ir::Value handle = tensor(name);
  if (e.type(handle).pointer) reject(name, "numbers", value(name), "read through the pointer with tl.load");
  return handle;
}

ir::Value Call::pointers(std::string_view name) const {
  const auto* tensor = value(name).get_if<Tensor>();
  if (tensor == nullptr || !e.type(tensor->value).pointer) {
    reject(name, "a pointer", value(name), "pass a tensor for the kernel parameter that it comes from");
  }
  return tensor->value;
}

const Window& Call::window(std::string_view name, bool descriptor) const {
  const auto* object = value(name).get_if<WindowObject>();
  if (object == nullptr || object->window.is_descriptor() != descriptor) {
    reject(name, descriptor ? "a tensor descriptor" : "a block pointer", value(name));
  }
  return object->window;
}

std::vector<int64_t> Call::integers(std::string_view name) const {
  python::Values entries = items(name);
  if (entries.size() == 1 && entries[0].items() != nullptr) entries = python::Values(*entries[0].items());
  std::vector<int64_t> result;
  for (const Value& entry : entries) result.push_back(integer_of(entry, name));
  return result;
}

ir::Shape Call::shape(std::string_view name) const {
  ir::Shape result = integers(name);
  check_shape(e, result);
  return result;
}

bool Call::flag(std::string_view name, bool absent) const {
  return has(name) ? integer_of(value(name), name) != 0 : absent;
}

std::string Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  if (!has(name)) return "";
  const auto* text = value(name).get_if<std::string>();
  if (text != nullptr && (text->empty() || std::ranges::count(choices, *text) > 0)) return *text;
  reject(name, "one of '" + join({choices.begin(), choices.end()}, "', '") + "'", value(name));
}

ir::Type Call::element_type(std::string_view name) const {
  if (const auto* plain = value(name).get_if<DType>()) return {*plain};
  const auto* compound = value(name).get_if<CompoundType>();
  if (compound == nullptr || compound->points_to_block) reject(name, "a dtype such as tl.float32", value(name));
  return compound->type.with_shape({});
}

DType Call::dtype(std::string_view name) const {
  const ir::Type type = element_type(name);
  if (type.pointer) reject(name, "the dtype of a number", value(name), "a pointer's is .dtype.element_ty");
  return type.dtype;
}

python::Values Call::items(std::string_view name) const {
  const Value& argument = value(name);
  return argument.items() != nullptr ? *argument.items() : python::Values{argument};
}

std::vector<ir::Value> Call::broadcast_items(std::string_view name) const {
  std::vector<ir::Value> tensors;
  for (const Value& item : items(name)) tensors.push_back(to_tensor(e, operand_of(item, name)));
  std::vector<ir::Value*> stretched;
  for (ir::Value& each : tensors) stretched.push_back(&each);
  broadcast_together(e, stretched);
  return tensors;
}

Operand Call::operand_of(const Value& argument, std::string_view name) const {
  const std::optional<Operand> result = as_operand(argument);
  if (!result) reject(name, "a tensor or a number", argument);
  return *result;
}

int64_t Call::integer_of(const Value& argument, std::string_view name) const {
  if (!argument.as_integer()) reject(name, "a compile-time integer", argument, constexpr_cure(argument));
  return python::to_int64(argument, name);
}

void Call::reject(std::string_view name, std::string_view expected, const Value& argument,
                  std::string_view cure) const {
  e.fail("argument", fmt::format("`{}` of {} must be {}, not {}{}{}", name, function_, expected, describe(argument),
                                 cure.empty() ? "" : "; ", cure));
}

}  // namespace tilescope::triton
