#include "app/gui/views/find_bar.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpression>
#include <QTimer>
#include <QToolButton>
#include <algorithm>

#include "app/gui/views/editor_text.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

using Sci = QsciScintilla;

constexpr int kMatchIndicator = 27;
/// Plain text up to this size is searched within a few milliseconds.
constexpr int kMostBytesAtOnce = 512 << 10;
/// On the screen at once. Only one endless line has more.
constexpr int kMostMarks = 4000;
constexpr int kRecountMs = 120;

}  // namespace

FindBar::FindBar(QsciScintilla& view)
    : QFrame(&view),
      view_(view),
      input_(new QLineEdit),
      replacement_(new QLineEdit),
      count_(plain_label()),
      replace_row_(new QWidget),
      recount_(new QTimer(this)) {
  setObjectName("find-bar");
  setAttribute(Qt::WA_NoMousePropagation);
  setCursor(Qt::ArrowCursor);
  input_->setPlaceholderText("Find");
  input_->setMinimumWidth(50);
  replacement_->setPlaceholderText("Replace with");
  replacement_->setToolTip(plain_tooltip("With a regular expression, \\1 or $1 stands for its first group."));
  count_->setObjectName("match-count");
  const auto add_option = [this](const QString& name, const QString& text, const QString& tip) {
    QToolButton* option = add_button(name, text, tip, [this] { search_from_selection(); });
    option->setCheckable(true);
    return option;
  };
  match_case_ = add_option("match-case", "Aa", "Match case (Alt+C). Without it, case counts if you type a capital.");
  whole_word_ = add_option("whole-word", "W", "Whole words (Alt+W)");
  pattern_ = add_option("pattern", ".*", "Regular expression (Alt+X)");
  replace_all_ = add_button("replace-all", "All", "Replace all (Alt+A)", [this] { replace_all(); });

  auto* find_row = new QHBoxLayout;
  find_row->setSpacing(1);
  find_row->addWidget(input_, 1);
  find_row->addSpacing(2);
  find_row->addWidget(count_);
  for (QToolButton* button : {match_case_, whole_word_, pattern_,
                              add_button("previous-match", "↑", "Previous (Shift+Enter)", [this] { find_next(false); }),
                              add_button("next-match", "↓", "Next (Enter)", [this] { find_next(true); }),
                              add_button("close-find", "×", "Close (Esc)", [this] { dismiss(); })}) {
    button->setFixedWidth(fontMetrics().horizontalAdvance(button->text()) + 10);
    find_row->addWidget(button);
  }
  auto* replace_row = new QHBoxLayout(replace_row_);
  replace_row->setContentsMargins({});
  replace_row->setSpacing(1);
  replace_row->addWidget(replacement_, 1);
  replace_row->addWidget(add_button("replace", "Replace", "Replace this one (Enter)", [this] { replace_selected(); }));
  replace_row->addWidget(replace_all_);
  auto* rows = new QVBoxLayout(this);
  rows->setContentsMargins(4, 4, 4, 4);
  rows->setSpacing(3);
  rows->addLayout(find_row);
  rows->addWidget(replace_row_);
  hide();

  for (QLineEdit* field : {input_, replacement_}) field->installEventFilter(this);
  connect(input_, &QLineEdit::textEdited, this, [this] { search_from_selection(); });
  follow_view();
}

QToolButton* FindBar::add_button(const QString& name, const QString& text, const QString& tip,
                                 const std::function<void()>& action) {
  auto* button = new QToolButton(this);
  button->setObjectName(name);
  button->setText(text);
  button->setToolTip(tip);
  button->setAccessibleName(tip);
  button->setAutoRaise(true);
  button->setFocusPolicy(Qt::NoFocus);
  connect(button, &QToolButton::clicked, this, action);
  return button;
}

void FindBar::follow_view() {
  const auto style_marks = [this] {
    view_.indicatorDefine(Sci::StraightBoxIndicator, kMatchIndicator);
    view_.setIndicatorForegroundColor(theme().exact_mark, kMatchIndicator);
    view_.setIndicatorDrawUnder(true, kMatchIndicator);
    send_to(view_, Sci::SCI_INDICSETALPHA, kMatchIndicator, 60);
    send_to(view_, Sci::SCI_INDICSETOUTLINEALPHA, kMatchIndicator, 200);
    setStyleSheet(QString("QToolButton { border: 1px solid transparent; border-radius: 3px; padding: 2px 0; }"
                          "QToolButton:hover, QToolButton:checked { border-color: %1; }"
                          "QToolButton:checked { background: %2; }")
                      .arg(theme().accent.name(), theme().wash(Tone::Info).name()));
  };
  style_marks();
  follow_theme(this, style_marks);
  recount_->setSingleShot(true);
  connect(recount_, &QTimer::timeout, this, [this] { search(query(false), [] {}); });
  connect(&view_, &Sci::textChanged, this, [this] { forget_matches(); });
  connect(&view_, &Sci::selectionChanged, this, [this] { show_count(); });
  connect(&view_, &Sci::SCN_PAINTED, this, [this] { mark_visible_matches(); }, Qt::QueuedConnection);
}

