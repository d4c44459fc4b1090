#include <algorithm>

#include "compiler/layout/shared_access.h"
#include "compiler/passes/affine_analysis.h"
#include "compiler/passes/lookahead.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/register_pressure.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

/// The most registers that a loop spends on the loads of its next turn.
constexpr int64_t kMostWords = 32;

class Prefetcher {
 public:
  Prefetcher(LoweredKernel& lowered, const Dataflow& dataflow, ir::Block& outside, OpIterator loop)
      : kernel_(lowered.kernel),
        layouts_(lowered.layouts),
        dataflow_(dataflow),
        outside_(outside),
        loop_(loop),
        body_(loop->regions[0]),
        slice_(kernel_, *loop) {}

  bool run(const ValueTable<Storages>& storages, int64_t most_words) {
    choose_loads(storages, most_words);
    if (loads_.empty()) return false;
    Builder before(kernel_, outside_, loop_, loop_->loc);
    const Turn first = slice_.first(before);
    const Substitution in_first = replay(before, first);
    const Turn second = slice_.next(before, first, in_first);
    const Turn ahead = slice_.carry(second);
    for (size_t i = 0; i < ahead.carried.size(); ++i) hold_like(ahead.carried[i], second.carried[i]);

    Builder top(kernel_, body_, body_.ops.begin(), loop_->loc);
    const Substitution in_next = replay(top, ahead);
    slice_.set_next(ahead, slice_.next(top, ahead, in_next));
    for (const OpIterator load : loads_) {
      const Value loaded = load->result();
      const Value argument =
          add_carried(kernel_, *loop_, fetch(before, *load, first, in_first), kernel_.name_of(loaded));
      hold_like(argument, loaded);
      set_next(*loop_, argument, fetch(top, *load, ahead, in_next));
      *load = {.opcode = Opcode::Reshape, .operands = {argument}, .results = {loaded}, .loc = load->loc};
    }
    return true;
  }

 private:
  int words_of(Value value) const {
    const int bytes = layouts_[value].register_count() * kernel_.type(value).element_bytes();
    return std::max(bytes / layout::kWordBytes, 1);
  }

  void choose_loads(const ValueTable<Storages>& storages, int64_t most_words) {
    Storages unsafe = unsafe_to_prefetch(body_, dataflow_, storages);
    bool has_dot = false;
    size_t all_loads = 0;
    ir::walk(body_, [&](const Op& op) {
      // It may be what keeps an address from being used.
      if (op.opcode == Opcode::Assert) unsafe = kAllStorages;
      has_dot |= op.opcode == Opcode::Dot;
      all_loads += op.opcode == Opcode::Load ? 1 : 0;
    });
    int words = 0;
    for (auto op = body_.ops.begin(); op != body_.ops.end(); ++op) {
      if (op->opcode != Opcode::Load || (storages[op->operands[0]] & unsafe) != 0) continue;
      if (words + words_of(op->result()) > most_words || !slice_.include(op->operands)) continue;
      words += words_of(op->result());
      loads_.push_back(op);
    }
    // A turn that waits for one load may as well wait for all.
    if (!has_dot && loads_.size() < all_loads) loads_.clear();
  }

  void hold_like(Value argument, Value model) {
    layouts_[argument] = layouts_[final_value(*loop_, argument)] = layouts_[model];
  }

  Substitution replay(Builder& build, const Turn& turn) {
    std::vector<Value> originals;
    for (const Op& op : body_.ops) originals.insert(originals.end(), op.results.begin(), op.results.end());
    Substitution copies = slice_.replay(build, turn);
    for (Value value : originals) layouts_[copies(value)] = layouts_[value];
    return copies;
  }

  Value fetch(Builder& build, const Op& load, const Turn& turn, Substitution early) {
    const layout::Layout& held = layouts_[load.result()];
    build.loc = load.loc;
    Op copy = early.clone(kernel_, load);
    Value mask = build.broadcast(turn.exists, kernel_.type(load.result()).shape);
    layouts_[mask] = layouts_[copy.result()] = held;
    if (copy.operands.size() > 1) {
      mask = build.binary(Opcode::And, mask, copy.operands[1]);
      layouts_[mask] = held;
    } else {
      copy.operands.emplace_back();
    }
    copy.operands[1] = mask;
    return build.insert(std::move(copy)).result();
  }

  ir::Kernel& kernel_;
  ValueTable<layout::Layout>& layouts_;
  const Dataflow& dataflow_;
  ir::Block& outside_;
  OpIterator loop_;
  ir::Block& body_;
  LoopSlice slice_;
  std::vector<OpIterator> loads_;
};

}  // namespace

void prefetch_small_loads(LoweredKernel& lowered, const CompileOptions& options) {
  const std::vector<LoopSite> loops = innermost_loops(lowered.kernel);
  if (loops.empty()) return;
  const Dataflow dataflow(lowered.kernel);
  const ValueTable<Storages> storages = analyze_aliasing(lowered.kernel);
  // A third of what is free, since the addresses take registers too.
  const int64_t most_words = std::min(kMostWords, (register_budget(options) - estimate_registers(lowered)) / 3);
  bool changed = false;
  for (const auto& [block, loop] : loops) {
    const bool repeats = AffineAnalysis(lowered.kernel, dataflow, *loop).turns().value_or(2) > 1;
    if (repeats && loop->integer(Attr::Stages, options.num_stages) > 1) {
      changed |= Prefetcher(lowered, dataflow, *block, loop).run(storages, most_words);
    }
  }
  if (changed) remove_dead_code(lowered.kernel);
}

}  // namespace tilescope::passes
