#include "core/diff/register_flow.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace tilescope::diff {
namespace {

// Past either limit a read is linked to every write of its register, which can only show more changes.
constexpr size_t kMaxMerge = 64;
constexpr int64_t kMaxBlockVisits = 10'000'000;

struct Block {
  int first_step = 0;
  int last_step = 0;
  std::vector<int> predecessors;
  std::vector<int> successors;  ///< A call has its subroutine and the block after it.
  int subroutine = kNone;       ///< Set if the block before ends in a call to this one.
};

struct Subroutine {
  std::vector<int> returns;  ///< Blocks.
  std::vector<bool> writes;  ///< By register.
};

struct BlockEntry {
  int block = 0;
  int index = 0;
};

struct Register {
  std::vector<int> results;
  std::vector<BlockEntry> last_writes;  ///< The result that each block leaves in it.
  std::vector<BlockEntry> open_reads;   ///< The operands that read it before their block writes it.
};

class Linker {
 public:
  Linker(CodeGraph& graph, const std::vector<Step>& steps) : graph_(graph), steps_(steps) {}

  void link() {
    find_blocks();
    link_within_blocks();
    connect_blocks();
    visited_.assign(blocks_.size(), kNone);
    for (int name = 0; name < registers_.size(); ++name) link_across_blocks(name);
    drop_unseen_old_values();
  }

 private:
  template <class Function>
  void for_each_target(const Step& step, Function function) const {
    for (const int operand : step.targets) {
      const int label = graph_.operands[operand].value;
      if (label < 0) continue;
      const int node = graph_.result_nodes[label];
      // A line of PTX may hold several statements, so any of its labels may be the one.
      const auto [first, end] = std::ranges::equal_range(steps_, node, {}, &Step::node);
      for (auto target = first; target != end; ++target) {
        if (target->is_label || target == first) function(target - steps_.begin());
      }
    }
  }

  void find_blocks() {
    std::vector<bool> is_target(steps_.size());
    for (const Step& step : steps_) for_each_target(step, [&](int target) { is_target[target] = true; });
    for (int i = 0; i < steps_.size(); ++i) {
      if (i == 0 || is_target[i] || steps_[i].is_label || steps_[i - 1].control != Control::Next)
        blocks_.push_back({i});
      blocks_.back().last_step = i;
      block_of_.push_back(blocks_.size() - 1);
    }
  }

  Register& register_named(int name) {
    if (name >= registers_.size()) registers_.resize(name + 1);
    return registers_[name];
  }

  void link_within_blocks() {
    for (int i = 0; i < steps_.size(); ++i) {
      const int block = block_of_[i];
      const auto is_written = [&](const Register& r) {
        return !r.last_writes.empty() && r.last_writes.back().block == block;
      };
      for (const RegisterRead& read : steps_[i].reads) {
        Register& source = register_named(read.name);
        if (is_written(source)) {
          graph_.operands[read.operand].value = source.last_writes.back().index;
        } else {
          source.open_reads.push_back({block, read.operand});
        }
      }
      for (const RegisterWrite& write : steps_[i].writes) {
        Register& target = register_named(write.name);
        if (is_written(target)) target.last_writes.pop_back();
        target.last_writes.push_back({block, write.result});
        target.results.push_back(write.result);
      }
    }
  }

  void connect(int from, int to) {
    blocks_[from].successors.push_back(to);
    blocks_[to].predecessors.push_back(from);
  }

  void connect_blocks() {
    // Jumps with no known target go through one empty block, so that their edges do not multiply.
    const int count = blocks_.size();
    const int anywhere = count;
    blocks_.push_back({0, kNone});
    std::map<int, std::vector<int>> return_sites;
    for (int block = 0; block < count; ++block) {
      if (steps_[blocks_[block].first_step].is_label) connect(anywhere, block);
      const Step& last = steps_[blocks_[block].last_step];
      int target = kNone;
      for_each_target(last, [&](int step) { connect(block, target = block_of_[step]); });
      if (last.control == Control::Jump && target == kNone) connect(block, anywhere);
      if (block + 1 == count) break;
      if (last.control == Control::Call && target != kNone) return_sites[target].push_back(block + 1);
      if (last.control == Control::Next || last.control == Control::Call || last.conditional) connect(block, block + 1);
    }
    for (const auto& [entry, sites] : return_sites) {
      for (const int site : sites) blocks_[site].subroutine = subroutines_.size();
      subroutines_.push_back(explore_subroutine(entry));
    }
  }

  Subroutine explore_subroutine(int entry) {
    Subroutine subroutine{.writes = std::vector<bool>(registers_.size())};
    std::vector<bool> seen(blocks_.size());
    for (std::vector<int> pending{entry}; !pending.empty() && visits_ < kMaxBlockVisits;) {
      const int index = pending.back();
      pending.pop_back();
      if (seen[index]) continue;
      seen[index] = true;
      const Block& block = blocks_[index];
      for (int i = block.first_step; i <= block.last_step; ++i, ++visits_) {
        for (const RegisterWrite& write : steps_[i].writes) subroutine.writes[write.name] = true;
        if (steps_[i].control == Control::Return) subroutine.returns.push_back(index);
      }
      pending.insert(pending.end(), block.successors.begin(), block.successors.end());
    }
    return subroutine;
  }

