#include <fmt/core.h>

#include <cstdlib>
#include <string_view>

#include "tests/emulator/launch_check.h"

int main(int argc, char** argv) {
  using namespace tilescope;
  frontend::Request request;
  emulator::CheckOptions options;
  bool understood = true;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    const auto takes_value = [&](std::string_view name) { return argument == name && i + 1 < argc; };
    if (takes_value("--set")) {
      request.settings.emplace_back(argv[++i]);
    } else if (takes_value("--kernel")) {
      request.kernel = argv[++i];
    } else if (takes_value("--arch")) {
      options.arch = argv[++i];
    } else if (takes_value("--seed")) {
      options.seed = std::strtoull(argv[++i], nullptr, 10);
    } else if (argument == "--reference") {
      options.own_reference = true;
    } else {
      understood = understood && request.file.empty() && !argument.starts_with('-');
      request.file = argument;
    }
  }
  if (!understood || request.file.empty()) {
    fmt::print(stderr,
               "usage: emulate FILE [--set NAME=EXPR]... [--arch sm_90] [--kernel NAME] [--seed N] [--reference]\n"
               "Runs the generated code in the emulator, against the interpreter and, with --reference, against the\n"
               "launch's own reference too.\n");
    return 2;
  }

  const emulator::CheckResult result = emulator::check_launch(request, options);
  for (const OutputResult& output : result.outputs) {
    fmt::print("{}: {} of {} elements differ, largest error {:.3g}, {:.0f}% of the tolerance\n", output.name,
               output.mismatched, output.compared, output.max_abs_error, 100 * output.tolerance_used);
  }
  for (const std::string& failure : result.failures) fmt::print("{}\n", failure);
  fmt::print("{}\n", result.failures.empty() ? "pass" : "fail");
  return result.failures.empty() ? 0 : 1;
}
