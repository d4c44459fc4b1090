#include "core/profile/heat.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "core/diff/sass_instruction.h"
#include "core/profile/profile.h"
#include "core/report.h"
#include "core/text.h"

namespace tilescope {
namespace {

using diff::InstructionClass;

/// An instruction that has samples, and its line of the SASS if the report has that.
struct Sampled {
  const InstructionSamples* samples;
  const ListingLine* line;
};

class Samples {
 public:
  explicit Samples(const Report& report) {
    if (report.profile == nullptr || !report.profile->sampling) return;
    sampling_ = &*report.profile->sampling;
    std::map<uint32_t, const ListingLine*> lines;
    if (const Listing* sass = report.stage("sass")) {
      // A function that the kernel calls may follow it, with addresses that start again.
      for (const ListingLine& line : sass->lines) {
        if (line.address) lines.try_emplace(*line.address, &line);
      }
    }
    for (const InstructionSamples& instruction : sampling_->instructions) {
      all.push_back({&instruction, lines[instruction.address]});
      for (const int64_t count : instruction.counts) total_ += count;
    }
  }

  void add(const Sampled& sampled, Heat& heat) const {
    for (size_t reason = 0; reason < sampling_->reasons.size(); ++reason) {
      const int64_t count = sampled.samples->counts[reason];
      if (count <= 0) continue;
      heat.by_reason[sampling_->reasons[reason]] += count;
      heat.samples += count;
    }
    heat.share = static_cast<double>(heat.samples) / static_cast<double>(std::max<int64_t>(total_, 1));
  }

  std::vector<Sampled> all;

 private:
  const Sampling* sampling_ = nullptr;
  int64_t total_ = 0;
};

/// Words of the ops, in any stage before PTX, that give such an instruction.
std::vector<std::string_view> words_for(diff::Opcode opcode) {
  const std::string_view base = opcode.base();
  if (base == "UTMALDG") return {"bulk_copy", "tma_copy", "bulk.tensor", "load"};
  if (base == "UTMASTG") return {"bulk_store", "tma_copy", "bulk.tensor", "store"};
  if (base == "WARPGROUP" && opcode.has("DEPBAR")) return {"dot_wait", "wgmma.wait"};
  if (base == "SYNCS" && opcode.has("TRYWAIT")) return {"slot_wait", "wait_barrier", "try_wait"};
  if (base == "SYNCS" && opcode.has("ARRIVE")) return {"slot_release", "barrier_expect", "arrive"};
  if (base == "STS" || base == "STSM") return {"shared_store", "local_", "matrix", "convert", "reduce", "scan"};
  switch (base == "WARPGROUP" ? InstructionClass::Tensor : diff::sass_class(opcode)) {
    case InstructionClass::Tensor: return {"dot %", "mma_async", "dot", "mma"};
    case InstructionClass::GlobalMemory: return {"async_copy", "cp.async", "atomic", "load", "store", "ld.", "st."};
    case InstructionClass::SharedMemory: return {"shared_load", "local_", "matrix", "convert", "reduce", "scan"};
    case InstructionClass::Synchronisation: return {"wait", "barrier", "bar."};
    case InstructionClass::Warp: return {"shfl", "reduce", "scan", "convert"};
    case InstructionClass::SpecialFunction: return {"exp", "ex2", "log", "sqrt", "div"};
    case InstructionClass::Float: return {"dot", "fma", "add", "mul", "sub", "max"};
    default: return {};
  }
}

/// ptxas names the last line of a statement that has several, such as a list of registers.
size_t start_of_statement(const Listing& ptx, size_t index) {
  const auto goes_on = [](std::string_view text) {
    return text.starts_with('{') && (text.ends_with("};") || text.ends_with(','));
  };
  while (index > 0 && index < ptx.lines.size() &&
         (goes_on(trim(ptx.lines[index].text)) || ptx.lines[index - 1].text.ends_with(','))) {
    --index;
  }
  return index;
}

/// Finds the line of an IR that an instruction belongs to.
class IrPlaces {
 public:
  explicit IrPlaces(const Listing& listing) : listing_(listing) {
    for (size_t i = 0; i < listing.lines.size(); ++i) {
      const SourcePosition& source = listing.lines[i].source;
      if (source.line > 0) by_line_[{source.file, source.line}].push_back(i);
    }
  }

