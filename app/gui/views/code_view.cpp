#include "app/gui/views/code_view.h"

#include <Qsci/qscicommandset.h>

#include <QAccessibleWidget>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <algorithm>

#include "app/gui/models/instruction_notes.h"
#include "app/gui/views/bands.h"
#include "app/gui/views/find_bar.h"
#include "app/gui/views/text_loader.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

/// Scintilla takes in, or styles, this much in a few milliseconds.
constexpr long kLongTextBytes = 256 << 10;
/// How many lines on each side of those in view get their markers too.
constexpr int kMarkedReach = 60;
constexpr const char* kLongProperty = "long-text";

/// QScintilla's own interface counts the characters before the caret whenever anything moves, which in a long text
/// takes as long as several frames.
QAccessibleInterface* interface_for_long_text(const QString& /*class_name*/, QObject* object) {
  if (object == nullptr || !object->property(kLongProperty).toBool()) return nullptr;
  return new QAccessibleWidget(static_cast<QWidget*>(object), QAccessible::Document);
}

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
    if (scale <= 0) return;
    for (auto line = lines.begin(); line != lines.end();) {
      const int y = static_cast<int>((*line + 0.5) * scale);
      painter.fillRect(0, y, mark_width, 2, color);
      line = std::lower_bound(line + 1, lines.end(), static_cast<int>((y + 1) / scale));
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
  send(SCI_SETLAYOUTCACHE, SC_CACHE_PAGE);
  setScrollWidth(1);
  setScrollWidthTracking(true);
  resetSelectionForegroundColor();
  replaceVerticalScrollBar(new MarkedScrollBar(*this));
  for (const int marker : {kRelatedMarker, kExactMarker}) markerDefine(Background, marker);
  // These keys belong to the window's menus.
  for (const QKeyCombination key :
       {Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Minus, Qt::CTRL | Qt::Key_Slash, Qt::CTRL | Qt::Key_U,
        Qt::CTRL | Qt::SHIFT | Qt::Key_U, Qt::CTRL | Qt::Key_L, Qt::CTRL | Qt::SHIFT | Qt::Key_L}) {
    if (QsciCommand* command = standardCommands()->boundTo(key.toCombined())) command->setKey(0);
  }
  set_colors();
  follow_theme(this, [this] { apply_theme(); });

  connect(this, &QsciScintillaBase::SCN_STYLENEEDED, this, [this](int position) { style_up_to(position); });
  connect(this, &QsciScintillaBase::SCN_ZOOM, this, [this] { fit_margin(); });
  connect(this, &QsciScintilla::linesChanged, this, [this] {
    markers_moved_ = true;
    fit_margin();
  });
  connect(this, &QsciScintilla::cursorPositionChanged, this, [this] {
    if (caret_line() != picked_line_) pick_caret_line();
  });
}

CodeView::~CodeView() = default;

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
  setMarginWidth(0, QString::number(std::max(last_number(), 10) * 10));
}

// What lies far before the position is skipped, and gets its styles if it comes into view.
void CodeView::style_up_to(int position) {
  const long start = send(SCI_GETENDSTYLED);
  style_lines(static_cast<int>(send(SCI_LINEFROMPOSITION, position - start > kLongTextBytes ? position : start)),
              static_cast<int>(send(SCI_LINEFROMPOSITION, position)));
}

void CodeView::style_lines(int first, int last) {
  const long start = send(SCI_POSITIONFROMLINE, std::clamp(first, 0, lines()));
  const long end = send(SCI_POSITIONFROMLINE, std::clamp(last + 1, 0, lines()));
  if (end <= start) return;
  if (lexer() != nullptr) return recolor(static_cast<int>(start), static_cast<int>(end));
  const QByteArray text = bytes(static_cast<int>(start), static_cast<int>(end));
  const std::string tokens = classify(syntax_, std::string_view(text.data(), end - start));
  send(SCI_STARTSTYLING, start);
  SendScintilla(SCI_SETSTYLINGEX, tokens.size(), tokens.data());
}

bool CodeView::loading() const { return loader_ != nullptr && loader_->busy(); }

void CodeView::setReadOnly(bool read_only) {
  read_only_ = read_only;
  QsciScintilla::setReadOnly(read_only || CodeView::loading());
}

void CodeView::setWrapMode(WrapMode mode) {
  wrap_mode_ = mode;
  QsciScintilla::setWrapMode(is_long_ ? WrapNone : mode);
}

