#include "app/gui/models/flow_steps.h"

#include <unordered_map>

#include "core/diff/ptx_statements.h"
#include "core/diff/sass_instruction.h"

namespace tilescope::gui {
namespace {

using diff::is_among;
using diff::Words;
using Kind = FlowStep::Kind;

/// Steps whose targets are still names.
class StepList {
 public:
  FlowStep& add(Kind kind, int line, int last_line) { return steps.emplace_back(FlowStep{kind, line, last_line}); }

  FlowStep& add_label(std::string_view name, int line) {
    scopes.define(scopes.current(), name, static_cast<int>(steps.size()));
    FlowStep& label = add(Kind::Label, line, line);
    label.name = name;
    return label;
  }

  /// For the last step.
  void add_target(std::string_view name) {
    names_.push_back({static_cast<int>(steps.size()) - 1, scopes.current(), name});
  }

  std::vector<FlowStep> link() {
    for (const diff::ForwardName& each : names_) {
      const int target = scopes.find(each.scope, each.name);
      if (target != diff::kNone) steps[each.operand].targets.push_back(target);
    }
    return std::move(steps);
  }

  std::vector<FlowStep> steps;
  diff::Scopes scopes;

 private:
  std::vector<diff::ForwardName> names_;
};

void add_ptx_instruction(const diff::PtxStatement& statement, StepList& list) {
  const std::vector<diff::PtxWord>& words = statement.words;
  const std::string_view base = statement.opcode().base();
  const Kind kind = is_among(base, "bra brx")         ? Kind::Jump
                    : is_among(base, "ret exit trap") ? Kind::Exit
                    : base == "call"                  ? Kind::Call
                                                      : Kind::Plain;
  list.add(kind, words.front().line, words.back().line).conditional = statement.opcode_word > 0;
  if (kind != Kind::Jump && kind != Kind::Call) return;
  for (size_t i = statement.opcode_word + 1; i < words.size(); ++i) list.add_target(words[i].text);
}

/// The name in a function's header follows its results, which are in parentheses.
const diff::PtxWord* function_name(const diff::PtxStatement& statement) {
  bool is_header = false;
  int depth = 0;
  for (const diff::PtxWord& word : statement.words) {
    depth += (word.text == "(") - (word.text == ")");
    if (is_header && depth == 0 && word.text != ")" && !word.text.starts_with('.')) return &word;
    is_header = is_header || word.text == ".entry" || word.text == ".func";
  }
  return nullptr;
}

std::vector<FlowStep> read_ptx(const Listing& listing) {
  using Statement = diff::PtxStatement::Kind;
  StepList list;
  std::vector<int> tables;  // The labels of `.branchtargets`.
  for (const diff::PtxStatement& statement : diff::ptx_statements(listing)) {
    const std::vector<diff::PtxWord>& words = statement.words;
    if (statement.kind == Statement::Instruction) {
      add_ptx_instruction(statement, list);
    } else if (statement.kind == Statement::Label) {
      list.add_label(words[0].text, words[0].line);
    } else if (statement.kind != Statement::Directive) {
      statement.kind == Statement::Open ? list.scopes.open() : list.scopes.close();
    } else if (words[0].text == ".branchtargets" && !list.steps.empty() && list.steps.back().kind == Kind::Label) {
      tables.push_back(static_cast<int>(list.steps.size()) - 1);
      for (const diff::PtxWord& word : words) list.add_target(word.text);
    } else if (const diff::PtxWord* name = function_name(statement); name != nullptr && words.back().text != ";") {
      list.add_label(name->text, name->line).is_entry = true;
    }
  }
  std::vector<FlowStep> steps = list.link();
  for (FlowStep& step : steps) {
    const bool uses_table = step.targets.size() == 1 && std::ranges::binary_search(tables, step.targets[0]);
    if (uses_table) step.targets = std::vector(steps[step.targets[0]].targets);
  }
  for (const int table : tables) steps[table].targets.clear();
  return steps;
}

/// ptxas leaves a long loop by a call that never returns, which is a jump. Any other call's target is a function.
void tell_calls_from_jumps(std::vector<FlowStep>& steps, const std::vector<bool>& returns) {
  std::unordered_map<int, bool> is_function;
  std::vector<int> seen(steps.size(), -1);
  for (FlowStep& step : steps) {
    if (step.kind != Kind::Call || step.targets.empty()) continue;
    const int start = step.targets.front();
    const auto [known, is_new] = is_function.try_emplace(start, false);
    for (std::vector<int> pending{start}; is_new && !known->second && !pending.empty();) {
      const int at = pending.back();
      pending.pop_back();
      if (at >= std::ssize(steps) || std::exchange(seen[at], start) == start) continue;
      known->second = returns[at];
      const FlowStep& next = steps[at];
      if (next.kind == Kind::Jump) pending.insert(pending.end(), next.targets.begin(), next.targets.end());
      if (next.conditional || (next.kind != Kind::Jump && next.kind != Kind::Exit)) pending.push_back(at + 1);
    }
    if (known->second) steps[start].is_entry = true;
    if (!known->second) step.kind = Kind::Jump;
  }
}

/// After its last instruction, a function has a jump to itself and NOPs, which never run.
void drop_padding(std::vector<FlowStep>& steps, const std::vector<bool>& idles) {
  size_t end = steps.size();
  while (end > 0 && (idles[end - 1] || steps[end - 1].kind == Kind::Label)) --end;
  if (end > 1 && steps[end - 1].kind == Kind::Jump && !steps[end - 1].conditional &&
      steps[end - 1].targets.size() == 1) {
    const size_t target = steps[end - 1].targets[0];
    if (target == end - 1 || (target == end - 2 && steps[target].kind == Kind::Label)) end = target;
  }
  steps.resize(end);
  for (FlowStep& step : steps) std::erase_if(step.targets, [end](size_t target) { return target >= end; });
}

std::vector<FlowStep> read_sass(const Listing& listing) {
  StepList list;
  std::vector<bool> returns;
  std::vector<bool> idles;
  std::unordered_map<int, int> step_at;
  std::vector<std::pair<int, int>> addresses;  // A step, and the address that it names where there are no labels.
  for (int line = 0; line < std::ssize(listing.lines); ++line) {
    const diff::SassInstruction instruction = diff::parse_sass(listing.lines[line].text);
    if (instruction.words.empty() || (instruction.words[0].starts_with('.') && instruction.words.back() != ":"))
      continue;
    const std::string_view base = instruction.opcode.base();
    returns.push_back(base == "RET");
    idles.push_back(base == "NOP");
    if (base.empty()) {
      list.add_label(instruction.words.front(), line);
      continue;
    }
    const int index = static_cast<int>(list.steps.size());
    if (const auto& address = listing.lines[line].address) step_at.try_emplace(static_cast<int>(*address), index);
    const Kind kind = is_among(base, "BRA BRX BRXU JMP JMX JMXU") ? Kind::Jump
                      : is_among(base, "EXIT RET KILL")           ? Kind::Exit
                      : base == "CALL"                            ? Kind::Call
                                                                  : Kind::Plain;
    // "BRA.DIV", and a predicate as an operand, are conditions too.
    const size_t plain_operands = base == "BRA" || base == "JMP" ? 1 : base == "EXIT" ? 0 : instruction.operands.size();
    list.add(kind, line, line).conditional =
        instruction.guarded || instruction.opcode.has("DIV CONV") || instruction.operands.size() > plain_operands;
    if (kind != Kind::Jump && kind != Kind::Call) continue;
    for (const std::string_view word : instruction.words) {
      // An indirect branch lists its labels in a string.
      for (const std::string_view name :
           word.starts_with('"') ? diff::split_words(word.substr(1, word.size() - 2), "", "") : Words{word}) {
        list.add_target(name);
      }
    }
    const std::string_view last = instruction.plain_operand(instruction.operands.size() - 1);
    if (last.starts_with("0x") && is_among(base, "BRA JMP CALL") && !instruction.opcode.has("ABS")) {
      addresses.emplace_back(index, diff::whole_number(last.substr(2), 16).value_or(-1));
    }
  }
  std::vector<FlowStep> steps = list.link();
  for (const auto& [index, address] : addresses) {
    if (step_at.contains(address)) steps[index].targets.push_back(step_at[address]);
  }
  tell_calls_from_jumps(steps, returns);
  drop_padding(steps, idles);
  if (!steps.empty()) steps.front().is_entry = true;
  return steps;
}

std::vector<FlowStep> read_llvm(const Listing& listing) {
  StepList list;
  bool in_function = false;
  bool in_switch = false;
  for (int line = 0; line < std::ssize(listing.lines); ++line) {
    const Words words = diff::split_words(listing.lines[line].text, "%#@!", ";");
    if (words.empty()) continue;
    if (words[0] == "define") {
      const auto name = std::ranges::find_if(words, [](std::string_view word) { return word.starts_with('@'); });
      list.add_label(name != words.end() ? *name : words[0], line).is_entry = true;
      list.scopes.open();
      in_function = true;
      continue;
    }
    if (!in_function || words[0].starts_with('#')) continue;
    if (words[0] == "}") {
      list.scopes.close();
      in_function = in_switch = false;
      continue;
    }
    if (words.back() == ":" && words.size() > 1) {
      list.add_label({words.front().begin(), words.back().begin()}, line);
      continue;
    }
    const bool calls = std::ranges::count(words, "call") > 0;
    const Kind kind = is_among(words[0], "br switch indirectbr") ? Kind::Jump
                      : is_among(words[0], "ret unreachable")    ? Kind::Exit
                      : calls                                    ? Kind::Call
                                                                 : Kind::Plain;
    (in_switch ? list.steps.back() : list.add(kind, line, line)).last_line = line;
    in_switch = words.back() == "[" || (in_switch && words[0] != "]");
    for (size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] == "label") list.add_target(words[i].substr(1));
      if (calls && words[i].starts_with('@')) list.add_target(words[i]);
    }
  }
  return list.link();
}

}  // namespace

std::vector<FlowStep> read_flow_steps(const Listing& listing) {
  if (listing.name == "ptx") return read_ptx(listing);
  if (listing.name == "sass") return read_sass(listing);
  return listing.name == "llvm" ? read_llvm(listing) : std::vector<FlowStep>();
}

}  // namespace tilescope::gui
