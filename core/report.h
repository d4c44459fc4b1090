#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/binary.h"
#include "core/diagnostic.h"
#include "core/job.h"
#include "core/launch.h"
#include "core/listing.h"
#include "core/run_result.h"

namespace tilescope {

constexpr int kReportFormat = 1;

/// Tilescope's own version: "0.1.0".
std::string_view tilescope_version();

struct SourceText {
  std::string file;
  std::string text;

  bool operator==(const SourceText&) const = default;
};

struct ToolVersion {
  std::string name;  ///< "tilescope", "llvm", "ptxas", "nvdisasm".
  std::string version;

  bool operator==(const ToolVersion&) const = default;
};

struct StageTime {
  std::string stage;
  double milliseconds = 0;

  bool operator==(const StageTime&) const = default;
};

/// One thing that `doctor` looked at.
struct HealthCheck {
  std::string name;  ///< "driver", "gpu", "ptxas", "nvdisasm", "libdevice", "python".
  bool ok = false;
  std::string detail;      ///< What was found, or why it is unusable.
  std::string needed_for;  ///< "SASS listings".
  std::string cure;        ///< Empty if it is ok.

  bool operator==(const HealthCheck&) const = default;
};

/// A GPU that Tilescope can build for.
struct DeviceEntry {
  std::string id;  ///< As `--device` takes it.
  std::string name;
  std::string arch;

  bool operator==(const DeviceEntry&) const = default;
};

/// A front end or an assembler.
struct ToolchainEntry {
  std::string id;    ///< As `--toolchain` takes it: "triton@3.6.0", "triton@mine", "ptxas@13.0.88".
  std::string path;  ///< "" for one that can be installed and is not.
  std::string kind;  ///< "embedded", "triton", "cutile", "nvrtc" or "ptxas".
  std::string version;
  std::string origin;   ///< "built in", "installed", "added", or where it was found: "CUDA_HOME", "triton@3.6.0".
  std::string problem;  ///< Why it cannot be used, and the cure; "" if it can.
  bool removable = false;

  bool operator==(const ToolchainEntry&) const = default;
};

/// The source as the embedded front end reads it, beside a binary from another one. It is what gets interpreted.
struct SourceModel {
  Listing tile;
  Abi abi;

  bool operator==(const SourceModel&) const = default;
};

struct Comparison;  // core/diff/comparison.h
struct Bisection;   // core/diff/bisection.h
struct Inspection;  // core/inspection.h
struct Profile;     // core/profile/profile.h
struct Outline;     // core/outline.h
struct Tuning;      // core/tuning/tuning.h

/// All that a job found out, as far as it got. A failed job has a status other than Success and an error among its
/// diagnostics, and keeps what it had made by then.
struct Report {
  JobKind kind = JobKind::Compile;
  ExitStatus status = ExitStatus::Success;
  std::vector<Diagnostic> diagnostics;

  std::string kernel;
  std::vector<std::string> kernel_names;  ///< The entry kernels of the source, to choose from.
  std::string toolchain;                  ///< "embedded+ptxas@13.0.88"; "embedded" if nothing was assembled.
  std::vector<ToolVersion> versions;
  std::string arch;            ///< What the code was built for: "sm_90a".
  bool arch_from_gpu = false;  ///< No arch was asked for, and this is the local GPU's.
  std::vector<Guess> guesses;
  std::vector<std::vector<std::string>> configurations;  ///< Those of the kernel's autotuner, each as "NAME=EXPR".

  std::string source_file;          ///< The kernel's source.
  std::string launch_file;          ///< "" if there is none.
  std::vector<SourceText> sources;  ///< Every file read, the kernel's source first.
  std::optional<Launch> launch;
  Abi abi;
  std::optional<Binary> binary;
  std::vector<Listing> stages;  ///< In the compiler's order.
  std::optional<Resources> resources;
  std::vector<StageTime> timings;
  std::vector<PassOutput> passes;
  std::optional<SourceModel> model;
  bool cached = false;  ///< Some of the build was read from the cache, so its timings are not the tools' own.

  std::optional<RunResult> run;
  std::shared_ptr<const Inspection> inspection;  ///< Run: where each output's errors lie. Inspect: the answer.
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<const Outline> outline;
  std::shared_ptr<const Tuning> tuning;

  std::vector<Report> variants;  ///< Diff: one for each side, failed or not.
  std::string label;             ///< Of a variant: its side's.
  std::shared_ptr<const Comparison> comparison;
  std::shared_ptr<const Bisection> bisection;

  std::vector<HealthCheck> checks;
  std::vector<DeviceEntry> devices;
  std::vector<ToolchainEntry> toolchains;

  /// The stage or the source of that name, or null.
  const Listing* stage(std::string_view name) const;
  const SourceText* source(std::string_view file) const;

  /// Records what stopped the job.
  void fail(const Failure& failure);
};

/// The report as one JSON object on one line (docs/reports.md). Bytes that are not UTF-8 become U+FFFD.
std::string report_to_json(const Report& report);

/// Throws InputError, placed in `file`, for anything but a well-formed report.
Report report_from_json(std::string_view text, const std::string& file = {});

}  // namespace tilescope
