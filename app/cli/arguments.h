#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job.h"

namespace tilescope::cli {

struct CaptureRequest {
  std::vector<std::string> command;
  std::string folder = "captured";
  bool tensors = false;
  std::vector<std::string> kernels;  ///< Patterns of names; none means all.
  uint32_t per_kernel = 32;
  double max_mebibytes = 4096;
};

struct ExportChoices {
  std::string form = "torch";
  std::string name;
  std::vector<std::string> built_with;
  bool fixed_sizes = false;
  bool force = false;
};

/// What the command line asks for.
struct Invocation {
  enum class Command {
    Open,
    Compile,
    Run,
    Profile,
    Diff,
    Bisect,
    Scan,
    Capture,
    Export,
    Tune,
    Toolchains,
    Doctor,
    Worker,
    Print
  };

  Command command = Command::Open;
  JobRequest request;
  CaptureRequest capture;
  ExportChoices exporting;
  bool json = false;
  std::string emit;    ///< Compile: the stage to write. Diff: the stages to list, with commas, or "all".
  std::string output;  ///< Compile: where to write it. Profile, diff and bisect: where to save the report.
  std::string text;    ///< Print: the help or the version.

  std::vector<std::string> tables;  ///< Profile: those to print.
  std::string csv;                  ///< Profile: a folder for all of them.

  bool write = false;     ///< Tune: put the best into the launch file.
  bool all_rows = false;  ///< Tune: list every candidate.

  std::string pass;           ///< Compile: the passes to show, by number or name, or "all".
  bool summary_only = false;  ///< Diff.
  size_t context = 3;         ///< The unchanged lines to show round each change.

  std::optional<std::string> save_launch;  ///< Compile: where to write the launch; "" for beside the source.
  std::vector<std::string> paths;          ///< Scan: absolute.
  bool flags = false;                      ///< Scan: also build with the guessed flags all off, and all on.
};

/// Reads the words after the program's name. Throws InputError (`usage`).
Invocation parse_arguments(const std::vector<std::string>& words);

}  // namespace tilescope::cli
