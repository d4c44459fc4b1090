#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.h"
#include "core/binary.h"
#include "core/diagnostic.h"
#include "core/launch.h"

namespace tilescope::frontend {

struct Request {
  std::string file;                            ///< A kernel source (.py) or a launch file (.toml).
  std::string kernel;                          ///< "" leaves the choice to the launch file, else to the source.
  std::vector<std::string> settings;           ///< "NAME=EXPR" for each `--set`. A later one for the same name wins.
  std::map<std::string, std::string> unsaved;  ///< Texts, by path, that stand in for the files on disk.
  int sm = 0;                 ///< 90 for sm_90, for a source that asks which GPU it is on; 0 if that is not known.
  std::string triton_folder;  ///< Of the installed Triton that will build the kernel, for a source that asks about it.
};

struct SourceFile {
  std::string path;  ///< Absolute.
  std::string text;
};

/// What the front end learnt on its way, as far as it got.
struct Findings {
  /// Every file read: the kernel's source first, then the others. A cubin is not text, and is left out.
  std::vector<SourceFile> sources;
  std::string source;                   ///< The kernel's source file.
  std::string launch_file;              ///< "" if none was used.
  std::vector<std::string> kernels;     ///< The source's entry kernels in order, and the chosen one in any case.
  std::string kernel;                   ///< The chosen one.
  std::vector<Guess> guesses;           ///< After a failure, the guesses that led to it.
  std::vector<Diagnostic> diagnostics;  ///< Notes and warnings.
  /// Those of the kernel's autotuner, each as "NAME=EXPR" settings.
  std::vector<std::vector<std::string>> configurations;
};

struct Program {
  Launch launch;
  ir::Kernel kernel;
  Abi abi;
};

/// Reads the launch file, or guesses a launch, and lowers the kernel to tile IR. Runs none of the user's code.
/// Throws InputError; `findings` is filled whether it throws or not.
Program load_program(const Request& request, Findings& findings);

/// A launch for an installed toolchain to build.
struct Resolved {
  Launch launch;
  std::optional<Program> program;  ///< Absent where the embedded front end cannot lower the kernel.
  /// Triton: set if the kernel's source is a string inside the file, as in Inductor's wrappers, to where the literal
  /// starts. `launch.kernel` is then the name that the wrapper binds, which the function in the string may not share.
  std::optional<SourcePosition> inside_string;
};

/// Like `load_program`, for a source in any language, and what the embedded front end cannot lower is no failure.
/// In CUDA C++, LLVM IR, PTX and cubins, only the compiler knows the kernels and their parameters: the launch's
/// `kernel` may be empty, its `args` are those of the launch file in the file's order, and nothing is guessed.
Resolved resolve_launch(const Request& request, Findings& findings);

/// The language of the request's source: by its extension, and in a Python file by the chosen kernel's decorator.
/// Never fails: where it cannot tell it says Triton, and loading reports why.
Language language_of(const Request& request);

inline Program load_program(const Request& request) {
  Findings findings;
  return load_program(request, findings);
}

}  // namespace tilescope::frontend
