#include "app/jobs/causes/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/jobs/causes/false_hint.h"
#include "app/jobs/causes/precision_loss.h"
#include "app/jobs/causes/rounded_constant.h"
#include "compiler/interpreter/ties.h"
#include "core/first_error.h"
#include "core/roundoff.h"

namespace tilescope::jobs {
namespace {

using Kind = PrecisionLoss::Kind;

/// For one replay of a launch whose programs share their output. Finding lost precision takes a dozen.
constexpr double kExperimentSeconds = 0.25;
constexpr double kTracingSeconds = 10;

/// How far apart two results are, where a NaN is near only a NaN.
double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a - b) ? std::abs(a - b) : HUGE_VAL;
}

/// What the explanations of one run share.
struct Inquiry {
  const Evidence& evidence;
  const Abi& abi;
  std::string_view toolchain;
  std::string fault;  ///< The code of an earlier error after which any result may be wrong.
  std::vector<Diagnostic>& findings;
  std::optional<TensorSet> tensors;
};

class OutputExplanation {
 public:
  OutputExplanation(Inquiry& inquiry, const ComparedOutput& compared, OutputResult& result)
      : inquiry_(inquiry),
        evidence_(inquiry.evidence),
        compared_(compared),
        tensor_(*compared.actual.tensor),
        result_(result) {}

  void run() {
    if (compared_.non_finite) explain_non_finite(*compared_.non_finite);
    if (const std::optional<Symptom>& nan = compared_.shared_nan) {
      if (evidence_.covers(tensor_, nan->index)) move_to_origin(*nan);
      inquiry_.findings[nan->finding].message += "; check that the inputs suit the kernel";
    }
    if (compared_.mismatch) explain_mismatch(*compared_.mismatch);
    if (const std::optional<Symptom>& hidden = compared_.hidden_mismatch) {
      inquiry_.fault.empty() ? blame_logic(*hidden) : blame_fault(*hidden);
    }
    if (result_.cause != "precision" && inquiry_.fault.empty() && profiler::loses_much(compared_.basis)) weigh_loss();
  }

 private:
  Replay replay(int64_t index, double seconds) {
    if (!inquiry_.tensors) inquiry_.tensors = evidence_.inputs;
    return {evidence_, inquiry_.abi, *inquiry_.tensors, tensor_, index, seconds};
  }

  void conclude(const Symptom& symptom, std::string cause, std::string_view why) {
    inquiry_.findings[symptom.finding].message += fmt::format("; {}", why);
    if (result_.cause.empty()) result_.cause = std::move(cause);
  }

  double declared_at(int64_t index) const { return evidence_.declared->elements(tensor_).at(index); }
  double wide_at(int64_t index) const { return evidence_.wide->elements(tensor_).at(index); }

  /// Places a finding at the op that made its element's NaN or infinity, if any did.
  bool move_to_origin(const Symptom& symptom) {
    const auto engine = replay(symptom.index, kTracingSeconds).run({.traces_non_finite = true});
    std::optional<Diagnostic> origin = engine->origin_of_non_finite(tensor_, symptom.index);
    if (!origin) return false;
    Diagnostic& finding = inquiry_.findings[symptom.finding];
    const bool is_store =
        origin->position.line == finding.position.line && origin->position.file == finding.position.file;
    origin->message += fmt::format(", and that reaches the store{}: {}",
                                   is_store ? "" : fmt::format(" on line {}", finding.position.line), finding.message);
    origin->severity = finding.severity;
    finding = std::move(*origin);
    return true;
  }

  void explain_non_finite(const Symptom& symptom) {
    const int64_t index = symptom.index;
    if (!evidence_.covers(tensor_, index)) {
      return conclude(symptom, "unknown", "look for an overflow in a narrow dtype, 0 / 0, or inf - inf");
    }
    if (std::isfinite(declared_at(index))) return blame_gpu(symptom);
    if (!move_to_origin(symptom)) return conclude(symptom, "logic", "the source leaves it as it was");
    const bool is_rounding = std::isfinite(wide_at(index));
    conclude(symptom, is_rounding ? "precision" : "logic",
             is_rounding ? "float64 would stay finite, so use a wider dtype, or keep the values in range"
                         : "guard against such operands, or select another value for those lanes");
  }

