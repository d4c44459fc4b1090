#pragma once

#include <exception>
#include <map>
#include <string>
#include <vector>

#include "app/export/code_text.h"
#include "app/export/formula.h"
#include "app/export/written_launch.h"

namespace tilescope::exporting {

/// Thrown where something depends on variables in a way that a launcher cannot follow. It can once they are constants.
struct MustFix : std::exception {
  explicit MustFix(Names fixed, std::string reason = {}) : variables(std::move(fixed)), why(std::move(reason)) {}

  Names variables;
  std::string why;  ///< "" where users would expect no more.
};

/// The variable for a stride that the caller chooses: "x.stride.0".
std::string stride_variable(const std::string& tensor, size_t axis);

/// The values of a launch as formulas over some of its plain numbers. Any method may throw MustFix.
class LaunchFormulas {
 public:
  using Entry = WrittenLaunch::Entry;

  /// `variables` says of each whether it is a real. They are entries, or strides.
  LaunchFormulas(WrittenLaunch& written, std::map<std::string, bool> variables, Identifiers& identifiers)
      : written_(written), variables_(std::move(variables)), identifiers_(identifiers) {}

  /// Whether the launch file gives it a number that depends on no other name, and no heuristic computes it.
  bool is_plain(const Entry& entry);
  /// The tensor itself, for an entry that only passes another again or describes it. Null if it is neither.
  const Entry* tensor_behind(const Entry& entry);

  /// Of a number.
  Formula value_of(const Entry& entry);
  std::vector<Formula> shape_of(const Entry& tensor);
  std::vector<Formula> strides_of(const Entry& tensor);
  /// Of a number, an expression or a list in the launch file.
  std::vector<Formula> values_of(const frontend::Node& node);

  /// All that its value may depend on.
  Names variables_of(const Entry& entry);
  Names variables_of(const frontend::Node& node);

  struct Division {
    Formula dividend;
    int64_t divisor = 1;
    bool rounds_up = false;
  };

  /// Each `n // 128` or `cdiv(n, 128)` met so far that leaves nothing over in the launch.
  const std::vector<Division>& exact_divisions() const { return exact_divisions_; }

 private:
  /// Part of an expression of the launch file, or of a heuristic.
  struct Term {
    const python::Node* node;
    const python::Function* heuristic = nullptr;

    Term part(const python::Node* child) const { return {child, heuristic}; }
  };

  std::optional<Term> heuristic_of(const Entry& entry);
  const Entry* entry_named_by(const Term& term);
  std::optional<size_t> index_in(const Term& term, size_t size);
  Names variables_of(const Term& term);
  Formula variable(const std::string& name);
  Formula scalar(const Term& term);
  std::optional<Formula> compound(const Term& term, bool is_real);
  void note_division(const Term& dividend, const Formula& divisor, bool rounds_up);
  std::optional<Formula> call(const Term& term, bool is_real);
  std::vector<Formula> sequence(const Term& term);
  std::vector<Formula> items_of(const Entry& tuple);
  [[noreturn]] void give_up(const Term& term);

  WrittenLaunch& written_;
  std::map<std::string, bool> variables_;
  Identifiers& identifiers_;
  std::map<std::string, Names> dependencies_;
  std::map<std::string, Formula> formulas_;
  std::vector<Division> exact_divisions_;
  Names pending_;  ///< The entries whose formulas are being made.
};

}  // namespace tilescope::exporting
