#include <fmt/core.h>

#include <algorithm>

#include "core/same_line.h"
#include "profiler/advice/rules.h"
#include "profiler/analysis/places.h"
#include "profiler/analysis/tile_text.h"

namespace tilescope::profiler {
namespace {

struct Dot {
  SourcePosition position;
  TileType left;  ///< Its first operand.
  TileType result;
};

/// The `layout` stage gives a value's type only where it is defined: by an op, or as a loop's argument.
TileType type_of_value(const Listing& layout, std::string_view name) {
  for (const ListingLine& line : layout.lines) {
    const std::string_view argument = text_after(line.text, fmt::format("{}: ", name));
    const std::string_view result = text_after(text_after(line.text, fmt::format(" {} = ", name)), " : ");
    if (!argument.empty() || !result.empty()) return leading_type(argument.empty() ? result : argument);
  }
  return {};
}

std::vector<Dot> scalar_dots(const Subject& subject) {
  const bool has_tensor_code =
      std::ranges::count(subject.program.steps, diff::InstructionClass::Tensor, &SassStep::kind) > 0;
  std::vector<Dot> dots;
  for (const Listing& stage : subject.build.stages) {
    if (!diff::is_among(stage.name, "layout ttgir tileir")) continue;
    for (const ListingLine& line : stage.lines) {
      const std::string_view op = op_name(line.text);
      if (op == "dot" && line.text.find("via=fma") != std::string::npos) {
        const std::string_view operands = text_after(line.text, " dot ");
        dots.push_back({place_of(subject.build, line), type_of_value(stage, operands.substr(0, operands.find(','))),
                        leading_type(text_after(line.text, "} : "))});
      } else if (op == "tt.dot" && text_after(line.text, " -> ").find("#blocked") != std::string_view::npos) {
        dots.push_back({place_of(subject.build, line), leading_type(text_after(line.text, "tensor<")),
                        leading_type(text_after(line.text, "-> tensor<"))});
      } else if ((op == "mmaf" || op == "mmai") && !has_tensor_code) {
        // cuTile's IR does not say how each dot will be done.
        dots.push_back({place_of(subject.build, line), leading_type(text_after(line.text, "tile<")),
                        leading_type(text_after(text_after(text_after(line.text, "tile<"), "tile<"), "tile<"))});
      }
    }
  }
  return dots;
}

std::string cure(const Subject& subject, const Dot& dot) {
  const TileType& left = dot.left;
  const bool is_large = left.shape.size() >= 2 && left.shape.back() >= 8 && left.shape[left.shape.size() - 2] >= 16 &&
                        !dot.result.shape.empty() && dot.result.shape.back() >= 8;
  if (!is_large && !left.shape.empty())
    return "make its tiles at least 16 rows, 8 columns and 32 bytes deep, padding with a mask if need be";
  if (left.element == "f64" && subject.is_embedded_triton()) return std::string(kUseTriton);
  if (left.element == "f32" && is_large) {
    return subject.in_own_terms(
        {R"(pass input_precision="tf32", or "tf32x3" to keep nearly all of f32's digits; or cast the operands to f16 or bf16)",
         "cast the operands to ct.tfloat32, ct.float16 or ct.bfloat16 before ct.mma", ""});
  }
  return "give it f16, bf16, tf32, fp8 or 8-bit integer operands, in tiles of at least 16 rows, 8 columns and 32 bytes "
         "of depth";
}

}  // namespace

void find_dots_off_tensor_cores(const Subject& subject, Findings& findings) {
  for (const Dot& dot : scalar_dots(subject)) {
    std::vector<int> steps;
    for (int index = 0; index < subject.program.steps.size(); ++index) {
      const SassStep& step = subject.program.steps[index];
      if (!diff::is_among(step.instruction.opcode.base(), "FFMA FFMA2 HFMA2 DFMA IMAD IDP")) continue;
      const SourcePosition place = place_of(subject.build, *step.line);
      if (same_line(place, dot.position)) steps.push_back(index);
    }
    std::string evidence = fmt::format("from {} to {}, it takes {} multiply-add instructions", dot.left.text(),
                                       dot.result.text(), steps.size());
    const std::optional<double> stalls = subject.stalls_caused_by(steps);
    if (stalls) evidence += fmt::format(", which have {} of the samples", percent(*stalls));
    findings.push_back(
        {{"no-tensor-cores", dot.position, "this dot does not use the tensor cores", evidence, cure(subject, dot)},
         stalls.value_or(subject.share_of_code(steps))});
  }
}

}  // namespace tilescope::profiler
