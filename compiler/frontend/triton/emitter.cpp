#include "compiler/frontend/triton/emitter.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/python/operations.h"

namespace tilescope::triton {
namespace {

constexpr size_t kMaxSteps = 1'000'000;
constexpr size_t kMaxWarnings = 200;

}  // namespace

void Emitter::count_steps(size_t steps) {
  steps_ += steps;
  if (steps_ + kernel_.value_count() > kMaxSteps) {
    fail("limit", fmt::format("expanding the kernel's helpers and static loops takes more than {} steps; use range in "
                              "place of tl.static_range",
                              kMaxSteps));
  }
}

ir::Builder Emitter::builder() { return {kernel_, *block_, loc}; }

ir::Value Emitter::emit(ir::Opcode opcode, std::vector<ir::Value> operands, const ir::Type& result,
                        std::vector<ir::Attribute> attributes) {
  return builder().emit(opcode, std::move(operands), result, std::move(attributes));
}

void Emitter::yield(ir::Block& block, std::vector<ir::Value> values) {
  ir::Builder(kernel_, block, loc).create(ir::Opcode::Yield, std::move(values));
}

void drop_unused(ir::Block& block, const std::vector<ir::Value>& results) {
  std::set<ir::Value> used(results.begin(), results.end());
  for (auto op = block.ops.end(); op != block.ops.begin();) {
    --op;
    if (!op->regions.empty()) return;
    if (ir::is_pure(op->opcode) && std::ranges::none_of(op->results, [&](ir::Value v) { return used.contains(v); })) {
      op = block.ops.erase(op);
    } else {
      used.insert(op->operands.begin(), op->operands.end());
    }
  }
}

ir::Value Emitter::integer(const ir::Type& result, int64_t value) {
  return remember_constant(builder().constant(result, value));
}

ir::Value Emitter::floating(const ir::Type& result, double value) {
  return remember_constant(builder().float_constant(result, value));
}

ir::Value Emitter::remember_constant(ir::Value value) {
  constants_.emplace(value, *block_->ops.back().find(ir::Attr::Value));
  return value;
}

const ir::AttrValue* Emitter::constant_of(ir::Value value) const {
  const auto found = constants_.find(value);
  return found == constants_.end() ? nullptr : &found->second;
}

std::optional<int64_t> Emitter::integer_of(ir::Value value) const {
  const auto* known = std::get_if<int64_t>(constant_of(value));
  return known != nullptr ? std::optional(*known) : std::nullopt;
}

ir::Value Emitter::hint(ir::Value value, ir::Attr promise, std::vector<int64_t> by_axis) {
  if (constant_of(value) != nullptr) return value;
  const ir::Value result = emit(ir::Opcode::Hint, {value}, type(value), {{promise, std::move(by_axis)}});
  hinted_.emplace(result, value);
  return result;
}

ir::Value Emitter::without_hints(ir::Value value, size_t since) const {
  while (ir::index_of(value) >= since && hinted_.contains(value)) value = hinted_.at(value);
  return value;
}

void Emitter::fail(std::string code, std::string message) const {
  throw InputError(kernel_.diagnostic_at(loc, std::move(code), std::move(message)));
}

void Emitter::warn(std::string code, std::string message, Severity severity) {
  Diagnostic warning = kernel_.diagnostic_at(loc, std::move(code), std::move(message), severity);
  const bool repeated = std::ranges::any_of(warnings_, [&](const Diagnostic& earlier) {
    return earlier.position == warning.position && earlier.message == warning.message;
  });
  if (!repeated && warnings_.size() < kMaxWarnings) warnings_.push_back(std::move(warning));
}

std::string triton_name(DType dtype) { return python::str(dtype); }

std::string describe(const ir::Shape& shape) {
  std::string text;
  for (int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

std::string describe(const ir::Type& type) {
  std::string text = triton_name(type.dtype);
  if (type.pointer) text = "pointer<" + text + ">";
  return type.is_scalar() ? text : text + describe(type.shape);
}

}  // namespace tilescope::triton
