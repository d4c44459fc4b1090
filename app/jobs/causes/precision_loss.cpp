#include "app/jobs/causes/precision_loss.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/interpreter/findings.h"
#include "compiler/interpreter/slice.h"
#include "compiler/interpreter/watcher.h"
#include "compiler/ir/predicates.h"
#include "core/roundoff.h"
#include "profiler/statistics.h"
#include "profiler/tolerance.h"

namespace tilescope::jobs {
namespace {

using interpreter::SeenOp;
using ir::Opcode;
using Kind = PrecisionLoss::Kind;
using Ops = std::span<const ir::Op* const>;

/// An op must multiply an error by this much to be blamed in place of the one that made it.
constexpr double kLeastGain = 8;

bool follows_all(const ir::Op& /*op*/) { return true; }

/// Keeps some elements of every float that the programs compute, and the ops that may have rounded them.
class Sampler : public interpreter::Watcher {
 public:
  void ran(const SeenOp& seen) override {
    keep(seen.op.results, seen);
    const ir::OpClass kind = ir::class_of(seen.op.opcode);
    const bool computes =
        kind == ir::OpClass::Elementwise || kind == ir::OpClass::Collective || kind == ir::OpClass::Write;
    const bool rounds =
        computes && std::ranges::any_of(seen.results, [](const auto& tile) { return holds_floats(*tile.type); });
    if (rounds && known_.insert(&seen.op).second) ops_.push_back(&seen.op);
    if (kind == ir::OpClass::Write && known_stores_.insert(&seen.op).second) stores_.push_back(&seen.op);
  }

  void entered(const SeenOp& loop) override {
    for (const ir::Block& region : loop.op.regions) keep(region.arguments, loop);
  }

  const std::vector<const ir::Op*>& ops() const { return ops_; }
  const std::vector<const ir::Op*>& stores() const { return stores_; }

  /// The median relative error among the elements that differ from `exact`'s, which masks and zeros do not sway.
  double error_of(ir::Value value, const Sampler& exact) const {
    if (!samples_.contains(value) || !exact.samples_.contains(value)) return 0;
    const std::vector<double>& near = samples_.at(value);
    const std::vector<double>& far = exact.samples_.at(value);
    std::vector<double> errors;
    for (size_t i = 0; i < std::min(near.size(), far.size()); ++i) {
      if (near[i] == far[i] || !std::isnormal(far[i])) continue;
      errors.push_back(std::isfinite(near[i]) ? std::abs(near[i] / far[i] - 1) : 1);
    }
    return errors.empty() ? 0 : profiler::median(std::move(errors));
  }

  int64_t infinities_in(ir::Value value) const { return infinities_.contains(value) ? infinities_.at(value) : 0; }

 private:
  void keep(const std::vector<ir::Value>& values, const SeenOp& seen) {
    constexpr size_t kFromEach = 64;
    constexpr size_t kMost = 1 << 14;
    for (size_t v = 0; v < values.size(); ++v) {
      if (!holds_floats(*seen.results[v].type)) continue;
      std::vector<double>& kept = samples_[values[v]];
      const size_t count = seen.results[v].words.size();
      infinities_[values[v]] += std::ranges::count_if(
          seen.results[v].words, [](interpreter::Word word) { return std::isinf(interpreter::as_real(word)); });
      for (size_t i = 0; i < count && kept.size() < kMost; i += count / kFromEach | 1)
        kept.push_back(seen.results[v].number(i));
    }
  }

  std::map<ir::Value, std::vector<double>> samples_;
  std::map<ir::Value, int64_t> infinities_;
  std::set<const ir::Op*> known_;
  std::set<const ir::Op*> known_stores_;
  std::vector<const ir::Op*> ops_;
  std::vector<const ir::Op*> stores_;
};

class Search {
 public:
  explicit Search(const Replay& replay) : replay_(replay), kernel_(replay.kernel()) {
    constexpr int64_t kMostElements = 1024;
    const auto engine = run({}, &exact_);
    std::vector<uint8_t> written(replay.output().element_count());
    engine->read_written(replay.output(), 0, written);
    const int64_t step = std::ranges::count(written, 1) / kMostElements | 1;
    for (int64_t index = 0, seen = 0; index < std::ssize(written); ++index) {
      if (written[index] == 0 || (seen++ % step != 0 && index != replay.index())) continue;
      expected_[index] = value_at(*engine, index);
      store_ = engine->writer_of(replay.output(), index).value().store;
    }
    if (const auto writer = engine->writer_of(replay.output(), replay.index())) store_ = writer->store;
  }

  std::optional<PrecisionLoss> find() {
    Ops suspects = exact_.ops();
    while (suspects.size() > 1) {
      const Ops early = suspects.first(suspects.size() / 2);
      const Ops late = suspects.subspan(early.size());
      suspects = error_with(early) > error_with(late) ? early : late;
    }
    Sampler rounded;
    if (suspects.empty() || error_with(suspects, &rounded) == 0) return std::nullopt;
    const ir::Op& source = *suspects[0];
    if (rounded.infinities_in(source.result()) > exact_.infinities_in(source.result()))
      return describe_overflow(source);
    const double made = rounded.error_of(source.result(), exact_);
    PrecisionLoss own = describe_source(source, made);
    const double over_output =
        is_float(replay_.output().spec.dtype) ? made / unit_roundoff(replay_.output().spec.dtype) : 0;
    const bool is_narrow = own.kind == Kind::Tf32 || own.kind == Kind::Range ||
                           (own.kind == Kind::Accumulator && bit_width(own.format) < 32);
    if (is_narrow && over_output >= 1) return own;
    const auto [magnifier, gain] = find_magnifier(rounded);
    if (gain <= std::max(kLeastGain, over_output)) return own;
    PrecisionLoss magnified = describe_magnifier(*magnifier, gain, own);
    if (!is_narrow || magnified.kind == Kind::Cancellation) return magnified;
    own.cause += fmt::format(", and the {}{} magnifies that {:.2g} times", interpreter::function_name(*magnifier),
                             interpreter::describe_place(kernel_, magnifier->loc, own.loc), gain);
    return own;
  }

