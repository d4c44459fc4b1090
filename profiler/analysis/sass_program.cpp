#include "profiler/analysis/sass_program.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

namespace tilescope::profiler {
namespace {

using diff::InstructionClass;
using diff::is_among;

using Labels = std::unordered_map<std::string_view, int>;

/// A branch names a label, lists several in a string, or in a listing without labels gives an address.
std::vector<int> targets_of(const diff::SassInstruction& instruction, const SassProgram& program,
                            const Labels& labels) {
  std::vector<int> targets;
  for (const std::string_view word : instruction.words) {
    const diff::Words names = word.starts_with('"') ? diff::split_words(word.substr(1), "", "") : diff::Words{word};
    for (const std::string_view name : names) {
      const auto found = labels.find(name);
      if (found != labels.end() && found->second < program.steps.size()) targets.push_back(found->second);
    }
  }
  const std::string_view last = instruction.plain_operand(instruction.operands.size() - 1);
  if (targets.empty() && last.starts_with("0x")) {
    const uint32_t address = diff::whole_number(last.substr(2), 16).value_or(-1);
    const auto found = std::ranges::find(program.steps, address, &SassStep::address);
    if (found != program.steps.end()) targets.push_back(found - program.steps.begin());
  }
  return targets;
}

void link_steps(SassProgram& program, const Labels& labels) {
  for (int index = 0; index < program.steps.size(); ++index) {
    SassStep& step = program.steps[index];
    const diff::SassInstruction& instruction = step.instruction;
    const std::string_view base = instruction.opcode.base();
    bool goes_on = true;
    if (step.kind == InstructionClass::Control && is_among(base, "BRA BRX BRXU JMP JMX JMXU")) {
      step.successors = targets_of(instruction, program, labels);
      goes_on = instruction.guarded || instruction.opcode.has("DIV CONV") ||
                (base == "BRA" && instruction.operands.size() > 1);
    } else if (base == "EXIT" || base == "RET") {
      goes_on = instruction.guarded || (base == "EXIT" && !instruction.operands.empty());
    } else if (base == "CALL") {
      const std::vector<int> targets = targets_of(instruction, program, labels);
      if (!targets.empty()) step.callee = targets.front();
    }
    if (goes_on && index + 1 < program.steps.size()) step.successors.push_back(index + 1);
  }
}

/// ptxas also leaves a long loop by a call that never returns, which is a branch.
void turn_calls_into_branches(SassProgram& program) {
  std::map<int, bool> returns;
  for (SassStep& step : program.steps) {
    if (!step.callee) continue;
    if (!returns.contains(*step.callee)) {
      returns[*step.callee] = std::ranges::any_of(program.reached_from(*step.callee), [&](int index) {
        return program.steps[index].instruction.opcode.base() == "RET";
      });
    }
    if (returns[*step.callee]) continue;
    if (!step.instruction.guarded) step.successors.clear();
    step.successors.push_back(*step.callee);
    step.callee.reset();
  }
}

/// For each step that a depth-first walk from `root` comes back to, the steps that it comes back from.
void find_back_edges(const SassProgram& program, int root, std::map<int, std::set<int>>& latches) {
  enum class Mark : uint8_t { New, Open, Done };
  std::vector<Mark> marks(program.steps.size(), Mark::New);
  std::vector<std::pair<int, size_t>> path{{root, 0}};
  marks[root] = Mark::Open;
  while (!path.empty()) {
    const int index = path.back().first;
    const std::vector<int>& successors = program.steps[index].successors;
    if (path.back().second == successors.size()) {
      marks[index] = Mark::Done;
      path.pop_back();
      continue;
    }
    const int next = successors[path.back().second++];
    if (marks[next] == Mark::Open) latches[next].insert(index);
    if (marks[next] != Mark::New) continue;
    marks[next] = Mark::Open;
    path.emplace_back(next, 0);
  }
}

bool only_waits(const SassProgram& program, const std::vector<int>& steps) {
  using enum InstructionClass;
  bool waits = false;
  for (const int index : steps) {
    const InstructionClass kind = program.steps[index].kind;
    if (kind != Synchronisation && kind != Control && kind != Move && kind != Integer) return false;
    waits |= program.steps[index].instruction.opcode.base() == "SYNCS";
  }
  return waits;
}

void find_loops(SassProgram& program) {
  std::set<int> roots{0};
  std::vector<std::vector<int>> predecessors(program.steps.size());
  for (int index = 0; index < program.steps.size(); ++index) {
    if (program.steps[index].callee) roots.insert(*program.steps[index].callee);
    for (const int next : program.steps[index].successors) predecessors[next].push_back(index);
  }
  std::map<int, std::set<int>> latches;
  for (const int root : roots) find_back_edges(program, root, latches);

  for (const auto& [header, ends] : latches) {
    std::set<int> body{header};
    for (std::vector<int> pending(ends.begin(), ends.end()); !pending.empty();) {
      const int index = pending.back();
      pending.pop_back();
      if (body.insert(index).second)
        pending.insert(pending.end(), predecessors[index].begin(), predecessors[index].end());
    }
    // A cycle with a second way in leads back to the function's start, and has no body of its own.
    if (std::ranges::any_of(roots, [&](int root) { return root != header && body.contains(root); })) continue;
    SassLoop loop{header, *ends.rbegin(), {body.begin(), body.end()}};
    if (only_waits(program, loop.steps)) continue;
    for (const int index : loop.steps) ++program.steps[index].depth;
    program.loops.push_back(std::move(loop));
  }
  for (SassLoop& loop : program.loops) loop.depth = program.steps[loop.header].depth - 1;
}

}  // namespace

bool SassStep::does_nothing() const {
  return instruction.opcode.text == "NOP" || (instruction.guard_negated && instruction.words[2] == "PT");
}

double SassStep::weight() const { return does_nothing() ? 0 : std::pow(8.0, depth); }

std::vector<int> SassProgram::reached_from(int first) const {
  std::vector<bool> seen(steps.size());
  std::vector<int> reached{first};
  seen[first] = true;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const int next : steps[reached[i]].successors) {
      if (!seen[next]) reached.push_back(next);
      seen[next] = true;
    }
  }
  std::ranges::sort(reached);
  return reached;
}

SassProgram read_sass_program(const Report& build) {
  SassProgram program;
  const Listing* sass = build.stage("sass");
  if (sass == nullptr) return program;
  Labels labels;
  program.steps.reserve(sass->lines.size());
  for (const ListingLine& line : sass->lines) {
    diff::SassInstruction instruction = diff::parse_sass(line.text);
    if (instruction.opcode.text.empty()) {
      if (!instruction.words.empty()) labels.try_emplace(instruction.words.front(), program.steps.size());
    } else if (line.address) {
      // Each section's addresses start again.
      if (!program.steps.empty() && *line.address <= program.steps.back().address) break;
      const InstructionClass kind = diff::sass_class(instruction.opcode);
      program.steps.push_back({std::move(instruction), kind, &line, *line.address});
    }
  }
  if (program.steps.empty()) return program;
  link_steps(program, labels);
  turn_calls_into_branches(program);
  find_loops(program);
  return program;
}

}  // namespace tilescope::profiler
