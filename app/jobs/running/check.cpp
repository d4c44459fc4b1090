#include "app/jobs/running/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/jobs/running/arithmetic.h"
#include "core/text.h"
#include "profiler/hidden_mismatch.h"
#include "profiler/tensor_place.h"
#include "profiler/tolerance.h"

namespace tilescope::jobs {
namespace {

using profiler::describe_element;
using profiler::Elements;
using profiler::Mask;

Mask intersect(Mask a, const Mask& b) {
  if (a.empty()) return b;
  if (!b.empty()) std::ranges::transform(a, b, a.begin(), std::bit_and<>());
  return a;
}

std::string element_text(const Elements& elements, int64_t index) {
  const DType dtype = elements.dtype();
  if (is_float(dtype)) return fmt::format("{:.{}g}", elements.at(index), dtype == DType::F64 ? 12 : 8);
  const uint64_t bits = elements.memory->bits(*elements.tensor, index);
  return dtype == DType::U64 ? std::to_string(bits) : std::to_string(wrap_integer(dtype, static_cast<int64_t>(bits)));
}

/// Of the magnitudes. A sample gives it, unless that shows only zeros or what may be a mask.
double lower_quartile(const TensorSet& tensors, const Tensor& tensor) {
  constexpr int64_t kSamples = 1024;
  constexpr double kSmallestMask = 1000;
  std::vector<double> magnitudes;
  const int64_t step = tensor.element_count() / kSamples | 1;
  for (int64_t index = 0; index < tensor.element_count(); index += step) {
    const double value = tensors.value(tensor, index);
    if (std::isfinite(value)) magnitudes.push_back(std::abs(value));
  }
  std::ranges::sort(magnitudes);
  const double sampled = magnitudes.empty() ? 0 : magnitudes[magnitudes.size() / 4];
  if (sampled > 0 && sampled < kSmallestMask) return sampled;
  const profiler::Scale scale = profiler::survey({&tensors, &tensor}, {}, DType::F64);
  return sampled == 0 || scale.plateau > 0 ? scale.lower_quartile : sampled;
}

/// The largest typical magnitude among the floating inputs: three lower quartiles, which for normal data is the RMS.
double input_scale(const Evidence& evidence) {
  double largest = 0;
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (!is_float(tensor.spec.dtype) || !evidence.roles.at(tensor.name).read) continue;
    largest = std::max(largest, 3 * lower_quartile(evidence.inputs, tensor));
  }
  return largest;
}

bool has_many_ties(const OutputResult& result) {
  return result.near_ties > std::max(result.compared / 100, std::clamp<int64_t>(result.compared / 4, 1, 8));
}

class OutputCheck {
 public:
  OutputCheck(const Evidence& evidence, const Tensor& tensor, Assessment& assessment)
      : evidence_(evidence),
        tensor_(tensor),
        role_(evidence.roles.at(tensor.name)),
        assessment_(assessment),
        actual_{&evidence.results(), &tensor} {}

  void run(double input_scale) {
    OutputResult result{.name = tensor_.name, .dtype = tensor_.spec.dtype, .elements = tensor_.element_count()};
    const size_t earlier_findings = assessment_.findings.size();
    Mask mask = check_written();
    const Mask written = tensor_.spec.partial ? Mask() : mask;
    const std::optional<Elements> expected = reference();
    const Interpretation* limiting = evidence_.limiting();
    if (limiting != nullptr && !determines(*limiting)) {
      assessment_.undetermined.push_back(tensor_.name);
    } else if (expected) {
      if (limiting != nullptr) mask = intersect(std::move(mask), limiting->written(tensor_));
      result =
          compare(assessment_.compared[tensor_.name] = {actual_, *expected, std::move(mask), written}, input_scale);
      if (limiting != nullptr && result.compared == 0 && !tensor_.spec.partial && result.elements > 0) {
        assessment_.undetermined.push_back(tensor_.name);
      }
    } else if (evidence_.expected) {
      report(tensor_.spec.partial ? Severity::Note : Severity::Warning, "reference",
             fmt::format("the reference omits '{}', so it was not compared", tensor_.name));
    }
    result.passed = std::none_of(assessment_.findings.begin() + static_cast<ptrdiff_t>(earlier_findings),
                                 assessment_.findings.end(),
                                 [](const Diagnostic& finding) { return finding.severity == Severity::Error; });
    assessment_.outputs.push_back(std::move(result));
  }

