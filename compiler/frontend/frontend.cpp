#include "compiler/frontend/frontend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "compiler/frontend/guess.h"
#include "compiler/frontend/kernels.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/frontend/source_hints.h"
#include "compiler/frontend/triton/lower.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

void check_source_kind(const std::string& path, const SourcePosition& named_at) {
  const std::string extension = extension_of(path);
  if (extension == ".py") return;
  const bool known = extension == ".cu" || extension == ".ll" || extension == ".ptx" || extension == ".cubin";
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError("file", path + " is a folder; name a Triton source (.py) or a launch file (.toml) in it",
                     named_at);
  }
  throw InputError("unsupported",
                   fmt::format("{} {}; give a Triton source (.py) or its launch file (.toml)", file_name_of(path),
                               known ? "is a kind of source that is not supported" : "is not a kernel source"),
                   named_at);
}

class Loader {
 public:
  Loader(const Request& request, Findings& findings)
      : request_(request), findings_(findings), sources_(request.unsaved), evaluator_(sources_) {}

  Program load() {
    open();
    findings_.source = file_.source;
    check_source_kind(file_.source, file_.source_position);
    read(file_.source, file_.source_position);
    module_ = &evaluator_.load(file_.source);
    apply_plain_globals();
    choose_kernel();

    KernelSignature signature = signature_of(kernel(), evaluator_, *module_);
    for (const std::string& setting : request_.settings) {
      apply_setting(file_, setting, signature.parameters, signature.module_names);
    }
    // A global may decide which of several definitions holds.
    apply_plain_globals();
    const python::NamedFunction function = kernel();
    signature = signature_of(function, evaluator_, *module_);
    check_names(file_, signature);

    const Lowering lowering = [&](Launch launch) { return lower(function, std::move(launch)); };
    Program program = file_.path.empty()
                          ? guess_program({file_, function, signature, evaluator_, *module_}, lowering, findings_)
                          : lowering(evaluate(function, signature));
    findings_.guesses = program.launch.guesses;
    return program;
  }

  void report_sources() {
    for (const auto& [path, text] : sources_.files_read()) {
      findings_.sources.insert(path == findings_.source ? findings_.sources.begin() : findings_.sources.end(),
                               {path, text});
    }
  }

 private:
  const std::string& read(const std::string& path, const SourcePosition& named_at) {
    if (const std::string* text = sources_.read(path)) return *text;
    read_file(path, named_at);
    throw InputError("file", fmt::format("cannot read {}; check the path", path), named_at);
  }

  void note(Severity severity, std::string code, std::string message, SourcePosition position) {
    findings_.diagnostics.push_back({severity, std::move(code), std::move(message), std::move(position)});
  }

  void open() {
    const std::string path = absolute_path(request_.file);
    if (extension_of(path) == ".toml") {
      findings_.launch_file = path;
      file_ = parse_launch_file(path, read(path, {}));
      return;
    }
    check_source_kind(path, {});
    findings_.source = file_.source = path;
    read(path, {});
    const std::string beside = std::filesystem::path(path).replace_extension(".toml");
    if (!sources_.is_file(beside)) return;
    findings_.launch_file = beside;
    LaunchFile file = parse_launch_file(beside, read(beside, {}));
    std::error_code ignored;
    if (file.source == path || std::filesystem::equivalent(file.source, path, ignored)) {
      file_ = std::move(file);
      file_.source = path;
      return;
    }
    findings_.launch_file.clear();
    note(Severity::Warning, "launch-ignored",
         fmt::format("{} is not used, because its source is {}", file_name_of(beside), file.source),
         file.source_position);
  }

  void choose_kernel() {
    const std::vector<python::NamedFunction> functions = jit_functions(evaluator_, *module_);
    const std::vector<std::string> entries = findings_.kernels = entry_kernels(functions, *module_);
    std::string name = !request_.kernel.empty() ? request_.kernel : file_.kernel ? file_.kernel->text : "";
    if (name.empty() && entries.size() > 1 && !file_.path.empty()) {
      throw InputError("launch",
                       fmt::format("{} has several kernels; add kernel = \"NAME\", with one of {}",
                                   file_name_of(file_.source), join(entries, ", ")),
                       {file_.path, 1, 1});
    }
    const bool unchosen = name.empty() && !file_.kernel;
    if (unchosen) name = entries.front();

    const auto found = std::ranges::find(functions, name, &python::NamedFunction::name);
    if (found == functions.end()) fail_for_unknown_kernel(name);
    findings_.kernel = name;
    if (std::ranges::count(entries, name) == 0) findings_.kernels.push_back(name);
    if (unchosen && entries.size() > 1) {
      note(Severity::Note, "kernel-chosen",
           fmt::format("using the first kernel, {}; --kernel picks another: {}", name,
                       join({entries.begin() + 1, entries.end()}, ", ")),
           found->function().definition->position());
    }
    if (file_.kernel && file_.kernel->text != name) drop_launch_file();
  }

