#include "app/gui/models/control_flow.h"

#include <algorithm>
#include <map>

#include "app/gui/models/flow_steps.h"

namespace tilescope::gui {
namespace {

using Block = ControlFlow::Block;
using Way = ControlFlow::Way;

/// Only thousands of loops inside each other would need more.
constexpr int64_t kMostLoopVisits = 20'000'000;

/// Returns each step's block, or -1 for a label that no instruction follows.
std::vector<int> split_blocks(const std::vector<FlowStep>& steps, ControlFlow& flow) {
  std::vector<bool> starts(steps.size());
  for (const FlowStep& step : steps) {
    for (const int target : step.targets) starts[target] = true;
  }
  std::vector<int> block_of(steps.size(), -1);
  bool ended = true;
  int waiting = 0;  // The first step since the last instruction.
  for (int i = 0; i < std::ssize(steps); ++i) {
    const FlowStep& step = steps[i];
    ended = ended || starts[i] || step.is_entry;
    if (step.kind == FlowStep::Kind::Label) continue;
    if (ended) {
      Block block{.first_line = step.line, .first_instruction = step.line};
      for (int lead = i; lead >= waiting; --lead) {
        if (!starts[lead] && !steps[lead].is_entry) continue;
        block.label = steps[lead].name;
        block.first_line = steps[lead].line;
        block.is_entry = block.is_entry || steps[lead].is_entry;
      }
      flow.blocks.push_back(std::move(block));
    }
    std::fill(block_of.begin() + waiting, block_of.begin() + i + 1, static_cast<int>(flow.blocks.size()) - 1);
    waiting = i + 1;
    flow.blocks.back().last_line = step.last_line;
    ++flow.blocks.back().instructions;
    ended = step.kind == FlowStep::Kind::Jump || step.kind == FlowStep::Kind::Exit;
  }
  return block_of;
}

void connect_blocks(const std::vector<FlowStep>& steps, const std::vector<int>& block_of, ControlFlow& flow) {
  for (int i = 0; i < std::ssize(steps); ++i) {
    const FlowStep& step = steps[i];
    if (step.kind == FlowStep::Kind::Label) continue;
    const int from = block_of[i];
    const auto connect = [&](int to, Way way) {
      std::vector<ControlFlow::Edge>& edges = flow.blocks[from].edges;
      if (std::ranges::count(edges, to, &ControlFlow::Edge::to) == 0) edges.push_back({to, way});
    };
    const bool chooses = step.conditional || step.targets.size() > 1;
    const Way way = step.kind == FlowStep::Kind::Call ? Way::Call : chooses ? Way::Taken : Way::Always;
    for (const int target : step.targets) {
      if (block_of[target] < 0) continue;
      connect(block_of[target], way);
      flow.jumps.push_back({step.line, steps[target].line, way});
    }
    const bool is_last = i + 1 == std::ssize(steps) || block_of[i + 1] != from;
    const bool goes_on = step.conditional || step.kind == FlowStep::Kind::Plain || step.kind == FlowStep::Kind::Call;
    if (is_last && goes_on && from + 1 < std::ssize(flow.blocks) && !flow.blocks[from + 1].is_entry) {
      connect(from + 1, Way::Next);
    }
  }
}

/// A depth-first walk from each block that no earlier walk has reached, which orders the blocks and finds the loops.
class LoopFinder {
 public:
  explicit LoopFinder(ControlFlow& flow)
      : flow_(flow),
        entered_(flow.blocks.size(), -1),
        left_(flow.blocks.size(), -1),
        predecessors_(flow.blocks.size()) {}

  void find() {
    for (int root = 0; root < std::ssize(flow_.blocks); ++root) {
      if (entered_[root] < 0) walk(root);
    }
    std::vector<int> member_of(flow_.blocks.size(), -1);
    for (const auto& [head, ends] : loop_ends_) {
      std::vector<int> pending = ends;
      add_to_loop(head, head, member_of);
      while (!pending.empty() && ++visits_ < kMostLoopVisits) {
        const int block = pending.back();
        pending.pop_back();
        // What the walk did not reach through the head leads into the cycle from outside.
        if (member_of[block] == head || entered_[block] < entered_[head] || left_[block] > left_[head]) continue;
        add_to_loop(block, head, member_of);
        pending.insert(pending.end(), predecessors_[block].begin(), predecessors_[block].end());
      }
    }
  }

