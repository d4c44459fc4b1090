#include "compiler/python/runtime.h"

#include <cmath>
#include <utility>

namespace tilescope::python {
namespace {

constexpr int64_t kMaxSteps = 1'000'000;
constexpr int64_t kMaxTotalSteps = 4 * kMaxSteps;
constexpr int kMaxItems = 1 << 18;
constexpr int kMaxTextBytes = 1 << 22;
constexpr int kMaxRecursion = 1500;

// Per thread rather than per Evaluator, because the operations on values are free functions.
thread_local int open_budgets = 0;
thread_local int64_t cost_left = 0;
thread_local int64_t total_cost_left = 0;
thread_local int recursion_depth = 0;

}  // namespace

void raise(const char* type, std::string_view message) { throw PythonError(type, std::string(message)); }

void fail_type(std::string_view message) { raise("TypeError", message); }

void fail_unknown(std::string_view what) {
  throw InputError("unknown-value", fmt::format("{} cannot be known without running Python{}", what, kUnknownCure));
}

void fail_unsupported(std::string_view what) {
  throw InputError("unsupported", fmt::format("{} is not supported at compile time", what));
}

void fail_overflow() { throw InputError("limit", "the integer does not fit in 128 bits"); }

void require_known(const Value& value) {
  if (const auto* name = value.get_if<External>(); name != nullptr && is_opaque(*name)) {
    fail_unknown(fmt::format("the value of '{}'", name->name));
  }
}

Budget::Budget(Share share) {
  const bool is_outermost = open_budgets++ == 0;
  if (is_outermost) total_cost_left = kMaxTotalSteps * kStepCost;
  if (is_outermost || share == Share::None) outer_left_ = std::exchange(cost_left, kMaxSteps * kStepCost);
}

Budget::~Budget() {
  --open_budgets;
  cost_left = outer_left_.value_or(cost_left);
}

void spend(int64_t cost) {
  if (open_budgets == 0) return;
  cost_left -= cost;
  total_cost_left -= cost;
  if (cost_left < 0 || total_cost_left < 0) {
    throw InputError("limit", fmt::format("evaluation takes more than {} steps, and may never end", kMaxSteps));
  }
}

void reserve_items(Int count) {
  if (count > kMaxItems)
    throw InputError("limit", fmt::format("a container cannot hold more than {} items", kMaxItems));
  spend(static_cast<int64_t>(count) * kStepCost / 2);
}

void reserve_text(Int bytes) {
  if (bytes > kMaxTextBytes) {
    throw InputError("limit", fmt::format("a string cannot hold more than {} bytes", kMaxTextBytes));
  }
  spend(static_cast<int64_t>(bytes) / 4);
}

Recursion::Recursion() {
  if (recursion_depth >= kMaxRecursion) {
    throw InputError("limit",
                     fmt::format("evaluation recurses too deeply, past {} levels, and may never end", kMaxRecursion));
  }
  ++recursion_depth;
}

Recursion::~Recursion() { --recursion_depth; }

Int float_to_integer(double value) {
  if (std::isnan(value)) raise("ValueError", "cannot convert float NaN to integer");
  if (std::isinf(value)) raise("OverflowError", "cannot convert float infinity to integer");
  if (std::abs(value) >= 0x1p127) fail_overflow();
  return static_cast<Int>(value);
}

const Native* find_native(std::span<const Native> table, std::string_view name) {
  for (const Native& native : table) {
    if (native.name == name) return &native;
  }
  return nullptr;
}

Value call_native(const Native& native, const Arguments& arguments) {
  return native.body(Given(bind_arguments(native.name, native.signature, arguments)));
}

}  // namespace tilescope::python
