#include "app/jobs/running/repeats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/jobs/running/order.h"
#include "app/jobs/running/sanitizer.h"
#include "core/text.h"
#include "profiler/tensor_place.h"

namespace tilescope::jobs {
namespace {

using profiler::GuardSide;

constexpr int kMostLaunches = 24;
constexpr double kSeconds = 0.3;
/// `--full` is worth this many times as much of both.
constexpr int kFullEffort = 10;
/// Each of two launches may be off by the tolerance, which is derived before the interpreter has measured anything.
constexpr double kRoundingTolerances = 4;

std::string bits_text(const Tensor& tensor, uint64_t bits) {
  const DType dtype = tensor.spec.dtype;
  if (dtype == DType::F64) return fmt::format("{}", element_value(dtype, bits));
  if (is_float(dtype)) return fmt::format("{}", static_cast<float>(element_value(dtype, bits)));
  return dtype == DType::U64 ? std::to_string(bits) : std::to_string(wrap_integer(dtype, static_cast<int64_t>(bits)));
}

class RepeatFindings {
 public:
  RepeatFindings(const Evidence& evidence, const Report& report, const JobRequest& request)
      : evidence_(evidence), report_(report), request_(request) {}

  /// Atomics on a narrow dtype round once for each program, which a tolerance from the shapes does not allow for.
  Tolerance tolerance_of(const Tensor& tensor) {
    Tolerance tolerance = tolerance_around(evidence_, tensor);
    if (!is_float(tensor.spec.dtype) || byte_size(tensor.spec.dtype) > 2 || !order().explains(tensor)) return tolerance;
    double programs = 1;
    for (const int64_t extent : evidence_.launch.grid) programs *= static_cast<double>(extent);
    const double widening = std::max(std::sqrt(programs) / 2, 1.0);
    tolerance.rtol *= widening;
    tolerance.atol *= widening;
    return tolerance;
  }

  RepeatCheck describe(profiler::Repeats repeats) {
    check_.launches = repeats.launches;
    for (const profiler::StrayWrite& write : repeats.writes) add_write(write);
    if (repeats.read) add_read(*repeats.read);
    for (const profiler::Variation& variation : repeats.variations) add_variation(variation);
    return std::move(check_);
  }

 private:
  const OrderDependence& order() {
    if (!order_) order_.emplace(evidence_, report_, request_);
    return *order_;
  }

  /// Of the storage's tensors the nearest, and of equally near ones an output.
  const Tensor& tensor_near(size_t storage, int64_t byte) const {
    return *std::ranges::min_element(evidence_.inputs.tensors(), {}, [&](const Tensor& tensor) {
      return std::tuple(tensor.storage != storage, profiler::distance_from(tensor, byte),
                        !evidence_.roles.at(tensor.name).written);
    });
  }

  void add(Severity severity, const std::string& code, const Tensor& tensor, std::string message) {
    const SourcePosition& position = evidence_.roles.at(tensor.name).store;
    const auto says_it = [&](const Diagnostic& found) {
      return found.code == code && found.position == position && found.severity >= severity;
    };
    if (std::ranges::none_of(check_.findings, says_it)) {
      check_.findings.push_back({severity, code, std::move(message), position});
    }
  }

  void add_write(const profiler::StrayWrite& write) {
    const bool is_before = write.side == GuardSide::Before;
    const int64_t nearest = is_before ? write.highest : write.lowest;
    const Tensor& tensor = tensor_near(write.storage, nearest);
    std::string where = profiler::describe_place(tensor, nearest);
    if (write.elements > 1) {
      where = fmt::format("{} elements that no tensor owns, the first being {} and the last {}", write.elements, where,
                          profiler::describe_place(tensor, is_before ? write.lowest : write.highest));
    } else {
      where.insert(0, "memory that no tensor owns, ");
    }
    add(Severity::Error, "out-of-bounds", tensor,
        fmt::format("on the GPU the kernel wrote {}; check the store's mask, the strides and the grid{}", where,
                    write.side == GuardSide::Between ? "" : offer_sanitizer(request_)));
  }