  [[noreturn]] void fail_for_unknown_kernel(const std::string& name) {
    const std::string source = file_name_of(file_.source);
    const auto functions = evaluator_.functions(*module_);
    const std::string message =
        std::ranges::count(functions, name, &python::NamedFunction::name) > 0
            ? fmt::format("'{}' in {} is not a kernel; decorate it with @triton.jit", name, source)
            : fmt::format("{} has no kernel '{}'{}", source, name,
                          suggest_or_list(name, findings_.kernels, "its kernels are"));
    throw InputError("no-kernel", message, request_.kernel.empty() ? file_.kernel->position : SourcePosition{});
  }

  /// The launch file is for another kernel. Only its plain globals, which belong to the module, still apply.
  void drop_launch_file() {
    note(Severity::Note, "launch-ignored",
         fmt::format("{} launches {}, so the launch of {} is guessed", file_name_of(file_.path), file_.kernel->text,
                     findings_.kernel),
         file_.kernel->position);
    LaunchFile rest{.source = file_.source};
    for (const NamedValue& global : plain_globals()) {
      // By value, because the names that it was computed from go.
      Node node = parse_value("[" + spell(global.value) + "]", "", global.position);
      if (node.children.empty()) continue;
      node.children[0].key = global.name;
      rest.globals.put(std::move(node.children[0]));
    }
    file_ = std::move(rest);
    findings_.launch_file.clear();
  }

  python::NamedFunction kernel() {
    const std::vector<python::NamedFunction> functions = jit_functions(evaluator_, *module_);
    const auto found = std::ranges::find(functions, findings_.kernel, &python::NamedFunction::name);
    if (found == functions.end()) {
      throw InputError("no-kernel",
                       fmt::format("with these globals, {} is not defined; change them", findings_.kernel));
    }
    return *found;
  }

  /// The globals that can be evaluated without the source. Mistakes are reported when the whole file is evaluated.
  std::vector<NamedValue> plain_globals() {
    const Fallbacks none;
    LaunchScope scope(file_, none, evaluator_);
    std::vector<NamedValue> globals;
    for (const Node& node : file_.globals.children) {
      try {
        globals.push_back(scope.entry(node));
      } catch (const InputError&) {
        continue;
      }
    }
    return globals;
  }

  void apply_globals(const std::vector<NamedValue>& globals) {
    for (const NamedValue& global : globals) {
      evaluator_.override_global(*module_, global.name, to_python(global.value, global.name));
    }
  }

  /// Early, because defaults and decorators may depend on them.
  void apply_plain_globals() { apply_globals(plain_globals()); }

  /// Fills the file's gaps as Triton would: by heuristics and defaults, then by tuning, of which the first choice is
  /// taken as a guess.
  Launch evaluate(const python::NamedFunction& function, const KernelSignature& signature) {
    Fallbacks fallbacks = supplied_arguments(function.function());
    std::vector<std::string> tuned;
    const auto is_open = [&](const std::string& name) {
      return !fallbacks.contains(name) && file_.args.find(name) == nullptr && file_.options.find(name) == nullptr;
    };
    for (const Node& node : file_.tune.children) {
      if (std::ranges::count(signature.parameters, node.key) == 0 || !is_open(node.key)) continue;
      const Node& first = node.children.front();
      fallbacks[node.key] = {[&](LaunchScope& scope) { return scope.value(first, node.key); }, first.position};
    }
    if (std::ranges::any_of(signature.parameters, is_open)) {
      for (const auto& [name, entry] : first_configuration(function.function(), evaluator_)) {
        if (!is_open(name)) continue;
        fallbacks[name] = Fallback::fixed(entry.value, entry.position);
        tuned.push_back(name);
      }
    }
    LaunchScope scope(file_, fallbacks, evaluator_);
    Launch launch = evaluate_launch(scope, signature);
    for (const std::string& name : tuned) launch.guesses.push_back({name, spell(scope.find(name)->value)});
    findings_.guesses = launch.guesses;
    return launch;
  }

  Program lower(const python::NamedFunction& function, Launch launch) {
    apply_globals(launch.globals);
    triton::Lowered lowered = triton::lower_kernel(function.function(), launch);
    for (Diagnostic& warning : lowered.warnings) findings_.diagnostics.push_back(std::move(warning));
    return {std::move(launch), std::move(lowered.kernel), std::move(lowered.abi)};
  }

  const Request& request_;
  Findings& findings_;
  python::SourceProvider sources_;
  python::Evaluator evaluator_;
  python::Module* module_ = nullptr;
  LaunchFile file_;
};

}  // namespace

Program load_program(const Request& request, Findings& findings) {
  findings = {};
  Loader loader(request, findings);
  try {
    Program program = loader.load();
    loader.report_sources();
    return program;
  } catch (...) {
    loader.report_sources();
    throw;
  }
}

}  // namespace tilescope::frontend
