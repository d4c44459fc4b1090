#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/cache/cache.h"
#include "core/process.h"

namespace tilescope::toolchain {

/// How much of a failed tool's output a message quotes.
constexpr size_t kToolLogLines = 6;

/// A run of a program, such as ptxas, whose result depends only on its flags and on one input file.
struct ToolRun {
  std::string program;
  std::vector<std::string> flags;
  std::string_view input;
  bool writes_file = false;  ///< It takes `-o FILE`, and that file stands in for its stdout.
};

struct ToolOutput {
  ProcessResult process;
  bool cached = false;
};

/// Names all that the run's result depends on.
std::string key_of(const ToolRun& run);

/// Collects what a tool prints until it ends or reaches the time limit. Throws Superseded.
ProcessResult finish_tool(ChildProcess& tool);

/// Runs it under a time limit, with no file on any disk. A run that succeeds is kept in the cache.
ToolOutput run_tool(const ToolRun& run, const cache::Cache& cache);

}  // namespace tilescope::toolchain
