#include "profiler/analysis/analyse.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "profiler/analysis/accesses.h"
#include "profiler/analysis/control_bits.h"
#include "profiler/analysis/live_registers.h"
#include "profiler/analysis/occupancy.h"
#include "profiler/analysis/places.h"
#include "profiler/analysis/shared_buffers.h"

namespace tilescope::profiler {
namespace {

std::vector<InstructionFacts> instruction_facts(const SassProgram& program, std::string_view code) {
  const std::vector<int> live = live_registers(program);
  std::vector<InstructionFacts> facts;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const uint32_t address = program.steps[index].address;
    facts.push_back({address, live[index], control_text(code, address)});
  }
  return facts;
}

std::vector<Spill> find_spills(const Report& build, const SassProgram& program) {
  std::map<std::pair<std::string, int>, Spill> by_line;
  for (const SassStep& step : program.steps) {
    if (step.kind != diff::InstructionClass::LocalMemory || step.does_nothing()) continue;
    const SourcePosition place = place_of(build, *step.line);
    Spill& spill = by_line[{place.file, place.line}];
    spill.position = {place.file, place.line};
    spill.in_loop |= step.depth > 0;
    if (step.instruction.opcode.base() == "LDL") {
      ++spill.loads;
    } else {
      ++spill.stores;
      spill.bytes += diff::sass_access_bits(step.instruction.opcode) / 8;
    }
  }
  std::vector<Spill> spills;
  for (auto& [line, spill] : by_line) spills.push_back(std::move(spill));
  return spills;
}

LoopMix mix_of(const Report& build, const SassProgram& program, const SassLoop& loop) {
  LoopMix mix{.position = place_of(build, *program.steps[loop.latch].line),
              .first_address = program.steps[std::min(loop.header, loop.latch)].address,
              .last_address = program.steps[std::max(loop.header, loop.latch)].address,
              .depth = loop.depth};
  std::map<diff::InstructionClass, int> counts;
  for (const int index : loop.steps) {
    if (!program.steps[index].does_nothing()) ++counts[program.steps[index].kind];
  }
  for (const auto& [kind, count] : counts) {
    mix.instructions += count;
    mix.mix.push_back({std::string(diff::name_of(kind)), count});
  }
  return mix;
}

void note_unknown_addresses(const Report& build, const std::vector<AccessFacts>& accesses,
                            std::vector<Missing>& missing) {
  const auto unknown = std::ranges::count_if(
      accesses, [](const AccessFacts& access) { return access.bits > 0 && !access.sectors && !access.bank_conflicts; });
  if (unknown == 0) return;
  missing.push_back(
      {"access patterns",
       build.stage("ptx") == nullptr
           ? "they are worked out from PTX, and this cubin has none; build it with -lineinfo, or open its source"
           : fmt::format("{} of {} accesses have addresses that depend on data or on code that is not "
                         "followed, or do not run in this launch; a GPU's counters cover them",
                         unknown, accesses.size())});
}

}  // namespace

Analysis analyse(const Report& build, std::vector<Missing>& missing) {
  Analysis analysis{.occupancy = occupancy_of(build)};
  if (!analysis.occupancy) {
    missing.push_back({"occupancy", build.binary && build.resources
                                        ? "the block's size, or the limits of " + build.binary->arch + ", are not known"
                                        : "it needs a cubin; `tilescope doctor` says how to get ptxas"});
  }
  for (StagedBuffer& found : find_shared_buffers(build)) analysis.shared.push_back(std::move(found.buffer));
  if (analysis.shared.empty() && build.resources && build.resources->shared_bytes > 0) {
    missing.push_back({"shared buffers", "this build gives only their total; open the kernel's source or its PTX"});
  }

  const SassProgram program = read_sass_program(build);
  if (program.steps.empty()) {
    missing.push_back({"instructions", "the build has no SASS; `tilescope doctor` says how to get ptxas and nvdisasm"});
    return analysis;
  }
  const std::string_view code = build.binary ? machine_code(build.binary->cubin, build.binary->entry) : "";
  if (code.empty()) missing.push_back({"control bits", "the report holds no readable cubin; build the kernel again"});
  analysis.instructions = instruction_facts(program, code);
  analysis.spills = find_spills(build, program);
  for (const SassLoop& loop : program.loops) analysis.loops.push_back(mix_of(build, program, loop));
  for (Access& access : find_accesses(build, program)) analysis.accesses.push_back(std::move(access.facts));
  note_unknown_addresses(build, analysis.accesses, missing);
  return analysis;
}

}  // namespace tilescope::profiler
