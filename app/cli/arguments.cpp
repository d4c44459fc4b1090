#include "app/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <set>

#include "app/cli/command_table.h"
#include "app/cli/sides.h"
#include "core/file.h"
#include "core/place.h"
#include "core/process.h"
#include "core/report.h"
#include "core/split_list.h"
#include "core/target.h"
#include "core/text.h"
#include "core/tuning/options.h"

namespace tilescope::cli {
namespace {

using Command = Invocation::Command;

constexpr const char* kFileHelp = "A source (.py, .cu, .ll, .ptx, .cubin), a launch file (.toml) or a report (.json)";

constexpr const char* kDiffFooter =
    R"(Sides come from several files, a repeated --toolchain or --arch, or --vary. The first is the baseline.
Several sources are paired with as many toolchains or targets; other lists multiply. Three or more sides give a matrix.

  tilescope diff matmul.toml --toolchain triton@3.3 --toolchain triton@3.6
  tilescope diff matmul.toml --vary BLOCK_K=32,64 --emit ptx
  tilescope diff baseline.json matmul.toml --run --fail-on registers,spills,time=5%)";

constexpr const char* kBisectFooter =
    R"(The two ends differ in the version of one part. Versions between them are installed as needed.

  tilescope bisect matmul.toml --good triton@3.0 --bad triton@3.6 --on registers
  tilescope bisect matmul.toml --good embedded+ptxas@12.4 --bad embedded+ptxas@13.0 --on time=5%)";

constexpr const char* kTuneFooter =
    R"(Tries what --vary lists, else the launch file's [tune], else the kernel's autotune configurations, else tile sizes,
warps and stages near the launch's own. A search that was cut off goes on when the command is repeated.

  tilescope tune matmul.toml --toolchain triton --write
  tilescope tune matmul.toml --vary BK=32,64 --vary num_stages=2,3,4 --size M=512,N=512 --size M=4096,N=4096
  tilescope tune matmul.toml --device all)";

constexpr const char* kCaptureFooter =
    R"(The command follows --. It keeps its own input, output and exit status, and its child processes are watched too.

  tilescope capture -- python train.py
  tilescope capture -o launches --tensors --kernel '*attn*' -- torchrun --nproc-per-node 2 train.py)";

