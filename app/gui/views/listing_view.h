#pragma once

#include <QKeyEvent>

#include "app/gui/views/code_view.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {

/// Text that a compiler made.
class ListingView : public CodeView {
 public:
  ListingView() {
    CodeView::setReadOnly(true);
    set_numbered(false);
    send(SCI_SETMODEVENTMASK, 0);
  }

  /// Keeps the scroll position.
  void show_text(const std::string& text, Syntax syntax) {
    if (text == shown_ && syntax == this->syntax()) return;
    take_syntax(syntax, text.empty());
    shown_ = text;
    replace_text_at_once(shown_);
  }

  void set_stale(bool stale) {
    if (std::exchange(stale_, stale) != stale) set_paper();
  }

  /// The user wants the source of the picked line, and has pressed Enter.
  Signal<> source_wanted;
  /// With Shift: the kernel's own line that led to it.
  Signal<> call_wanted;

 protected:
  void take_syntax(Syntax syntax, bool is_empty) {
    if (syntax != this->syntax() || is_empty) setScrollWidth(1);  // It only ever grows by itself.
    if (syntax == this->syntax()) return;
    set_syntax(syntax);
    set_paper();
  }

  void apply_theme() override {
    CodeView::apply_theme();
    set_paper();
  }

  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) return CodeView::keyPressEvent(event);
    event->modifiers().testFlag(Qt::ShiftModifier) ? call_wanted() : source_wanted();
  }

 private:
  void set_paper() {
    const QColor& color = stale_ ? theme().stale_paper : theme().paper;
    for (int style = 0; style <= STYLE_LINENUMBER; ++style) SendScintilla(SCI_STYLESETBACK, style, color);
  }

  std::string shown_;
  bool stale_ = false;
};

}  // namespace tilescope::gui
