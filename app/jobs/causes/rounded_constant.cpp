#include "app/jobs/causes/rounded_constant.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "core/roundoff.h"

namespace tilescope::jobs {
namespace {

/// Each costs a replay.
constexpr size_t kMostConstants = 12;

/// One that a few digits spell exactly, such as 0.125 or 1e9, is what its author wrote.
bool was_rounded(double value) {
  const std::string digits = fmt::format("{:.5g}", value);
  double spelled = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), spelled);
  return std::isfinite(value) && spelled != value;
}

std::vector<ir::Op*> rounded_constants(ir::Kernel& kernel) {
  std::vector<ir::Op*> found;
  ir::walk(kernel.body, [&](ir::Op& op) {
    if (op.opcode != ir::Opcode::Constant || found.size() == kMostConstants) return;
    const double* value = std::get_if<double>(op.find(ir::Attr::Value));
    if (value != nullptr && kernel.type(op.result()).dtype != DType::F64 && was_rounded(*value)) found.push_back(&op);
  });
  return found;
}

double element_with(const Replay& replay, const ir::Kernel& kernel) {
  double value = 0;
  replay.run(kernel, {.precision = interpreter::Precision::Float64})
      ->read_values(replay.output(), replay.index(), {&value, 1});
  return value;
}

}  // namespace

std::optional<PrecisionLoss> find_rounded_constant(const Replay& replay, double distance) {
  ir::Kernel kernel = replay.kernel();
  const std::vector<ir::Op*> constants = rounded_constants(kernel);
  if (constants.empty()) return std::nullopt;
  const double unchanged = element_with(replay, kernel);
  std::optional<PrecisionLoss> loss;
  double total = 0;
  double largest = 0;
  for (ir::Op* constant : constants) {
    const double value = std::get<double>(*constant->find(ir::Attr::Value));
    const DType format = kernel.type(constant->result()).dtype;
    constant->set(ir::Attr::Value, value + std::ldexp(unit_roundoff(format), std::ilogb(value)));
    const double moved = std::abs(element_with(replay, kernel) - unchanged);
    constant->set(ir::Attr::Value, value);
    if (!std::isfinite(moved)) continue;
    total += moved;
    if (moved <= largest) continue;
    largest = moved;
    loss = {PrecisionLoss::Kind::Rounding, constant->loc, format,
            fmt::format("a constant is rounded to {}, as {:.10g}, and the result is sensitive to that", name_of(format),
                        value),
            "rewrite the formula so that it matters less, or round the constant in the reference too"};
  }
  return total >= distance ? loss : std::nullopt;
}

}  // namespace tilescope::jobs
