#include "app/gui/views/code_view.h"

#include <Qsci/qscicommandset.h>

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <algorithm>

#include "app/gui/views/find_bar.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

/// A scroll bar that shows where in the whole text the lit lines are.
class MarkedScrollBar : public QScrollBar {
 public:
  explicit MarkedScrollBar(const CodeView& view) : QScrollBar(Qt::Vertical), view_(view) {}

 protected:
  void paintEvent(QPaintEvent* event) override {
    QScrollBar::paintEvent(event);
    QPainter painter(this);
    for (const Overview& overview : view_.overviews())
      paint_marks(painter, overview.lines, overview.color, width() / 2);
    paint_marks(painter, view_.heat().hottest_lines(), theme().heat_color(1, view_.heat().stale()), width() * 2 / 3);
    paint_marks(painter, view_.highlight().related, theme().related_mark, width() / 3);
    paint_marks(painter, view_.highlight().exact, theme().exact_mark, width());
  }

 private:
  void paint_marks(QPainter& painter, const std::vector<int>& lines, const QColor& color, int mark_width) const {
    const double scale = static_cast<double>(height() - 2) / std::max(view_.lines(), pageStep());
    int painted = -1;
    for (const int line : lines) {
      const int y = static_cast<int>((line + 0.5) * scale);
      if (std::exchange(painted, y) != y) painter.fillRect(0, y, mark_width, 2, color);
    }
  }

  const CodeView& view_;
};

}  // namespace

CodeView::CodeView(QWidget* parent) : QsciScintilla(parent) {
  setUtf8(true);
  setFrameShape(QFrame::NoFrame);
  setTabWidth(4);
  setMarginWidth(1, 0);
  send(SCI_SETMARGINLEFT, 0, 6);
  send(SCI_SETEXTRAASCENT, 1);
  send(SCI_SETEXTRADESCENT, 1);
  setScrollWidth(1);
  setScrollWidthTracking(true);
  resetSelectionForegroundColor();
  replaceVerticalScrollBar(new MarkedScrollBar(*this));
  for (const int marker : {kRelatedMarker, kExactMarker}) markerDefine(Background, marker);
  // These keys belong to the window's menus.
  for (const QKeyCombination key : {Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Minus, Qt::CTRL | Qt::Key_Slash}) {
    if (QsciCommand* command = standardCommands()->boundTo(key.toCombined())) command->setKey(0);
  }
  set_colors();
  follow_theme(this, [this] { apply_theme(); });

  connect(this, &QsciScintillaBase::SCN_STYLENEEDED, this, [this](int position) { style_up_to(position); });
  connect(this, &QsciScintillaBase::SCN_ZOOM, this, [this] { fit_margin(); });
  connect(this, &QsciScintilla::linesChanged, this, [this] { fit_margin(); });
  connect(this, &QsciScintilla::cursorPositionChanged, this, [this] {
    if (caret_line() != picked_line_) pick_caret_line();
  });
}

void CodeView::apply_theme() { set_colors(); }

void CodeView::set_colors() {
  setCaretForegroundColor(theme().text);
  setSelectionBackgroundColor(theme().text_selection);
  setMarkerBackgroundColor(theme().related_line, kRelatedMarker);
  setMarkerBackgroundColor(theme().exact_line, kExactMarker);
  if (lexer() == nullptr) set_syntax(syntax_);
}

void CodeView::set_syntax(Syntax syntax) {
  syntax_ = syntax;
  setFont(code_font());
  setColor(theme().text);
  setPaper(theme().paper);
  send(SCI_STYLECLEARALL);
  for (int style = 0; style <= static_cast<int>(Token::Predicate); ++style) {
    SendScintilla(SCI_STYLESETFORE, style, theme().token(static_cast<Token>(style)));
  }
  style_margins();
}

void CodeView::set_numbered(bool numbered) {
  numbered_ = numbered;
  fit_margin();
}

void CodeView::style_margins() {
  setMarginsFont(code_font());
  setMarginsForegroundColor(theme().faint_text.lighter(theme().dark ? 75 : 135));
  setMarginsBackgroundColor(theme().paper);
  fit_margin();
}

void CodeView::fit_margin() {
  heat_.fit();
  if (!numbered_) return setMarginWidth(0, 0);
  setMarginWidth(0, QString::number(std::max(lines(), 10) * 10));
}

void CodeView::style_up_to(int position) {
  const long start = send(SCI_POSITIONFROMLINE, send(SCI_LINEFROMPOSITION, send(SCI_GETENDSTYLED)));
  const long end = send(SCI_POSITIONFROMLINE, send(SCI_LINEFROMPOSITION, position) + 1);
  if (end <= start) return;
  const QByteArray text = bytes(static_cast<int>(start), static_cast<int>(end));
  const std::string tokens = classify(syntax_, std::string_view(text.data(), end - start));
  send(SCI_STARTSTYLING, start);
  SendScintilla(SCI_SETSTYLINGEX, tokens.size(), tokens.data());
}

void CodeView::replace_text(const std::string& text) {
  const int top = firstVisibleLine();
  const long left = send(SCI_GETXOFFSET);
  const int caret = caret_line();
  const bool read_only = isReadOnly();
  set_highlight({});
  setReadOnly(false);
  send(SCI_SETUNDOCOLLECTION, 0);
  send(SCI_CLEARALL);
  SendScintilla(SCI_APPENDTEXT, text.size(), text.data());
  send(SCI_SETUNDOCOLLECTION, 1);
  setReadOnly(read_only);
  place_caret(caret);
  setFirstVisibleLine(top);
  send(SCI_SETXOFFSET, left);
  fit_margin();
}

