#include "app/gui/views/stage_view.h"

#include <QMenu>
#include <QPainter>
#include <algorithm>

namespace tilescope::gui {
namespace {

constexpr size_t kMostRememberedJumps = 100;

QString counted(int64_t count, const QString& noun) { return count_text(count) + " " + noun + (count == 1 ? "" : "s"); }

}  // namespace

StageView::StageView(ListingLook& look) : look_(look) {
  set_bands([this](int row) {
    const int line = line_in_row(row);
    return line < 0 ? 0 : look_.band_of(*shown()->output, shown()->listing().lines[line]);
  });
  look.bands_changed.connect([this] { viewport()->update(); });
  look.options_changed.connect([this] { fit_arrows(); });
  study_.flow_read.connect([this] { fit_arrows(); });
  study_.heat_found.connect([this](LineNotes& notes) { set_notes(std::move(notes)); });
  study_.values_read.connect([this] {
    if (awaits_values_) std::exchange(awaits_values_, {})();
  });
  connect(this, &QsciScintillaBase::SCN_ZOOM, this, [this] { fit_arrows(); });
  connect(this, &QsciScintilla::cursorPositionChanged, this, [this] {
    if (send(SCI_GETCURRENTPOS) != traced_position_) mark_name_at_caret();
    viewport()->update();
  });
}

bool StageView::show_output(std::shared_ptr<const StageOutput> output, RecordPointer profile) {
  study_.set_profile(std::move(profile));
  if (output == wanted_ && look_.options().filters_as(wanted_options_)) return false;
  wanted_ = std::move(output);
  wanted_options_ = look_.options();
  stop_loading();
  if (wanted_ == nullptr) {
    study_.stop_preparing();
    replace_text_at_once("");
    take_shown(nullptr, -1, -1);
    return true;
  }
  study_.prepare(wanted_, wanted_options_, [this](const auto& prepared, auto text) {
    // Under another filter, the same lines stay in view.
    const bool is_same = shown() != nullptr && shown()->output == prepared->output;
    const int top = is_same ? line_in_row(firstVisibleLine()) : -1;
    const int caret = is_same ? line_in_row(caret_line()) : -1;
    load_text(std::move(text), [this, prepared, top, caret] { take_shown(prepared, top, caret); });
  });
  return !awaits_text();
}

void StageView::take_shown(const std::shared_ptr<const ShownListing>& shown, int top_line, int picked_line) {
  take_syntax(shown != nullptr ? shown->syntax : syntax(), shown == nullptr);
  study_.set_shown(shown);
  set_numbered(shown != nullptr && shown->syntax != Syntax::Sass);
  if (top_line >= 0) {
    place_caret(shown->row_near(picked_line));
    setFirstVisibleLine(shown->row_near(top_line));
  } else {
    jumped_from_.clear();
  }
  traced_position_ = send(SCI_GETCURRENTPOS);
  awaits_values_ = {};
  set_mentions({});
  set_on_show(on_show_);
  text_changed();
}

bool StageView::awaits_text() const { return study_.preparing() || CodeView::loading(); }

bool StageView::loading() const { return study_.busy() || CodeView::loading(); }

void StageView::set_on_show(bool on_show) {
  on_show_ = on_show;
  look_.show(this, on_show ? study_.shown() : nullptr);
}

// Until a new listing's jumps have been read the margin keeps its width, or the text would shake with every edit.
void StageView::fit_arrows() {
  arrows_.fit(look_.options().arrows ? flow() : nullptr);
  viewport()->update();
}

int StageView::line_in_row(int row) const {
  return shown() != nullptr && row >= 0 && row < shown()->rows() ? shown()->lines[row] : -1;
}

int StageView::row_at(int y) const { return firstVisibleLine() + y / textHeight(0); }

int StageView::number_of(int row) const { return std::max(line_in_row(row), 0) + 1; }

int StageView::last_number() const { return shown() != nullptr ? std::ssize(shown()->listing().lines) : 1; }

void StageView::go_to_number(int number) { go_to(shown() != nullptr ? shown()->row_near(number - 1) : number - 1); }

long StageView::start_of(const Mention& mention) const {
  return send(SCI_POSITIONFROMLINE, shown()->row_near(mention.line)) + shown()->column_of(mention.line, mention.begin);
}

bool StageView::is_at_caret(const Mention& mention) const {
  const long offset = send(SCI_GETCURRENTPOS) - start_of(mention);
  return offset >= 0 && offset <= mention.end - mention.begin;
}

void StageView::mark_name_at_caret() {
  traced_position_ = send(SCI_GETCURRENTPOS);
  const bool is_on_word =
      std::max(send(SCI_GETCHARAT, traced_position_), send(SCI_GETCHARAT, traced_position_ - 1)) > ' ';
  const int line = line_in_row(caret_line());
  if (line < 0 || !is_on_word) return set_mentions({});
  if (study_.values() == nullptr) {
    awaits_values_ = [this] { mark_name_at_caret(); };
    return study_.read_values();
  }
  const std::vector<Mention> names = study_.values()->names_in(line);
  const auto name = std::ranges::find_if(names, [this](const Mention& each) { return is_at_caret(each); });
  set_mentions(name != names.end() ? study_.values()->trace(*name) : std::vector<Mention>());
}

void StageView::set_mentions(std::vector<Mention> mentions) {
  if (mentions.empty() && mentions_.empty()) return;
  mentions_ = std::move(mentions);
  remark_.clear();
  if (!mentions_.empty()) {
    auto name = std::ranges::lower_bound(mentions_, line_in_row(caret_line()), {}, &Mention::line);
    while (name + 1 < mentions_.end() && name[1].line == name->line && !is_at_caret(*name)) ++name;
    const auto written = std::ranges::count(mentions_, true, &Mention::written);
    remark_ = to_qt(shown()->listing().lines[name->line].text.substr(name->begin, name->end - name->begin)) + ": " +
              counted(written, "definition") + ", " + counted(std::ssize(mentions_) - written, "use");
  }
  show_mentions_in_scroll_bar();
  viewport()->update();
  remark_changed();
}

void StageView::show_mentions_in_scroll_bar() {
  if (mentions_.empty()) return set_overviews({});
  std::vector<int> lines;
  for (const Mention& mention : mentions_) lines.push_back(mention.line);
  set_overviews({{theme().token(Token::Register), shown()->rows_of(lines)}});
}

QString StageView::remark() const { return remark_; }

void StageView::step_mention(bool forward) {
  const int line = line_in_row(caret_line());
  if (line < 0) return;
  if (study_.values() == nullptr) {
    awaits_values_ = [this, forward] { step_mention(forward); };
    return study_.read_values();
  }
  if (mentions_.empty() || send(SCI_GETCURRENTPOS) != traced_position_) mark_name_at_caret();
  if (mentions_.empty()) {
    const std::vector<Mention> names = study_.values()->names_in(line);
    if (names.empty()) return;
    const auto written = std::ranges::find(names, true, &Mention::written);
    const Mention& name = written != names.end() ? *written : names.front();
    traced_position_ = start_of(name);
    send(SCI_GOTOPOS, traced_position_);
    set_mentions(study_.values()->trace(name));
  }
  const auto count = std::ssize(mentions_);
  auto at = std::ranges::lower_bound(mentions_, line, {}, &Mention::line) - mentions_.begin();
  while (at + 1 < count && !is_at_caret(mentions_[at])) ++at;
  // Past those that a filter hides.
  for (int tried = 0; tried < count; ++tried) {
    at = (at + (forward ? 1 : count - 1)) % count;
    if (line_in_row(shown()->row_near(mentions_[at].line)) == mentions_[at].line) break;
  }
  traced_position_ = start_of(mentions_[at]);
  const long position = traced_position_;
  const int row = shown()->row_near(mentions_[at].line);
  go_to(row, static_cast<int>(send(SCI_COUNTCHARACTERS, send(SCI_POSITIONFROMLINE, row), position)));
}

std::vector<int> StageView::jump_ends(int line) const {
  std::vector<int> targets;
  std::vector<int> sources;
  if (flow() == nullptr) return {};
  for (const ControlFlow::Jump& jump : flow()->jumps) {
    if (jump.from == line) targets.push_back(jump.to);
    if (jump.to == line) sources.push_back(jump.from);
  }
  return targets.empty() ? sources : targets;
}

bool StageView::follow_jump() {
  const int line = line_in_row(caret_line());
  const std::vector<int> ends = jump_ends(line);
  if (ends.empty()) return false;
  // Where there are several, each comes in its turn.
  const auto last = std::find_first_of(jumped_from_.rbegin(), jumped_from_.rend(), ends.begin(), ends.end());
  const size_t next = last == jumped_from_.rend() ? 0 : std::ranges::find(ends, *last) - ends.begin() + 1;
  if (jumped_from_.size() == kMostRememberedJumps) jumped_from_.erase(jumped_from_.begin());
  jumped_from_.push_back(line);
  go_to_number(ends[next % ends.size()] + 1);
  return true;
}

bool StageView::jump_back() {
  if (jumped_from_.empty()) return false;
  go_to_number(jumped_from_.back() + 1);
  jumped_from_.pop_back();
  return true;
}

void StageView::add_actions(QMenu& menu) {
  menu.addAction("Next Definition or Use\tCtrl+U", [this] { step_mention(true); })->setEnabled(shown() != nullptr);
  menu.addAction("Follow Jump\tCtrl+J", [this] { follow_jump(); })
      ->setEnabled(!jump_ends(line_in_row(caret_line())).empty());
  menu.addAction("Explain Instruction\tCtrl+Alt+N", [this] { show_note_at_caret(); })
      ->setEnabled(syntax() == Syntax::Ptx || syntax() == Syntax::Sass);
  menu.addSeparator();
  menu.addAction("Copy\tCtrl+C", [this] { copy(); })->setEnabled(hasSelectedText());
  menu.addAction("Select All\tCtrl+A", [this] { selectAll(); });
}

void StageView::apply_theme() {
  ListingView::apply_theme();
  show_mentions_in_scroll_bar();
}

QString StageView::tip_at(const QPoint& point) const {
  if (flow() != nullptr && arrows_.holds(point.x())) return flow_text(*flow(), line_in_row(row_at(point.y())));
  return ListingView::tip_at(point);
}

void StageView::paintEvent(QPaintEvent* event) {
  ListingView::paintEvent(event);
  if (shown() == nullptr || shown()->rows() != lines()) return;
  paint_numbers();
  if (flow() != nullptr) arrows_.paint(*shown(), *flow(), line_in_row(caret_line()));
  paint_mentions();
}

// Over Scintilla's own, which count rows.
void StageView::paint_numbers() {
  if (marginWidth(0) == 0 || shown()->rows() == last_number()) return;
  QPainter painter(viewport());
  const auto color_of = [this](unsigned message) {
    const long bgr = send(message, STYLE_LINENUMBER);
    return QColor(bgr & 0xff, bgr >> 8 & 0xff, bgr >> 16 & 0xff);
  };
  painter.fillRect(0, 0, marginWidth(0), viewport()->height(), color_of(SCI_STYLEGETBACK));
  painter.setPen(color_of(SCI_STYLEGETFORE));
  painter.setFont(zoomed_font());
  const auto [first, last] = lines_in_view();
  for (int row = first; row <= last; ++row) {
    painter.drawText(QRect(0, top_of(row), marginWidth(0) - 3, textHeight(0)), Qt::AlignRight | Qt::AlignVCenter,
                     QString::number(number_of(row)));
  }
}

// A use has a frame. A definition is filled too, and underlined.
void StageView::paint_mentions() {
  if (mentions_.empty()) return;
  QPainter painter(viewport());
  painter.setClipRect(viewport()->rect().adjusted(margin_left(margins()), 0, 0, 0));
  const QColor ink = theme().token(Token::Register);
  painter.setPen(ink);
  const auto [first, last] = lines_in_view();
  for (auto mention = std::ranges::lower_bound(mentions_, line_in_row(first), {}, &Mention::line);
       mention != mentions_.end() && mention->line <= line_in_row(last); ++mention) {
    const int row = shown()->row_near(mention->line);
    if (line_in_row(row) != mention->line) continue;
    const long start = start_of(*mention);
    const int left = static_cast<int>(send(SCI_POINTXFROMPOSITION, 0, start));
    const int right = static_cast<int>(send(SCI_POINTXFROMPOSITION, 0, start + mention->end - mention->begin));
    const QRect box(left - 1, top_of(row), right - left + 1, textHeight(0) - 1);
    painter.drawRect(box);
    if (!mention->written) continue;
    painter.fillRect(box, QColor(ink.red(), ink.green(), ink.blue(), 50));
    painter.fillRect(box.left(), box.bottom() - 1, box.width(), 2, ink);
  }
}

void StageView::mousePressEvent(QMouseEvent* event) {
  const int row = row_at(event->pos().y());
  if (event->button() == Qt::RightButton && !hasSelectedText()) {
    // The menu is about the line that it is asked on.
    const long position = send(SCI_POSITIONFROMPOINT, event->pos().x(), event->pos().y());
    const long line = send(SCI_LINEFROMPOSITION, position);
    setFocus();
    return go_to(static_cast<int>(line), static_cast<int>(position - send(SCI_POSITIONFROMLINE, line)));
  }
  const bool follows = arrows_.holds(event->pos().x()) || event->modifiers().testFlag(Qt::ControlModifier);
  if (event->button() == Qt::LeftButton && follows && !jump_ends(line_in_row(row)).empty()) {
    setFocus();
    place_caret(row);
    follow_jump();
    return;
  }
  ListingView::mousePressEvent(event);
  mark_name_at_caret();
}

void StageView::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Escape) set_mentions({});
  ListingView::keyPressEvent(event);
}

}  // namespace tilescope::gui
