#include "core/diff/code_summary.h"

#include <map>

#include "core/diff/ptx_statements.h"
#include "core/diff/sass_access.h"
#include "core/diff/sass_instruction.h"
#include "core/report.h"

namespace tilescope {
namespace {

using namespace diff;

class Tally {
 public:
  void add_instruction(Opcode opcode, InstructionClass kind) {
    ++classes_[kind];
    if (kind == InstructionClass::Tensor) ++tensor_[opcode.text];
  }

  void add_access(std::string_view kind, int bits) {
    const auto* found = std::ranges::find(kAccessKinds, kind, &AccessKind::name);
    if (found != kAccessKinds.end()) ++accesses_[{found, -bits}];
  }

  void write(CodeSummary& summary) const {
    for (const auto& [kind, count] : classes_) {
      summary.instructions += count;
      summary.mix.push_back({std::string(name_of(kind)), count});
    }
    for (const auto& [key, count] : accesses_)
      summary.accesses.push_back({std::string(key.first->name), -key.second, count});
    for (const auto& [opcode, count] : tensor_) summary.tensor.push_back({std::string(opcode), count});
  }

 private:
  std::map<InstructionClass, int> classes_;
  std::map<std::pair<const AccessKind*, int>, int> accesses_;  ///< The width is negated, for the order.
  std::map<std::string_view, int> tensor_;
};

void count_sass(const Listing& listing, Tally& tally) {
  for (const ListingLine& line : listing.lines) {
    const SassInstruction instruction = parse_sass(line.text);
    const Opcode opcode = instruction.opcode;
    if (opcode.text.empty() || opcode.text == "NOP") continue;
    tally.add_instruction(opcode, sass_class(opcode));
    // ptxas orders some copies with loads that never run.
    if (instruction.guard_negated && instruction.words[2] == "PT") continue;
    if (const std::optional<SassAccess> access = sass_access(opcode)) tally.add_access(access->kind, access->bits);
  }
}

int ptx_access_bits(Opcode opcode) {
  if (opcode.base().ends_with("matrix")) return opcode.has("x4") ? 128 : opcode.has("x2") ? 64 : 32;
  int bits = 0;
  for (const int size : {8, 16, 32, 64, 128}) {
    for (const char* letter : {"b", "u", "s", "f", "bf"})
      bits = opcode.has(letter + std::to_string(size)) ? size : bits;
  }
  if (opcode.has("f16x2 bf16x2")) bits = 32;
  return bits * (opcode.has("v8") ? 8 : opcode.has("v4") ? 4 : opcode.has("v2") ? 2 : 1);
}

void count_ptx_copy(const PtxStatement& statement, Tally& tally) {
  const Opcode opcode = statement.opcode();
  const size_t global = opcode.text.find(".global");
  const size_t shared = opcode.text.find(".shared");
  if (global == std::string_view::npos || shared == std::string_view::npos) return;
  // The size in bytes follows the two addresses.
  int bytes = 0;
  for (int i = 0, addresses = 0; !opcode.has("bulk") && i + 2 < statement.words.size(); ++i) {
    if (statement.words[i].text != "]" || ++addresses != 2) continue;
    const std::string_view size = statement.words[i + 2].text;
    bytes = std::min((size.starts_with("0x") ? whole_number(size.substr(2), 16) : whole_number(size)).value_or(0), 16);
  }
  tally.add_access(shared < global ? "global to shared" : "shared to global", 8 * bytes);
}

void count_ptx(const Listing& listing, Tally& tally) {
  for (const PtxStatement& statement : ptx_statements(listing)) {
    if (statement.kind != PtxStatement::Kind::Instruction) continue;
    const Opcode opcode = statement.opcode();
    const InstructionClass kind = ptx_class(opcode);
    tally.add_instruction(opcode, kind);
    const std::string_view base = opcode.base();
    if (base == "cp") count_ptx_copy(statement, tally);
    const char* action = is_among(base, "ld ldu ldmatrix") ? " load"
                         : is_among(base, "st stmatrix")   ? " store"
                         : is_among(base, "atom red")      ? " atomic"
                                                           : nullptr;
    const std::string_view memory = name_of(kind).substr(0, name_of(kind).find(' '));
    if (action != nullptr) tally.add_access(std::string(memory) + action, ptx_access_bits(opcode));
  }
}

}  // namespace

CodeSummary summarize_code(const Report& build, const std::string& stage) {
  CodeSummary summary{.resources = build.resources};
  const Listing* listing = build.stage(stage);
  if (listing == nullptr || (stage != "sass" && stage != "ptx")) return summary;
  summary.stage = stage;
  Tally tally;
  stage == "sass" ? count_sass(*listing, tally) : count_ptx(*listing, tally);
  tally.write(summary);
  return summary;
}

}  // namespace tilescope