void CodeView::set_long(bool is_long) {
  if (std::exchange(is_long_, is_long) == is_long) return;
  setWrapMode(wrap_mode_);
  QAccessible::deleteAccessibleInterface(QAccessible::uniqueId(QAccessible::queryAccessibleInterface(this)));
  QAccessible::installFactory(interface_for_long_text);
  setProperty(kLongProperty, is_long);
}

void CodeView::clearAnnotations() {
  for (int line = 0, count = lines(); line < count; ++line) {
    if (send(SCI_ANNOTATIONGETLINES, line) > 0) QsciScintilla::clearAnnotations(line);
  }
}

void CodeView::load_text(std::shared_ptr<const std::string> text, std::function<void()> loaded) {
  // A lexer belongs to Scintilla's document, which the loader replaces.
  if (std::ssize(*text) < kLongTextBytes || lexer() != nullptr) {
    replace_text_at_once(*text);
    return loaded();
  }
  if (loader_ == nullptr) loader_ = std::make_unique<TextLoader>();
  loader_->load(std::move(text), [this, loaded = std::move(loaded)](const TextLoader::Install& install) {
    set_long(true);
    keeping_place([&] { install(*this); });
    loaded();
    if (const std::optional<int> top = std::exchange(awaited_top_, std::nullopt)) put_at_top(*top);
    if (const auto caret = std::exchange(awaited_caret_, std::nullopt)) go_to(caret->first, caret->second);
  });
  setReadOnly(read_only_);
}

void CodeView::stop_loading() {
  if (loader_ != nullptr) loader_->drop();
  awaited_top_.reset();
  awaited_caret_.reset();
  setReadOnly(read_only_);
}

void CodeView::replace_text_at_once(const std::string& text) {
  stop_loading();
  keeping_place([&] {
    QsciScintilla::setReadOnly(false);
    send(SCI_SETUNDOCOLLECTION, 0);
    send(SCI_CLEARALL);
    set_long(std::ssize(text) >= kLongTextBytes);
    SendScintilla(SCI_APPENDTEXT, text.size(), text.data());
    send(SCI_SETUNDOCOLLECTION, 1);
  });
}

void CodeView::keeping_place(const std::function<void()>& replace) {
  const int top = firstVisibleLine();
  const long left = send(SCI_GETXOFFSET);
  const int caret = caret_line();
  set_highlight({});
  replace();
  setReadOnly(read_only_);
  place_caret(caret);
  setFirstVisibleLine(top);
  send(SCI_SETXOFFSET, left);
  fit_margin();
}

void CodeView::set_bands(std::function<int(int)> band_of) {
  band_of_ = std::move(band_of);
  viewport()->update();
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
  const bool was_lit = !highlight_.related.empty() || !highlight_.exact.empty();
  highlight_ = std::move(highlight);
  if (!was_lit && highlight_.related.empty() && highlight_.exact.empty()) return;
  marked_ = {0, -1};
  mark_lines_in_view();
  verticalScrollBar()->update();
}

void CodeView::mark_lines_in_view() {
  const auto [first, last] = lines_in_view();
  if (first >= marked_.first && last <= marked_.second) return;
  marked_ = {first - kMarkedReach, last + kMarkedReach};
  const std::vector<int> was_marked = std::exchange(marked_lines_, {});
  // Each marker would otherwise send a notification of its own.
  const long events = send(SCI_GETMODEVENTMASK);
  send(SCI_SETMODEVENTMASK, 0);
  for (const auto& [lit, marker] :
       {std::pair(&highlight_.related, kRelatedMarker), {&highlight_.exact, kExactMarker}}) {
    if (markers_moved_ && !was_marked.empty()) markerDeleteAll(marker);  // A pass over the whole text.
    for (const int line : was_marked) send(SCI_MARKERDELETE, line, marker);
    auto line = std::lower_bound(lit->begin(), lit->end(), marked_.first);
    for (; line != lit->end() && *line <= marked_.second; ++line) {
      send(SCI_MARKERADD, marked_lines_.emplace_back(*line), marker);
    }
  }
  markers_moved_ = false;
  send(SCI_SETMODEVENTMASK, events);
}

std::pair<int, int> CodeView::lines_in_view() const {
  const auto line_at = [this](long row) { return std::min<int>(send(SCI_DOCLINEFROMVISIBLE, row), lines() - 1); };
  return {line_at(firstVisibleLine()), line_at(firstVisibleLine() + send(SCI_LINESONSCREEN) + 1)};
}

