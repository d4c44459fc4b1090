#include <algorithm>

#include "compiler/layout/dot_layout.h"
#include "compiler/passes/delayed_dot.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

// Making a tensor map takes about as long as a load from DRAM, which a short loop or a small tile does not earn back.
constexpr int64_t kFewestTurns = 8;
constexpr int64_t kSmallestTileBytes = 2048;
constexpr int64_t kThirdOfSharedMemory = int64_t{75} * 1024;
constexpr int64_t kMostSumsOfFourWarpgroups = 64;  ///< In a thread, which has 128 registers then.

struct Candidate {
  LoopSite site;
  std::optional<LoopSite> parent;  ///< The for that holds it directly.
  bool is_nested = false;          ///< In a loop of any kind, at any depth.
  std::vector<BulkAccess> loads;
  std::vector<BulkAccess> stores;
};

class BulkCopier {
 public:
  BulkCopier(ir::Kernel& kernel, const BulkOptions& options)
      : kernel_(kernel),
        options_(options),
        dataflow_(kernel),
        facts_(analyze_axes(kernel)),
        storages_(analyze_aliasing(kernel)),
        // The TMA is not ordered with the threads' own accesses, wherever in the kernel those are.
        written_(unsafe_to_prefetch(kernel.body, dataflow_, storages_)) {}

  bool run() {
    collect(kernel_.body, std::nullopt, false);
    if (std::ranges::all_of(candidates_, [](const Candidate& it) { return it.loads.empty(); })) return false;
    hoist_invariants(kernel_);
    bool changed = false;
    for (Candidate& candidate : candidates_) changed |= pipeline(candidate);
    for (Candidate& candidate : candidates_) {
      for (BulkAccess& store : candidate.stores) store_in_bulk(candidate.site, store);
    }
    return changed;
  }

 private:
  int stages_of(const Op& loop) const {
    return static_cast<int>(loop.integer(Attr::Stages, options_.stages)) - options_.fewer_stages;
  }

  /// Whether the programs share out the turns of the loop, each of which is then likely to be long.
  bool is_persistent(const Op& loop) const {
    const Op* start = dataflow_.definition(loop.operands[0]);
    while (start != nullptr && class_of(start->opcode) == ir::OpClass::Elementwise && !start->operands.empty()) {
      start = dataflow_.definition(start->operands[0]);
    }
    return start != nullptr && start->opcode == Opcode::ProgramId;
  }

  /// Whether nothing else touches its tensor, nor tells others with a releasing atomic that it has been written.
  bool can_finish_late(const Op& store) const {
    bool alone = written_ != kAllStorages;
    ir::walk(kernel_.body, [&](const Op& op) {
      const bool accesses = pointer_of(op) || op.opcode == Opcode::BlockLoad || op.opcode == Opcode::BlockStore;
      alone &= !accesses || &op == &store || (storages_[op.operands[0]] & storages_[store.operands[0]]) == 0;
      alone &= op.text(Attr::Semantics) != "release" && op.text(Attr::Semantics) != "acq_rel";
    });
    return alone;
  }