  Tolerance tolerance_around_itself(double input_scale) const {
    return profiler::derive_tolerance(basis_of(actual_, {}, input_scale));
  }

 private:
  std::optional<Elements> reference() const {
    if (!evidence_.expected) return evidence_.wide ? std::optional(evidence_.wide->elements(tensor_)) : std::nullopt;
    const auto found = evidence_.expected->find(tensor_.name);
    if (found == evidence_.expected->end()) return std::nullopt;
    return Elements{&found->second.memory, &found->second.tensor()};
  }

  bool determines(const Interpretation& run) const { return evidence_.determines(run, tensor_); }

  std::optional<profiler::Ties> ties() const {
    const auto& [up, down] = evidence_.nudged;
    if (!up || !down || up->engine().stopped() || down->engine().stopped()) return std::nullopt;
    return profiler::Ties{up->elements(tensor_), down->elements(tensor_)};
  }

  /// Reports what was left unwritten, at the store that came nearest, and returns the elements that are worth
  /// comparing.
  Mask check_written() {
    if (!role_.blank || (!evidence_.gpu && !evidence_.declared->complete())) return {};
    Mask written = evidence_.gpu ? evidence_.gpu->written.at(tensor_.name) : evidence_.declared->written(tensor_);
    const auto first = std::ranges::find(written, 0);
    if (first == written.end()) return {};
    if (!tensor_.spec.partial) {
      report(Severity::Error, "unwritten",
             fmt::format("{} of the {} elements of '{}' were never written, the first being {}; check the grid and the "
                         "store's mask, or give the tensor `partial = true` if that is intended",
                         std::ranges::count(written, 0), written.size(), tensor_.name,
                         describe_element(tensor_, first - written.begin())),
             first != written.begin() ? std::optional(first - written.begin() - 1) : std::nullopt);
    }
    // What the other build left out is in its results as it was before, so all can be compared.
    if (tensor_.spec.partial && evidence_.has_toolchain_reference()) return {};
    // The source does write these, so leaving them out is wrong even where the output may be partial.
    if (tensor_.spec.partial && evidence_.gpu && evidence_.wide && determines(*evidence_.wide)) {
      std::ranges::transform(written, evidence_.wide->written(tensor_), written.begin(), std::bit_or<>());
    }
    return written;
  }

  std::optional<interpreter::Numerics> numerics() const {
    const Interpretation* run = evidence_.gpu ? evidence_.wide.get() : evidence_.declared.get();
    if (run == nullptr || run->engine().stopped()) return std::nullopt;
    interpreter::Numerics seen = run->engine().numerics_of(tensor_);
    if (run->complete()) return seen;
    if (!seen.rounded && std::ranges::count(run->written(tensor_), 1) == 0) return std::nullopt;
    if (!determines(*run)) seen.terms += run->engine().order().size();
    return seen;
  }

  /// The elements of which both interpretations have the final value.
  std::optional<Mask> interpreted() const {
    const Interpretation* declared = evidence_.declared.get();
    const Interpretation* wide = evidence_.wide.get();
    if (declared == nullptr || wide == nullptr || !determines(*declared) || !determines(*wide)) return std::nullopt;
    return intersect(declared->written(tensor_), wide->written(tensor_));
  }

  std::optional<profiler::Gap> gap(const profiler::Yardsticks& yardsticks) const {
    std::optional<Mask> both = interpreted();
    if (!both) return std::nullopt;
    Mask& mask = *both;
    if (const std::optional<profiler::Ties> tied = ties()) {
      // A flip is no rounding error, unless flips are so many that each element has its share.
      Mask decided = mask;
      profiler::drop_ties(*tied, decided);
      if (2 * std::ranges::count(decided, 1) >= std::ranges::count(mask, 1)) mask = std::move(decided);
    }
    return profiler::measure_gap(evidence_.declared->elements(tensor_), evidence_.wide->elements(tensor_), mask,
                                 yardsticks);
  }

