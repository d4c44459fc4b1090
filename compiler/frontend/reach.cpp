#include "compiler/frontend/reach.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tilescope::frontend {
namespace {

using ir::Opcode;

/// Each loop is followed twice, so a deep nest must be cut short.
constexpr int kMaxSteps = 500'000;
constexpr double kAssumedWhileTrips = 32;

/// The numbers that a value may hold; for a pointer, its distance in bytes from any of `bases`.
struct Span {
  double low = 0;
  double high = 0;
  std::vector<int> bases;
};

Span hull(std::initializer_list<double> values) {
  const auto bounded = [](double value) { return std::isnan(value) ? 0 : std::clamp(value, -1e18, 1e18); };
  return {bounded(std::min(values)), bounded(std::max(values))};
}

Span unite(const Span& a, const Span& b) {
  Span result{std::min(a.low, b.low), std::max(a.high, b.high), a.bases};
  for (const int base : b.bases) {
    if (std::ranges::count(result.bases, base) == 0) result.bases.push_back(base);
  }
  return result;
}

Span add(const Span& a, const Span& b) {
  Span result = hull({a.low + b.low, a.high + b.high});
  result.bases = unite(a, b).bases;
  return result;
}

Span multiply(const Span& a, const Span& b) {
  return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Span divide(const Span& a, const Span& b) {
  if (b.high < 1) return unite(a, {-a.high, -a.low});
  const double least = std::max(b.low, 1.0);
  return hull(
      {std::trunc(a.low / least), std::trunc(a.high / least), std::trunc(a.low / b.high), std::trunc(a.high / b.high)});
}

Span power_of_two(const Span& exponent) {
  return {std::exp2(std::clamp(exponent.low, 0.0, 62.0)), std::exp2(std::clamp(exponent.high, 0.0, 62.0))};
}

Span binary(Opcode opcode, const Span& a, const Span& b) {
  switch (opcode) {
    case Opcode::Add: return add(a, b);
    case Opcode::Sub: return add(a, {-b.high, -b.low});
    case Opcode::Mul: return multiply(a, b);
    case Opcode::Div: return divide(a, b);
    case Opcode::Rem: return {0, std::max(0.0, std::min(a.high, b.high - 1))};
    case Opcode::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Opcode::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Opcode::And: return {0, a.low < 0 || b.low < 0 ? std::max(a.high, b.high) : std::min(a.high, b.high)};
    case Opcode::Or:
    case Opcode::Xor: return {0, a.high + b.high};
    case Opcode::Shl: return multiply(a, power_of_two(b));
    case Opcode::Shr: return divide(a, power_of_two(b));
    default: return unite(a, b);
  }
}

class Estimator {
 public:
  Estimator(const ir::Kernel& kernel, const Abi& abi, const std::array<int64_t, 3>& grid)
      : kernel_(kernel), abi_(abi), grid_(grid), spans_(kernel.value_count()) {
    for (size_t i = 0; i < abi.size(); ++i) {
      const AbiParameter& parameter = abi[i];
      Span& span = at(kernel.body.arguments[i]);
      if (parameter.pointer) {
        span.bases = {static_cast<int>(i)};
      } else {
        span.low = span.high = is_float(parameter.dtype)
                                   ? decode_float(parameter.dtype, parameter.bits)
                                   : static_cast<double>(wrap_integer(parameter.dtype, parameter.bits));
      }
    }
    follow(kernel.body);
  }

  std::map<std::string, Reach> reaches;

 private:
  Span& at(ir::Value value) { return spans_[index_of(value)]; }
  double element_bytes(ir::Value pointer) const { return byte_size(kernel_.type(pointer).dtype); }

  void follow(const ir::Block& block) {
    for (const ir::Op& op : block.ops) {
      if (--steps_left_ < 0) return;
      switch (op.opcode) {
        case Opcode::For: follow_for(op); break;
        case Opcode::While: follow_loop(op, op.regions[1], kAssumedWhileTrips); break;
        case Opcode::If: follow_if(op); break;
        default: follow_plain(op);
      }
    }
  }

  void follow_plain(const ir::Op& op) {
    const ir::OpClass kind = class_of(op.opcode);
    if ((kind == ir::OpClass::Read || kind == ir::OpClass::Write) && !op.operands.empty()) touch(op);
    for (const ir::Value result : op.results) {
      const bool is_bool = kernel_.type(result).dtype == DType::Bool && !kernel_.type(result).pointer;
      at(result) = is_bool ? Span{0, 1} : is_pure(op.opcode) ? compute(op) : Span{};
    }
  }

  Span compute(const ir::Op& op) {
    const auto count = [&](ir::Value value) { return static_cast<double>(kernel_.type(value).element_count()); };
    const auto integer = [&](ir::Attr key) { return static_cast<double>(op.integer(key)); };
    const auto programs = [&] { return static_cast<double>(grid_[op.integer(ir::Attr::Axis)]); };
    switch (op.opcode) {
      case Opcode::Constant: {
        const auto* real = std::get_if<double>(op.find(ir::Attr::Value));
        return hull({real != nullptr ? *real : integer(ir::Attr::Value)});
      }
      case Opcode::Arange: return {integer(ir::Attr::Start), integer(ir::Attr::Start) + count(op.result()) - 1};
      case Opcode::ProgramId: return {0, programs() - 1};
      case Opcode::NumPrograms: return hull({programs()});
      case Opcode::AddPtr:
        return add(at(op.operands[0]), multiply(at(op.operands[1]), hull({element_bytes(op.operands[0])})));
      case Opcode::Select: return unite(at(op.operands[1]), at(op.operands[2]));
      case Opcode::Abs: return hull({0, -at(op.operands[0]).low, at(op.operands[0]).high});
      case Opcode::Gather: return at(op.operands[0]);
      case Opcode::Histogram: return {0, count(op.operands[0])};
      case Opcode::Reduce:
      case Opcode::Scan: {
        Span all;
        for (const ir::Value operand : op.operands) all = unite(all, at(operand));
        // A sum of indices is mostly a count of flags, or picks one of them.
        return unite(all, {0, count(op.operands[0])});
      }
      default: break;
    }
    if (op.operands.size() == 2) return binary(op.opcode, at(op.operands[0]), at(op.operands[1]));
    return op.operands.empty() ? Span{} : at(op.operands[0]);
  }

  void touch(const ir::Op& op) {
    const Span& pointer = at(op.operands[0]);
    double elements = 1;
    if (op.opcode == Opcode::BlockLoad || op.opcode == Opcode::BlockStore) {
      const ir::Shape& tile = kernel_.type(op.opcode == Opcode::BlockLoad ? op.result() : op.operands.back()).shape;
      const size_t rank = tile.size();
      for (size_t axis = 0; axis < rank; ++axis) {
        const bool checked = std::ranges::count(op.list(ir::Attr::Checked), axis) > 0;
        const double end = checked ? at(op.operands[1 + axis]).high
                                   : at(op.operands[1 + 2 * rank + axis]).high + static_cast<double>(tile[axis]);
        elements += std::max(0.0, (end - 1) * at(op.operands[1 + rank + axis]).high);
      }
    }
    for (const int base : pointer.bases) {
      Reach& reach = reaches[abi_[base].tensor];
      reach.bytes = std::max(reach.bytes, pointer.high + elements * element_bytes(op.operands[0]));
      reach.written = reach.written || class_of(op.opcode) == ir::OpClass::Write;
    }
  }

  void follow_if(const ir::Op& op) {
    follow(op.regions[0]);
    follow(op.regions[1]);
    for (size_t i = 0; i < op.results.size(); ++i) {
      at(op.results[i]) = unite(at(op.regions[0].yielded()[i]), at(op.regions[1].yielded()[i]));
    }
  }

  void follow_for(const ir::Op& op) {
    const Span start = at(op.operands[0]);
    const Span stop = at(op.operands[1]);
    const Span step = at(op.operands[2]);
    const bool down = step.high < 0;
    const double stride = std::max(1.0, down ? -step.high : step.low);
    const double trips = std::max(1.0, std::ceil((down ? start.high - stop.low : stop.high - start.low) / stride));
    const bool exact = start.low == start.high && step.low == step.high;
    const double last = exact ? start.low + (trips - 1) * stride : std::max(start.low, stop.high - 1);
    at(op.regions[0].arguments[0]) = down ? hull({stop.low + 1, start.high}) : hull({start.low, last});
    follow_loop(op, op.regions[0], trips);
  }

  /// Measures what one trip adds to each carried value, then follows the body again with all trips' worth.
  void follow_loop(const ir::Op& op, const ir::Block& body, double trips) {
    const size_t carried = op.results.size();
    const auto initial = [&](size_t i) { return at(op.operands[op.operands.size() - carried + i]); };
    const auto argument = [&](size_t i) -> Span& { return at(body.arguments[body.arguments.size() - carried + i]); };
    for (size_t i = 0; i < carried; ++i) argument(i) = initial(i);
    follow(body);
    std::vector<Span> widened;
    for (size_t i = 0; i < carried; ++i) {
      const Span next = at(body.yielded()[i]);
      Span growth = multiply(hull({0, next.low - initial(i).low, next.high - initial(i).high}), {0, trips - 1});
      growth.bases = next.bases;
      widened.push_back(add(initial(i), growth));
    }
    for (size_t i = 0; i < carried; ++i) argument(i) = widened[i];
    if (op.opcode == Opcode::While) {
      for (size_t i = 0; i < carried; ++i) at(op.regions[0].arguments[i]) = widened[i];
      follow(op.regions[0]);
    }
    if (carried > 0) follow(body);
    for (size_t i = 0; i < carried; ++i) at(op.results[i]) = unite(widened[i], at(body.yielded()[i]));
  }

  const ir::Kernel& kernel_;
  const Abi& abi_;
  const std::array<int64_t, 3>& grid_;
  std::vector<Span> spans_;
  int steps_left_ = kMaxSteps;
};

}  // namespace

std::map<std::string, Reach> estimate_reach(const ir::Kernel& kernel, const Abi& abi,
                                            const std::array<int64_t, 3>& grid) {
  return Estimator(kernel, abi, grid).reaches;
}

}  // namespace tilescope::frontend
