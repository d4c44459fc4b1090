#include "app/gui/views/find_bar.h"

#include <Qsci/qsciscintilla.h>

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>

#include "app/gui/views/theme.h"

namespace tilescope::gui {

FindBar::FindBar(QsciScintilla& view) : QFrame(&view), view_(view), input_(new QLineEdit), missing_(plain_label()) {
  setObjectName("find-bar");
  setAttribute(Qt::WA_NoMousePropagation);
  input_->setPlaceholderText("Find");
  input_->setToolTip("Enter: next. Shift+Enter: previous. Esc: close.");
  set_badge(missing_, "No match", Tone::Bad);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(4, 4, 4, 4);
  row->addWidget(input_);
  row->addWidget(missing_);
  missing_->hide();
  connect(input_, &QLineEdit::textEdited, this, [this] { search(true, true); });
}

void FindBar::open() {
  const QString selected = view_.selectedText();
  if (!selected.isEmpty() && !selected.contains('\n')) input_->setText(selected);
  place();
  show();
  input_->selectAll();
  input_->setFocus();
}

void FindBar::find_next(bool forward) {
  if (input_->text().isEmpty()) return open();
  search(forward, !forward);
}

void FindBar::place() {
  const int room = view_.viewport()->width();
  resize(std::min(260, room - 8), sizeHint().height());
  move(room - width() - 4, 4);
}

void FindBar::search(bool forward, bool from_selection_start) {
  const QString text = input_->text();
  const long position = view_.SendScintilla(from_selection_start ? QsciScintilla::SCI_GETSELECTIONSTART
                                                                 : QsciScintilla::SCI_GETSELECTIONEND);
  int line = 0;
  int index = 0;
  view_.lineIndexFromPosition(static_cast<int>(position), &line, &index);
  const bool match_case = text != text.toLower();
  missing_->setVisible(!text.isEmpty() && !view_.findFirst(text, false, match_case, false, true, forward, line, index));
}

// No key is passed on: the view behind would take it as typing.
void FindBar::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
    find_next(!event->modifiers().testFlag(Qt::ShiftModifier));
  } else if (event->key() == Qt::Key_Escape) {
    view_.setFocus();
    hide();
  }
}

}  // namespace tilescope::gui
