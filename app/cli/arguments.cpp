#include "app/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>

#include "core/file.h"
#include "core/process.h"
#include "core/report.h"
#include "core/target.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

using Command = Invocation::Command;

constexpr const char* kFooter = R"(FILE is a Triton source (.py), a launch file (.toml) or a saved report (.json).
With no command, the window opens on FILE, or on an example.

Exit status: 0 fine, 1 the check failed, 2 bad usage or input, 3 the machine lacks something, 4 a bug in Tilescope.)";

[[noreturn]] void refuse(const std::string& message) { throw InputError("usage", message); }

/// CLI11 would wrap a negative or overlong number round.
template <class Number>
Number read_number(const std::string& text, const std::string& option, const std::string& expected) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= 0)) {
    refuse(option + " takes " + expected + ", not '" + text + "'");
  }
  return number;
}

class Parser {
 public:
  Parser() {
    app_.footer(kFooter);
    app_.set_version_flag("--version", "tilescope " + std::string(tilescope_version()), "Print the version and exit");
    app_.add_option("FILE", request_.file, "Open this file in the window")->type_name("");
    add_window_options();
    app_.require_subcommand(0, 1);
    app_.allow_extras();
    add_compile();
    add_run();
    add_worker_options(
        add_command("doctor", "Show what works on this machine, and how to fix the rest", Command::Doctor));
    add_command("worker", "Serve jobs on stdin and stdout", Command::Worker).group("");
  }

