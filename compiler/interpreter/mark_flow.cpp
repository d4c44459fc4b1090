#include "compiler/interpreter/mark_flow.h"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "compiler/interpreter/findings.h"
#include "compiler/interpreter/shaping.h"
#include "compiler/ir/predicates.h"

namespace tilescope::interpreter {
namespace {

using ir::OpClass;
using ir::Opcode;
using Wide = __int128;

/// Past this many, an op's later origins share the description of its first.
constexpr size_t kMostOrigins = size_t{1} << 18;
/// An offset that is further than this from its exact value is a hash.
constexpr double kLargestShortfall = 0x1p60;

bool is_finite(Word word) { return std::isfinite(as_real(word)); }

Wide actual_value(const Register& held, size_t i) {
  return held.type->dtype == DType::U64 && !held.type->pointer ? Wide{held.words[i]} : Wide{as_signed(held.words[i])};
}

Wide exact_value(const Register& held, size_t i) {
  return actual_value(held, i) + (held.mark(i).flaw != 0 ? static_cast<int64_t>(held.mark(i).shortfall()) : 0);
}

/// What a step that passes on wraps would give with integers of any size.
Wide exact_result(const Step& step, size_t i) {
  const Wide a = exact_value(*step.in[0], i);
  const Wide b = step.in.size() > 1 ? exact_value(*step.in[1], i) : 0;
  const auto product = [](Wide x, Wide y) {
    return static_cast<Wide>(static_cast<unsigned __int128>(x) * static_cast<unsigned __int128>(y));
  };
  switch (step.op->opcode) {
    case Opcode::Add: return a + b;
    case Opcode::Sub: return a - b;
    case Opcode::Mul: return product(a, b);
    case Opcode::Shl: return b >= 0 && b < 64 ? product(a, Wide{1} << static_cast<int>(b)) : 0;
    case Opcode::Div: return b != 0 ? a / b : actual_value(*step.out[0], i);
    case Opcode::Min: return std::min(a, b);
    case Opcode::Max: return std::max(a, b);
    case Opcode::AddPtr: return a + b * byte_size(step.in[0]->type->dtype);
    default: return a;
  }
}

/// Runs a shaping op on the marks.
void follow_shaping(const Step& step) {
  std::deque<Register> twins;
  Step twin{.op = step.op};
  for (Register* operand : step.in) {
    ensure_marks(*operand);
    twin.in.push_back(&twins.emplace_back(Register{.words = operand->marks, .type = operand->type}));
  }
  for (Register* result : step.out) {
    result->marked = true;
    twin.out.push_back(&twins.emplace_back(Register{.words = result->marks, .type = result->type}));
  }
  run_shaping(twin);
}

void follow_gather(const Step& step) {
  Register& result = *step.out[0];
  result.marked = true;
  for (size_t i = 0; i < result.words.size(); ++i) {
    Mark mark = step.in[0]->mark(gathered_element(step, i));
    if (mark.undefined == 0) mark.undefined = step.in[1]->mark(i).undefined;
    result.marks[i] = mark.word();
  }
}

void follow_histogram(const Step& step) {
  for (size_t i = 0; i < step.in[0]->words.size() && !step.out[0]->marked; ++i) {
    if (step.in[0]->mark(i).undefined == 0) continue;
    step.out[0]->marked = true;
    fill_words(step.out[0]->marks, Mark{step.in[0]->mark(i).undefined}.word());
  }
}

/// Whether a defined operand settles the result whatever the others are, as false does for `and`.
bool is_decided(const Step& step, size_t i) {
  const Opcode opcode = step.op->opcode;
  const Register& result = *step.out[0];
  if (holds_floats(*result.type) || (opcode != Opcode::And && opcode != Opcode::Or && opcode != Opcode::Mul))
    return false;
  const Word deciding = opcode == Opcode::Or ? codec_of(result.type->dtype).nearest(UINT64_MAX) : 0;
  return std::ranges::any_of(step.in, [&](const Register* operand) {
    return operand->mark(i).undefined == 0 && operand->words[i] == deciding;
  });
}

std::string_view symbol_of(Opcode opcode) {
  switch (opcode) {
    case Opcode::Add:
    case Opcode::Atomic: return "+";
    case Opcode::Sub: return "-";
    case Opcode::Mul: return "*";
    case Opcode::Div: return "/";
    case Opcode::Rem: return "%";
    default: return "";
  }
}

}  // namespace

std::string describe(const NonFinite& origin) {
  const ir::Op& op = *origin.op;
  const std::string result = std::isnan(origin.result) ? "NaN" : fmt::format("{}", origin.result);
  if (origin.given) return (op.opcode == Opcode::Constant ? "this constant is " : "this load gives ") + result;
  const std::string_view name = function_name(op);
  const std::vector<double>& operands = origin.operands;
  std::string text = fmt::format("{}({:.6g})", name, fmt::join(operands, ", "));
  if (operands.empty()) {
    text = fmt::format("this {}", name);
  } else if (op.opcode == Opcode::Cast) {
    text = fmt::format("{:.6g}", operands[0]);
  } else if (!symbol_of(op.opcode).empty()) {
    text = fmt::format("{:.6g} {} {:.6g}", operands[0], symbol_of(op.opcode), operands[1]);
  }
  const bool at_pole = !operands.empty() && operands.back() == 0 && op.opcode != Opcode::Fma;
  return text +
         (std::isnan(origin.result) || at_pole ? " is " + result : fmt::format(" overflows {}", name_of(origin.dtype)));
}

void ensure_marks(Register& held) {
  if (!std::exchange(held.marked, true)) fill_words(held.marks, 0);
}

void settle_marks(Register& held) { held.marked = held.marked && std::ranges::any_of(held.marks, std::identity()); }

bool MarkFlow::finds_non_finite(const Step& step) const {
  return traces_non_finite_ && std::ranges::any_of(step.out, [](const Register* result) {
           return holds_floats(*result->type) && !std::ranges::all_of(result->words, is_finite);
         });
}

void MarkFlow::follow(const Step& step) {
  const OpClass kind = ir::class_of(step.op->opcode);
  if (kind == OpClass::Source || kind == OpClass::Read) {
    if (traces_non_finite_) mark_given(step);
  } else if (kind == OpClass::Shaping) {
    follow_shaping(step);
  } else if (step.op->opcode == Opcode::Dot) {
    follow_dot(step);
  } else if (step.op->opcode == Opcode::Gather) {
    follow_gather(step);
  } else if (step.op->opcode == Opcode::Histogram) {
    follow_histogram(step);
  } else {
    for (Register* result : step.out) follow_elementwise(step, *result);
  }
  for (Register* result : step.out) settle_marks(*result);
}

void MarkFlow::mark_given(const Step& step) {
  Register& result = *step.out[0];
  for (size_t i = 0; holds_floats(*result.type) && i < result.words.size(); ++i) {
    if (is_finite(result.words[i]) || result.mark(i).flaw != 0) continue;
    ensure_marks(result);
    Mark mark = add_origin(step, {.given = true, .dtype = result.type->dtype, .result = as_real(result.words[i])});
    mark.undefined = result.mark(i).undefined;
    result.marks[i] = mark.word();
  }
}

void MarkFlow::follow_elementwise(const Step& step, Register& result) {
  result.marked = true;
  std::vector<Source> floats;
  for (size_t turn = 0; turn < result.words.size(); ++turn) {
    // The wrap that is kept must be the first lane's, as that is the lane that an access reports.
    const size_t i = step.makes_offsets ? result.words.size() - 1 - turn : turn;
    Mark mark;
    if (step.op->opcode == Opcode::Select) {
      mark = step.in[step.in[0]->words[i] != 0 ? 1 : 2]->mark(i);
      if (mark.undefined == 0) mark.undefined = step.in[0]->mark(i).undefined;
      result.marks[i] = mark.word();
      continue;
    }
    if (step.makes_offsets) {
      mark = wrap_of(step, i);
    } else if (traces_non_finite_ && holds_floats(*result.type) && !is_finite(result.words[i])) {
      floats.clear();
      for (const Register* operand : step.in) {
        if (holds_floats(*operand->type)) floats.push_back({operand->words[i], operand->mark(i)});
      }
      mark = non_finite_of(step, result.type->dtype, floats, result.words[i]);
    }
    for (const Register* operand : step.in) {
      if (mark.undefined == 0) mark.undefined = operand->mark(i).undefined;
    }
    if (mark.undefined != 0 && is_decided(step, i)) mark.undefined = 0;
    result.marks[i] = mark.word();
  }
}

Mark MarkFlow::wrap_of(const Step& step, size_t i) {
  const Register& result = *step.out[0];
  Site flaw = 0;
  for (const Register* operand : step.in) flaw = flaw != 0 ? flaw : operand->mark(i).flaw;
  if (flaw == 0 && result.type->element_bytes() == 8) return {};
  // To an integer, an address moves to its storage's window.
  if (step.op->opcode == Opcode::Bitcast) return {0, flaw, step.in[0]->mark(i).detail};
  const Wide exact = exact_result(step, i);
  const auto shortfall = static_cast<float>(exact - actual_value(result, i));
  if (shortfall == 0 || std::abs(shortfall) > kLargestShortfall) return {};
  if (flaw == 0) {
    flaw = step.site;
    wraps_[flaw] = {static_cast<double>(exact), as_signed(result.words[i]), result.type->dtype};
  }
  return {0, flaw, std::bit_cast<uint32_t>(shortfall)};
}

/// What was computed from a NaN, or from an overflow, keeps that origin. An infinity that was given, such as a mask's,
/// is blameless when an op turns it into a NaN.
Mark MarkFlow::non_finite_of(const Step& step, DType dtype, std::span<const Source> floats, Word result) {
  const Source* given = nullptr;
  for (const Source& source : floats) {
    if (source.mark.flaw == 0 || is_finite(source.word)) continue;
    if (!origin_of(source.mark).given) return {0, source.mark.flaw, source.mark.detail};
    if (std::isnan(as_real(source.word)) == std::isnan(as_real(result))) given = &source;
  }
  if (given != nullptr) return {0, given->mark.flaw, given->mark.detail};
  NonFinite origin{.dtype = dtype, .result = as_real(result)};
  if (step.op->opcode != Opcode::Dot) {
    for (const Source& source : floats) origin.operands.push_back(as_real(source.word));
  }
  return add_origin(step, std::move(origin));
}

Mark MarkFlow::add_origin(const Step& step, NonFinite origin) {
  const auto next = static_cast<uint32_t>(origins_.size());
  const auto [first, is_new] = first_origins_.try_emplace(step.site, next);
  if (!is_new && (origin.given || next >= kMostOrigins)) return {0, step.site, first->second};
  origin.op = step.op;
  origin.program = program_;
  origins_.push_back(std::move(origin));
  return {0, step.site, next};
}

/// An element depends on its row of a, its column of b, and c.
void MarkFlow::follow_dot(const Step& step) {
  const Register& a = *step.in[0];
  const Register& b = *step.in[1];
  const Register& c = *step.in[2];
  Register& result = *step.out[0];
  const size_t m = a.type->shape.rbegin()[1];
  const size_t k = a.type->shape.back();
  const size_t n = b.type->shape.back();
  std::vector<Source> rows(a.words.size() / k);
  std::vector<Source> columns(b.words.size() / k);
  const auto gather = [](Source& into, Word word, Mark mark) {
    const Site undefined = into.mark.undefined != 0 ? into.mark.undefined : mark.undefined;
    if (mark.flaw != 0 && !std::isnan(as_real(into.word))) into = {word, mark};
    into.mark.undefined = undefined;
  };
  for (size_t i = 0; a.marked && i < a.words.size(); ++i) {
    if (a.marks[i] != 0) gather(rows[i / k], a.words[i], a.mark(i));
  }
  for (size_t i = 0; b.marked && i < b.words.size(); ++i) {
    if (b.marks[i] != 0) gather(columns[i / (k * n) * n + i % n], b.words[i], b.mark(i));
  }
  result.marked = true;
  for (size_t row = 0, i = 0; row < rows.size(); ++row) {
    for (size_t column = row / m * n, end = column + n; column < end; ++column, ++i) {
      const std::array sources{Source{c.words[i], c.mark(i)}, rows[row], columns[column]};
      Mark mark;
      if (traces_non_finite_ && holds_floats(*result.type) && !is_finite(result.words[i])) {
        mark = non_finite_of(step, result.type->dtype, sources, result.words[i]);
      }
      for (const Source& source : sources)
        mark.undefined = mark.undefined != 0 ? mark.undefined : source.mark.undefined;
      result.marks[i] = mark.word();
    }
  }
}

Word MarkFlow::after_atomic(const Step& step, const std::array<Word, 2>& operands, const std::array<Word, 2>& marks,
                            Word result) {
  const std::array sources{Source{operands[0], Mark::of(marks[0])}, Source{operands[1], Mark::of(marks[1])}};
  Mark mark;
  if (traces_non_finite_ && holds_floats(*step.out[0]->type) && !is_finite(result)) {
    mark = non_finite_of(step, step.out[0]->type->dtype, sources, result);
  }
  mark.undefined = sources[0].mark.undefined != 0 ? sources[0].mark.undefined : sources[1].mark.undefined;
  return mark.word();
}

}  // namespace tilescope::interpreter