  /// A saved output keeps what the kernel left alone, which may be uninitialised memory of any magnitude.
  Mask without_leftovers(const Elements& expected, const Mask& mask) const {
    const Tensor& owner = tensor_.spec.view_of.empty() ? tensor_ : evidence_.inputs.at(tensor_.spec.view_of);
    if (evidence_.launch.reference.kind != ReferenceSpec::Kind::Files || owner.spec.file.empty()) return mask;
    Mask changed(tensor_.element_count());
    for (int64_t index = 0; index < std::ssize(changed); ++index) {
      const double value = expected.at(index);
      changed[index] = std::isfinite(value) && value != evidence_.inputs.value(tensor_, index);
    }
    changed = intersect(std::move(changed), mask);
    return std::ranges::count(changed, 1) > 0 ? changed : mask;
  }

  profiler::ToleranceBasis basis_of(const Elements& expected, const Mask& mask, double input_scale) const {
    profiler::ToleranceBasis basis{.output = tensor_.spec.dtype,
                                   .reference = expected.dtype(),
                                   .input_scale = input_scale,
                                   .rtol = evidence_.launch.reference.rtol,
                                   .atol = evidence_.launch.reference.atol};
    if (is_float(basis.output)) {
      basis.arithmetic = describe_arithmetic(evidence_.kernel, numerics(), evidence_.inputs, tensor_);
      if (evidence_.kernel == nullptr && !evidence_.may_use_tensor_cores && !evidence_.has_toolchain_reference()) {
        basis.arithmetic.dot = basis.arithmetic.fp8_dot = false;
      }
      basis.scale = profiler::survey(expected, without_leftovers(expected, mask), basis.output);
      basis.scale.fits_output &= evidence_.expected.has_value();
      basis.gap = gap(profiler::yardsticks_of(basis));
    }
    return basis;
  }

  OutputResult compare(ComparedOutput& output, double input_scale) {
    output.basis = basis_of(output.expected, output.compared, input_scale);
    output.basis.reference_is_a_run = evidence_.has_toolchain_reference();
    output.tolerance = profiler::derive_tolerance(output.basis);
    profiler::Comparison comparison =
        profiler::compare(actual_, output.expected, output.compared, output.tolerance, ties());
    output.slack = std::move(comparison.slack);
    if (comparison.first_non_finite) {
      output.non_finite = {*comparison.first_non_finite, assessment_.findings.size()};
      report_non_finite(comparison, output.expected);
    }
    if (comparison.worst) {
      output.mismatch = {*comparison.worst, assessment_.findings.size()};
      report_mismatch(comparison, output.expected);
    }
    const OutputResult& result = comparison.result;
    const bool is_hidden = result.mismatched == 0 && report_hidden_mismatch(output, result);
    if (!is_hidden && has_many_ties(result)) {
      report(Severity::Warning, "near-ties",
             fmt::format("{} of {} elements of '{}' pass only because a comparison or a rounding step is too close to "
                         "call, which could hide a mistake in it; compute its operand in a wider dtype",
                         result.near_ties, result.compared, tensor_.name));
    }
    if (comparison.both_nan > 0) {
      output.shared_nan = {comparison.first_both_nan, assessment_.findings.size()};
      report(Severity::Warning, "non-finite",
             fmt::format("{} elements of '{}' are NaN in the reference too, the first being {}, so they prove little",
                         comparison.both_nan, tensor_.name, describe_element(tensor_, comparison.first_both_nan)),
             comparison.first_both_nan);
    }
    return comparison.result;
  }