  void collect(ir::Block& block, const std::optional<LoopSite>& parent, bool is_nested) {
    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      const auto site = op->opcode == Opcode::For ? std::optional(LoopSite{&block, op}) : std::nullopt;
      for (ir::Block& region : op->regions) collect(region, site, is_nested || op->opcode != Opcode::If);
      if (site) find_windows(candidates_.emplace_back(*site, parent, is_nested));
    }
  }

  void find_windows(Candidate& candidate) {
    Op& loop = *candidate.site.loop;
    const bool is_innermost = is_innermost_for(loop);
    const bool loads = is_innermost && stages_of(loop) >= 2 &&
                       AffineAnalysis(kernel_, dataflow_, loop).turns().value_or(kFewestTurns) >= kFewestTurns;
    const bool stores = !is_innermost && options_.across_tiles && is_persistent(loop);
    WindowFinder finder(kernel_, dataflow_, facts_, *candidate.site.block, candidate.site.loop);
    for (auto op = loop.regions[0].ops.begin(); op != loop.regions[0].ops.end(); ++op) {
      const bool is_load = op->opcode == Opcode::Load || op->opcode == Opcode::BlockLoad;
      const bool suits =
          is_load ? loads && (storages_[op->operands[0]] & written_) == 0 && dataflow_.feeds_dot(op->result(), 2)
                  : stores && op->opcode == Opcode::BlockStore && can_finish_late(*op);
      const std::optional<Window> window = suits ? finder.find(op) : std::nullopt;
      if (!window || window->bytes() < kSmallestTileBytes) continue;
      (is_load ? candidate.loads : candidate.stores).push_back({op, *window});
    }
  }

  bool is_invariant(const Window& window, const Op& loop) const {
    const AffineAnalysis analysis(kernel_, dataflow_, loop);
    return std::ranges::all_of(window.description(), [&](Value value) { return analysis.is_invariant(value); });
  }

  void make_map(const LoopSite& site, BulkAccess& access) {
    Builder build = site.before(kernel_);
    build.loc = access.op->loc;
    access.map = build.emit(Opcode::TensorMap, access.window.description(), kernel_.type(access.window.base),
                            {{Attr::Box, access.window.box()}});
    kernel_.set_name(access.map, "map");
  }

  /// Where three or more small blocks share an SM, they hide what cp.async costs, and it gets more out of L2. The TMA
  /// is then used only where the source asks for blocks.
  bool pays(const std::vector<BulkAccess>& loads, int stages) const {
    int64_t bytes = 0;
    for (const BulkAccess& load : loads) {
      if (load.op->opcode == Opcode::BlockLoad) return true;
      bytes += stages * load.window.bytes();
    }
    return bytes > (options_.warps > layout::kWarpgroupWarps ? 0 : kThirdOfSharedMemory);
  }

  /// Whether their sums take so many registers that too few warpgroups fit on an SM to overlap each other's work.
  bool crowd_out_warpgroups(const std::vector<OpIterator>& dots) const {
    int64_t sums = 0;
    for (const OpIterator dot : dots) sums += kernel_.type(dot->result()).element_count();
    return sums > kMostSumsOfFourWarpgroups * options_.warps * layout::kWarpSize;
  }

  bool pipeline(Candidate& candidate) {
    const std::optional<LoopSite>& parent = candidate.parent;
    const bool in_persistent_loop = parent && is_persistent(*parent->loop);
    std::vector<BulkAccess> loads;
    bool all_hoisted = true;
    for (BulkAccess& load : candidate.loads) {
      const bool hoists = parent && is_invariant(load.window, *parent->loop);
      if (candidate.is_nested && !hoists && !in_persistent_loop) continue;
      if (!LoopSlice(kernel_, *candidate.site.loop).include(load.window.offsets)) continue;
      make_map(hoists ? *parent : candidate.site, load);
      all_hoisted &= hoists;
      loads.push_back(load);
    }
    const int stages = stages_of(*candidate.site.loop);
    if (!pays(loads, stages)) return false;

    ir::Block& body = candidate.site.loop->regions[0];
    const std::vector<OpIterator> dots = dots_round_softmax(body);
    const std::optional<DelayedDot> delayed =
        crowd_out_warpgroups(dots) ? delay_second_dot(kernel_, candidate.site, loads) : std::nullopt;
    // Fetching under the last dot that is started keeps it off the way to the exponentials.
    const auto refill = dots.empty() || stages == 2 ? refill_point(body, stages) : std::next(dots[1]);
    LoopSlice slice(kernel_, *candidate.site.loop);
    for (const BulkAccess& load : loads) check(slice.include(load.window.offsets), "an offset cannot be run ahead");
    BulkPipeline pipeline(kernel_, candidate.site, slice, std::move(loads), stages, refill);
    if (options_.across_tiles && in_persistent_loop && all_hoisted && !delayed) {
      LoopSlice outer(kernel_, *parent->loop);
      if (outer.include(slice.inputs())) {
        pipeline.run_across(*parent, outer);
        return true;
      }
    }
    pipeline.run_alone(delayed);
    return true;
  }

  /// The tile leaves from shared memory while the next one is computed.
  void store_in_bulk(const LoopSite& site, BulkAccess& store) {
    make_map(site, store);
    Builder before = site.before(kernel_);
    before.loc = store.op->loc;
    const Value ring = emit_panel_ring(before, store.window, 1);
    const Value slot = before.constant({DType::I32}, 0);
    site.after(kernel_).create(Opcode::BulkWait, {ring});

    ir::Block& body = site.loop->regions[0];
    Builder build(kernel_, body, store.op, store.op->loc);
    const Value tile = store.op->operands.back();
    build.create(Opcode::BulkWait, {ring});
    build.create(Opcode::SharedStore, {ring, slot, build.reshape(tile, store.window.tile.shape)});
    std::vector<Value> operands{ring, slot, store.map};
    Value starts_inside = build.constant({DType::Bool}, 1);
    for (Value offset : store.window.offsets) {
      operands.push_back(offset);
      starts_inside = build.binary(Opcode::And, starts_inside, build.binary(Opcode::Ge, offset, slot));
    }

    // The TMA cannot store a box that starts below zero.
    Op& branch = build.create(Opcode::If, {starts_inside});
    branch.regions.resize(2);
    Builder(kernel_, branch.regions[0], build.loc).create(Opcode::BulkStore, std::move(operands));
    Builder plain(kernel_, branch.regions[1], build.loc);
    store.op->operands.back() =
        plain.reshape(plain.emit(Opcode::SharedLoad, {ring, slot}, store.window.tile), kernel_.type(tile).shape);
    branch.regions[1].ops.splice(branch.regions[1].ops.end(), body.ops, store.op);
    for (ir::Block& region : branch.regions) Builder(kernel_, region, plain.loc).create(Opcode::Yield, {});
  }

  ir::Kernel& kernel_;
  BulkOptions options_;
  Dataflow dataflow_;
  ValueTable<ValueFacts> facts_;
  ValueTable<Storages> storages_;
  Storages written_;
  std::vector<Candidate> candidates_;
};

}  // namespace

bool use_bulk_copies(ir::Kernel& kernel, const BulkOptions& options) { return BulkCopier(kernel, options).run(); }

}  // namespace tilescope::passes
