#include "app/gui/views/editor_tabs.h"

#include <QBoxLayout>
#include <QGuiApplication>
#include <QLabel>
#include <QMouseEvent>
#include <QTabBar>
#include <QToolButton>

#include "app/gui/models/settings.h"
#include "app/gui/views/theme.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

bool is_modifier(int key) { return key >= Qt::Key_Shift && key <= Qt::Key_ScrollLock; }

}  // namespace

EditorTabs::EditorTabs(Session& session, Selection& selection, Runner& runner, ProfileHistory& profiles)
    : session_(session),
      selection_(selection),
      runner_(runner),
      profiles_(profiles),
      wraps_(remembered("wrap") != std::vector<std::string>{"off"}),
      note_(paragraph()) {
  setMovable(true);
  setMinimumSize(220, 120);
  tabBar()->setFocusPolicy(Qt::NoFocus);
  tabBar()->installEventFilter(this);
  connect(this, &QTabWidget::tabBarClicked, this, [this](int index) {
    if (index >= 0 && QGuiApplication::mouseButtons() != Qt::MiddleButton) choose(index);
  });
  note_->setObjectName("faint");
  note_->setAlignment(Qt::AlignCenter);
  (new QVBoxLayout(this))->addWidget(note_);
  show_note();
  session.language_changed.connect([this] { show_note(); });
  session.opened.connect([this] { bring_up_file(); });
  session.document_closed.connect([this](const std::string& path) { remove(path); });
  session.document_added.connect([this](const Document& document) { add(document); });
  session.document_reloaded.connect([this](const Document& document) { editor(document.path())->load(document); });
  session.documents_changed.connect([this] { show_titles(); });
  for (Signal<>* change : {&session.documents_changed, &profiles.changed, &profiles.staleness_changed}) {
    change->connect([this] { show_heat(); });
  }
  session.results_changed.connect([this] { show_problems(); });
  session.revised.connect([this](int /*delay*/) {
    const std::string& kernel = session_.choices().kernel;
    if (std::exchange(awaited_kernel_, kernel) != kernel) user_has_caret_ = false;
  });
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

void EditorTabs::step(bool forward) {
  if (count() > 0) choose((currentIndex() + (forward ? 1 : count() - 1)) % count());
}

void EditorTabs::choose(int index) {
  setCurrentIndex(index);
  current()->setFocus();
  tab_chosen(std::string(current()->path()));
}

bool EditorTabs::eventFilter(QObject* watched, QEvent* event) {
  // Scintilla tells of a moved caret only when it next paints, and a compile may end before that.
  if (event->type() == QEvent::KeyPress && !is_modifier(static_cast<QKeyEvent*>(event)->key())) user_has_caret_ = true;
  const auto* click = event->type() == QEvent::MouseButtonRelease ? static_cast<QMouseEvent*>(event) : nullptr;
  const bool closes = watched == tabBar() && click != nullptr && click->button() == Qt::MiddleButton;
  if (const int index = closes ? tabBar()->tabAt(click->pos()) : -1; index >= 0) close_wanted(editors()[index]->path());
  return QTabWidget::eventFilter(watched, event);
}

void EditorTabs::bring_up_file() {
  just_opened_ = true;
  user_has_caret_ = false;
  awaited_kernel_ = session_.choices().kernel;
  for (const std::string& path : {session_.file(), session_.source().file}) {
    if (SourceEditor* own = editor(path)) setCurrentWidget(own);
  }
  if (current() != nullptr) current()->setFocus();
  for (SourceEditor* shown : editors()) shown->show_diagnostics({});
  show_selection();
}

void EditorTabs::remove(const std::string& path) {
  delete editor(path);
  std::erase_if(sought_kernels_, [this](const auto& sought) {
    return std::ranges::none_of(editors(), [&](auto* each) { return session_.home_of(each->path()) == sought.first; });
  });
  show_note();
}

void EditorTabs::show_note() {
  note_->setText(
      session_.source().language == Language::Cubin
          ? "A cubin has no text to edit.\nEnter in a listing opens the line's source, if the cubin names one."
      : session_.file().empty() ? "Open a kernel (Ctrl+O), drop one here, or pick an example."
                                : "");
  note_->setVisible(count() == 0);
}

void EditorTabs::set_wraps(bool wraps) {
  if (std::exchange(wraps_, wraps) != wraps) remember("wrap", {wraps ? "on" : "off"});
  for (SourceEditor* shown : editors()) shown->setWrapMode(wraps ? CodeView::WrapWhitespace : CodeView::WrapNone);
}

void EditorTabs::add(const Document& document) {
  auto* added = new SourceEditor(document);
  added->installEventFilter(this);
  added->picked.connect([this, added](int line) {
    user_has_caret_ = true;
    selection_.pick_source(added->path(), line + 1);
  });
  added->edited.connect([this, added] {
    user_has_caret_ = true;
    session_.edit(added->path(), added->contents());
    typed_in(added->path());
  });
  const bool is_source = document.path() == session_.report().source_file || document.path() == session_.source().file;
  // The source comes to the front, unless the launch file is being worked in.
  const bool to_front = count() == 0 || (is_source && !user_has_caret_);
  const bool takes_keyboard = count() == 0 || isAncestorOf(window()->focusWidget());
  const int launch_tab = indexOf(editor(session_.file()));
  insertTab(is_source && launch_tab >= 0 ? launch_tab : count(), added, QString());
  auto* close = new QToolButton;
  close->setObjectName("close-tab");
  close->setText("×");
  close->setToolTip("Close (Ctrl+W)");
  close->setFocusPolicy(Qt::NoFocus);
  // Later, since the button goes with its tab.
  connect(close, &QToolButton::clicked, added,
          [this, added] { QTimer::singleShot(0, this, [this, path = added->path()] { close_wanted(path); }); });
  tabBar()->setTabButton(indexOf(added), QTabBar::RightSide, close);
  show_note();
  if (to_front) setCurrentWidget(added);
  if (to_front && takes_keyboard) added->setFocus();
  set_wraps(wraps_);
  show_titles();
  show_heat();
  editor_added(*added);
  if (!session_.compiling()) show_problems();
}

// A file may hold many kernels, so a new one is scrolled to, or else the error that kept it from compiling.
void EditorTabs::seek_kernel() {
  const bool just_opened = std::exchange(just_opened_, false);
  const auto [sought, is_new] = sought_kernels_.try_emplace(session_.file());
  const bool is_other = std::exchange(sought->second, session_.choices().kernel) != session_.choices().kernel;
  if (just_opened && !selection_.chain().empty()) return;  // The user was quicker.
  if (user_has_caret_ || (!is_new && !is_other)) {
    if (just_opened && current() != nullptr) selection_.pick_source(current()->path(), current()->caret_line() + 1);
    return;
  }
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
    std::string name = file_name_of(document.path());
    if (std::ranges::count_if(editors(), [&](auto* each) { return file_name_of(each->path()) == name; }) > 1) {
      name = file_name_of(folder_of(document.path())) + "/" + name;
    }
    const QString title = plain_title(to_qt(name + state));
    if (tabText(indexOf(shown)) != title) setTabText(indexOf(shown), title);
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
