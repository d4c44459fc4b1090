#include "app/jobs/inspecting/watcher.h"

#include <algorithm>
#include <numeric>

namespace tilescope::jobs {
namespace {

using interpreter::SeenOp;
using interpreter::SeenTile;
using ir::Opcode;

void collect_sites(const ir::Block& block, std::vector<const ir::Op*>& loops, bool in_test, std::vector<Site>& sites) {
  for (const ir::Op& op : block.ops) {
    if (std::optional<triton::Marker> marker = triton::marker_of(op)) {
      sites.push_back({&op, std::move(*marker), loops, in_test});
    }
    const bool is_loop = op.opcode == Opcode::For || op.opcode == Opcode::While;
    if (is_loop) loops.push_back(&op);
    for (const ir::Block& region : op.regions) {
      collect_sites(region, loops, is_loop ? &region != &op.regions.back() : in_test, sites);
    }
    if (is_loop) loops.pop_back();
  }
}

/// Finds a tensor's elements by their offsets from its first.
class ElementFinder {
 public:
  explicit ElementFinder(const TensorSpec& spec) : spec_(spec), plane_(spec.shape), axes_(spec.shape.size()) {
    std::iota(axes_.begin(), axes_.end(), 0);
    std::ranges::sort(axes_, std::greater(), [&](size_t axis) { return std::abs(spec.strides[axis]); });
  }

  /// -1 if there is none. Of elements that overlap, any one.
  int64_t index_at(int64_t offset) const {
    for (const size_t axis : axes_) offset -= std::min<int64_t>(0, spec_.strides[axis]) * (spec_.shape[axis] - 1);
    std::vector<int64_t> coordinates(axes_.size());
    for (const size_t axis : axes_) {
      const int64_t stride = std::abs(spec_.strides[axis]);
      const int64_t steps = stride == 0 ? 0 : std::min(offset / stride, spec_.shape[axis] - 1);
      offset -= steps * stride;
      coordinates[axis] = spec_.strides[axis] < 0 ? spec_.shape[axis] - 1 - steps : steps;
    }
    return offset == 0 ? plane_.index_of(coordinates).value_or(-1) : -1;
  }