  bool report_hidden_mismatch(ComparedOutput& output, const OutputResult& result) {
    const std::optional<Mask> mask = interpreted();
    if (!mask || !evidence_.expected || evidence_.has_toolchain_reference()) return false;
    if (output.basis.rtol || output.basis.atol) return false;
    const profiler::ThreeResults results{evidence_.declared->elements(tensor_), evidence_.wide->elements(tensor_),
                                         output.expected, intersect(*mask, output.compared)};
    std::optional<profiler::HiddenMismatch> hidden =
        profiler::find_behind_rounding(results, output.basis, result, ties());
    // In f32, a constant such as 0.1 moves the float64 run across ties too. A file may hold a GPU's own luck.
    if (!hidden && result.near_ties > 0 && evidence_.launch.reference.kind == ReferenceSpec::Kind::Python &&
        bit_width(numerics().value_or(interpreter::Numerics{}).narrowest) < 32) {
      hidden = profiler::find_behind_ties(results, result.tolerance);
    }
    if (!hidden) return false;
    output.hidden_mismatch = {hidden->worst, assessment_.findings.size()};
    report(Severity::Error, "mismatch",
           fmt::format("each element of '{}' is near enough by itself, but {}. {} is {} where the reference has {}",
                       tensor_.name, hidden->evidence, describe_element(tensor_, hidden->worst),
                       element_text(actual_, hidden->worst), element_text(output.expected, hidden->worst)),
           hidden->worst);
    return true;
  }

  void report_non_finite(const profiler::Comparison& comparison, const Elements& expected) {
    const int64_t index = *comparison.first_non_finite;
    const bool too_large = std::abs(expected.at(index)) > float_format(tensor_.spec.dtype).max;
    report(Severity::Error, "non-finite",
           fmt::format("{} is {} where the reference has {}{} ({} of {} elements are not finite)",
                       describe_element(tensor_, index), element_text(actual_, index), element_text(expected, index),
                       too_large ? fmt::format(", which is too large for {}", name_of(tensor_.spec.dtype)) : "",
                       comparison.non_finite, comparison.result.compared),
           index);
  }

  void report_mismatch(const profiler::Comparison& comparison, const Elements& expected) {
    const OutputResult& result = comparison.result;
    const int64_t index = *comparison.worst;
    const double allowed = result.tolerance.atol + result.tolerance.rtol * std::abs(expected.at(index));
    report(Severity::Error, "mismatch",
           fmt::format("{} is {} where the reference has {}{}, the worst of {} mismatches in {} elements",
                       describe_element(tensor_, index), element_text(actual_, index), element_text(expected, index),
                       allowed > 0 && std::isfinite(allowed) ? fmt::format(" (tolerance {:.2g})", allowed) : "",
                       result.mismatched - comparison.non_finite, result.compared),
           index);
  }

  /// Placed at the store that wrote `element`, if an interpreter saw it, else at the tensor's first store.
  void report(Severity severity, std::string code, std::string message, std::optional<int64_t> element = {}) {
    for (const Interpretation* run : {evidence_.declared.get(), evidence_.wide.get()}) {
      const auto store = run != nullptr && element ? run->engine().writer_of(tensor_, *element) : std::nullopt;
      if (!store) continue;
      assessment_.findings.push_back(evidence_.kernel->diagnostic_at(store->store, code, message, severity));
      return;
    }
    assessment_.findings.push_back({severity, std::move(code), std::move(message), role_.store});
  }

