#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::exporting {

using Names = std::set<std::string>;

/// A number that a launcher computes at each call, in both of its languages. A truth value counts as an integer.
struct Formula {
  std::string python;
  /// Its variables are `arg_NAME`. Arithmetic that can fail goes through the runtime, with `call`.
  std::string c;
  bool is_real = false;
  bool needs_brackets = false;      ///< As an operand in Python.
  Names variables;                  ///< By the launch's names for them.
  std::string variable;             ///< Set if it is nothing but that variable.
  std::optional<int64_t> constant;  ///< Set if it is nothing but that integer.
};

Formula integer_formula(int64_t value);
Formula real_formula(double value);
Formula variable_formula(const std::string& name, const std::string& identifier, bool is_real);

/// `operation` is a Python operator ("//", "not", "if" for a choice by its first operand), or a function such as
/// "math.sqrt". Nothing if launchers lack it for these operands, or if it would not give a real just where `is_real`.
std::optional<Formula> apply(std::string_view operation, const std::vector<Formula>& operands, bool is_real);

/// Of integers.
Formula product_of(const std::vector<Formula>& factors);

/// Each formula in one of its languages, with commas between.
std::string list_of(const std::vector<Formula>& formulas, std::string Formula::* language);

}  // namespace tilescope::exporting
