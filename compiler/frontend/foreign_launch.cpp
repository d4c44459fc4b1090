#include "compiler/frontend/foreign_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/frontend/launch_evaluation.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

/// The instances of a template mostly take the same launch.
bool is_same_kernel(const std::string& a, const std::string& b) {
  return trim(a.substr(0, a.find('<'))) == trim(b.substr(0, b.find('<')));
}

/// The flags belong to the source, and stay.
LaunchFile without_launch(const LaunchFile& file) {
  LaunchFile rest{.source = file.source, .language = file.language, .installed = true};
  for (const Node& option : file.options.children) {
    if (option.key.ends_with("_flags")) rest.options.put(option);
  }
  return rest;
}

}  // namespace

Launch read_foreign_launch(LaunchFile file, const Request& request, python::Evaluator& evaluator, Findings& findings) {
  const std::string name = !request.kernel.empty() ? request.kernel : file.kernel ? file.kernel->text : "";
  findings.kernel = name;
  if (!name.empty() && findings.kernels.empty()) findings.kernels = {name};
  if (file.kernel && !is_same_kernel(file.kernel->text, name)) {
    findings.diagnostics.push_back({Severity::Note, "launch-ignored",
                                    fmt::format("{} launches {}, so only its flags are used for {}",
                                                file_name_of(file.path), file.kernel->text, name),
                                    file.kernel->position});
    findings.launch_file.clear();
    file = without_launch(file);
  }
  if (!is_tile_language(file.language) && !file.globals.children.empty()) {
    file.globals.fail(
        "[globals] is for Python sources; define a macro with nvrtc_flags = [\"-DNAME=1\"] under [options]");
  }

  const bool lists_arguments = !file.args.children.empty();
  for (const std::string& setting : request.settings) apply_setting(file, setting, file.args.keys(), {});
  // With no list to hold them against, new names can only be arguments, which the compiler will check.
  if (!lists_arguments) {
    for (const std::string& added : std::exchange(file.added_lets, {})) {
      if (const Node* node = file.lets.find(added)) file.args.put(*node);
      std::erase_if(file.lets.children, [&](const Node& node) { return node.key == added; });
    }
  }

  const KernelSignature signature{name.empty() ? "the kernel" : name, file.args.keys(), file.globals.keys()};
  check_names(file, signature);
  const Fallbacks none;
  LaunchScope scope(file, none, evaluator);
  Launch launch = evaluate_launch(scope, signature);
  launch.kernel = name;
  return launch;
}

}  // namespace tilescope::frontend
