#include "app/gui/models/definition_finder.h"

#include <utility>

#include "core/outline.h"

namespace tilescope::gui {

DefinitionFinder::DefinitionFinder(Session& session, const std::string& worker_program)
    : session_(session), worker_(worker_program, "definition") {
  worker_.finished.connect([this](const Report& report) { take(report); });
}

void DefinitionFinder::find(const SourcePosition& name) {
  JobRequest request{.kind = JobKind::Outline,
                     .file = session_.source().file,
                     .arch = session_.choices().arch,
                     .outline = {.name = name}};
  for (const Document& document : session_.documents()) request.unsaved[document.path()] = document.text();
  asked_at_ = session_.revision();
  worker_.submit(std::move(request));
}

void DefinitionFinder::cancel() {
  if (std::exchange(asked_at_, std::nullopt)) worker_.stop();
}

void DefinitionFinder::take(const Report& report) {
  if (std::exchange(asked_at_, std::nullopt) != session_.revision()) return;
  if (report.outline == nullptr) {
    const Diagnostic* error = first_error(report);
    return session_.noticed("No definition was found" + (error != nullptr ? ": " + error->message : "") + ".");
  }
  const Outline& answer = *report.outline;
  answer.definition.file.empty() ? session_.noticed(answer.why_undefined) : found(answer.definition);
}

}  // namespace tilescope::gui
