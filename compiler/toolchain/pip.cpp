#include "compiler/toolchain/pip.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "compiler/toolchain/disk.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/diagnostic.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

using State = ChildProcess::State;

constexpr double kIndexSeconds = 300;
/// pip has its own limit on a silent connection. This one is for a pip that neither prints nor downloads.
constexpr double kStalledSeconds = 1200;
constexpr double kProgressSeconds = 0.2;
constexpr size_t kQuotedLines = 4;

Command pip_command(std::vector<std::string> words, std::initializer_list<std::string> arguments) {
  words.insert(words.end(), arguments);
  words.insert(words.end(), {"--only-binary=:all:", "--disable-pip-version-check", "--no-input", "--no-color"});
  // Settings that are about the user's environments, and would refuse or misdirect an install into a folder of ours.
  Command command{std::move(words),
                  {"PIP_REQUIRE_VIRTUALENV=0", "PIP_USER=0", "PIP_CONSTRAINT=", "PIP_QUIET=0", "PYTHONUNBUFFERED=1"}};
  for (const char* variable : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) {
    const auto index = paths::environment(variable);
    if (!index || paths::environment("PIP_INDEX_URL")) continue;
    command.environment.push_back("PIP_INDEX_URL=" + *index);
    break;
  }
  return command;
}

MachineError pip_failure(const std::string& what, const std::string& how, std::string_view errors) {
  const std::string_view rest =
      contains(errors, "experimental command") ? after(after(errors, "experimental command"), "\n") : errors;
  const std::string quoted = last_lines(rest, kQuotedLines);
  return {"install-failed",
          fmt::format("cannot {}: pip {}; check the network, the free space and pip's index settings{}", what, how,
                      quoted.empty() ? "" : "\n" + quoted)};
}

std::vector<std::string> listed_versions(std::string_view output) {
  std::vector<std::string> versions;
  std::string_view list = after(output, "Available versions:");
  for (list = list.substr(0, list.find('\n')); !list.empty(); list = after(list, ",")) {
    const std::string_view version = trim(list.substr(0, list.find(',')));
    if (Version::parse(version)) versions.emplace_back(version);
  }
  std::ranges::sort(versions, [](const auto& a, const auto& b) { return compare_versions(a, b) < 0; });
  return versions;
}

/// What pip is doing, from what it has printed and from the size of the file that it is fetching.
Progress progress_of(const Pip::Order& order, std::string_view output) {
  if (contains(output, "Installing collected packages")) return {"unpacking " + order.title};
  const size_t start = output.rfind("Downloading ");
  const std::string_view line = start == std::string_view::npos ? "" : after(output.substr(start), " ");
  const std::string wheel = file_name_of(std::string(line.substr(0, line.find_first_of(" \n"))));
  if (!wheel.ends_with(".whl")) return {"fetching " + order.title};

  const std::string_view rest = after(line.substr(0, line.find('\n')), " (");
  const std::string size(rest.substr(0, rest.find(')')));
  const double unit = size.ends_with("GB") ? 1e9 : size.ends_with("MB") ? 1e6 : size.ends_with("kB") ? 1e3 : 1;
  const double bytes = std::strtod(size.c_str(), nullptr) * unit;
  Progress progress{"downloading " + wheel.substr(0, wheel.find('-')) + (size.empty() ? "" : " (" + size + ")")};
  for (const std::string& folder : names_in(order.scratch, "pip-unpack")) {
    const std::optional<FileStamp> stamp = stamp_of(order.scratch + "/" + folder + "/" + wheel);
    if (stamp && bytes > 0) progress.fraction = std::min(1.0, static_cast<double>(stamp->size) / bytes);
  }
  return progress;
}

/// `pip index` came with 21.2.
bool is_new_enough(std::string_view pip_version) { return compare_versions(pip_version, "21.2") >= 0; }