 private:
  std::unique_ptr<interpreter::Interpreter> run(Ops rounding, Sampler* sampler) const {
    const std::set<const ir::Op*> chosen(rounding.begin(), rounding.end());
    return replay_.run({.precision = interpreter::Precision::Float64,
                        .rounds = [chosen](const ir::Op& op) { return chosen.contains(&op); },
                        .watcher = sampler});
  }

  double value_at(const interpreter::Interpreter& engine, int64_t index) const {
    double value = 0;
    engine.read_values(replay_.output(), index, {&value, 1});
    return value;
  }

  /// The output's squared error if only these ops round.
  double error_with(Ops rounding, Sampler* sampler = nullptr) const {
    const auto engine = run(rounding, sampler);
    double squares = 0;
    for (const auto& [index, expected] : expected_) {
      if (!std::isfinite(expected)) continue;
      const double error = value_at(*engine, index) - expected;
      squares += std::isnan(error) ? HUGE_VAL : error * error;
    }
    return squares;
  }

  /// Among the ops that lead to the output, the one whose result is most wrong for how wrong its operands are.
  std::pair<const ir::Op*, double> find_magnifier(const Sampler& rounded) const {
    std::vector<ir::Value> stored;
    for (const ir::Op* store : exact_.stores()) {
      if (store->loc == store_) stored.insert(stored.end(), store->operands.begin(), store->operands.end());
    }
    const std::vector<bool> leads_there = interpreter::backward_slice(kernel_, stored, follows_all);
    std::pair<const ir::Op*, double> worst{};
    for (const ir::Op* op : exact_.ops()) {
      if (!leads_there[ir::index_of(op->result())]) continue;
      double inherited = 0;
      for (const ir::Value operand : op->operands) inherited = std::max(inherited, rounded.error_of(operand, exact_));
      const double gain = inherited > 0 ? rounded.error_of(op->result(), exact_) / inherited : 0;
      if (gain > worst.second) worst = {op, gain};
    }
    return worst;
  }

  bool accumulates(const ir::Op& op) const {
    return ir::class_of(op.opcode) != ir::OpClass::Elementwise ||
           interpreter::backward_slice(kernel_, op.operands, follows_all)[ir::index_of(op.result())];
  }

  /// For one whose infinity turns finite again on its way to the output.
  PrecisionLoss describe_overflow(const ir::Op& op) const {
    const DType format = kernel_.type(op.result()).dtype;
    return {Kind::Range, op.loc, format, fmt::format("values here overflow {}", name_of(format)),
            "compute them in a wider dtype, or scale them"};
  }

  PrecisionLoss describe_source(const ir::Op& op, double error) const {
    const DType format = kernel_.type(op.result()).dtype;
    const std::string_view name = name_of(format);
    const std::string_view wider = bit_width(format) < 32 ? "f32" : "f64";
    const std::string_view mode = op.text(ir::Attr::Precision);
    if (op.opcode == Opcode::Dot && kernel_.type(op.operands[0]).dtype == DType::F32 &&
        (mode == "tf32" || mode == "bf16x3")) {
      return {Kind::Tf32, op.loc, format,
              fmt::format("this dot cuts its f32 operands to {}'s {} bits", mode, mode == "tf32" ? 11 : 16),
              R"(for all 24, ask for "ieee" or "tf32x3" as its input precision)"};
    }
    if (accumulates(op)) {
      return {Kind::Accumulator, op.loc, format, fmt::format("this accumulates in {}, rounding at every step", name),
              fmt::format("accumulate in {}, and convert at the end", wider)};
    }
    if (error > 4 * unit_roundoff(format)) {
      return {Kind::Range, op.loc, format, fmt::format("values here are too large or too small for {}", name),
              fmt::format("compute them in {}, or scale them", wider)};
    }
    return {Kind::Rounding, op.loc, format, fmt::format("this rounds to {}", name),
            fmt::format("keep the value in {}, or if that is intended, round the same way in the reference", wider)};
  }

  PrecisionLoss describe_magnifier(const ir::Op& op, double gain, const PrecisionLoss& source) const {
    const std::string effect = fmt::format("magnifies a rounding to {}{} {:.2g} times", name_of(source.format),
                                           interpreter::describe_place(kernel_, source.loc, op.loc), gain);
    if (op.opcode == Opcode::Add || op.opcode == Opcode::Sub || op.opcode == Opcode::Fma) {
      return {Kind::Cancellation, op.loc, source.format, "nearly equal values cancel here, which " + effect,
              "rewrite the formula so that large terms never meet, such as by subtracting the mean first"};
    }
    if (ir::class_of(op.opcode) != ir::OpClass::Elementwise) {
      return {Kind::VanishingSum, op.loc, source.format, "the terms of this sum nearly cancel, which " + effect,
              "compute the terms in a wider dtype"};
    }
    return {Kind::Magnifier, op.loc, source.format, fmt::format("this {} {}", interpreter::function_name(op), effect),
            "compute its operand in a wider dtype, or use a function made for that range, such as log1p"};
  }

  const Replay& replay_;
  const ir::Kernel& kernel_;
  Sampler exact_;
  std::map<int64_t, double> expected_;
  ir::Loc store_ = ir::Loc::Unknown;
};

}  // namespace

std::optional<PrecisionLoss> find_precision_loss(const Replay& replay) { return Search(replay).find(); }

}  // namespace tilescope::jobs
