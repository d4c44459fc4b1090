#include "profiler/analysis/live_registers.h"

#include <bitset>
#include <map>

namespace tilescope::profiler {
namespace {

using Registers = std::bitset<diff::kRegistersPerFile>;

constexpr int kFarthestReader = 1000;

struct Effect {
  Registers read;
  Registers written;
  Registers replaced;  ///< Written whatever the guard says.
};

Effect effect_of(const SassStep& step) {
  Effect effect;
  if (step.does_nothing()) return effect;
  for (const diff::SassRegister& named : step.instruction.registers) {
    if (named.file != diff::RegisterFile::General) continue;
    for (int number = named.number; number < named.number + named.count; ++number) {
      if (named.read) effect.read.set(number);
      if (named.written) effect.written.set(number);
    }
  }
  if (!step.instruction.guarded) effect.replaced = effect.written;
  return effect;
}

class Liveness {
 public:
  explicit Liveness(const SassProgram& program)
      : program_(program), before_(program.steps.size()), after_(program.steps.size()), defined_(program.steps.size()) {
    for (const SassStep& step : program.steps) effects_.push_back(effect_of(step));
  }

  std::vector<int> counts() {
    std::map<int, std::vector<int>> calls;
    for (int index = 0; index < program_.steps.size(); ++index) {
      if (program_.steps[index].callee) calls[*program_.steps[index].callee].push_back(index);
    }
    // Subroutines follow their callers, so the innermost come first here.
    for (auto call = calls.rbegin(); call != calls.rend(); ++call) summarise(call->first, call->second);
    solve(0, {}, {});
    for (const auto& [callee, sites] : calls) {
      Registers given;
      Registers wanted;
      for (const int site : sites) {
        given |= defined_[site];
        wanted |= after_[site];
      }
      solve(callee, given, wanted);
    }
    std::vector<int> counts;
    for (int index = 0; index < program_.steps.size(); ++index) {
      // What a false guard would leave in a register is no value unless something wrote it before.
      const Registers held = before_[index] & defined_[index];
      counts.push_back((program_.steps[index].callee ? held : held | effects_[index].written).count());
    }
    return counts;
  }

 private:
  /// Gives each call what its subroutine reads and writes.
  void summarise(int callee, const std::vector<int>& sites) {
    solve(callee, {}, {});
    Registers written;
    for (const int index : program_.reached_from(callee)) written |= effects_[index].written;
    for (const int site : sites) {
      effects_[site] = {before_[callee], written, program_.steps[site].instruction.guarded ? Registers() : written};
    }
  }

  void solve(int root, const Registers& given, const Registers& wanted_on_return) {
    const std::vector<int> steps = program_.reached_from(root);
    defined_[root] |= given;
    for (bool changed = true; changed;) {
      changed = false;
      for (const int index : steps) {
        for (const int next : program_.steps[index].successors) {
          const Registers defined = defined_[next] | defined_[index] | effects_[index].written;
          changed |= defined != defined_[next];
          defined_[next] = defined;
        }
      }
      for (auto at = steps.rbegin(); at != steps.rend(); ++at) {
        const SassStep& step = program_.steps[*at];
        if (step.instruction.opcode.base() == "RET") after_[*at] |= wanted_on_return;
        for (const int next : step.successors) after_[*at] |= before_[next];
        const Registers before = effects_[*at].read | (after_[*at] & ~effects_[*at].replaced);
        changed |= before != before_[*at];
        before_[*at] = before;
      }
    }
  }

  const SassProgram& program_;
  std::vector<Effect> effects_;
  std::vector<Registers> before_;
  std::vector<Registers> after_;
  std::vector<Registers> defined_;  ///< Written on some path to the step.
};

}  // namespace

std::vector<int> live_registers(const SassProgram& program) {
  return program.steps.empty() ? std::vector<int>() : Liveness(program).counts();
}

std::optional<int> first_reader(const SassProgram& program, int index) {
  const Registers written = effect_of(program.steps[index]).written;
  const int end = std::min<int>(program.steps.size(), index + kFarthestReader);
  for (int next = index + 1; written.any() && next < end; ++next) {
    if ((effect_of(program.steps[next]).read & written).any()) return next;
  }
  return std::nullopt;
}

}  // namespace tilescope::profiler