  void add_read(const profiler::GuardRead& read) {
    std::vector<std::string> places;
    bool is_between = false;
    for (const auto& [storage, side] : read.zones) {
      const auto size = static_cast<int64_t>(evidence_.inputs.storages()[storage].size());
      const int64_t byte = side == GuardSide::Before ? -1 : side == GuardSide::After ? size : size / 2;
      const char* where = side == GuardSide::Before  ? "before the start"
                          : side == GuardSide::After ? "past the end"
                                                     : "in the gaps";
      places.push_back(fmt::format("{} of '{}'", where, tensor_near(storage, byte).name));
      is_between |= side == GuardSide::Between;
    }
    const Tensor& output = evidence_.inputs.at(read.tensor);
    add(Severity::Error, "out-of-bounds", output,
        fmt::format("on the GPU the kernel read {}: {} is {} or {}, depending on what lies there; check the loads' "
                    "masks, the strides and the grid{}",
                    places.empty() ? "outside its tensors" : join(places, " and "),
                    profiler::describe_element(output, read.element.index), bits_text(output, read.element.first_bits),
                    bits_text(output, read.element.later_bits), is_between ? "" : offer_sanitizer(request_)));
  }

  void add_variation(const profiler::Variation& variation) {
    const Tensor& tensor = evidence_.inputs.at(variation.tensor);
    check_.varying.push_back(tensor.name);
    const bool is_far = variation.tolerances > kRoundingTolerances;
    if (order().explains(tensor) && !is_far) return;

    const auto element_text = [&](const profiler::ChangedElement& element) {
      return fmt::format("{} ({}, then {})", profiler::describe_element(tensor, element.index),
                         bits_text(tensor, element.first_bits), bits_text(tensor, element.later_bits));
    };
    std::string text = fmt::format(
        "{} of the {} elements of '{}' differed between two of {} launches on the same "
        "inputs, the first being {}",
        variation.elements, tensor.element_count(), tensor.name, check_.launches, element_text(variation.first));
    if (variation.worst.index != variation.first.index) text += " and the worst " + element_text(variation.worst);
    const auto [severity, cause] = judge(tensor, is_far);
    add(severity, "nondeterministic", tensor, fmt::format("{}; {}", text, cause));
  }

  std::pair<Severity, std::string> judge(const Tensor& tensor, bool is_far) {
    if (order().explains(tensor)) {
      const bool has_reference = evidence_.launch.reference.kind != ReferenceSpec::Kind::Interpreter;
      if (order().may_be_any_value() && (!has_reference || tensor.spec.partial)) {
        return {Severity::Note, "the order in which the kernel's atomics land can explain that"};
      }
      return {Severity::Error,
              "that is more than rounding in another order explains, so not both can be right: look for a plain load "
              "or store beside the atomics, or a missing barrier"};
    }
    const std::string cure = "look for a race, or for memory that is read before it is written";
    const std::string offer = evidence_.kernel == nullptr ? offer_sanitizer(request_) : "";
    if (order().is_fixed()) return {Severity::Error, "its source has no atomics or volatile loads, so " + cure};
    if (is_far) return {Severity::Error, "that is more than rounding explains, so " + cure + offer};
    return {Severity::Warning, "that is within rounding, but no float atomic explains it: " + cure + offer};
  }

  const Evidence& evidence_;
  const Report& report_;
  const JobRequest& request_;
  std::optional<OrderDependence> order_;  ///< Worked out only if something varies.
  RepeatCheck check_;
};

}  // namespace

RepeatCheck check_repeats(LoadedBuild& loaded, const Evidence& evidence, const Report& report,
                          const JobRequest& request) {
  RepeatFindings findings(evidence, report, request);
  const int effort = request.full ? kFullEffort : 1;
  return findings.describe(
      loaded.repeat(evidence.inputs, evidence.roles, *evidence.gpu,
                    {.most_launches = kMostLaunches * effort,
                     .seconds = kSeconds * effort,
                     .tolerance_of = [&](const Tensor& tensor) { return findings.tolerance_of(tensor); }}));
}

}  // namespace tilescope::jobs
