#include "compiler/frontend/frontend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "compiler/frontend/configurations.h"
#include "compiler/frontend/cutile/lower.h"
#include "compiler/frontend/foreign_launch.h"
#include "compiler/frontend/guess.h"
#include "compiler/frontend/kernel_choice.h"
#include "compiler/frontend/kernels.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/frontend/source_hints.h"
#include "compiler/frontend/triton/lower.h"
#include "compiler/python/probes.h"
#include "compiler/python/recovery.h"
#include "core/file.h"
#include "core/launch_file_text.h"

namespace tilescope::frontend {
namespace {

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

/// Triton stands for any Python file.
Language language_by_name(const std::string& path, const SourcePosition& named_at) {
  const std::string extension = extension_of(path);
  if (extension == ".py") return Language::Triton;
  if (extension == ".cu") return Language::Cuda;
  if (extension == ".ll") return Language::Llvm;
  if (extension == ".ptx") return Language::Ptx;
  if (extension == ".cubin") return Language::Cubin;
  constexpr std::string_view kWanted = "a kernel source (.py, .cu, .ll, .ptx, .cubin) or a launch file (.toml)";
  if (is_folder(path)) {
    throw InputError("file", fmt::format("{} is a folder; name {} in it", path, kWanted), named_at);
  }
  throw InputError("unsupported", fmt::format("{} is not a kernel source; give {}", file_name_of(path), kWanted),
                   named_at);
}

class Loader {
 public:
  /// `installed`: another compiler will build the kernel, and be the judge of it.
  Loader(const Request& request, bool installed, Findings& findings)
      : request_(request),
        installed_(installed),
        findings_(findings),
        sources_(request.unsaved),
        evaluator_(sources_) {}

  Language language() {
    open();
    if (file_.language != Language::Triton) return file_.language;
    const std::string& text = read(file_.source, file_.source_position);
    const auto mentions = [&](std::string_view words) { return text.find(words) != std::string::npos; };
    if (mentions("cuda.tile") || mentions("import tile") || mentions("ct.kernel") || !mentions("triton")) find_kernel();
    return file_.language;
  }

  /// After a failure. Half-typed cuTile is still cuTile.
  Language likely_language() const {
    try {
      const Language language = language_by_name(findings_.source, {});
      const auto source = sources_.files_read().find(findings_.source);
      const auto mentions = [&](std::string_view words) {
        return source != sources_.files_read().end() && source->second.find(words) != std::string::npos;
      };
      return language == Language::Triton && mentions("@ct.kernel") && !mentions("triton.jit") ? Language::CuTile
                                                                                               : language;
    } catch (const InputError&) {
      return Language::Triton;
    }
  }

