#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "app/cli/commands.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/place.h"

namespace tilescope::cli {
namespace {

bool has_display() {
  return paths::environment("DISPLAY") || paths::environment("WAYLAND_DISPLAY") ||
         paths::environment("QT_QPA_PLATFORM");
}

ExitStatus show_example_in_terminal(Invocation invocation) {
  invocation.request.file = paths::default_example();
  const std::string name = paths::for_display(invocation.request.file);
  err().write("There is no display for the window, so here is the bundled example in the terminal.\n");
  out().write('\n' + out().paint(Style::Dim, "$ tilescope compile " + name) + '\n');
  const ExitStatus compiled = compile_command(invocation);
  out().write('\n' + out().paint(Style::Dim, "$ tilescope run " + name) + '\n');
  const ExitStatus ran = run_command(invocation);
  err().write("\nNext, try `tilescope compile " + name + " --emit sass`, or a file of your own.\n");
  return std::max(compiled, ran);
}

std::vector<std::string> window_options(const JobRequest& request) {
  std::vector<std::string> words{fmt::format("--timeout={}", request.timeout_seconds)};
  const std::vector<Place> places = parse_places(request.device);
  if (places.size() > 1) throw InputError("usage", "the window uses one device and one runner");
  for (const auto& [name, value] : {std::pair("kernel", request.kernel),
                                    {"arch", request.arch},
                                    {"toolchain", request.toolchain},
                                    {"device", places.front().device},
                                    {"runner", places.front().runner},
                                    {"python", request.python}}) {
    if (!value.empty()) words.push_back(fmt::format("--{}={}", name, value));
  }
  for (const std::string& setting : request.sets) words.push_back("--set=" + setting);
  return words;
}

}  // namespace

ExitStatus open_command(Invocation invocation) {
  std::string file = invocation.request.file;
  if (file.empty() && !has_display()) return show_example_in_terminal(std::move(invocation));
  if (!file.empty() && !is_file(file)) throw InputError("file", "there is no such file; check its name", {file});
  if (!has_display()) {
    throw MachineError("no-display", "there is no display for the window; set DISPLAY, or use `tilescope compile " +
                                         paths::for_display(file) + "` and `tilescope run` in the terminal");
  }
  std::string program = paths::sibling_program("tilescope-gui");
  std::vector<std::string> options = window_options(invocation.request);
  std::vector<char*> argv{program.data()};
  if (!file.empty()) argv.push_back(file.data());
  for (std::string& option : options) argv.push_back(option.data());
  argv.push_back(nullptr);
  execv(program.c_str(), argv.data());
  throw MachineError("installation", "cannot start the window, " + program + ": " + std::strerror(errno) +
                                         "; build it with `./dev build`, or install the package again");
}

}  // namespace tilescope::cli