/// The folder or the wheel from which a Python can import a pip of its own, or "".
std::string pip_home(const Interpreter& python) {
  const Environment environment = environment_at(python.path, {});
  for (const std::string& folder : environment.folders) {
    if (is_new_enough(distribution_version(folder, "pip").value_or(""))) return folder;
  }
  const std::string bundled = fmt::format("{}/lib/python3.{}/ensurepip/_bundled", environment.prefix, python.minor);
  for (const std::string& folder : {bundled, std::string("/usr/share/python-wheels")}) {
    for (const std::string& wheel : names_in(folder, "pip-")) {
      const std::string_view rest = after(wheel, "-");
      if (is_new_enough(rest.substr(0, rest.find('-')))) return folder + "/" + wheel;
    }
  }
  return {};
}

}  // namespace

Pip::Pip(const std::vector<Interpreter>& interpreters) {
  for (const Interpreter& interpreter : interpreters) {
    python_ = interpreter.path;
    home_ = pip_home(interpreter);
    if (!home_.empty()) return;
  }
  uv_ = paths::find_program("uv").value_or("");
  if (uv_.empty()) {
    throw MachineError("no-python",
                       "installing needs a Python 3 with pip 21.2 or newer, or uv; install one, such as "
                       "with `apt install python3-pip`");
  }
}

std::vector<std::string> Pip::words_for(const Interpreter& python) const {
  if (home_.empty()) {
    std::vector<std::string> words{uv_, "tool", "run", "--quiet", "pip"};
    if (!python.path.empty()) words.insert(words.end() - 1, {"--python", python.path});
    return words;
  }
  constexpr const char* kRunFromHome =
      "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module('pip', run_name='__main__', "
      "alter_sys=True)";
  const std::string own = python.path.empty() ? "" : pip_home(python);
  // With these flags, neither the working folder nor any other package can stand in for a module of pip's.
  return {python.path.empty() ? python_ : python.path, "-I", "-S", "-u", "-c", kRunFromHome, own.empty() ? home_ : own};
}

std::vector<std::vector<std::string>> Pip::versions(const std::vector<IndexQuery>& queries,
                                                    bool with_prereleases) const {
  std::deque<ChildProcess> children;
  for (const IndexQuery& query : queries) {
    Command command = pip_command(words_for({}), {"index", "versions", query.package});
    if (query.python_minor != 0) command.argv.push_back(fmt::format("--python-version=3.{}", query.python_minor));
    if (with_prereleases) command.argv.emplace_back("--pre");
    children.emplace_back(command).close_input();
  }
  const Deadline deadline = deadline_in(kIndexSeconds);
  std::vector<std::vector<std::string>> answers;
  for (ChildProcess& child : children) {
    const std::string what = "list the versions of " + queries[answers.size()].package;
    std::string out;
    std::string err;
    State state = State::Running;
    while (state == State::Running) state = child.pump(out, err, deadline);
    if (state == State::TimedOut) throw pip_failure(what, "gave no answer", err);
    // An index that cannot be reached ends in the same error as a package that is not there, but after retries.
    const bool is_absent = contains(err, "No matching distribution") && !contains(err, "Retrying");
    const ProcessExit exit = child.wait();
    if (!exit.succeeded() && !is_absent) throw pip_failure(what, exit.describe(), err);
    answers.push_back(listed_versions(out));
  }
  return answers;
}

void Pip::install(const Order& order, const ProgressCallback& progress) const {
  // Dependencies are chosen by the Python that runs pip, whatever --python-version says.
  Command command =
      pip_command(words_for(order.python), {"install", "--target", order.target, "--no-compile", "--progress-bar=off"});
  if (!order.with_dependencies) command.argv.emplace_back("--no-deps");
  command.argv.insert(command.argv.end(), order.requirements.begin(), order.requirements.end());
  command.environment.push_back("TMPDIR=" + order.scratch);

  ChildProcess child(command);
  child.close_input();
  std::string out;
  std::string err;
  Progress shown;
  Deadline stalled = deadline_in(kStalledSeconds);
  while (child.pump(out, err, deadline_in(kProgressSeconds)) != State::Ended) {
    if (const Progress now = progress_of(order, out); now != shown) {
      progress(shown = now);
      stalled = deadline_in(kStalledSeconds);
    }
    if (deadline_in(0) > stalled) throw pip_failure("install " + order.title, "stopped making progress", err);
  }
  if (const ProcessExit exit = child.wait(); !exit.succeeded()) {
    throw pip_failure("install " + order.title, exit.describe(), err);
  }
}

}  // namespace tilescope::toolchain