  /// Of the three steps from the reference to the GPU (logic, rounding, compilation), the first that is large enough.
  void explain_mismatch(const Symptom& symptom) {
    const int64_t index = symptom.index;
    if (!inquiry_.fault.empty()) return blame_fault(symptom);
    if (evidence_.kernel != nullptr && !evidence_.roles.at(tensor_.name).written) {
      return conclude(symptom, "logic", "the kernel has no store to this tensor");
    }
    if (!evidence_.covers(tensor_, index)) return conclude(symptom, "unknown", guess());
    const double expected = compared_.expected.at(index);
    const double actual = compared_.actual.at(index);
    const double error = distance(actual, expected);
    const double wide = wide_at(index);
    if (evidence_.has_toolchain_reference()) {
      if (distance(wide, expected) > distance(wide, actual) && error > 2 * rounding_error(index)) {
        return conclude(symptom, "reference",
                        "the source, interpreted, sides with this build, so the reference's build is the wrong one");
      }
    } else if (distance(wide, expected) >= (error - allowed_output_rounding(index)) / 2) {
      if (std::isnan(expected)) {
        return conclude(symptom, "reference",
                        "the source gives a number even in float64, so check the reference first");
      }
      const std::optional<PrecisionLoss> constant =
          find_rounded_constant(replay(index, kExperimentSeconds), distance(wide, expected));
      return constant ? blame_precision(symptom, *constant) : blame_logic(symptom);
    }
    if (evidence_.gpu && error > 2 * rounding_error(index)) return blame_gpu(symptom);
    const std::optional<PrecisionLoss> loss = find_precision_loss(replay(index, kExperimentSeconds));
    if (!loss) return conclude(symptom, "precision", "the source is right in float64, so rounding explains it");
    blame_precision(symptom, *loss);
  }

  /// What storing the float64 result would cost. The tolerance has room for that, so it is not why an element fails.
  double allowed_output_rounding(int64_t index) const {
    const DType dtype = tensor_.spec.dtype;
    if (!is_float(dtype) || compared_.basis.scale.fits_output) return 0;
    const double wide = wide_at(index);
    const double rounding = distance(wide, rounded_to(dtype, wide));
    const double allowed = compared_.tolerance.atol + compared_.tolerance.rtol * std::abs(wide);
    return rounding <= allowed ? rounding : 0;
  }

  /// How much rounding may explain. A GPU rounds in another order, so the worst element's luck counts for all.
  double rounding_error(int64_t index) const {
    const double here = distance(declared_at(index), wide_at(index));
    const std::optional<profiler::Gap>& gap = compared_.basis.gap;
    if (!gap) return here;
    return std::max({here, 4 * gap->absolute, 4 * gap->relative * std::abs(wide_at(index))});
  }

  std::string guess() const {
    if (evidence_.kernel == nullptr || !evidence_.wide) {
      return evidence_.has_toolchain_reference()
                 ? "either build may be wrong: check each against a Python reference"
                 : "with no tile IR to interpret, the cause is not known: check the kernel's bounds, masks and scales";
    }
    return fmt::format("the interpreter did not get to that element, so it cannot say why{}; try --full",
                       interpreter::has_jumps(*evidence_.kernel) ? ", nor rule out a near tie" : "");
  }

  void blame_logic(const Symptom& symptom) {
    conclude(symptom, "logic",
             evidence_.programs_communicate
                 ? "the kernel's logic differs from your reference, or depends on the order in which atomics land"
                 : fmt::format("the kernel's logic differs from your reference, as its source gives {:.8g} even in "
                               "float64: check its bounds, masks and scales",
                               wide_at(symptom.index)));
  }

  void blame_precision(const Symptom& symptom, const PrecisionLoss& loss) {
    Diagnostic& finding = inquiry_.findings[symptom.finding];
    finding = evidence_.kernel->diagnostic_at(
        loss.loc, "reduced-precision",
        fmt::format("precision is lost at this line: {}. {}", loss.cause, finding.message));
    conclude(symptom, "precision", loss.cure);
  }

  void blame_fault(const Symptom& symptom) {
    conclude(symptom, "fault",
             fmt::format("the `{}` that was found may explain that, so correct it first", inquiry_.fault));
  }