  /// Of equally good ones the last, as a loop's body follows the copies that are peeled off it.
  std::optional<size_t> find(const ListingLine& instruction) {
    const auto candidates = by_line_.find({instruction.source.file, instruction.source.line});
    if (candidates == by_line_.end()) return std::nullopt;
    const std::vector<std::string_view> words = words_for(diff::parse_sass(instruction.text).opcode);
    const auto fit = [&](size_t i) {
      const ListingLine& line = listing_.lines[i];
      const auto word = std::ranges::find_if(words, [&](auto one) { return line.text.find(one) != std::string::npos; });
      return std::tuple(
          std::ranges::equal(line.callers, instruction.callers, {}, &SourcePosition::line, &SourcePosition::line),
          line.source.column == instruction.source.column, words.end() - word, i);
    };
    return std::ranges::max(candidates->second, {}, fit);
  }

 private:
  const Listing& listing_;
  std::map<std::pair<std::string_view, int>, std::vector<size_t>> by_line_;
};

}  // namespace

std::string Heat::reasons_text(size_t most) const {
  std::vector<std::pair<int64_t, std::string>> ranked;
  for (const auto& [reason, count] : by_reason) ranked.emplace_back(-count, reason);
  std::ranges::sort(ranked);
  std::vector<std::string> parts;
  for (const auto& [negated, reason] : ranked) {
    const double percent = -100.0 * static_cast<double>(negated) / static_cast<double>(samples);
    if (parts.size() == most || (!parts.empty() && percent < 5)) break;
    parts.push_back(fmt::format("{} {:.0f}%", stall_meaning(reason), percent));
  }
  return join(parts, ", ");
}

std::vector<LineHeat> source_heat(const Report& report) {
  const Samples samples(report);
  std::map<std::pair<std::string, int>, LineHeat> lines;
  for (const Sampled& sampled : samples.all) {
    if (sampled.line == nullptr || sampled.line->source.line == 0) continue;
    const SourcePosition& source = sampled.line->source;
    samples.add(sampled, lines[{source.file, source.line}].own);
    std::set<std::pair<std::string, int>> counted{{source.file, source.line}};
    for (const SourcePosition& call : sampled.line->callers) {
      if (counted.emplace(call.file, call.line).second) samples.add(sampled, lines[{call.file, call.line}].inlined);
    }
  }
  std::vector<LineHeat> ranked;
  for (auto& [place, heat] : lines) {
    heat.position = {place.first, place.second};
    ranked.push_back(std::move(heat));
  }
  std::ranges::sort(ranked, {}, [](const LineHeat& line) {
    return std::tuple(-line.own.samples, -line.inlined.samples, line.position.line);
  });
  return ranked;
}

std::vector<Heat> listing_heat(const Report& report, const Listing& listing) {
  const Samples samples(report);
  if (samples.all.empty()) return {};
  std::vector<Heat> heat(listing.lines.size());
  const Listing* sass = report.stage("sass");
  IrPlaces places(listing);
  for (const Sampled& sampled : samples.all) {
    if (sampled.line == nullptr) continue;
    std::optional<size_t> index;
    if (listing.name == "sass") {
      index = sampled.line - sass->lines.data();
    } else if (listing.name != "ptx") {
      index = places.find(*sampled.line);
    } else if (sampled.line->ptx_line) {
      index = start_of_statement(listing, *sampled.line->ptx_line - 1);
    }
    if (index && *index < heat.size()) samples.add(sampled, heat[*index]);
  }
  return heat;
}

Heat total_heat(const Report& report) {
  const Samples samples(report);
  Heat total;
  for (const Sampled& sampled : samples.all) samples.add(sampled, total);
  return total;
}

std::string stall_meaning(const std::string& reason) {
  static const std::map<std::string, std::string> meanings{
      {"barrier", "waiting at a barrier"},
      {"branch_resolving", "resolving a branch"},
      {"dispatch_stall", "held by the dispatcher"},
      {"drain", "finishing its stores"},
      {"gmma", "waiting for the tensor cores"},
      {"imc_miss", "waiting for a constant"},
      {"lg_throttle", "global memory's queue is full"},
      {"long_scoreboard", "waiting for global memory"},
      {"math_pipe_throttle", "the arithmetic pipe is busy"},
      {"membar", "waiting at a memory fence"},
      {"mio_throttle", "shared memory's queue is full"},
      {"misc", "other"},
      {"no_instructions", "fetching instructions"},
      {"not_selected", "ready, behind another warp"},
      {"selected", "issuing"},
      {"short_scoreboard", "waiting for shared memory or a special function"},
      {"sleeping", "asleep"},
      {"tex_throttle", "the texture queue is full"},
      {"wait", "waiting for a result"},
      {"warpgroup_arrive", "waiting for wgmma"},
  };
  const auto found = meanings.find(reason);
  return found != meanings.end() ? found->second : reason;
}

}  // namespace tilescope
