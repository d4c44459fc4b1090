#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/launch.h"

namespace tilescope::frontend {

struct EntryKernel {
  std::string name;  ///< As `--kernel` takes it.
  Language language = Language::Triton;
  int line = 0;
  bool launched = false;  ///< By its own file. If not, it may yet be a helper of another file's kernels.
};

/// What a Python file holds, found without lowering anything.
struct Survey {
  std::vector<EntryKernel> kernels;        ///< In order, with those that the conditions around them leave undefined.
  std::set<std::string> imported_helpers;  ///< What its kernels call in other modules, by the names it has there.
  std::vector<Diagnostic> diagnostics;     ///< Warnings about parts that do not parse.
};

/// `sm` is as in a Request. Throws InputError if the file cannot be read, or nothing in it parses.
Survey survey_file(const std::string& path, int sm);

}  // namespace tilescope::frontend
