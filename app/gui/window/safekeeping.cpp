// What keeps unsaved edits safe: the journal, and the question when another program changes their file.

#include <QPushButton>
#include <QToolBar>

#include "app/gui/models/recovery.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

void settle_conflict(MainWindow& window, bool takes_disk) {
  Session& session = window.session();
  if (session.conflicts().empty()) return;
  const std::string path = *session.conflicts().begin();
  window.attempt([&] {
    session.accept_disk(path);
    if (takes_disk) window.editors().editor(path)->replace_contents(std::string(session.document(path)->saved_text()));
  });
}

// A bar and not a dialog, which would come up in mid-word and take the next keys for an answer.
void add_conflict_bar(MainWindow& window) {
  auto* bar = new QToolBar("Changed on disk");
  bar->setObjectName("conflict-bar");
  bar->setMovable(false);
  auto* question = new ElidedLabel;
  question->setObjectName("conflict");
  bar->addWidget(question);
  for (const bool takes_disk : {true, false}) {
    auto* button = new QPushButton(takes_disk ? "L&oad the File" : "Keep &My Edits");
    button->setObjectName(takes_disk ? "load-disk" : "keep-mine");
    button->setToolTip(takes_disk ? "Undo brings your edits back" : "A save will then replace the other change");
    button->setFocusPolicy(Qt::TabFocus);
    QObject::connect(button, &QPushButton::clicked, bar,
                     [&window, takes_disk] { settle_conflict(window, takes_disk); });
    bar->addWidget(button);
  }
  const auto repaint = [bar] {
    bar->setStyleSheet("QToolBar { background: " + theme().wash(Tone::Warning).name() + " }");
  };
  follow_theme(bar, repaint);
  repaint();
  window.addToolBarBreak();
  window.addToolBar(bar);
  bar->hide();
  window.session().documents_changed.connect([&conflicts = window.session().conflicts(), bar, question] {
    bar->setVisible(!conflicts.empty());
    if (conflicts.empty()) return;
    question->setText(
        to_qt("Another program has changed " + file_name_of(*conflicts.begin()) + ", which has unsaved edits here."));
  });
}

}  // namespace

void install_safekeeping(MainWindow& window) {
  add_conflict_bar(window);
  window.resumed.connect([&window] {
    Recovery& recovery = window.make<Recovery>(window.session());
    window.closing.connect([&recovery] { recovery.discard(); });
  });
}

}  // namespace tilescope::gui
