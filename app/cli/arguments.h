#pragma once

#include <string>
#include <vector>

#include "core/job.h"

namespace tilescope::cli {

/// What the command line asks for.
struct Invocation {
  enum class Command { Open, Compile, Run, Doctor, Worker, Print };

  Command command = Command::Open;
  JobRequest request;
  std::vector<std::string> runner;
  bool json = false;
  std::string emit;    ///< Compile: the stage to write.
  std::string output;  ///< Compile: where to write it.
  std::string text;    ///< Print: the help or the version.
};

/// Reads the words after the program's name. Throws InputError (`usage`).
Invocation parse_arguments(const std::vector<std::string>& words);

}  // namespace tilescope::cli
