#include "app/export/formula.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/export/code_text.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

enum class Gives { Operands, Integer, Real };

/// An empty C form means that there is none for such operands.
struct Operation {
  std::string_view name;
  size_t arity;
  Gives gives;
  std::string_view python;
  std::string_view c_for_integers;
  std::string_view c_for_reals;
};

using enum Gives;

constexpr Operation kOperations[] = {
    {"+", 2, Operands, "{} + {}", "ts_add(call, {}, {})", "({} + {})"},
    {"-", 2, Operands, "{} - {}", "ts_subtract(call, {}, {})", "({} - {})"},
    {"-", 1, Operands, "-{}", "ts_subtract(call, 0, {})", "(- {})"},
    {"*", 2, Operands, "{} * {}", "ts_multiply(call, {}, {})", "({} * {})"},
    {"/", 2, Real, "{} / {}", "ts_divide(call, {}, {})", "ts_divide(call, {}, {})"},
    {"//", 2, Operands, "{} // {}", "ts_floor_divide(call, {}, {})", ""},
    {"%", 2, Operands, "{} % {}", "ts_remainder(call, {}, {})", ""},
    {"**", 2, Real, "float({}) ** {}", "pow({}, {})", "pow({}, {})"},
    {"==", 2, Integer, "{} == {}", "({} == {})", "({} == {})"},
    {"!=", 2, Integer, "{} != {}", "({} != {})", "({} != {})"},
    {"<", 2, Integer, "{} < {}", "({} < {})", "({} < {})"},
    {"<=", 2, Integer, "{} <= {}", "({} <= {})", "({} <= {})"},
    {">", 2, Integer, "{} > {}", "({} > {})", "({} > {})"},
    {">=", 2, Integer, "{} >= {}", "({} >= {})", "({} >= {})"},
    {"not", 1, Integer, "not {}", "(!{})", ""},
    {"and", 2, Operands, "{} and {}", "({0} ? {1} : 0)", ""},
    {"or", 2, Operands, "{} or {}", "({0} ? {0} : {1})", ""},
    {"if", 3, Operands, "{1} if {0} else {2}", "({} ? {} : {})", "({} ? {} : {})"},
    {"builtins.min", 2, Operands, "min({}, {})", "ts_min({}, {})", "fmin({}, {})"},
    {"builtins.max", 2, Operands, "max({}, {})", "ts_max({}, {})", "fmax({}, {})"},
    {"builtins.float", 1, Real, "float({})", "((double){})", "{}"},
    {"builtins.int", 1, Integer, "int({})", "{}", "ts_truncate(call, {})"},
    {"triton.cdiv", 2, Operands, "cdiv({}, {})", "ts_cdiv(call, {}, {})", ""},
    {"triton.next_power_of_2", 1, Operands, "next_power_of_2({})", "ts_next_power_of_2(call, {})", ""},
    {"math.ceil", 1, Integer, "math.ceil({})", "{}", "ts_truncate(call, ceil({}))"},
    {"math.floor", 1, Integer, "math.floor({})", "{}", "ts_truncate(call, floor({}))"},
    {"math.sqrt", 1, Real, "math.sqrt({})", "sqrt({})", "sqrt({})"},
    {"math.log", 1, Real, "math.log({})", "log({})", "log({})"},
    {"math.log2", 1, Real, "math.log2({})", "log2({})", "log2({})"},
};

}  // namespace

Formula integer_formula(int64_t value) {
  return {.python = std::to_string(value), .c = c_integer(value), .needs_brackets = value < 0, .constant = value};
}

Formula real_formula(double value) {
  return {.python = python_real(value), .c = c_real(value), .is_real = true, .needs_brackets = value < 0};
}

Formula variable_formula(const std::string& name, const std::string& identifier, bool is_real) {
  return {.python = identifier, .c = "arg_" + identifier, .is_real = is_real, .variables = {name}, .variable = name};
}

std::optional<Formula> apply(std::string_view operation, const std::vector<Formula>& operands, bool is_real) {
  const auto* found = std::ranges::find_if(
      kOperations, [&](const Operation& known) { return known.name == operation && known.arity == operands.size(); });
  if (found == std::end(kOperations)) return std::nullopt;
  const bool has_real = std::ranges::any_of(operands, &Formula::is_real);
  const std::string_view c_form = has_real ? found->c_for_reals : found->c_for_integers;
  if (c_form.empty() || is_real != (found->gives == Operands ? has_real : found->gives == Real)) return std::nullopt;

  Formula result{.is_real = is_real, .needs_brackets = !found->python.ends_with(')')};
  std::array<std::string, 3> python;
  std::array<std::string, 3> c;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Formula& operand = operands[i];
    python[i] = result.needs_brackets && operand.needs_brackets ? "(" + operand.python + ")" : operand.python;
    c[i] = operand.c;
    result.variables.insert(operand.variables.begin(), operand.variables.end());
  }
  result.python = fmt::format(fmt::runtime(found->python), python[0], python[1], python[2]);
  result.c = fmt::format(fmt::runtime(c_form), c[0], c[1], c[2]);
  return result;
}

Formula product_of(const std::vector<Formula>& factors) {
  Formula product = integer_formula(1);
  for (const Formula& factor : factors) {
    int64_t folded = 0;
    if (product.constant && factor.constant && !__builtin_mul_overflow(*product.constant, *factor.constant, &folded)) {
      product = integer_formula(folded);
    } else if (factor.constant != 1) {
      product = product.constant == 1 ? factor : *apply("*", {product, factor}, false);
    }
  }
  return product;
}

std::string list_of(const std::vector<Formula>& formulas, std::string Formula::* language) {
  std::vector<std::string> texts;
  for (const Formula& formula : formulas) texts.push_back(formula.*language);
  return join(texts, ", ");
}

}  // namespace tilescope::exporting