int CodeView::top_of(int line) const {
  return static_cast<int>(send(SCI_VISIBLEFROMDOCLINE, line) - firstVisibleLine()) * textHeight(0);
}

int CodeView::margin_left(int margin) const {
  int x = 0;
  for (int before = 0; before < margin; ++before) x += marginWidth(before);
  return x;
}

QFont CodeView::zoomed_font() const {
  QFont font = code_font();
  font.setPointSize(std::max(2, font.pointSize() + static_cast<int>(send(SCI_GETZOOM))));
  return font;
}

bool CodeView::shows_line(int line) const {
  const long row = send(SCI_VISIBLEFROMDOCLINE, line) - firstVisibleLine();
  return row >= 0 && row < send(SCI_LINESONSCREEN);
}

void CodeView::put_at_top(int line) {
  if (CodeView::loading()) awaited_top_ = line;
  send(SCI_ENSUREVISIBLE, line);  // Which finishes any wrapping that is pending.
  setFirstVisibleLine(static_cast<int>(send(SCI_VISIBLEFROMDOCLINE, line)));
}

void CodeView::reveal_highlight() {
  const std::vector<int>& best = highlight_.exact.empty() ? highlight_.related : highlight_.exact;
  const std::optional<int> hottest = heat_.hottest_of(best);
  if (hottest && !shows_line(*hottest)) return scroll_to(*hottest);
  const auto next = std::ranges::lower_bound(best, lines_in_view().first);
  if (best.empty() || (next != best.end() && shows_line(*next))) return;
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
  if (CodeView::loading()) {
    awaited_caret_ = {line, column};
    return;
  }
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
  mark_lines_in_view();
  if (lexer() == nullptr && length() > kLongTextBytes) {
    // With one more on each side, as Scintilla asks for those.
    const auto [first, last] = lines_in_view();
    style_lines(first - 1, last + 1);
  }
  QsciScintilla::paintEvent(event);
  paint_bands();
  heat_.paint();
}

void CodeView::paint_bands() {
  if (!band_of_) return;
  QPainter painter(viewport());
  const int left = margin_left(margins());
  const auto [first, last] = lines_in_view();
  int above = first > 0 ? band_of_(first - 1) : 0;
  for (int line = first; line <= last; ++line) {
    const int band = band_of_(line);
    const bool starts = std::exchange(above, band) != band;
    if (band == 0) continue;
    const QRect row(left, top_of(line), viewport()->width() - left,
                    static_cast<int>(send(SCI_WRAPCOUNT, line)) * textHeight(0));
    const bool is_lit = (send(SCI_MARKERGET, line) & (1 << kRelatedMarker | 1 << kExactMarker)) != 0;
    paint_band(painter, row, band, starts, is_lit);
  }
}

std::string CodeView::line_text(int line) const {
  const long start = send(SCI_POSITIONFROMLINE, line);
  const long end = send(SCI_GETLINEENDPOSITION, line);
  return {bytes(static_cast<int>(start), static_cast<int>(end)).constData(), static_cast<size_t>(end - start)};
}

QString CodeView::tip_at(const QPoint& point) const {
  QStringList parts{heat_.tip_at(point)};
  if (const long position = send(SCI_CHARPOSITIONFROMPOINTCLOSE, point.x(), point.y()); position >= 0) {
    const int line = static_cast<int>(send(SCI_LINEFROMPOSITION, position));
    parts << to_qt(note_at(syntax_, line_text(line), position - send(SCI_POSITIONFROMLINE, line)).text());
  }
  parts.removeAll(QString());
  return parts.join("\n\n");
}

bool CodeView::show_note_at_caret() {
  const int line = caret_line();
  const long position = send(SCI_GETCURRENTPOS);
  const InstructionNote note = note_near(syntax_, line_text(line), position - send(SCI_POSITIONFROMLINE, line));
  if (note.empty()) return false;
  if (!shows_line(line)) scroll_to(line);
  QStringList parts{heat_.tip_at({0, top_of(line)}), to_qt(note.text())};
  parts.removeAll(QString());
  const QPoint caret(static_cast<int>(send(SCI_POINTXFROMPOSITION, 0, position)), top_of(line));
  QToolTip::showText(viewport()->mapToGlobal(caret), plain_tooltip(parts.join("\n\n")), viewport());
  return true;
}

bool CodeView::viewportEvent(QEvent* event) {
  const auto* help = event->type() == QEvent::ToolTip ? static_cast<QHelpEvent*>(event) : nullptr;
  const QString tip = help != nullptr ? tip_at(help->pos()) : QString();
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