  Invocation parse(const std::vector<std::string>& words) {
    if (!words.empty()) refuse_unknown_command(words.front());
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion& version) {
      return {.command = Command::Print, .text = std::string(version.what()) + '\n'};
    } catch (const CLI::CallForHelp&) {
      return {.command = Command::Print, .text = app_.help()};
    } catch (const CLI::ParseError& error) {
      refuse(error.what() + help_hint());
    }
    refuse_extras();
    read_values();
    return invocation_;
  }

 private:
  CLI::App& add_command(const std::string& name, const std::string& description, Command command) {
    CLI::App* added = app_.add_subcommand(name, description);
    added->footer("");
    added->callback([this, command] { invocation_.command = command; });
    return *added;
  }

  static void add_text(CLI::App& command, const std::string& name, const std::string& value_name, std::string& value,
                       const std::string& description) {
    command.add_option(name, value, description)->type_name(value_name)->take_last();
  }

  void add_kernel_options(CLI::App& command) {
    add_text(command, "--kernel", "NAME", request_.kernel, "The kernel, if the file has several");
    add_text(command, "--arch", "sm_NN", request_.arch, "The target; by default the local GPU's, else sm_90");
    command.add_option("--set", request_.sets, "Replace a value of [args], [let], [options] or [globals]; repeatable")
        ->type_name("NAME=EXPR")
        ->allow_extra_args(false);
    add_text(command, "--toolchain", "ID", request_.toolchain, "The compiler: embedded");
  }

  void add_device_options(CLI::App& command) {
    add_text(command, "--device", "cpu|cuda[:N]", request_.device, "By default the first GPU, else the CPU");
    add_text(command, "--timeout", "SECONDS", timeout_, "Stop a GPU launch that takes longer (10); 0 for no limit");
  }

  void add_python_option(CLI::App& command) {
    add_text(command, "--python", "PATH", request_.python, "The Python that runs references");
  }

  void add_window_options() {
    add_kernel_options(app_);
    add_device_options(app_);
    add_python_option(app_);
  }

  void add_build_options(CLI::App& command) {
    command.add_option("FILE", request_.file, "A Triton source (.py), a launch file (.toml) or a saved report (.json)")
        ->type_name("")
        ->required();
    add_kernel_options(command);
    command.add_flag("--no-cache", request_.no_cache, "Reuse nothing from earlier builds");
  }

  void add_worker_options(CLI::App& command) {
    add_python_option(command);
    add_text(command, "--runner", "PREFIX", runner_, "Do the work behind this command, such as 'ssh host' or srun");
    command.add_flag("--json", invocation_.json, "Print the report as one JSON object");
  }

  void add_compile() {
    CLI::App& command = add_command("compile", "Compile a kernel; print its resources, or one stage", Command::Compile);
    add_text(command, "--emit", "STAGE", invocation_.emit, "Print tile, layout, llvm, ptx, sass or cubin");
    add_text(command, "-o,--output", "PATH", invocation_.output,
             "Write to a file; without --emit, its extension picks the stage");
    add_build_options(command);
    add_worker_options(command);
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run a kernel, validate its results, and on a GPU time it", Command::Run);
    add_device_options(command);
    add_text(command, "--seed", "N", seed_, "The seed of the random inputs (0)");
    command.add_flag("--full", request_.full, "Check every program of the grid, not a sample");
    add_text(command, "--save", "DIR", request_.save, "Write the tensors to DIR/in and DIR/out; implies --full");
    add_build_options(command);
    add_worker_options(command);
  }

  const CLI::App& chosen() const { return app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front(); }

  std::string help_hint() const {
    return "; see `tilescope " + (&chosen() == &app_ ? "" : chosen().get_name() + " ") + "--help`";
  }

  /// A first word that looks like no file is a misspelt command.
  void refuse_unknown_command(const std::string& word) {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      if (command->get_name() == word) return;
      if (!command->get_group().empty()) names.push_back(command->get_name());
    }
    if (word.starts_with('-') || word.find_first_of("./") != std::string::npos || is_file(word)) return;
    const std::string nearest = suggest_nearest(word, names);
    refuse("there is no command '" + word + "'" + (nearest.empty() ? "; use one of " + join(names, ", ") : nearest));
  }

  [[noreturn]] static void refuse_misplaced(const std::string& option) {
    refuse(option + " goes after a command, as in `tilescope run FILE " + option + "`");
  }

  void refuse_extras() const {
    const std::vector<std::string> extras = app_.remaining(true);
    const auto extra = std::ranges::find_if(extras, [](const std::string& word) { return word != "--"; });
    if (&chosen() != &app_ && app_.count("FILE") > 0) refuse("the command must come before the file" + help_hint());
    if (&chosen() != &app_ && !app_.parse_order().empty()) refuse_misplaced(app_.parse_order().front()->get_name());
    if (extra == extras.end()) return;
    if (!extra->starts_with('-')) refuse("unexpected argument '" + *extra + "'" + help_hint());
    std::vector<std::string> names;
    for (const CLI::Option* option : chosen().get_options()) names.push_back(option->get_name());
    const std::string name = extra->substr(0, extra->find('='));
    if (app_.remaining_size() > 0 && app_.get_subcommand("run")->get_option_no_throw(name) != nullptr) {
      refuse_misplaced(name);
    }
    const std::string nearest = suggest_nearest(name, names);
    refuse("unknown option '" + name + "'" + (nearest.empty() ? help_hint() : nearest));
  }

  void read_values() {
    if (chosen().get_option_no_throw("FILE") != nullptr && chosen().count("FILE") > 0 && request_.file.empty()) {
      refuse("the name of the file is empty" + help_hint());
    }
    if (!request_.arch.empty()) parse_target(request_.arch);
    if (!seed_.empty()) request_.seed = read_number<uint64_t>(seed_, "--seed", "a whole number from 0");
    if (!timeout_.empty()) request_.timeout_seconds = read_number<double>(timeout_, "--timeout", "a number of seconds");
    invocation_.runner = split_command_line(runner_);
    // The worker may start in another folder.
    if (!request_.file.empty()) request_.file = absolute_path(request_.file);
    if (!request_.save.empty()) request_.save = absolute_path(request_.save);
    if (request_.python.find('/') != std::string::npos) request_.python = absolute_path(request_.python);
    request_.full = request_.full || !request_.save.empty();
  }

  CLI::App app_{"Tilescope compiles GPU tile kernels, shows every stage, and runs, validates and times them.",
                "tilescope"};
  Invocation invocation_;
  JobRequest& request_ = invocation_.request;
  std::string runner_;
  std::string seed_;
  std::string timeout_;
};

}  // namespace

Invocation parse_arguments(const std::vector<std::string>& words) { return Parser().parse(words); }

}  // namespace tilescope::cli
