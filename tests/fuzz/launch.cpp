// A launch file, and after each zero byte a `--set`. The kernel takes whatever the file gives it, so that every
// expression is evaluated, and no source is opened.

#include "compiler/frontend/launch_evaluation.h"
#include "core/launch_file_text.h"
#include "core/toml_edits.h"
#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {
namespace {

using namespace frontend;

constexpr const char* kPath = "/fuzz/launch.toml";

void evaluate(std::string_view text, std::string_view settings) {
  LaunchFile file = parse_launch_file(kPath, text);
  if (file.source.ends_with(".cu")) file.language = Language::Cuda;
  if (file.source.find("cutile") != std::string::npos) file.language = Language::CuTile;
  const KernelSignature kernel{"kernel", file.args.keys(), file.globals.keys()};
  while (!settings.empty()) {
    apply_setting(file, std::string(take_until(settings, '\0')), kernel.parameters, kernel.module_names);
  }
  check_names(file, kernel);
  python::SourceProvider sources;
  python::Evaluator evaluator(sources);
  const Fallbacks none;
  LaunchScope scope(file, none, evaluator);
  launch_file_text(evaluate_launch(scope, kernel), kPath);
}

/// As the window's launch form does, with a reader of its own. The input's length chooses the entry.
void edit(std::string_view text) {
  std::optional<TomlDocument> document = TomlDocument::parse(std::string(text));
  if (!document || document->root.children.empty()) return;
  TomlPath path;
  for (const TomlValue* at = &document->root; at->kind == TomlValue::Kind::Table && !at->children.empty();) {
    at = &at->children[text.size() / (path.size() + 1) % at->children.size()];
    path.push_back(at->key);
  }
  document->path_at(document->line_of(*document->find(path)), 1);
  if (text.size() % 2 == 0) {
    remove_value(*document, path);
    check(document->find(path) == nullptr, "a removed entry is still there");
  } else {
    set_value(*document, path, *parse_toml_value("[1, 'n']"));
    remove_guess_mark(*document, path);
    check(document->find(path) != nullptr && document->find(path)->children.size() == 2, "an entry was not set");
  }
}

}  // namespace

void try_input(std::string_view input) {
  const std::string_view text = take_until(input, '\0');
  accepts([&] { evaluate(text, input); });
  accepts([&] { edit(text); });
}

}  // namespace tilescope::fuzz