  /// A register that a subroutine never writes goes round the call, so that the call sites do not mix their values.
  void add_predecessors(int index, int name, std::vector<int>& pending) const {
    const Block& block = blocks_[index];
    const Subroutine* called = block.subroutine == kNone ? nullptr : &subroutines_[block.subroutine];
    const bool comes_from_call = called != nullptr && called->writes[name];
    if (comes_from_call) pending.insert(pending.end(), called->returns.begin(), called->returns.end());
    for (const int predecessor : block.predecessors) {
      const bool is_bypass = comes_from_call && predecessor == index - 1 && !steps_[block.first_step - 1].conditional;
      if (!is_bypass) pending.push_back(predecessor);
    }
  }

  static const BlockEntry* entry_of(const std::vector<BlockEntry>& entries, int block) {
    const auto found = std::ranges::lower_bound(entries, block, {}, &BlockEntry::block);
    return found != entries.end() && found->block == block ? &*found : nullptr;
  }

  /// The writes that reach the start of a block, or false if a limit is passed. `known` has earlier blocks' values.
  bool find_writes(int name, int start, const std::vector<BlockEntry>& known, std::vector<int>& results) {
    const int search = ++searches_;
    std::vector<int> pending;
    add_predecessors(start, name, pending);
    while (!pending.empty()) {
      if (++visits_ > kMaxBlockVisits) return false;
      const int block = pending.back();
      pending.pop_back();
      if (std::exchange(visited_[block], search) == search) continue;
      if (const BlockEntry* write = entry_of(registers_[name].last_writes, block)) {
        results.push_back(write->index);
      } else if (const BlockEntry* value = entry_of(known, block)) {
        const std::span<const int> definitions = graph_.definitions(value->index);
        if (definitions.size() > kMaxMerge) return false;
        results.insert(results.end(), definitions.begin(), definitions.end());
      } else {
        add_predecessors(block, name, pending);
      }
    }
    std::ranges::sort(results);
    results.erase(std::ranges::unique(results).begin(), results.end());
    return results.size() <= kMaxMerge;
  }

  void link_across_blocks(int name) {
    std::vector<BlockEntry> known;
    std::optional<int> any_write;
    for (const BlockEntry& read : registers_[name].open_reads) {
      if (known.empty() || known.back().block != read.block) {
        std::vector<int> results;
        const bool is_exact = visits_ < kMaxBlockVisits && find_writes(name, read.block, known, results);
        if (!is_exact && !any_write) any_write = graph_.add_value(registers_[name].results);
        known.push_back({read.block, is_exact ? graph_.add_value(results) : *any_write});
      }
      graph_.operands[read.index].value = known.back().index;
    }
  }

  /// Whether `reader` sees the result of the guarded `writer` only when the writer's guard was true.
  bool sees_only_if_written(int writer, int reader, const RegisterRead& read) const {
    const Step& first = steps_[writer];
    const Step& second = steps_[reader];
    if (reader <= writer || block_of_[reader] != block_of_[writer] || second.guard == kNone) return false;
    const int guard = graph_.operands[first.guard].value;
    if (guard == kNone || guard != graph_.operands[second.guard].value || read.operand == second.guard) return false;
    return (first.guard_negated == second.guard_negated) == (read.kept_by == kNone);
  }

  /// The register allocator gives a guarded write any register whose old value will not be looked at.
  void drop_unseen_old_values() {
    std::vector<int> guarded_writer(graph_.result_nodes.size(), kNone);
    for (int i = 0; i < steps_.size(); ++i) {
      if (steps_[i].guard == kNone) continue;
      for (const RegisterWrite& write : steps_[i].writes) guarded_writer[write.result] = i;
    }
    // An old value is seen if a plain read sees it, or if another old value that is seen does.
    std::vector<bool> seen(guarded_writer.size());
    std::vector<bool> merge_seen(graph_.merges.size());
    std::vector<std::pair<int, const RegisterRead*>> old_values(guarded_writer.size());
    std::vector<std::pair<int, const RegisterRead*>> pending;
    for (int i = 0; i < steps_.size(); ++i) {
      for (const RegisterRead& read : steps_[i].reads) {
        (read.kept_by == kNone ? pending.emplace_back() : old_values[read.kept_by]) = {i, &read};
      }
    }
    while (!pending.empty()) {
      const auto [reader, read] = pending.back();
      pending.pop_back();
      const int& value = graph_.operands[read->operand].value;
      if (value < kNone && merge_seen[kNone - 1 - value]) continue;
      if (value < kNone) merge_seen[kNone - 1 - value] = true;
      for (const int result : graph_.definitions(value)) {
        if (seen[result] || old_values[result].second == nullptr) continue;
        const int writer = guarded_writer[result];
        if (value >= 0 && writer != kNone && sees_only_if_written(writer, reader, *read)) continue;
        seen[result] = true;
        pending.push_back(old_values[result]);
      }
    }
    for (size_t result = 0; result < seen.size(); ++result) {
      const RegisterRead* old_value = old_values[result].second;
      if (old_value != nullptr && !seen[result]) graph_.operands[old_value->operand].count_as_garbage();
    }
  }

  CodeGraph& graph_;
  const std::vector<Step>& steps_;
  std::vector<Block> blocks_;
  std::vector<int> block_of_;  ///< By step.
  std::vector<Subroutine> subroutines_;
  std::vector<Register> registers_;
  std::vector<int> visited_;  ///< By block: the latest search that came there.
  int searches_ = 0;
  int64_t visits_ = 0;
};

}  // namespace

void link_registers(CodeGraph& graph, const std::vector<Step>& steps) { Linker(graph, steps).link(); }

}  // namespace tilescope::diff