constexpr const char* kFooter =
    R"(FILE is a kernel source (.py, .cu, .ll, .ptx, .cubin), a launch file (.toml) or a saved report (.json).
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
    add_profile();
    add_diff();
    add_bisect();
    add_scan();
    add_tune();
    add_toolchains();
    add_capture();
    add_export();
    add_doctor();
    add_command("worker", "Serve jobs on stdin and stdout", Command::Worker).group("");
  }

  Invocation parse(const std::vector<std::string>& words) {
    if (words.size() == 1 && words.front() == kCommandTableCommand) {
      return {.command = Command::Print, .text = command_table(app_)};
    }
    if (!words.empty()) refuse_unknown_command(words.front());
    auto end = words.end();
    if (!words.empty() && words.front() == "capture") end = std::ranges::find(words, "--");
    if (end != words.end()) invocation_.capture.command.assign(end + 1, words.end());
    try {
      app_.parse(std::vector(std::reverse_iterator(end), words.rend()));
    } catch (const CLI::CallForVersion& version) {
      return {.command = Command::Print, .text = std::string(version.what()) + '\n'};
    } catch (const CLI::CallForHelp&) {
      return {.command = Command::Print, .text = app_.help()};
    } catch (const CLI::ParseError& error) {
      refuse(error.what() + help_hint());
    }
    if (invocation_.command == Command::Capture) read_capture();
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

  static void add_list(CLI::App& command, const std::string& name, const std::string& value_name,
                       std::vector<std::string>& values, const std::string& description) {
    // CLI11 would split a value in square brackets at its commas.
    command.add_option_function<std::string>(name, [&values](const std::string& value) { values.push_back(value); })
        ->description(description)
        ->type_name(value_name)
        ->trigger_on_parse();
  }

  void add_launch_options(CLI::App& command) {
    add_text(command, "--kernel", "NAME", request_.kernel, "The kernel, if the file has several");
    add_list(command, "--set", "NAME=EXPR", request_.sets,
             "Replace a value of [args], [let], [options] or [globals]; repeatable");
    add_text(command, "--config", "N|list", config_, "Take configuration N of @triton.autotune, or list them");
  }

  void add_arch_option(CLI::App& command) {
    add_text(command, "--arch", "sm_NN", request_.arch, "The target; by default the local GPU's, else sm_90");
  }

  void add_kernel_options(CLI::App& command) {
    add_launch_options(command);
    add_arch_option(command);
    add_text(command, "--toolchain", "ID", request_.toolchain,
             "embedded, triton@3.6, triton@3.4+ptxas@13.0, ...; see `tilescope toolchains`");
  }

  void add_cache_option(CLI::App& command) {
    command.add_flag("--no-cache", request_.no_cache, "Reuse nothing from earlier builds");
  }

  void add_input_options(CLI::App& command) {
    add_device_options(command);
    add_text(command, "--seed", "N", seed_, "The seed of the random inputs (0)");
    command.add_flag("--full", request_.full, "Check every program of the grid, not a sample");
  }

  void add_context_option(CLI::App& command) {
    add_text(command, "-U,--context", "N|all", context_, "The unchanged lines to show round each change (3)");
  }

  void add_device_options(CLI::App& command) {
    add_text(command, "--device", "cpu|cuda[:N]", request_.device,
             "By default the first GPU, else the CPU; for diff and tune also a list, or all");
    add_text(command, "--timeout", "SECONDS", timeout_, "Stop a GPU launch that takes longer (10); 0 for no limit");
  }

  void add_python_option(CLI::App& command) {
    add_text(command, "--python", "PATH", request_.python, "The Python that runs references");
  }

  void add_runner_option(CLI::App& command) {
    add_list(command, "--runner", "PREFIX", runners_,
             "Run behind this command, such as 'ssh host' or srun; diff, scan and tune take several, or 'sbatch "
             "--array=0-7'");
  }

  void add_window_options() {
    add_kernel_options(app_);
    add_device_options(app_);
    add_python_option(app_);
    add_runner_option(app_);
  }

  void add_build_options(CLI::App& command) {
    command.add_option("FILE", request_.file, kFileHelp)->type_name("")->required();
    add_kernel_options(command);
    add_cache_option(command);
  }

  void add_worker_options(CLI::App& command) {
    add_python_option(command);
    add_runner_option(command);
    command.add_flag("--json", invocation_.json, "Print the report as one JSON object");
  }

  void add_compile() {
    CLI::App& command = add_command("compile", "Compile a kernel; print its resources, or one stage", Command::Compile);
    add_text(command, "--emit", "STAGE", invocation_.emit,
             "Print tile or layout (embedded), ttir or ttgir (Triton), tileir (cuTile), llvm, ptx, sass or cubin");
    add_text(command, "-o,--output", "PATH", invocation_.output,
             "Write to a file; without --emit, its extension picks the stage");
    command
        .add_option_function<std::string>("--save-launch",
                                          [this](const std::string& path) { invocation_.save_launch = path; })
        ->description("Write the launch, guesses and all, as a new launch file; by default beside the source")
        ->type_name("[PATH]")
        ->expected(0, 1);
    command.add_flag("--passes", request_.passes, "List the passes that changed the IR");
    add_text(command, "--pass", "N|NAME|all", invocation_.pass, "Show what these passes changed, as a diff");
    add_context_option(command);
    add_build_options(command);
    add_worker_options(command);
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run a kernel, validate its results, and on a GPU time it", Command::Run);
    add_input_options(command);
    add_text(command, "--save", "DIR", request_.save, "Write the tensors to DIR/in and DIR/out; implies --full");
    command.add_flag("--sanitize", request_.sanitize, "Also run the launch under NVIDIA's compute-sanitizer");
    add_build_options(command);
    add_worker_options(command);
  }

  void add_profile() {
    CLI::App& command = add_command("profile", "Show where a kernel's time goes, and what to change", Command::Profile);
    ProfileOptions& options = request_.profile;
    command.add_option("FILE", request_.file, kFileHelp)->type_name("")->required();
    add_text(command, "--mode", "cold|hot|graph", options.mode,
             "Flush L2 before each launch (cold), do not, or replay a CUDA graph");
    add_list(command, "--metrics", "NAMES", options.metrics, "Collect these counters too, by NVIDIA's names");
    add_list(command, "--skip", "PARTS", options.skip, "Leave out counters, samples, or measured peaks");
    add_text(command, "--baseline", "PATH", options.baseline,
             "A saved profile to time in turns with this one, and compare with");
    add_list(command, "--show", "TABLES|all", invocation_.tables,
             "Print these: source, lines, stalls, instructions, metrics, ...");
    add_text(command, "--csv", "DIR", invocation_.csv, "Write every table to a file of its own");
    add_device_options(command);
    add_text(command, "--seed", "N", seed_, "The seed of the random inputs (0)");
    add_kernel_options(command);
    add_report_options(command);
  }

  void read_profile() {
    ProfileOptions& options = request_.profile;
    split_each(options.metrics, "--metrics");
    split_each(options.skip, "--skip");
    split_each(invocation_.tables, "--show");
    if (!options.baseline.empty()) options.baseline = absolute_path(options.baseline);
  }

  void add_diff() {
    CLI::App& command =
        add_command("diff", "Compare builds: toolchains, targets, configurations or files", Command::Diff);
    command.footer(kDiffFooter);
    command.add_option("FILE", choices_.files, kFileHelp)->type_name("")->required();
    add_list(command, "--toolchain", "ID", choices_.toolchains, "A toolchain; repeat it for a side each");
    add_list(command, "--arch", "sm_NN", choices_.archs, "A target; repeat it for a side each");
    add_list(command, "--vary", "NAME=A,B", choices_.varied, "A side for each value; repeatable");
    add_launch_options(command);
    add_list(command, "--emit", "STAGE|all", emits_, "List every change of these stages, not only the first few");
    add_context_option(command);
    command.add_flag("--summary", invocation_.summary_only, "Print no listing");
    command.add_flag("--run", request_.diff.run, "Run all sides on the same inputs; compare outputs and time");
    add_list(command, "--fail-on", "LIMITS", request_.diff.fail_on,
             "Exit with 1 if a side is worse: registers, spills, shared, time (each with =N or =N%), code, results");
    add_input_options(command);
    add_report_options(command);
  }

  void add_bisect() {
    CLI::App& command =
        add_command("bisect", "Find the first toolchain version that changes a kernel", Command::Bisect);
    command.footer(kBisectFooter);
    command.add_option("FILE", request_.file, kFileHelp)->type_name("")->required();
    add_text(command, "--good", "ID", request_.bisect.good, "A toolchain from before the change");
    add_text(command, "--bad", "ID", request_.bisect.bad, "A toolchain that has it");
    add_text(command, "--on", "WHAT", request_.bisect.on,
             "results, code, or time, registers, spills or shared, each with an optional =N or =N% to allow");
    add_launch_options(command);
    add_arch_option(command);
    add_input_options(command);
    add_report_options(command);
  }

  void add_scan() {
    CLI::App& command =
        add_command("scan", "Compile every kernel under some paths; rank the causes of failure", Command::Scan);
    command.add_option("PATH", invocation_.paths, "A folder or a .py file")->type_name("")->required();
    add_text(command, "--stop-at", "STAGE", request_.last_stage, "Go no further than this stage (cubin)");
    command.add_flag("--flags", invocation_.flags, "Also compile with the guessed flags all off, and all on");
    add_text(command, "--timeout", "SECONDS", timeout_, "Fail a build that takes longer (120); 0 for no limit");
    add_arch_option(command);
    add_text(command, "--toolchain", "ID", request_.toolchain, "embedded, triton@3.6, cutile, ...");
    add_cache_option(command);
    add_runner_option(command);
    command.add_flag("--json", invocation_.json, "Print the report as one JSON object");
  }

  void add_doctor() {
    CLI::App& command =
        add_command("doctor", "Show what works on this machine, and how to fix the rest", Command::Doctor);
    add_worker_options(command);
    command.add_flag_callback(
        "--copy", [this] { request_.change = {"copy", "tilescope"}; },
        "First copy this Tilescope to the runner's machine");
  }

  void add_tune() {
    CLI::App& command = add_command("tune", "Find the fastest configuration that gives right results", Command::Tune);
    command.footer(kTuneFooter);
    command.add_option("FILE", request_.file, "A source or a launch file")->type_name("")->required();
    add_text(command, "--space", "file|autotune|auto", tune_.space, "Where the configurations come from");
    add_list(command, "--vary", "NAME=A,B", choices_.varied, "Try these values; repeatable");
    add_list(command, "--toolchain", "ID", tune_.toolchains, "Build with this toolchain; repeatable");
    add_list(command, "--size", "NAME=EXPR,...", sizes_, "A problem with a ranking of its own; repeatable");
    command.add_flag("--write", invocation_.write, "Put the best into the launch file");
    command.add_flag("--all", invocation_.all_rows, "List every candidate, with whole messages");
    command.add_flag("--restart", tune_.restart, "Measure again what an earlier search has measured");
    add_launch_options(command);
    add_arch_option(command);
    add_input_options(command);
    add_cache_option(command);
    add_worker_options(command);
  }

  void read_tune() {
    split_each(tune_.toolchains, "--toolchain");
    for (const std::string& varied : choices_.varied) tune_.varied.push_back(parse_axis(varied));
    for (const std::string& size : sizes_) tune_.sizes.push_back(parse_size(size));
    if (!tune_.toolchains.empty()) request_.toolchain = tune_.toolchains.front();
    request_.tune = std::make_shared<const TuneOptions>(tune_);
  }

  void add_report_options(CLI::App& command) {
    add_text(command, "-o,--output", "PATH", invocation_.output, "Also save the report, to reopen it later");
    add_cache_option(command);
    add_worker_options(command);
  }

  void add_toolchains() {
    CLI::App& command = add_command("toolchains", "List, add, install and remove toolchains", Command::Toolchains);
    command.require_subcommand(0, 1);
    add_worker_options(command);
    const auto add_action = [&](const std::string& name, const std::string& description, const std::string& subject,
                                const std::string& subject_help) {
      CLI::App* action = command.add_subcommand(name, description);
      action->add_option(subject, request_.change.subject, subject_help)->type_name("")->required();
      action->callback([this, name] { request_.change.action = name; });
      add_worker_options(*action);
      return action;
    };
    CLI::App* add = add_action("add", "Register a toolchain that is already on this machine", "PATH",
                               "A Python, its environment, a package's folder, a CUDA toolkit, ptxas or libnvrtc");
    add_text(*add, "--name", "NAME", request_.change.name, "Stands in for the version, as in triton@NAME");
    add_action("install", "Fetch a version from PyPI", "SPEC", "triton@3.4.0, cutile, nvrtc@12.9, ptxas@12.4, ...");
    add_action("remove", "Delete an installed toolchain, or forget an added one", "ID", "As the list shows it");
    add_action("available", "List the versions that can be installed", "KIND",
               "triton, cutile, nvrtc, ptxas, cupti or sanitizer");
  }

  void add_capture() {
    CLI::App& command =
        add_command("capture", "Run a Python program, and save its kernel launches as launch files", Command::Capture);
    command.footer(kCaptureFooter);
    CaptureRequest& capture = invocation_.capture;
    add_text(command, "-o,--output", "DIR", capture.folder, "Where to save them (captured)");
    command.add_flag("--tensors", capture.tensors, "Save the tensors too, with the outputs as the reference");
    add_list(command, "--kernel", "PATTERN", capture.kernels, "Only kernels whose names match; repeatable");
    add_text(command, "--per-kernel", "N", per_kernel_, "The most launches of a kernel with the same constants (32)");
    add_text(command, "--max-size", "MIB", max_size_, "Save no more tensors beyond this total (4096)");
  }

  void add_export() {
    CLI::App& command =
        add_command("export", "Write a kernel as a PyTorch operator, a C launcher or a reproducer", Command::Export);
    ExportChoices& chosen = invocation_.exporting;
    add_text(command, "--as", "torch|c|repro", chosen.form,
             "An operator (torch), a cubin with a launcher and a CMake target, or a script for a bug report");
    add_text(command, "-o,--output", "PATH", invocation_.output,
             "By default NAME_op.py, the folder NAME_launcher, or NAME_repro.py");
    add_text(command, "--name", "NAME", chosen.name, "Of the function; by default the kernel's");
    command.add_flag("--fixed-sizes", chosen.fixed_sizes, "Accept only the shapes and strides of this launch");
    command.add_flag("--force", chosen.force, "Replace files that are in the way");
    add_text(command, "--seed", "N", seed_, "The seed of a reproducer's random inputs (0)");
    add_list(command, "--built-with", "NAME=EXPR", chosen.built_with,
             "A --set that a saved report was built with; repeatable");
    add_build_options(command);
    add_worker_options(command);
  }

  void read_capture() {
    CaptureRequest& capture = invocation_.capture;
    if (capture.command.empty()) refuse("give the command after --, as in `tilescope capture -- python train.py`");
    if (capture.folder.empty()) refuse("the name of the folder is empty" + help_hint());
    if (!per_kernel_.empty()) capture.per_kernel = read_number<uint32_t>(per_kernel_, "--per-kernel", "a whole number");
    if (!max_size_.empty()) capture.max_mebibytes = read_number<double>(max_size_, "--max-size", "a number of MiB");
    split_each(capture.kernels, "--kernel");
  }

  const CLI::App& chosen() const {
    const CLI::App* command = &app_;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    return *command;
  }

  std::string help_hint() const {
    std::string names;
    for (const CLI::App* command = &chosen(); command != nullptr; command = command->get_parent()) {
      names.insert(0, command->get_name() + " ");
    }
    return "; see `" + names + "--help`";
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
    std::vector<std::string> names;
    if (!extra->starts_with('-')) {
      if (&chosen() != &app_) {
        for (const CLI::App* action : chosen().get_subcommands({})) names.push_back(action->get_name());
      }
      const std::string nearest = suggest_nearest(*extra, names);
      refuse("unexpected argument '" + *extra + "'" + (nearest.empty() ? help_hint() : nearest));
    }
    for (const CLI::Option* option : chosen().get_options()) names.push_back(option->get_name());
    const std::string name = extra->substr(0, extra->find('='));
    if (app_.remaining_size() > 0 && app_.get_subcommand("run")->get_option_no_throw(name) != nullptr) {
      refuse_misplaced(name);
    }
    const std::string nearest = suggest_nearest(name, names);
    refuse("unknown option '" + name + "'" + (nearest.empty() ? help_hint() : nearest));
  }

  static void split_each(std::vector<std::string>& values, const std::string& option) {
    if (values.empty()) return;
    values = split_list(join(values, ","));
    if (std::ranges::count(values, "") > 0) refuse(option + " was given an empty value");
  }

  void read_sides() {
    split_each(choices_.toolchains, "--toolchain");
    split_each(choices_.archs, "--arch");
    split_each(request_.diff.fail_on, "--fail-on");
    split_each(emits_, "--emit");
    invocation_.emit = join(emits_, ",");
    for (const std::string& arch : choices_.archs) parse_target(arch);
    for (std::string& file : choices_.files) {
      if (file.empty()) refuse("the name of a file is empty" + help_hint());
      file = absolute_path(file);
    }
    request_.file = choices_.files.front();
    request_.diff.sides = combine_sides(choices_);
  }

  void read_change() {
    ToolchainChange& change = request_.change;
    if (!change.action.empty() && change.subject.empty()) refuse("the argument is empty" + help_hint());
    if (change.action == "add") change.subject = absolute_path(change.subject);
  }

  void read_scan() {
    if (request_.last_stage.empty()) request_.last_stage = "cubin";
    if (timeout_.empty()) timeout_ = "120";
    for (std::string& path : invocation_.paths) {
      if (path.empty()) refuse("a path is empty" + help_hint());
      path = absolute_path(path);
    }
  }

  void read_places() {
    if (request_.device.find_first_of("@\n") != std::string::npos) refuse("--device takes cpu, cuda or cuda:N");
    if (request_.change.action == "copy" && runners_.empty()) refuse("--copy needs a --runner to copy to");
    for (std::string& runner : runners_) {
      std::ranges::replace(runner, '\n', ' ');
      if (split_command_line(runner).empty()) runner.clear();
    }
    std::vector<std::string> devices{request_.device};
    if (!request_.device.empty()) split_each(devices, "--device");
    if (std::set(devices.begin(), devices.end()).size() < devices.size()) refuse("--device names a device twice");
    if (runners_.empty()) runners_.emplace_back();
    std::vector<Place> places;
    for (const std::string& runner : runners_) {
      for (const std::string& device : devices) places.push_back({device, runner});
    }
    request_.device = places_text(places);
  }

  void read_values() {
    if (invocation_.command == Command::Scan) read_scan();
    if (!config_.empty()) request_.sets.insert(request_.sets.begin(), "@config=" + config_);
    if (invocation_.command == Command::Diff) read_sides();
    if (invocation_.command == Command::Tune) read_tune();
    read_profile();
    read_change();
    request_.passes = request_.passes || !invocation_.pass.empty();
    if (context_ == "all") {
      invocation_.context = INT32_MAX;
    } else if (!context_.empty()) {
      invocation_.context = read_number<int32_t>(context_, "--context", "a number of lines, or 'all'");
    }
    if (chosen().get_option_no_throw("FILE") != nullptr && chosen().count("FILE") > 0 && request_.file.empty()) {
      refuse("the name of the file is empty" + help_hint());
    }
    if (!request_.arch.empty()) parse_target(request_.arch);
    if (!seed_.empty()) request_.seed = read_number<uint64_t>(seed_, "--seed", "a whole number from 0");
    if (!timeout_.empty()) request_.timeout_seconds = read_number<double>(timeout_, "--timeout", "a number of seconds");
    if (request_.sanitize && request_.device == "cpu") refuse("--sanitize watches a GPU; leave out it or --device cpu");
    if (request_.sanitize && request_.device.empty()) request_.device = "cuda";
    read_places();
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
  SideChoices choices_;
  TuneOptions tune_;
  std::vector<std::string> sizes_;
  std::vector<std::string> emits_;
  std::string config_;
  std::string context_;
  std::string max_size_;
  std::string per_kernel_;
  std::vector<std::string> runners_;
  std::string seed_;
  std::string timeout_;
};

}  // namespace

Invocation parse_arguments(const std::vector<std::string>& words) { return Parser().parse(words); }

}  // namespace tilescope::cli