  const Evidence& evidence_;
  const Tensor& tensor_;
  const TensorRole& role_;
  Assessment& assessment_;
  Elements actual_;
};

/// A tensor that is known to be only an input, and shares its storage with no output, must come back as it went in.
void check_unchanged(const Evidence& evidence, const Tensor& tensor, Assessment& assessment) {
  if (evidence.kernel == nullptr && !tensor.spec.role) return;
  for (const Tensor& other : evidence.inputs.tensors()) {
    if (other.storage == tensor.storage && evidence.is_output(other)) return;
  }
  const Storage& before = evidence.inputs.storages()[tensor.storage];
  const Storage& after = evidence.results().storages()[tensor.storage];
  const auto differs = [&](const ByteRange& range) {
    return std::memcmp(before.data() + range.start, after.data() + range.start, range.size) != 0;
  };
  if (std::ranges::none_of(before.used(), differs)) return;
  assessment.findings.push_back(
      {Severity::Error, "mismatch",
       fmt::format("the kernel changed '{}', which is only an input; {}", tensor.name,
                   tensor.spec.role ? R"(if that is intended, give it `role = "inout"`)"
                                    : "a store to another tensor must have gone out of bounds"),
       evidence.roles.at(tensor.name).store});
}

/// Integers start as zeros, which are safe as indices, but on which many a wrong kernel is right.
void remark_on_zero_inputs(const Evidence& evidence, Assessment& assessment) {
  std::vector<std::string> zeros;
  SourcePosition place;
  bool has_data = false;
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    const TensorRole& role = evidence.roles.at(tensor.name);
    if (!role.read || tensor.element_count() == 0) continue;
    const auto fills_it = [&](const Tensor& other) {
      const TensorSpec& spec = other.spec;
      return other.storage == tensor.storage &&
             (spec.init || !spec.file.empty() || (is_float(spec.dtype) && spec.view_of.empty()));
    };
    if (std::ranges::any_of(evidence.inputs.tensors(), fills_it)) {
      has_data = true;
    } else if (!role.atomic) {
      if (zeros.empty()) place = tensor.position;
      zeros.push_back(tensor.name);
    }
  }
  if (zeros.empty()) return;
  const bool expects_zeros = std::ranges::any_of(assessment.compared, [](const auto& entry) {
    return is_float(entry.second.basis.output) && entry.second.basis.scale.peak == 0;
  });
  assessment.findings.push_back(
      {has_data && !expects_zeros ? Severity::Note : Severity::Warning, "zero-inputs",
       fmt::format("the kernel reads only zeros from '{}', which can hide a mistake; give integer inputs an `init`, "
                   "such as \"randint(0, 100)\"",
                   join(zeros, "' and '")),
       place});
}

}  // namespace

const Interpretation* Evidence::limiting() const {
  const Interpretation* run = !gpu ? declared.get() : expected ? nullptr : wide.get();
  if (!gpu && !expected && wide && !wide->complete()) run = wide.get();
  return run != nullptr && !run->complete() ? run : nullptr;
}

bool Evidence::determines(const Interpretation& run, const Tensor& tensor) const {
  return run.complete() || (!run.engine().stopped() && !is_shared(tensor));
}

bool Evidence::is_shared(const Tensor& tensor) const {
  return programs_communicate || std::ranges::any_of(inputs.tensors(), [&](const Tensor& other) {
           return other.storage == tensor.storage && roles.at(other.name).atomic;
         });
}

bool Evidence::covers(const Tensor& tensor, int64_t index) const {
  return declared && wide && std::ranges::all_of(interpretations(), [&](const Interpretation* run) {
           return run->complete() || (determines(*run, tensor) && run->engine().writer_of(tensor, index));
         });
}

std::vector<Interpretation*> Evidence::interpretations() const {
  std::vector<Interpretation*> all{declared.get(), wide.get(), nudged[0].get(), nudged[1].get()};
  std::erase(all, nullptr);
  return all;
}

bool Evidence::is_output(const Tensor& tensor) const {
  return roles.at(tensor.name).written || (expected && expected->contains(tensor.name));
}

Tolerance tolerance_around(const Evidence& evidence, const Tensor& tensor) {
  Assessment unused;
  return OutputCheck(evidence, tensor, unused).tolerance_around_itself(input_scale(evidence));
}

Assessment assess(const Evidence& evidence) {
  Assessment assessment;
  const double scale = input_scale(evidence);
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (evidence.is_output(tensor)) {
      OutputCheck(evidence, tensor, assessment).run(scale);
    } else {
      check_unchanged(evidence, tensor, assessment);
    }
  }
  remark_on_zero_inputs(evidence, assessment);
  return assessment;
}

}  // namespace tilescope::jobs