  void blame_gpu(const Symptom& symptom) {
    if (!inquiry_.fault.empty()) return blame_fault(symptom);
    const std::string start =
        fmt::format("the GPU disagrees with the kernel's own source, which gives {:.8g}", declared_at(symptom.index));
    if (std::optional<Diagnostic> hint = find_false_hint(replay(symptom.index, kExperimentSeconds))) {
      conclude(symptom, "fault", fmt::format("{}: the hint on line {} is false", start, hint->position.line));
      return inquiry_.findings.push_back(std::move(*hint));
    }
    if (evidence_.programs_communicate) {
      return conclude(symptom, "unknown", start + ": the result may depend on the order in which the atomics land");
    }
    const bool rereads = std::ranges::any_of(
        evidence_.roles, [](const auto& entry) { return entry.second.read && entry.second.written; });
    conclude(symptom, "toolchain",
             fmt::format("{}: {} miscompiles it{}{}; try another toolchain, and `tilescope bisect`", start,
                         inquiry_.toolchain,
                         rereads ? ", unless a program loads its own stores with no barrier between" : "",
                         evidence_.wide->complete() ? "" : ", unless --full finds a race"));
  }

  /// Whether a plain rounding is no more than the launch's own inputs have had.
  bool is_format_of_an_input(DType format) const {
    return !is_fp8(format) && std::ranges::any_of(evidence_.inputs.tensors(), [&](const Tensor& input) {
      return is_float(input.spec.dtype) && evidence_.roles.at(input.name).read &&
             unit_roundoff(input.spec.dtype) >= unit_roundoff(format);
    });
  }

  void weigh_loss() {
    const profiler::ToleranceBasis& basis = compared_.basis;
    const double share = basis.gap->share();
    const std::optional<PrecisionLoss> loss = find_precision_loss(replay(basis.gap->worst, kExperimentSeconds));
    if (!loss) return;
    const bool once = loss->kind == Kind::Rounding || loss->kind == Kind::Tf32;
    const double ceiling =
        profiler::loss_ceiling(basis.output, !once                      ? 0
                                             : loss->kind == Kind::Tf32 ? unit_roundoff(DType::F16)
                                                                        : unit_roundoff(loss->format));
    // A reference that loses as much in the same way shows that the loss is meant.
    const bool is_shared = result_.relative_error < share / 4;
    const bool is_wide = bit_width(loss->format) >= std::max(32, bit_width(basis.output)) && loss->kind != Kind::Tf32;
    if (is_wide && (loss->kind == Kind::VanishingSum || loss->kind == Kind::Rounding)) return;
    const bool is_usual = loss->kind == Kind::Rounding ? is_shared || is_format_of_an_input(loss->format)
                                                       : loss->kind == Kind::Accumulator && is_wide;
    if (is_usual && share <= ceiling) return;
    const bool fails = share > ceiling && !is_shared && !basis.rtol && !basis.atol && result_.passed;
    inquiry_.findings.push_back(evidence_.kernel->diagnostic_at(
        loss->loc, "reduced-precision",
        fmt::format("precision is lost at this line: {}. '{}' is off by {:.2g}% of its size, {:.2g} times the rounding "
                    "of {}{}; {}",
                    loss->cause, tensor_.name, 100 * share, share / unit_roundoff(basis.output), name_of(basis.output),
                    fails ? fmt::format(" and past the ceiling of {:.2g}%, which `rtol` and `atol` would replace",
                                        100 * ceiling)
                          : "",
                    loss->cure),
        fails ? Severity::Error : Severity::Warning));
    if (!fails) return;
    result_.passed = false;
    result_.cause = "precision";
  }

  Inquiry& inquiry_;
  const Evidence& evidence_;
  const ComparedOutput& compared_;
  const Tensor& tensor_;
  OutputResult& result_;
};

}  // namespace

std::vector<Suspect> suspects_of(const Assessment& assessment) {
  std::vector<Suspect> suspects;
  for (const auto& [name, output] : assessment.compared) {
    if (output.non_finite) suspects.push_back({output.actual.tensor, output.non_finite->index});
    if (output.mismatch) suspects.push_back({output.actual.tensor, output.mismatch->index});
    if (profiler::loses_much(output.basis)) suspects.push_back({output.actual.tensor, output.basis.gap->worst});
  }
  return suspects;
}

void explain(const Evidence& evidence, const Abi& abi, std::string_view toolchain, std::span<const Diagnostic> earlier,
             Assessment& assessment) {
  Inquiry inquiry{.evidence = evidence, .abi = abi, .toolchain = toolchain, .findings = assessment.findings};
  if (const Diagnostic* fault = first_error(earlier); fault != nullptr) {
    inquiry.fault = fault->code;
  }
  for (OutputResult& result : assessment.outputs) {
    const auto compared = assessment.compared.find(result.name);
    if (compared != assessment.compared.end()) OutputExplanation(inquiry, compared->second, result).run();
    if (!result.passed && result.cause.empty()) result.cause = "fault";
  }
}

}  // namespace tilescope::jobs
