#pragma once

#include <QKeyEvent>

#include "app/gui/views/code_view.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {

/// Text that a compiler made.
class ListingView : public CodeView {
 public:
  ListingView() {
    setReadOnly(true);
    set_numbered(false);
    send(SCI_SETMODEVENTMASK, 0);
  }

  /// Keeps the scroll position.
  void show_text(const std::string& text, Syntax syntax) {
    if (text == shown_ && syntax == syntax_) return;
    if (std::exchange(syntax_, syntax) != syntax || text.empty()) setScrollWidth(1);  // It only ever grows by itself.
    set_syntax(syntax);
    set_paper();
    shown_ = text;
    replace_text(shown_);
  }

  void set_stale(bool stale) {
    if (std::exchange(stale_, stale) != stale) set_paper();
  }

  /// The user wants the source of the picked line, and has pressed Enter.
  Signal<> source_wanted;

 protected:
  void apply_theme() override {
    CodeView::apply_theme();
    set_paper();
  }

  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return source_wanted();
    CodeView::keyPressEvent(event);
  }

 private:
  void set_paper() {
    const QColor& color = stale_ ? theme().stale_paper : theme().paper;
    for (int style = 0; style <= STYLE_LINENUMBER; ++style) SendScintilla(SCI_STYLESETBACK, style, color);
  }

  std::string shown_;
  Syntax syntax_ = Syntax::Plain;
  bool stale_ = false;
};

}  // namespace tilescope::gui
