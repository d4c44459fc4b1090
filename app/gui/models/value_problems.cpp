#include "app/gui/models/value_problems.h"

#include <utility>

namespace tilescope::gui {
namespace {

std::optional<ValueProblem> locate(const LaunchValues& values, Diagnostic diagnostic) {
  for (const auto& [name, expression] : values.overrides()) {
    const std::string origin = "--set " + name + "=" + expression + ": ";
    if (!diagnostic.message.starts_with(origin)) continue;
    diagnostic.message.erase(0, origin.size());
    return ValueProblem{values.path_of(name), diagnostic};
  }
  if (diagnostic.code == "no-launch") return ValueProblem{{"args"}, diagnostic};
  const Report& report = values.session().report();
  const SourcePosition& place = diagnostic.position;
  if (report.launch_file.empty() || place.file != report.launch_file) return std::nullopt;
  // The place is one in the text that was compiled, which may not be that on the screen.
  const SourceText* compiled = report.source(place.file);
  const std::optional<TomlDocument> document = TomlDocument::parse(compiled != nullptr ? compiled->text : "");
  const TomlPath path = document ? document->path_at(place.line, place.column) : TomlPath();
  return ValueProblem{path, diagnostic};
}

}  // namespace

void ValueProblems::note_edit(TomlPath path, uint64_t revision) {
  edited_ = std::move(path);
  edited_revision_ = revision;
}

void ValueProblems::take_report(const LaunchValues& values) {
  const Report& report = values.session().report();
  const Diagnostic* error = first_error(report);
  const std::string message = error != nullptr ? error->message : "";
  if (std::exchange(last_error_, message) != message) {
    blamed_ = values.session().revision() == edited_revision_ ? edited_ : TomlPath();
  }
  problems_.clear();
  for (const Diagnostic& diagnostic : report.diagnostics) {
    const std::optional<ValueProblem> placed = locate(values, diagnostic);
    const bool is_blamed = &diagnostic == error && !blamed_.empty();
    if (placed && !(is_blamed && placed->path.empty())) {
      problems_.push_back(*placed);
    } else if (is_blamed) {
      problems_.push_back({blamed_, diagnostic});
    }
  }
}

}  // namespace tilescope::gui
