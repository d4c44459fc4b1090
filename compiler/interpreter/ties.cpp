#include "compiler/interpreter/ties.h"

#include "compiler/interpreter/plan.h"
#include "core/roundoff.h"

namespace tilescope::interpreter {
namespace {

using ir::Opcode;

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// The error that a correct GPU may leave in a value, as a share of what it was made of.
double possible_error(const Numerics& numerics) {
  if (!numerics.rounded) return 0;
  const double root = std::sqrt(static_cast<double>(numerics.terms));
  const double working = std::min(unit_roundoff(numerics.narrowest), unit_roundoff(DType::F32));
  return ((numerics.approximate ? 32 : 8) + 8 * root) * working + 2 * unit_roundoff(numerics.narrowest) +
         (numerics.tf32 ? 0x1p-8 : 0);
}

/// What the terms of a sum were like: three lower quartiles, which for normal data is the RMS, whatever masks there
/// are.
double typical_magnitude(std::span<const Word> words) {
  constexpr size_t kSamples = 64;
  std::vector<double> magnitudes;
  for (size_t i = 0; i < words.size(); i += words.size() / kSamples | 1) {
    if (std::isnormal(as_real(words[i]))) magnitudes.push_back(std::abs(as_real(words[i])));
  }
  std::ranges::sort(magnitudes);
  return magnitudes.empty() ? 0 : 3 * magnitudes[magnitudes.size() / 4];
}

}  // namespace

bool jumps(const ir::Kernel& kernel, const ir::Op& op) {
  if (op.operands.empty() || op.results.empty()) return false;
  const ir::Type& from = kernel.type(op.operands[0]);
  if (from.pointer || !is_float(from.dtype)) return false;
  const DType to = kernel.type(op.result()).dtype;
  switch (op.opcode) {
    case Opcode::Floor:
    case Opcode::Ceil: return true;
    case Opcode::Cast: return is_float(to) ? is_fp8(to) && !is_fp8(from.dtype) : to != DType::Bool;
    case Opcode::Libdevice:
      return mentions(op.text(ir::Attr::Function),
                      {"floor", "ceil", "trunc", "round", "rint", "nearbyint", "2int", "2uint", "2ll", "2ull"});
    case Opcode::Asm: return mentions(op.text(ir::Attr::Text), {".rni", ".rzi", ".rmi", ".rpi", ".e4m3", ".e5m2"});
    default: return ir::is_comparison(op.opcode);
  }
}

bool has_jumps(const ir::Kernel& kernel) {
  bool found = false;
  ir::walk(kernel.body, [&](const ir::Op& op) { found = found || jumps(kernel, op); });
  return found;
}

Nudge::Nudge(const Step& step, int direction) : words_(step.in[0]->words) {
  const Opcode opcode = step.op->opcode;
  const Register* other = ir::is_comparison(opcode) ? step.in[1] : nullptr;
  Numerics numerics = step.in[0]->numerics;
  if (other != nullptr) numerics.merge(other->numerics);
  const double share = possible_error(numerics);
  // A tile of whole numbers has been rounded already, and arithmetic on those is exact.
  const auto is_whole = [](Word word) {
    return std::isnan(as_real(word)) || std::rint(as_real(word)) == as_real(word);
  };
  if (share == 0 || other == step.in[0] || (other == nullptr && std::ranges::all_of(words_, is_whole))) return;
  before_.assign(words_.begin(), words_.end());
  const double terms = numerics.terms > 0 ? typical_magnitude(words_) : 0;
  for (size_t i = 0; i < words_.size(); ++i) {
    const double value = as_real(words_[i]);
    const double error = share * (std::abs(value) + terms);
    // Numbers that are equal in float64 are copies, as is a zero a masked one, and a GPU has them exactly so.
    if (!std::isfinite(value) || (other != nullptr ? value == as_real(other->words[i]) : value == 0)) continue;
    if (opcode != Opcode::Eq && opcode != Opcode::Ne) {
      words_[i] = as_word(value + direction * error);
    } else if (direction > 0 && std::abs(value - as_real(other->words[i])) <= error) {
      words_[i] = other->words[i];
    }
  }
}

Nudge::~Nudge() { std::ranges::copy(before_, words_.begin()); }

}  // namespace tilescope::interpreter
