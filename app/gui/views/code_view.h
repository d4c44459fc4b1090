#pragma once

#include <Qsci/qsciscintilla.h>

#include "app/gui/models/selection.h"
#include "app/gui/models/signal.h"
#include "app/gui/models/syntax.h"
#include "app/gui/views/heat_margin.h"

namespace tilescope::gui {

class FindBar;
class TextLoader;

/// Lines to point out in the scroll bar.
struct Overview {
  QColor color;
  std::vector<int> lines;
};

/// What the editor and the listings share: colours, lit lines, picking and searching. Lines count from 0.
/// Only the lines in view are styled and marked, so a long text costs little more than a short one.
class CodeView : public QsciScintilla {
 public:
  explicit CodeView(QWidget* parent = nullptr);
  ~CodeView() override;

  Syntax syntax() const { return syntax_; }
  void set_syntax(Syntax syntax);
  void set_numbered(bool numbered);
  /// Gives them their styles now. That is otherwise left until they are in view.
  void style_lines(int first, int last);

  /// Whether a new text is on its way. The old one is then on show, and cannot be edited.
  virtual bool loading() const;
  void setReadOnly(bool read_only) override;
  /// A very long text is never wrapped.
  void setWrapMode(WrapMode mode) override;

  /// Scintilla's own announces a change of every line, with an annotation or not.
  void clearAnnotations();  // NOLINT(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

  /// `band_of` is asked for each line in view, and gives a band of ListingLook.
  void set_bands(std::function<int(int line)> band_of);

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

  /// The margin counts from 1, and also counts the lines that a filter hides.
  virtual int number_of(int line) const { return line + 1; }
  virtual int last_number() const { return lines(); }
  virtual void go_to_number(int number) { go_to(number - 1); }

  /// In a tooltip: what the instruction at the caret does. False if there is no note.
  bool show_note_at_caret();

  /// For painting: the first line that is at least partly in view, and the last.
  std::pair<int, int> lines_in_view() const;
  /// Where a line starts in the viewport.
  int top_of(int line) const;
  int margin_left(int margin) const;
  /// That of the text, at its zoom.
  QFont zoomed_font() const;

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
  /// Both replace the text, keep the scroll position and pick nothing. The first takes a long text in on another
  /// thread.
  void load_text(std::shared_ptr<const std::string> text, std::function<void()> loaded);
  void replace_text_at_once(const std::string& text);
  /// Keeps the text that is on show.
  void stop_loading();
  bool is_long() const { return is_long_; }
  void style_margins();
  void fit_margin();
  /// Plain text for a point of the viewport.
  virtual QString tip_at(const QPoint& point) const;
  long send(unsigned message, long first = 0, long second = 0) const {
    return SendScintilla(message, static_cast<unsigned long>(first), second);
  }

  void mousePressEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  void style_up_to(int position);
  void set_long(bool is_long);
  void keeping_place(const std::function<void()>& replace);
  void mark_lines_in_view();
  void paint_bands();
  std::string line_text(int line) const;
  void set_colors();
  void pick_caret_line();

  Syntax syntax_ = Syntax::Plain;
  bool numbered_ = true;
  Highlight highlight_;
  std::pair<int, int> marked_{0, -1};  ///< The lit lines from the first to the last of these have their markers.
  std::vector<int> marked_lines_;
  bool markers_moved_ = false;  ///< Lines have come or gone since they were marked.
  std::function<int(int)> band_of_;
  std::vector<Overview> overviews_;
  HeatMargin heat_{*this};
  int picked_line_ = 0;
  FindBar* find_bar_ = nullptr;

  std::unique_ptr<TextLoader> loader_;
  bool read_only_ = false;
  bool is_long_ = false;
  WrapMode wrap_mode_ = WrapNone;
  std::optional<int> awaited_top_;  ///< Asked for while loading, as is the caret's line and column.
  std::optional<std::pair<int, int>> awaited_caret_;
};

}  // namespace tilescope::gui