void CodeView::place_caret(int line) {
  picked_line_ = std::clamp(line, 0, lines() - 1);
  send(SCI_SETEMPTYSELECTION, send(SCI_POSITIONFROMLINE, picked_line_));
}

void CodeView::set_overviews(std::vector<Overview> overviews) {
  overviews_ = std::move(overviews);
  verticalScrollBar()->update();
}

void CodeView::set_notes(LineNotes notes) {
  heat_.set_notes(std::move(notes));
  verticalScrollBar()->update();
}

void CodeView::set_heat_stale(bool stale) {
  heat_.set_stale(stale);
  verticalScrollBar()->update();
}

void CodeView::set_highlight(Highlight highlight) {
  highlight_ = std::move(highlight);
  for (const int marker : {kRelatedMarker, kExactMarker}) markerDeleteAll(marker);
  // Each marker would otherwise send a notification of its own.
  const long events = send(SCI_GETMODEVENTMASK);
  send(SCI_SETMODEVENTMASK, 0);
  for (const int line : highlight_.related) send(SCI_MARKERADD, line, kRelatedMarker);
  for (const int line : highlight_.exact) send(SCI_MARKERADD, line, kExactMarker);
  send(SCI_SETMODEVENTMASK, events);
  verticalScrollBar()->update();
}

bool CodeView::shows_line(int line) const {
  const long row = send(SCI_VISIBLEFROMDOCLINE, line) - firstVisibleLine();
  return row >= 0 && row < send(SCI_LINESONSCREEN);
}

void CodeView::put_at_top(int line) {
  send(SCI_ENSUREVISIBLE, line);  // Which finishes any wrapping that is pending.
  setFirstVisibleLine(static_cast<int>(send(SCI_VISIBLEFROMDOCLINE, line)));
}

void CodeView::reveal_highlight() {
  const std::vector<int>& best = highlight_.exact.empty() ? highlight_.related : highlight_.exact;
  const std::optional<int> hottest = heat_.hottest_of(best);
  if (hottest && !shows_line(*hottest)) return scroll_to(*hottest);
  if (best.empty() || std::ranges::any_of(best, [this](int line) { return shows_line(line); })) return;
  scroll_to(best.front());
}

void CodeView::step_highlight(bool forward) {
  const std::vector<int>& lit = highlight_.related;
  if (lit.empty()) return;
  const long top = send(SCI_DOCLINEFROMVISIBLE, firstVisibleLine());
  if (forward) {
    const auto next = std::ranges::lower_bound(lit, top + send(SCI_LINESONSCREEN));
    scroll_to(next != lit.end() ? *next : lit.front());
  } else {
    const auto next = std::ranges::lower_bound(lit, top);
    scroll_to(next != lit.begin() ? *(next - 1) : lit.back());
  }
}

void CodeView::scroll_to(int line) {
  setFirstVisibleLine(static_cast<int>(std::max(0L, send(SCI_VISIBLEFROMDOCLINE, line) - send(SCI_LINESONSCREEN) / 4)));
}

int CodeView::caret_line() const { return static_cast<int>(send(SCI_LINEFROMPOSITION, send(SCI_GETCURRENTPOS))); }

void CodeView::go_to(int line, int column) {
  line = std::clamp(line, 0, lines() - 1);
  if (!shows_line(line)) scroll_to(line);
  const long end = send(SCI_GETLINEENDPOSITION, line);
  const long start = send(SCI_POSITIONFROMLINE, line);
  const long position = send(SCI_POSITIONRELATIVE, start, std::clamp<long>(column, 0, end - start));
  send(SCI_GOTOPOS, std::clamp(position, start, end));
  pick_caret_line();
}

void CodeView::pick_caret_line() {
  picked_line_ = caret_line();
  picked(picked_line_);
}

FindBar& CodeView::find_bar() {
  if (find_bar_ == nullptr) find_bar_ = new FindBar(*this);
  return *find_bar_;
}

void CodeView::mousePressEvent(QMouseEvent* event) {
  QsciScintilla::mousePressEvent(event);
  // The caret may not have moved, while the pick had moved to another view.
  if (event->button() == Qt::LeftButton) pick_caret_line();
}

void CodeView::paintEvent(QPaintEvent* event) {
  QsciScintilla::paintEvent(event);
  heat_.paint();
}

bool CodeView::viewportEvent(QEvent* event) {
  const auto* help = event->type() == QEvent::ToolTip ? static_cast<QHelpEvent*>(event) : nullptr;
  const QString tip = help != nullptr ? heat_.tip_at(help->pos()) : QString();
  if (tip.isEmpty()) return QsciScintilla::viewportEvent(event);
  const int row = textHeight(0);
  const QRect line(0, help->pos().y() / row * row, viewport()->width(), row);
  QToolTip::showText(help->globalPos(), plain_tooltip(tip), viewport(), line);
  return true;
}

void CodeView::resizeEvent(QResizeEvent* event) {
  QsciScintilla::resizeEvent(event);
  if (find_bar_ != nullptr) find_bar_->place();
}

}  // namespace tilescope::gui
