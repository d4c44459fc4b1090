#include "app/gui/views/editor_tabs.h"

#include <QBoxLayout>
#include <QLabel>

#include "app/gui/views/theme.h"
#include "core/file.h"

namespace tilescope::gui {

EditorTabs::EditorTabs(Session& session, Selection& selection, Runner& runner, ProfileHistory& profiles)
    : session_(session), selection_(selection), runner_(runner), profiles_(profiles) {
  QLabel* no_text = plain_label();
  no_text->setObjectName("faint");
  no_text->setAlignment(Qt::AlignCenter);
  no_text->setWordWrap(true);
  no_text->setText("A cubin has no text to edit.\nEnter in a listing opens the line's source, if the cubin names one.");
  (new QVBoxLayout(this))->addWidget(no_text);
  no_text->hide();
  const auto show_note = [this, no_text] {
    no_text->setVisible(count() == 0 && session_.source().language == Language::Cubin);
  };
  session.language_changed.connect(show_note);
  editor_added.connect([show_note](SourceEditor& /*editor*/) { show_note(); });
  session.opened.connect([this] {
    sought_kernel_.reset();
    qDeleteAll(editors());
  });
  session.document_added.connect([this](const Document& document) { add(document); });
  session.document_reloaded.connect([this](const Document& document) { editor(document.path())->load(document); });
  session.documents_changed.connect([this] { show_titles(); });
  for (Signal<>* change : {&session.documents_changed, &profiles.changed, &profiles.staleness_changed}) {
    change->connect([this] { show_heat(); });
  }
  session.results_changed.connect([this] { show_problems(); });
  session.compile_finished.connect([this] { seek_kernel(); });
  runner.finished.connect([this] { show_problems(); });
  selection.refreshed.connect([this] { show_selection(); });
  selection.picked.connect([this] {
    show_selection();
    if (!selection_.picked_in_editor()) reveal_selection();
  });
}

SourceEditor* EditorTabs::current() const { return static_cast<SourceEditor*>(currentWidget()); }

SourceEditor* EditorTabs::editor(const std::string& path) const {
  for (SourceEditor* candidate : editors()) {
    if (candidate->path() == path) return candidate;
  }
  return nullptr;
}

std::vector<SourceEditor*> EditorTabs::editors() const {
  std::vector<SourceEditor*> all;
  for (int i = 0; i < count(); ++i) all.push_back(static_cast<SourceEditor*>(widget(i)));
  return all;
}

void EditorTabs::go_to(const SourcePosition& position) {
  session_.add_document(position.file);
  SourceEditor* target = editor(position.file);
  setCurrentWidget(target);
  target->setFocus();
  if (position.line > 0) target->go_to(position.line - 1, position.column - 1);
}

void EditorTabs::set_wraps(bool wraps) {
  wraps_ = wraps;
  for (SourceEditor* shown : editors()) shown->setWrapMode(wraps ? CodeView::WrapWhitespace : CodeView::WrapNone);
}

void EditorTabs::add(const Document& document) {
  auto* added = new SourceEditor(document);
  added->picked.connect([this, added](int line) { selection_.pick_source(added->path(), line + 1); });
  added->edited.connect([this, added] { session_.edit(added->path(), added->contents()); });
  const bool is_source = document.path() == session_.report().source_file || document.path() == session_.source().file;
  // The source comes to the front, unless the launch file is being typed in.
  const bool to_front = count() == 0 || (is_source && !session_.document(current()->path())->modified());
  insertTab(is_source ? 0 : count(), added, QString());
  if (to_front) {
    setCurrentWidget(added);
    added->setFocus();
  }
  set_wraps(wraps_);
  show_titles();
  show_heat();
  editor_added(*added);
  if (!session_.compiling()) show_problems();
}

// A file may hold many kernels, so a new one is scrolled to, or else the error that kept it from compiling.
void EditorTabs::seek_kernel() {
  const bool just_opened = !sought_kernel_;
  if (std::exchange(sought_kernel_, session_.choices().kernel) == session_.choices().kernel) return;
  if (just_opened && !selection_.chain().empty()) return;  // The user was quicker.
  SourcePosition place;
  for (const std::string& stage : session_.main_build().stage_names()) {
    const StageOutput* output = session_.main_build().stage(stage);
    for (size_t i = 0; output != nullptr && i < output->listing.lines.size() && place.line < 1; ++i) {
      place = output->listing.lines[i].source;
    }
  }
  if (const Diagnostic* error = first_error(session_.report()); error != nullptr && error->position.line > 0) {
    place = error->position;
  }
  SourceEditor* holder = editor(place.file);
  if (holder == nullptr || place.line < 1) return;
  if (just_opened) setCurrentWidget(holder);
  holder->put_at_top(std::max(0, place.line - 3));
  holder->go_to(place.line - 1);
}

void EditorTabs::show_titles() {
  for (SourceEditor* shown : editors()) {
    const Document& document = *session_.document(shown->path());
    const char* state = document.read_only() ? " (read-only)" : document.modified() ? " •" : "";
    setTabText(indexOf(shown), plain_title(to_qt(file_name_of(document.path()) + state)));
    setTabToolTip(indexOf(shown), plain_tooltip(to_qt(document.path())));
  }
}

void EditorTabs::show_problems() {
  if (session_.compiling()) return;
  for (SourceEditor* shown : editors()) shown->show_diagnostics(runner_.problems());
}

void EditorTabs::show_heat() {
  const RecordPointer& record = profiles_.shown();
  for (SourceEditor* shown : editors()) {
    const Document* document = session_.document(shown->path());
    shown->set_notes(record != nullptr && document != nullptr ? notes_on_document(*record, *document) : LineNotes());
    shown->set_heat_stale(profiles_.stale());
  }
}

void EditorTabs::show_selection() {
  for (SourceEditor* shown : editors()) shown->set_highlight(selection_.in_document(shown->path()));
}

void EditorTabs::reveal_selection() {
  for (SourceEditor* shown : editors()) shown->reveal_highlight();
  for (const SourcePosition& position : selection_.chain()) {
    if (SourceEditor* holder = editor(position.file); holder != nullptr && position.line > 0) {
      if (current()->highlight().related.empty() && current()->highlight().exact.empty()) setCurrentWidget(holder);
      return;
    }
  }
}

}  // namespace tilescope::gui