  Resolved load() {
    open();
    if (file_.language != Language::Triton) return {load_foreign()};
    if (!find_kernel()) return {read_foreign_launch(file_, request_, evaluator_, findings_)};

    if (installed_ && request_.kernel.find('@') != std::string::npos) {
      throw InputError("unsupported", "an installed toolchain finds a kernel by its name alone; rename this one",
                       choice_->kernel().function().definition->position());
    }
    KernelSignature signature = signature_of(choice_->kernel(), evaluator_, choice_->module());
    for (const std::string& setting :
         expand_configuration(request_.settings, choice_->kernel(), findings_.diagnostics)) {
      apply_setting(file_, setting, signature.parameters, signature.module_names);
    }
    // A global may decide which of several definitions holds.
    apply_plain_globals();
    const python::NamedFunction function = choice_->kernel();
    signature = signature_of(function, evaluator_, choice_->module());
    findings_.configurations = list_configurations(function);
    check_names(file_, signature);

    const InductorLaunch inductor = read_inductor_launch(function, evaluator_, *outer_);
    const Subject subject{file_, function, signature, inductor, evaluator_, choice_->module()};
    const Lowering lowering = [&](Launch launch) { return lower(function, std::move(launch)); };
    Attempt attempt =
        file_.path.empty() ? guess_program(subject, lowering, findings_) : attempt_file(subject, lowering);
    findings_.guesses = attempt.launch.guesses;
    offer_configurations(function, findings_);
    for (Diagnostic& warning : python::syntax_warnings(*outer_)) {
      if (warning.position != attempt.error.position) findings_.diagnostics.push_back(std::move(warning));
    }
    if (!attempt.program && !installed_) throw InputError(attempt.error);
    if (!attempt.program) note_not_interpreted(attempt.error);
    return {std::move(attempt.launch), std::move(attempt.program), choice_->string_position()};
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

  void note_not_interpreted(const Diagnostic& cause) {
    // What is unsupported needs no cure when another compiler builds it.
    const size_t end = cause.code == "unsupported" ? cause.message.find("; ") : std::string::npos;
    note(Severity::Note, "not-interpreted",
         "this kernel cannot be interpreted, to run on the CPU or to be its own reference: " +
             cause.message.substr(0, end),
         cause.position);
  }

  void open() {
    const std::string path = absolute_path(request_.file);
    if (extension_of(path) == ".toml") {
      findings_.launch_file = path;
      file_ = parse_launch_file(path, read(path, {}));
    } else {
      open_source(path);
    }
    findings_.source = file_.source;
    file_.language = language_by_name(file_.source, file_.source_position);
    file_.installed = installed_;
  }

  void check_readable(const std::string& path, const SourcePosition& named_at) {
    if (language_by_name(path, named_at) != Language::Cubin) {
      read(path, named_at);
    } else if (!is_file(path)) {
      read_file(path, named_at);
    }
  }

  void open_source(const std::string& path) {
    language_by_name(path, {});
    findings_.source = file_.source = path;
    check_readable(path, {});
    const std::string beside = launch_file_beside(path);
    if (!sources_.is_file(beside)) return;
    findings_.launch_file = beside;
    LaunchFile file = parse_launch_file(beside, read(beside, {}));
    if (file.source == path || is_same_file(file.source, path)) {
      file_ = std::move(file);
      file_.source = path;
      return;
    }
    findings_.launch_file.clear();
    note(Severity::Warning, "launch-ignored",
         fmt::format("{} is not used, because its source is {}", file_name_of(beside), file.source),
         file.source_position);
  }

  Launch load_foreign() {
    if (!installed_) {
      throw InputError(
          "unsupported",
          fmt::format("{} is neither Triton nor cuTile, which is all that the embedded compiler builds; {}",
                      file_name_of(file_.source),
                      file_.language == Language::Cuda ? "use --toolchain nvrtc" : "leave out --toolchain"),
          file_.source_position);
    }
    check_readable(file_.source, file_.source_position);
    return read_foreign_launch(file_, request_, evaluator_, findings_);
  }

  /// Chooses the kernel of a Python file. False if only running the file would show it, which an installed toolchain
  /// may do.
  bool find_kernel() {
    read(file_.source, file_.source_position);
    outer_ = &evaluator_.load(file_.source);
    choice_.emplace(request_, file_, evaluator_, *outer_, findings_);
    python::set_target(*outer_, request_.sm);
    apply_plain_globals();
    python::note_foreign_writes(*outer_);
    const std::string wanted = choice_->locate();
    if (&choice_->module() != outer_) apply_plain_globals();
    const std::optional<python::NamedFunction> found = choice_->confirm();
    if (!found) return false;
    if (cutile_decorator(found->function()) != nullptr) file_.language = Language::CuTile;
    if (file_.kernel && file_.kernel->text != wanted) drop_launch_file();
    return true;
  }

  /// The launch file is for another kernel. Only its plain globals, which belong to the module, still apply.
  void drop_launch_file() {
    note(Severity::Note, "launch-ignored",
         fmt::format("{} launches {}, so the launch of {} is guessed", file_name_of(file_.path), file_.kernel->text,
                     findings_.kernel),
         file_.kernel->position);
    LaunchFile rest{.source = file_.source, .language = file_.language, .installed = installed_};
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
      evaluator_.override_global(choice_->module(), global.name, to_python(global.value, global.name));
    }
  }

  /// Early, because defaults and decorators may depend on them.
  void apply_plain_globals() { apply_globals(plain_globals()); }

