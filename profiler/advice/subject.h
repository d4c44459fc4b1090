#pragma once

#include <span>

#include "core/profile/profile.h"
#include "profiler/analysis/accesses.h"

namespace tilescope::profiler {

/// One piece of advice in each language's own terms.
struct Wording {
  std::string triton;
  std::string cutile;
  std::string cuda;  ///< Also for PTX and cubins.
};

constexpr std::string_view kUseTriton =
    "profile it with --toolchain triton, as this is a limit of the embedded compiler";

/// What the rules know of one profiled launch.
class Subject {
 public:
  explicit Subject(const Report& report);

  const Report& build;
  const SassProgram program;
  const std::vector<Access> accesses;

  const Profile& profile() const { return *build.profile; }
  const std::optional<Occupancy>& occupancy() const { return profile().analysis.occupancy; }
  bool is_tile_language() const;
  bool is_embedded_triton() const;
  std::string in_own_terms(Wording wording) const;

  /// Of all the launch's tensors, views aside.
  double tensor_bytes() const;
  /// The GPU's, or else those of the usual chip of the architecture, if it has one.
  std::optional<int> multiprocessors() const;

  /// False if the figure was not measured.
  bool reaches(std::string_view figure_key, double least) const;
  /// DRAM is as busy as it gets, with bytes that the launch needs: no change to the code would help.
  bool is_at_memory_roof() const;

  /// Of all instructions, by SassStep::weight.
  double share_of_code(std::span<const int> steps) const;
  /// The share of all samples that lie on these steps, or on the first that wait for their results. Nothing without
  /// samples.
  std::optional<double> stalls_caused_by(std::span<const int> steps) const;
  /// The share of all samples that have one of the space-separated reasons, and lie on these steps or anywhere.
  std::optional<double> stalls_for(std::string_view reasons, std::span<const int> steps) const;
  std::optional<double> stalls_for(std::string_view reasons) const;

 private:
  /// Every reason counts if `reasons` is empty.
  std::optional<double> share_of_samples(std::string_view reasons, const std::vector<bool>& chosen) const;
};

/// "42%" for 0.42.
std::string percent(double share);

}  // namespace tilescope::profiler
