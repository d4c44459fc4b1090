#pragma once

#include <Qsci/qsciscintilla.h>

#include "app/gui/models/selection.h"
#include "app/gui/models/signal.h"
#include "app/gui/models/syntax.h"
#include "app/gui/views/heat_margin.h"

namespace tilescope::gui {

class FindBar;

/// Lines to point out in the scroll bar.
struct Overview {
  QColor color;
  std::vector<int> lines;
};

/// What the editor and the listings share: colours, lit lines, picking and searching. Lines count from 0.
class CodeView : public QsciScintilla {
 public:
  explicit CodeView(QWidget* parent = nullptr);

  void set_syntax(Syntax syntax);
  void set_numbered(bool numbered);

  const Highlight& highlight() const { return highlight_; }
  void set_highlight(Highlight highlight);
  const std::vector<Overview>& overviews() const { return overviews_; }
  /// Scrolls to the hottest of the best lit lines. With no heat, it scrolls only if none of them is in view.
  void reveal_highlight();
  /// Scrolls to the next or previous run of lit lines that is out of view, wrapping round.
  void step_highlight(bool forward);
  bool shows_line(int line) const;
  void put_at_top(int line);

  const HeatMargin& heat() const { return heat_; }
  /// What a profile says of these lines. It must be set again after each change of the text.
  void set_notes(LineNotes notes);
  void set_heat_stale(bool stale);

  int caret_line() const;
  /// Moves the caret there as the user would, so that the line is picked.
  void go_to(int line, int column = 0);

  FindBar& find_bar();

  Signal<int> picked;

 protected:
  static constexpr int kRelatedMarker = 1;
  static constexpr int kExactMarker = 2;  ///< Where two markers meet, Scintilla paints the higher number.

  /// Takes its colours from the theme, again.
  virtual void apply_theme();
  void set_overviews(std::vector<Overview> overviews);
  /// Moves the caret and picks nothing.
  void place_caret(int line);
  void scroll_to(int line);
  /// Replaces the text and keeps the scroll position. Picks nothing.
  void replace_text(const std::string& text);
  void style_margins();
  long send(unsigned message, long first = 0, long second = 0) const {
    return SendScintilla(message, static_cast<unsigned long>(first), second);
  }

  void mousePressEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  void style_up_to(int position);
  void fit_margin();
  void set_colors();
  void pick_caret_line();

  Syntax syntax_ = Syntax::Plain;
  bool numbered_ = true;
  Highlight highlight_;
  std::vector<Overview> overviews_;
  HeatMargin heat_{*this};
  int picked_line_ = 0;
  FindBar* find_bar_ = nullptr;
};

}  // namespace tilescope::gui