 private:
  const TensorSpec& spec_;
  Plane plane_;
  std::vector<size_t> axes_;  ///< The widest stride first.
};

/// What a load gave, or what a store or an atomic was given.
const SeenTile& moved_tile(const SeenOp& seen) {
  if (ir::class_of(seen.op.opcode) == ir::OpClass::Read) return seen.results.front();
  return seen.op.opcode == Opcode::BlockStore || seen.op.opcode == Opcode::AtomicCas ? seen.operands.back()
                                                                                     : seen.operands[1];
}

}  // namespace

std::vector<Site> find_sites(const ir::Kernel& kernel) {
  std::vector<Site> sites;
  std::vector<const ir::Op*> loops;
  collect_sites(kernel.body, loops, false, sites);
  if (std::ranges::any_of(sites, [](const Site& site) { return site.marker.assigned; })) {
    std::erase_if(sites, [](const Site& site) { return !site.marker.assigned; });
  }
  return sites;
}

WriteWatcher::WriteWatcher(const Tensor& tensor, const std::vector<int64_t>& coordinates) : tensor_(tensor) {
  for (size_t axis = 0; axis < std::min(coordinates.size(), tensor.spec.strides.size()); ++axis) {
    offset_ += coordinates[axis] * tensor.spec.strides[axis];
  }
}

void WriteWatcher::ran(const SeenOp& seen) {
  if (ir::class_of(seen.op.opcode) != ir::OpClass::Write) return;
  for (size_t lane = 0; lane < seen.addresses.size(); ++lane) {
    const std::optional<interpreter::Place> place = engine->locate(seen.addresses[lane]);
    if (!place || place->tensor != &tensor_ || place->offset != offset_) continue;
    if (!seen.mask.empty() && seen.mask[lane] == 0) continue;
    store = seen.op.loc;
    turns.assign(seen.iterations.begin(), seen.iterations.end());
  }
}

SiteWatcher::SiteWatcher(const std::vector<Site>& sites, std::optional<size_t> wanted, std::vector<int64_t> turns)
    : sites_(sites), turns_(std::move(turns)), chosen_(wanted) {
  for (size_t i = 0; i < sites.size(); ++i) {
    site_of_[sites[i].op] = i;
    if (sites[i].marker.call) calls_.insert(sites[i].op->loc);
  }
}

int64_t SiteWatcher::turns_of(const ir::Op* loop, const Site& site) const {
  const auto found = turns_made_.find(loop);
  if (found == turns_made_.end()) return 0;
  const bool counts_tests = loop->opcode == Opcode::While && !(site.in_test && loop == site.loops.back());
  return found->second - (counts_tests ? 1 : 0);
}

bool SiteWatcher::is_chosen_turn(std::span<const int64_t> iterations) const {
  for (size_t depth = 0; depth < iterations.size(); ++depth) {
    if (iterations[depth] != turn(depth)) return false;
  }
  return true;
}

void SiteWatcher::entered(const SeenOp& loop) {
  if (loop.iterations.empty() || !is_chosen_turn(loop.iterations.first(loop.iterations.size() - 1))) return;
  turns_made_[&loop.op] = loop.iterations.back() + 1;
}

void SiteWatcher::ran(const SeenOp& seen) {
  const bool is_access = !seen.addresses.empty();
  if ((!is_access && seen.op.opcode != Opcode::Hint) || !is_chosen_turn(seen.iterations)) return;
  if (is_access) {
    // The marker of its call follows, and tells whether this is the one that is wanted.
    if (!taken_ && !access_ && calls_.contains(seen.op.loc)) take_access(seen);
    return;
  }
  const auto site = site_of_.find(&seen.op);
  if (site == site_of_.end()) return;
  reached_.insert(site->second);
  if (taken_) return;
  if (chosen_.value_or(site->second) != site->second) {
    tile_.reset();
    access_.reset();
    return;
  }
  chosen_ = site->second;
  taken_ = true;
  if (!access_ && sites_[site->second].marker.constant.empty()) tile_ = copy_tile(seen.operands.front());
}

TileValues SiteWatcher::copy_tile(const SeenTile& seen) const {
  TileValues tile{.dtype = seen.type->dtype,
                  .shape = seen.type->shape,
                  .pointer = seen.type->pointer,
                  .words = {seen.words.begin(), seen.words.end()}};
  for (size_t lane = 0; lane < seen.words.size(); ++lane) {
    tile.states += static_cast<char>(seen.is_undefined(lane) ? LaneState::Undefined : LaneState::Plain);
  }
  if (!tile.pointer) return tile;
  const Tensor* base = nullptr;
  std::vector<uint64_t> offsets;
  for (const uint64_t address : tile.words) {
    const std::optional<interpreter::Place> place = engine->locate(address);
    if (!place || (base != nullptr && place->tensor != base)) return tile;
    base = place->tensor;
    offsets.push_back(place->offset);
  }
  if (base != nullptr) tile.base = base->name;
  tile.words = std::move(offsets);
  return tile;
}

void SiteWatcher::take_access(const SeenOp& seen) {
  const Opcode opcode = seen.op.opcode;
  const bool is_block = opcode == Opcode::BlockLoad || opcode == Opcode::BlockStore;
  tile_ = copy_tile(moved_tile(seen));
  access_ = {.kind = ir::class_of(opcode) == ir::OpClass::Read                 ? "load"
                     : opcode == Opcode::Atomic || opcode == Opcode::AtomicCas ? "atomic"
                                                                               : "store",
             .elements = std::vector<int64_t>(seen.addresses.size(), -1)};
  const auto is_on = [&](size_t lane) { return seen.mask.empty() || seen.mask[lane] != 0; };
  size_t first_on = 0;
  while (first_on < seen.addresses.size() && !is_on(first_on)) ++first_on;
  const std::optional<interpreter::Place> first = engine->locate(seen.addresses[first_on % seen.addresses.size()]);
  std::optional<ElementFinder> finder;
  if (first) {
    access_->tensor = first->tensor->name;
    access_->shape = first->tensor->spec.shape;
    finder.emplace(first->tensor->spec);
  }
  for (size_t lane = 0; lane < seen.addresses.size(); ++lane) {
    const std::optional<interpreter::Place> place = engine->locate(seen.addresses[lane]);
    const bool inside = place && place->inside;
    if (!is_on(lane) || !inside) {
      tile_->states[lane] = static_cast<char>(is_on(lane) ? LaneState::OutOfBounds : LaneState::MaskedOff);
    }
    // What a block leaves out lies beyond its array, whatever is at that address.
    if (inside && first && place->tensor == first->tensor && (is_on(lane) || !is_block)) {
      access_->elements[lane] = finder->index_at(place->offset);
    }
  }
}

}  // namespace tilescope::jobs