void FindBar::open() { show_rows(false); }

void FindBar::open_to_replace() { show_rows(!view_.isReadOnly()); }

void FindBar::show_rows(bool replacing) {
  const TextRange selected = selection();
  const bool is_match = answered_ && std::ranges::count(result_.matches, selected) > 0;
  if (!is_match && selected.end > selected.start && selected.end - selected.start < input_->maxLength()) {
    const QString text = view_.selectedText();
    if (!text.contains('\n')) input_->setText(pattern_->isChecked() ? QRegularExpression::escape(text) : text);
  }
  replace_row_->setVisible(replacing);
  place();
  show();
  input_->selectAll();
  input_->setFocus();
  replaced_ = 0;
  search(query(false), [] {});
}

void FindBar::dismiss() {
  view_.setFocus();
  hide();
  searcher_.drop();
  recount_->stop();
  marked_.reset();
  send_to(view_, Sci::SCI_SETINDICATORCURRENT, kMatchIndicator);
  send_to(view_, Sci::SCI_INDICATORCLEARRANGE, 0, view_.length());
}

void FindBar::place() {
  const QRect room = view_.viewport()->geometry();
  layout()->activate();
  setFixedSize(std::clamp(room.width() - 8, 60, 400), layout()->sizeHint().height());
  move(room.right() - width() - 3, room.top() + 4);
}

SearchQuery FindBar::query(bool replacing) const {
  return {input_->text().toStdString(),
          match_case_->isChecked(),
          whole_word_->isChecked(),
          pattern_->isChecked(),
          replacing ? std::optional(replacement_->text().toStdString()) : std::nullopt,
          view_.eolMode() == Sci::EolWindows ? "\r\n" : "\n"};
}

TextRange FindBar::selection() const {
  return {static_cast<int>(send_to(view_, Sci::SCI_GETSELECTIONSTART)),
          static_cast<int>(send_to(view_, Sci::SCI_GETSELECTIONEND))};
}

void FindBar::forget_matches() {
  searcher_.drop();
  answered_.reset();
  result_ = {};
  document_ = {view_.SendScintillaPtrResult(Sci::SCI_GETDOCPOINTER), view_.length()};
  if (!isHidden()) recount_->start(kRecountMs);
}

void FindBar::follow_document() {
  if (document_.first != view_.SendScintillaPtrResult(Sci::SCI_GETDOCPOINTER) || document_.second != view_.length()) {
    forget_matches();
  }
}

void FindBar::search(const SearchQuery& query, const std::function<void()>& then) {
  const auto finish = [this, query, then] {
    answered_ = query;
    marked_.reset();
    then();
    show_count();
    mark_visible_matches();
  };
  follow_document();
  if (answered_ == query) return finish();
  forget_matches();
  recount_->stop();
  if (query.text.empty() || (!query.is_pattern && view_.length() <= kMostBytesAtOnce)) {
    result_ = search_text(text_in(view_), query, false);
    return finish();
  }
  set_badge(count_, "…", Tone::Neutral);
  count_->show();
  const auto text = std::make_shared<const std::string>(text_in(view_));
  searcher_.start([this, text, query, finish](const std::atomic<bool>& dropped) -> Background::Delivery {
    return [this, finish, result = std::make_shared<SearchResult>(search_text(*text, query, dropped))] {
      result_ = std::move(*result);
      finish();
    };
  });
}

void FindBar::search_from_selection() {
  replaced_ = 0;
  search(query(false), [this] { select_near(selection().start, true); });
}

void FindBar::find_next(bool forward) {
  if (input_->text().isEmpty()) return open();
  replaced_ = 0;
  search(query(false), [this, forward] {
    const TextRange selected = selection();
    const bool on_empty_match = selected.start == selected.end && std::ranges::count(result_.matches, selected) > 0;
    select_near(forward ? selected.end + (on_empty_match ? 1 : 0) : selected.start, forward);
  });
}

void FindBar::select_near(int position, bool forward) {
  const std::vector<TextRange>& matches = result_.matches;
  if (matches.empty()) return;
  const size_t after = std::ranges::lower_bound(matches, position, {}, &TextRange::start) - matches.begin();
  const TextRange match = matches[(forward ? after : after + matches.size() - 1) % matches.size()];
  const long line = send_to(view_, Sci::SCI_LINEFROMPOSITION, match.start);
  const long top = send_to(view_, Sci::SCI_POINTYFROMPOSITION, 0, match.start);
  const bool is_out_of_sight = top < (isHidden() ? 0 : geometry().bottom()) ||
                               top + view_.textHeight(static_cast<int>(line)) > view_.viewport()->height();
  send_to(view_, Sci::SCI_ENSUREVISIBLE, line);
  send_to(view_, Sci::SCI_SETSEL, match.start, match.end);
  if (is_out_of_sight) send_to(view_, Sci::SCI_VERTICALCENTRECARET);
}