 private:
  void add_to_loop(int block, int head, std::vector<int>& member_of) {
    member_of[block] = head;
    ++flow_.blocks[block].depth;
    flow_.blocks[head].loop_instructions += flow_.blocks[block].instructions;
  }

  void walk(int root) {
    const size_t start = flow_.order.size();
    std::vector<std::pair<int, size_t>> path{{root, 0}};
    entered_[root] = clock_++;
    while (!path.empty()) {
      const int block = path.back().first;
      std::vector<ControlFlow::Edge>& edges = flow_.blocks[block].edges;
      if (path.back().second == edges.size()) {
        left_[block] = clock_++;
        flow_.order.push_back(block);
        path.pop_back();
        continue;
      }
      ControlFlow::Edge& edge = edges[path.back().second++];
      if (edge.way == Way::Call) continue;
      predecessors_[edge.to].push_back(block);
      edge.back = entered_[edge.to] >= 0 && left_[edge.to] < 0;
      if (edge.back) loop_ends_[edge.to].push_back(block);
      if (entered_[edge.to] >= 0) continue;
      entered_[edge.to] = clock_++;
      path.emplace_back(edge.to, 0);
    }
    std::reverse(flow_.order.begin() + static_cast<ptrdiff_t>(start), flow_.order.end());
  }

  ControlFlow& flow_;
  std::vector<int> entered_;
  std::vector<int> left_;
  std::vector<std::vector<int>> predecessors_;
  std::map<int, std::vector<int>> loop_ends_;  ///< By head.
  int clock_ = 0;
  int64_t visits_ = 0;
};

void describe_jumps(ControlFlow& flow) {
  std::vector<ControlFlow::Jump*> by_length;
  for (ControlFlow::Jump& jump : flow.jumps) {
    const int target = flow.block_at(jump.to);
    jump.back = std::ranges::any_of(flow.blocks[flow.block_at(jump.from)].edges,
                                    [&](const ControlFlow::Edge& edge) { return edge.back && edge.to == target; });
    if (jump.way != Way::Call) by_length.push_back(&jump);
  }
  std::ranges::sort(by_length, {}, [](const ControlFlow::Jump* jump) {
    return std::pair(std::abs(jump->to - jump->from), jump->from);
  });
  std::vector<std::map<int, int>> taken(ControlFlow::kMostLanes - 1);  // The last line of each arrow, and its first.
  for (ControlFlow::Jump* jump : by_length) {
    const auto [first, last] = std::minmax(jump->from, jump->to);
    for (; jump->lane < std::ssize(taken); ++jump->lane) {
      const auto next = taken[jump->lane].lower_bound(first);
      if (next != taken[jump->lane].end() && next->second <= last) continue;
      taken[jump->lane][last] = first;
      break;
    }
    flow.lanes = std::max(flow.lanes, jump->lane + 1);
  }
}

}  // namespace

int ControlFlow::block_at(int line) const {
  const auto found = std::ranges::lower_bound(blocks, line, {}, &Block::last_line);
  return found != blocks.end() && found->first_line <= line ? static_cast<int>(found - blocks.begin()) : -1;
}

bool has_control_flow(const std::string& stage) { return stage == "llvm" || stage == "ptx" || stage == "sass"; }

ControlFlow read_control_flow(const Listing& listing) {
  ControlFlow flow;
  const std::vector<FlowStep> steps = read_flow_steps(listing);
  connect_blocks(steps, split_blocks(steps, flow), flow);
  LoopFinder(flow).find();
  describe_jumps(flow);
  return flow;
}

}  // namespace tilescope::gui
