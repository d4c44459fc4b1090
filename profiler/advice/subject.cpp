#include "profiler/advice/subject.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/profile/figures.h"
#include "profiler/analysis/live_registers.h"
#include "profiler/analysis/occupancy.h"

namespace tilescope::profiler {
namespace {

constexpr double kRoofPercent = 80;
constexpr double kMostUsefulTraffic = 1.5;  // Times the tensors' bytes.

}  // namespace

Subject::Subject(const Report& report)
    : build(report), program(read_sass_program(report)), accesses(find_accesses(report, program)) {}

bool Subject::is_embedded_triton() const {
  return build.toolchain.starts_with("embedded") && build.launch && build.launch->language == Language::Triton;
}

bool Subject::is_tile_language() const {
  return build.launch && (build.launch->language == Language::Triton || build.launch->language == Language::CuTile);
}

std::string Subject::in_own_terms(Wording wording) const {
  if (!is_tile_language()) return std::move(wording.cuda);
  return std::move(build.launch->language == Language::Triton ? wording.triton : wording.cutile);
}

double Subject::tensor_bytes() const {
  if (!build.launch) return 0;
  double total = 0;
  for (const NamedTensor& tensor : tensors_of(*build.launch)) {
    double bytes = byte_size(tensor.spec.dtype);
    for (const int64_t extent : tensor.spec.shape) bytes *= extent;
    if (tensor.spec.view_of.empty()) total += bytes;
  }
  return total;
}

std::optional<int> Subject::multiprocessors() const {
  if (occupancy() && occupancy()->multiprocessors) return occupancy()->multiprocessors;
  // The SXM forms of the A100, H100 and B200. Chips of the other architectures come in too many sizes.
  switch (sm_of(build)) {
    case 80: return 108;
    case 90: return 132;
    case 100: return 148;
    default: return std::nullopt;
  }
}

bool Subject::reaches(std::string_view figure_key, double least) const {
  const std::optional<double> value = figure(profile(), figure_key);
  return value && *value >= least;
}

bool Subject::is_at_memory_roof() const {
  const double moved = figure(profile(), "dram_read").value_or(0) + figure(profile(), "dram_written").value_or(0);
  return reaches("dram", kRoofPercent) && moved <= kMostUsefulTraffic * tensor_bytes();
}

double Subject::share_of_code(std::span<const int> steps) const {
  double part = 0;
  double whole = 0;
  for (const int index : steps) part += program.steps[index].weight();
  for (const SassStep& step : program.steps) whole += step.weight();
  return whole > 0 ? part / whole : 0;
}

std::optional<double> Subject::stalls_caused_by(std::span<const int> steps) const {
  if (!profile().sampling) return std::nullopt;
  std::vector<bool> chosen(program.steps.size());
  for (const int index : steps) {
    chosen[index] = true;
    chosen[first_reader(program, index).value_or(index)] = true;
  }
  return share_of_samples("", chosen);
}

std::optional<double> Subject::stalls_for(std::string_view reasons, std::span<const int> steps) const {
  std::vector<bool> chosen(program.steps.size());
  for (const int index : steps) chosen[index] = true;
  return share_of_samples(reasons, chosen);
}

std::optional<double> Subject::stalls_for(std::string_view reasons) const {
  return share_of_samples(reasons, std::vector<bool>(program.steps.size(), true));
}

std::optional<double> Subject::share_of_samples(std::string_view reasons, const std::vector<bool>& chosen) const {
  const std::optional<Sampling>& sampling = profile().sampling;
  if (!sampling) return std::nullopt;
  std::vector<bool> counted;
  for (const std::string& reason : sampling->reasons)
    counted.push_back(reasons.empty() || diff::is_among(reason, reasons));
  double part = 0;
  double whole = 0;
  for (const InstructionSamples& samples : sampling->instructions) {
    const auto step = std::ranges::lower_bound(program.steps, samples.address, {}, &SassStep::address);
    const bool is_chosen =
        step != program.steps.end() && step->address == samples.address && chosen[step - program.steps.begin()];
    for (size_t reason = 0; reason < std::min(samples.counts.size(), counted.size()); ++reason) {
      whole += samples.counts[reason];
      if (is_chosen && counted[reason]) part += samples.counts[reason];
    }
  }
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace tilescope::profiler