void FindBar::replace_selected() {
  replaced_ = 0;
  search(query(true), [this] {
    const size_t index = std::ranges::find(result_.matches, selection()) - result_.matches.begin();
    if (index == result_.matches.size() || view_.isReadOnly()) return select_near(selection().start, true);
    const TextRange match = result_.matches[index];
    const std::string text = result_.replacements[index];
    replace_range(view_, match, text);
    send_to(view_, Sci::SCI_SETEMPTYSELECTION, match.start + std::ssize(text));
    search(query(false), [this, match] { select_near(selection().end + (match.start == match.end ? 1 : 0), true); });
  });
}

// As one replacement, since each edit copies the whole text for the compiler.
void FindBar::replace_all() {
  search(query(true), [this] {
    if (result_.matches.empty() || view_.isReadOnly()) return;
    const int count = static_cast<int>(result_.matches.size());
    const int top = view_.firstVisibleLine();
    const long caret = send_to(view_, Sci::SCI_GETCURRENTPOS);
    const long line = send_to(view_, Sci::SCI_LINEFROMPOSITION, caret);
    const long column = send_to(view_, Sci::SCI_GETCOLUMN, caret);
    replace_range(view_, {result_.matches.front().start, result_.matches.back().end},
                  replaced_span(text_in(view_), result_));
    send_to(view_, Sci::SCI_SETEMPTYSELECTION, send_to(view_, Sci::SCI_FINDCOLUMN, line, column));
    view_.setFirstVisibleLine(top);
    replaced_ = count;
    search(query(false), [] {});
  });
}

void FindBar::show_count() {
  if (!answered_) return;
  const std::vector<TextRange>& matches = result_.matches;
  const auto selected = std::ranges::lower_bound(matches, selection().start, {}, &TextRange::start);
  const QString total = count_text(std::ssize(matches));
  count_->setHidden(answered_->text.empty());
  count_->setToolTip(plain_tooltip(to_qt(result_.error)));
  if (!result_.error.empty()) {
    set_badge(count_, "Bad pattern", Tone::Bad);
  } else if (replaced_ > 0) {
    set_badge(count_, count_text(replaced_) + " replaced", Tone::Good);
  } else if (matches.empty()) {
    set_badge(count_, "No match", Tone::Bad);
  } else if (selected != matches.end() && *selected == selection()) {
    set_badge(count_, count_text(selected - matches.begin() + 1) + " of " + total, Tone::Neutral);
  } else {
    set_badge(count_, total + " found", Tone::Neutral);
  }
}

// Marking all of them would take seconds in a long listing.
void FindBar::mark_visible_matches() {
  if (isHidden()) return;
  follow_document();
  if (!answered_) return;
  const long top = view_.firstVisibleLine();
  const long first = send_to(view_, Sci::SCI_DOCLINEFROMVISIBLE, top);
  const long last = send_to(view_, Sci::SCI_DOCLINEFROMVISIBLE, top + send_to(view_, Sci::SCI_LINESONSCREEN) + 1);
  const TextRange visible{static_cast<int>(send_to(view_, Sci::SCI_POSITIONFROMLINE, first)),
                          static_cast<int>(send_to(view_, Sci::SCI_GETLINEENDPOSITION, last))};
  if (std::exchange(marked_, visible) == visible) return;
  send_to(view_, Sci::SCI_SETINDICATORCURRENT, kMatchIndicator);
  send_to(view_, Sci::SCI_INDICATORCLEARRANGE, 0, view_.length());
  auto match = std::ranges::lower_bound(result_.matches, visible.start, {}, &TextRange::end);
  for (int i = 0; i < kMostMarks && match != result_.matches.end() && match->start <= visible.end; ++i, ++match) {
    send_to(view_, Sci::SCI_INDICATORFILLRANGE, match->start, match->end - match->start);
  }
}

QToolButton* FindBar::button_for(const QKeyEvent& event) const {
  if (event.modifiers() != Qt::AltModifier) return nullptr;
  switch (event.key()) {
    case Qt::Key_C: return match_case_;
    case Qt::Key_W: return whole_word_;
    case Qt::Key_X: return pattern_;
    case Qt::Key_A: return replace_all_->isVisible() ? replace_all_ : nullptr;
    default: return nullptr;
  }
}

// The menu bar would take these keys, and else the field would type their letters.
bool FindBar::eventFilter(QObject* /*watched*/, QEvent* event) {
  const bool is_key = event->type() == QEvent::ShortcutOverride || event->type() == QEvent::KeyPress;
  QToolButton* button = is_key ? button_for(*static_cast<QKeyEvent*>(event)) : nullptr;
  if (button == nullptr) return false;
  if (event->type() == QEvent::KeyPress) button->click();
  event->accept();
  return true;
}

// No key is passed on: the view behind would take it as typing.
void FindBar::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
    const bool backward = event->modifiers().testFlag(Qt::ShiftModifier);
    replacement_->hasFocus() && !backward ? replace_selected() : find_next(!backward);
  } else if (event->key() == Qt::Key_Escape) {
    dismiss();
  }
}

bool FindBar::focusNextPrevChild(bool /*next*/) {
  QLineEdit* other = input_->hasFocus() && replacement_->isVisible() ? replacement_ : input_;
  other->setFocus(Qt::TabFocusReason);
  return true;
}

}  // namespace tilescope::gui
