// The grid, promises, compile-time checks and debugging.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::cutile {
namespace {

using ir::Attr;
using ir::Opcode;

template <Opcode kOpcode>
Value grid(Call& call) {
  const int64_t axis = call.integer("axis");
  if (axis < 0 || axis > 2) call.reject("axis", "0, 1 or 2", call.value("axis"));
  return call.result(call.e.emit(kOpcode, {}, {DType::I32}, {{Attr::Axis, axis}}));
}

/// Launches never overlap here, so each grid already waits for the whole of the one before it.
Value grid_dependency(Call& /*call*/) { return {}; }

Value assume_divisible_by(Call& call) {
  const int64_t divisor = call.integer("divisor");
  if (divisor < 1) call.reject("divisor", "positive", call.value("divisor"));
  const Value& x = call.numeric("x");
  const ir::Value scalar = call.index_of(x, "x", element_of(call.e, x).dtype);
  const auto passed = call.e.launch_values.find(scalar);
  const int64_t known = passed != call.e.launch_values.end() ? passed->second : call.e.integer_of(scalar).value_or(0);
  if (known % divisor != 0) {
    call.e.fail("static-assert",
                fmt::format("{} is not divisible by {}; correct the value or the promise", known, divisor));
  }
  return x.is<Tile>() ? call.result(call.e.hint(scalar, Attr::MultipleOf, {divisor})) : x;
}

const Value& constant(Call& call, std::string_view name) {
  if (!triton::parts_of(as_constant(call.e, call.value(name))).empty()) {
    call.reject(name, "a constant", call.value(name), "annotate the parameter that it comes from with ct.Constant");
  }
  return call.value(name);
}

Value static_assert_that(Call& call) {
  if (python::truth(constant(call, "condition"))) return {};
  call.e.fail("static-assert", call.has("message") ? "static assertion failed: " + python::str(call.value("message"))
                                                   : "static assertion failed");
}

Value assert_that(Call& call) {
  const Tile condition = call.tile("cond");
  if (condition.element().dtype != DType::Bool) call.reject("cond", "boolean", call.value("cond"));
  const std::string message = call.has("message") ? python::to_string(call.value("message"), "the message") : "";
  call.e.builder().create(Opcode::Assert, {condition.value}, {}, {{Attr::Text, message}});
  return {};
}

/// A format for the IR's print op, and its operands.
class Printout {
 public:
  explicit Printout(Call& call) : call_(call) {}

  void add_text(std::string_view text) {
    for (char letter : text) format_.append(letter == '%' ? 2 : 1, letter);
  }

  /// `spec` is as in printf, without the `%`. It may lack a conversion.
  void add_tile(const Value& value, std::string spec) {
    const Element element = element_of(call_.e, value);
    const bool is_real = is_float(element.dtype) || element.is_restricted();
    std::erase_if(spec, [](char letter) { return letter == 'l' || letter == 'h'; });
    if (spec.empty() || spec.back() < 'A') spec += is_real ? 'f' : is_signed_integer(element.dtype) ? 'd' : 'u';
    const std::string_view conversions = is_real ? "feg" : "diuxX";
    if (conversions.find(spec.back()) == std::string_view::npos ||
        spec.find_first_not_of("+- #.0123456789") != spec.size() - 1) {
      call_.fail_unsupported(fmt::format("of {} with the format '{}'", cutile_name(element), spec));
    }
    if (!is_real && bit_width(element.dtype) == 64) spec.insert(spec.size() - 1, "ll");
    format_ += '%' + spec;
    operands_.push_back(convert(call_.e, value, element.is_restricted() ? Element{DType::F32} : element));
  }

  void add(const Value& value, const std::string& spec = "") {
    if (const auto* text = value.get_if<Text>()) {
      for (const Text::Piece& piece : text->pieces) add(piece.value, piece.spec);
    } else if (value.is<Tile>()) {
      add_tile(value, spec);
    } else if (value.items() != nullptr && !triton::parts_of(value).empty()) {
      add_text("(");
      add_all(*value.items(), ", ");
      add_text(")");
    } else {
      const std::optional<Element> element = as_element(value);
      add_text(element ? cutile_name(*element) : python::format(value, spec));
    }
  }

  void add_all(const python::Values& values, std::string_view separator) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (i > 0) add_text(separator);
      add(values[i]);
    }
  }

  Value emit() {
    std::vector<ir::Value*> stretched;
    for (ir::Value& operand : operands_) stretched.push_back(&operand);
    triton::broadcast_together(call_.e, stretched);
    call_.e.builder().create(Opcode::Print, operands_, {}, {{Attr::Text, format_}});
    return {};
  }

 private:
  Call& call_;
  std::string format_;
  Handles operands_;
};

Value print(Call& call) {
  Printout printout(call);
  printout.add_all(call.items("args"), call.has("sep") ? python::to_string(call.value("sep"), "sep") : " ");
  printout.add_text(call.has("end") ? python::to_string(call.value("end"), "end") : "\n");
  return printout.emit();
}

Value print_formatted(Call& call) {
  Printout printout(call);
  std::string_view format = python::to_string(call.value("format"), "the format");
  const python::Values values = call.items("args");
  size_t used = 0;
  for (size_t start = format.find('%'); start != std::string_view::npos; start = format.find('%')) {
    printout.add_text(format.substr(0, start));
    const size_t end = format.find_first_of("%diuoxXeEfFgGaA", start + 1);
    if (end == start + 1 && format[end] == '%') {
      printout.add_text("%");
    } else if (end == std::string_view::npos || used == values.size()) {
      call.reject("args", "one value for each conversion of the format", call.value("args"));
    } else {
      printout.add_tile(values[used++], std::string(format.substr(start + 1, end - start)));
    }
    format.remove_prefix(end + 1);
  }
  if (used < values.size()) call.reject("args", "one value for each conversion of the format", call.value("args"));
  printout.add_text(format);
  return printout.emit();
}

constexpr Builtin kBuiltins[] = {
    {"bid", "axis", grid<Opcode::ProgramId>},
    {"num_blocks", "axis", grid<Opcode::NumPrograms>},
    {"grid_dependency_control_wait", "", grid_dependency},
    {"grid_dependency_control_launch_dependents", "", grid_dependency},
    {"assume_divisible_by", "x, divisor", assume_divisible_by},
    {"static_assert", "condition, message?", static_assert_that},
    {"static_eval", "expr", [](Call& call) { return call.value("expr"); }},
    {"static_iter", "iterable", [](Call& call) { return Value::tuple(python::iterate(call.value("iterable"))); }},
    {"static_exception", "exc", [](Call& call) { return call.value("exc"); }},
    {"ensure_constant", "value", [](Call& call) { return constant(call, "value"); }},
    {"assert_", "cond, message?", assert_that},
    {"print", "*args, sep?, end?", print},
    {"printf", "format, *args", print_formatted},
};

}  // namespace

std::span<const Builtin> program_builtins() { return kBuiltins; }

}  // namespace tilescope::cutile
