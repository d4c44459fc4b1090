#include "compiler/interpreter/sign_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/passes/axis_analysis.h"

namespace tilescope::interpreter {
namespace {

/// Whether, along some axis, a pair starts at element `i` that counts up by one.
bool starts_pair(const Register& tile, size_t i) {
  size_t stride = 1;
  for (size_t axis = tile.type->shape.size(); axis-- > 0;) {
    const size_t extent = tile.type->shape[axis];
    const size_t position = i / stride % extent;
    if (position % 2 == 0 && position + 1 < extent && tile.words[i + stride] == tile.words[i] + 1) return true;
    stride *= extent;
  }
  return false;
}

}  // namespace

std::optional<std::string> SignCheck::describe_hidden_negative(const Step& step) {
  const Register& dividends = *step.in[0];
  if (dividends.type->is_scalar() || !is_signed_integer(dividends.type->dtype)) return std::nullopt;
  const auto is_negative = [](Word word) { return as_signed(word) < 0; };
  if (std::ranges::none_of(dividends.words, is_negative) || is_doubted(step.op->operands[0])) return std::nullopt;
  for (size_t i = 0; i < dividends.words.size(); ++i) {
    const int64_t dividend = as_signed(dividends.words[i]);
    const int64_t divisor = as_signed(step.in[1]->words[i]);
    // Above zero, a multiple of the divisor is the first of its group. Below, it is the last of another.
    if (dividend < 0 && divisor != 0 && divisor % 2 == 0 && dividend % divisor == 0 && starts_pair(dividends, i)) {
      return fmt::format("takes {} {} {}", dividend, step.op->opcode == ir::Opcode::Rem ? "%" : "//", divisor);
    }
  }
  return std::nullopt;
}

bool SignCheck::is_doubted(ir::Value value) {
  if (doubted_.empty()) {
    ir::Kernel copy = kernel_;
    const passes::ValueTable<passes::ValueFacts> facts = passes::analyze_axes(copy);
    for (size_t i = 0; i < kernel_.value_count(); ++i)
      doubted_.push_back(facts[static_cast<ir::Value>(i)].may_be_negative);
  }
  return doubted_[ir::index_of(value)];
}

}  // namespace tilescope::interpreter
