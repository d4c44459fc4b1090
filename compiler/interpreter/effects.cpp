#include "compiler/interpreter/effects.h"

#include <fmt/core.h>

#include <cstdio>

#include "compiler/ir/predicates.h"

namespace tilescope::interpreter {
namespace {

using ir::Attr;

PtxSnippet read_snippet(const ir::Kernel& kernel, const ir::Op& op, const std::vector<ir::AsmRegister>& registers) {
  const auto refusal = [&](const std::string& what) {
    return InputError(kernel.diagnostic_at(
        op.loc, "unsupported",
        fmt::format("the interpreter cannot run {}; run on a GPU against a reference of your own", what)));
  };
  std::vector<int> ties;
  for (const ir::AsmRegister& held : registers) ties.push_back(held.tied_to);
  try {
    PtxSnippet snippet(op.text(Attr::Text), ties);
    // Its addresses are not the GPU's.
    const auto is_pointer = [&](const ir::AsmRegister& held) { return kernel.type(held.value).pointer; };
    if (!snippet.empty() && std::ranges::any_of(registers, is_pointer)) throw refusal("inline PTX on pointers");
    return snippet;
  } catch (const PtxSnippet::Unknown& unknown) {
    throw refusal(fmt::format("the inline PTX `{:.80}`", unknown.what()));
  }
}

Register& register_of(const Step& step, const ir::AsmRegister& held) {
  const std::vector<ir::Value>& values = held.is_result ? step.op->results : step.op->operands;
  return *(held.is_result ? step.out : step.in)[std::ranges::find(values, held.value) - values.begin()];
}

/// `specification` is such as "%08.3lf".
std::string converted(std::string specification, const ir::Type& type, Word word) {
  const char letter = specification.back();
  const bool is_real = holds_floats(type);
  specification.resize(specification.find_first_not_of("%-+ #.0123456789"));
  char text[400];
  if (is_real) {
    const bool fits = std::string_view("feEgG").find(letter) != std::string_view::npos;
    std::snprintf(text, sizeof text, (specification + (fits ? letter : 'g')).c_str(), as_real(word));
  } else {
    const bool is_signed = std::string_view("uxXp").find(letter) == std::string_view::npos;
    if (type.element_bytes() < 8) word = wrap_integer(is_signed ? DType::I32 : DType::U32, as_signed(word));
    specification += letter == 'p' ? "#llx" : std::string("ll") + (is_signed ? 'd' : letter);
    std::snprintf(text, sizeof text, specification.c_str(), static_cast<unsigned long long>(word));
  }
  return text;
}

}  // namespace

Assembly::Assembly(const ir::Kernel& kernel, const ir::Op& op)
    : registers_(ir::asm_registers(kernel, op)), snippet_(read_snippet(kernel, op, registers_)) {}

void Assembly::run(const Step& step) {
  if (step.out.empty()) return;
  const size_t count = step.out[0]->words.size();
  const std::span<uint64_t> operands = snippet_.operands();
  for (size_t start = 0; start < count; start += step.op->integer(Attr::Pack)) {
    std::ranges::fill(operands, 0);
    for (size_t k = 0; k < operands.size(); ++k) {
      const ir::AsmRegister& held = registers_[k];
      if (held.is_result) continue;
      const Register& source = register_of(step, held);
      const Codec& codec = codec_of(source.type->pointer ? DType::U64 : source.type->dtype);
      for (int i = 0; i < held.count; ++i) {
        const uint64_t bits = codec.encode(codec.nearest(source.words[(start + held.first + i) % count]));
        operands[held.tied_to >= 0 ? held.tied_to : k] |= bits << 8 * source.type->element_bytes() * i;
      }
    }
    snippet_.run();
    for (size_t k = 0; k < operands.size() && registers_[k].is_result; ++k) {
      const ir::AsmRegister& held = registers_[k];
      const Register& result = register_of(step, held);
      const int width = 8 * result.type->element_bytes();
      for (int i = 0; i < held.count && start + held.first + i < count; ++i) {
        const uint64_t bits = operands[k] >> width * i & UINT64_MAX >> (64 - width);
        result.words[start + held.first + i] = codec_of(result.type->dtype).decode(bits);
      }
    }
  }
  for (Register* result : step.out) {
    if (snippet_.rounds()) result->numerics.round_to(ir::coarsest_format(*step.op));
    result->numerics.approximate |= snippet_.approximates();
  }
}

std::string printed_line(const Step& step, size_t element) {
  std::string line;
  size_t next = 0;
  for (std::string_view format = step.op->text(Attr::Text); !format.empty();) {
    const size_t end = format[0] == '%' ? format.find_first_not_of("-+ #.0123456789hl", 1) : 0;
    const std::string_view piece = format.substr(0, std::min(end, format.size()) + 1);
    format.remove_prefix(piece.size());
    if (end == 0 || end == std::string_view::npos || piece.back() == '%' || next == step.in.size()) {
      line += piece == "%%" ? "%" : piece;
    } else {
      line += converted(std::string(piece), *step.in[next]->type, step.in[next]->words[element]);
      ++next;
    }
  }
  if (line.ends_with('\n')) line.pop_back();
  return line;
}

}  // namespace tilescope::interpreter