  /// Fills the file's gaps as Triton would: by heuristics and defaults, then by tuning, of which the first choice is
  /// taken as a guess.
  Launch evaluate(const Subject& subject) {
    const python::Function& function = subject.kernel.function();
    const KernelSignature& signature = subject.signature;
    Fallbacks fallbacks = subject.inductor.stated;
    fallbacks.merge(supplied_arguments(function));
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
      NamedValues configuration = subject.inductor.likely;
      configuration.merge(first_configuration(function, evaluator_));
      for (const auto& [name, entry] : configuration) {
        if (!is_open(name)) continue;
        fallbacks[name] = Fallback::fixed(entry.value, entry.position);
        tuned.push_back(name);
      }
    }
    LaunchScope scope(file_, fallbacks, evaluator_);
    Launch launch = evaluate_launch(scope, signature);
    for (const std::string& name : tuned) launch.guesses.push_back({name, spell(scope.find(name)->value)});
    add_marked_guesses(scope, launch);
    check_heuristics(function, scope, findings_.diagnostics);
    findings_.guesses = launch.guesses;
    return launch;
  }

  void add_marked_guesses(LaunchScope& scope, Launch& launch) const {
    for (const Node* section : {&file_.args, &file_.lets, &file_.options}) {
      for (const Node& entry : section->children) {
        if (!file_.is_guess(entry) || std::ranges::count(launch.guesses, entry.key, &Guess::name) > 0) continue;
        launch.guesses.push_back({entry.key, spell(scope.entry(entry).value)});
      }
    }
    if (file_.is_guess(*file_.grid)) launch.guesses.push_back({"grid", spell_grid(launch.grid)});
  }

  Attempt attempt_file(const Subject& subject, const Lowering& lowering) {
    Attempt attempt{evaluate(subject)};
    try {
      attempt.program = lowering(attempt.launch);
    } catch (const InputError& error) {
      attempt.error = error.diagnostic();
    }
    return attempt;
  }

  Program lower(const python::NamedFunction& named, Launch launch) {
    const python::Function& function = named.function();
    const bool is_cutile = file_.language == Language::CuTile;
    if (!is_cutile && !function.is_jit()) {
      throw InputError("unsupported",
                       fmt::format("the embedded compiler builds only functions under @triton.jit, and {} is under "
                                   "@{}; use --toolchain triton",
                                   named.name, function.decorators.back().name),
                       function.definition->position());
    }
    apply_globals(launch.globals);
    try {
      triton::Lowered lowered =
          is_cutile ? cutile::lower_kernel(function, launch) : triton::lower_kernel(function, launch);
      if (is_cutile && !installed_) {
        launch.options.num_warps = cutile::choose_warps(function, launch, lowered.kernel, request_.sm);
      }
      // They are about the embedded compiler; another gives its own.
      if (installed_) lowered.warnings.clear();
      for (Diagnostic& warning : lowered.warnings) findings_.diagnostics.push_back(std::move(warning));
      return {std::move(launch), std::move(lowered.kernel), std::move(lowered.abi)};
    } catch (const InternalError& error) {
      if (installed_) throw InputError(error.diagnostic());
      throw;
    }
  }

  const Request& request_;
  bool installed_;
  Findings& findings_;
  python::SourceProvider sources_;
  python::Evaluator evaluator_;
  LaunchFile file_;
  python::Module* outer_ = nullptr;  ///< The source file.
  std::optional<KernelChoice> choice_;
};

Resolved load(const Request& request, bool installed, Findings& findings) {
  findings = {};
  const python::ProbedTriton probed(request.triton_folder);
  Loader loader(request, installed, findings);
  try {
    Resolved resolved = loader.load();
    loader.report_sources();
    return resolved;
  } catch (...) {
    loader.report_sources();
    throw;
  }
}

}  // namespace

Program load_program(const Request& request, Findings& findings) { return *load(request, false, findings).program; }

Resolved resolve_launch(const Request& request, Findings& findings) { return load(request, true, findings); }

Language language_of(const Request& request) {
  Findings findings;
  Loader loader(request, true, findings);
  try {
    return loader.language();
  } catch (const InputError&) {
    return loader.likely_language();
  }
}

}  // namespace tilescope::frontend
