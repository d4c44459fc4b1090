#include "app/gui/views/aligned_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QPushButton>
#include <QScrollBar>
#include <QSplitter>
#include <QToolButton>
#include <algorithm>

#include "app/gui/views/elided_label.h"

namespace tilescope::gui {

/// One side. Rows get their colours and marks as they come into view, so a long listing costs no more than a short one.
class HalfView : public ListingView {
 public:
  explicit HalfView(int side) : side_(side) {
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOn);  // Or one side would have a row more than the other.
    setMarginType(kSignMargin, TextMarginRightJustified);
    setMarginMarkerMask(kSignMargin, 0);
    setMarginMarkerMask(kLinkMargin, (1 << kRelatedMarker) | (1 << kExactMarker));
    setMarginType(kLinkMargin, SymbolMarginDefaultBackgroundColor);
    setMarginWidth(kLinkMargin, 5);
    // The background tells what changed, so linked lines are marked beside it.
    for (const int marker : {kRelatedMarker, kExactMarker}) markerDefine(FullRectangle, marker);
    for (const int marker : {kChangedMarker, kMovedMarker, kAbsentMarker}) markerDefine(Background, marker);
    indicatorDefine(StraightBoxIndicator, kTokenIndicator);
    setIndicatorDrawUnder(true, kTokenIndicator);
    setCaretLineVisible(true);
    setCaretLineFrameWidth(1);
    send(SCI_SETCARETLINEVISIBLEALWAYS, 1);
    set_diff_colors();
    connect(this, &QsciScintillaBase::SCN_ZOOM, this, [this] { fit_sign_margin(); });
  }

  void show_half(const Alignment* alignment) {
    alignment_ = alignment;
    show_text(alignment != nullptr ? half().text : "",
              alignment != nullptr ? syntax_of_stage(half().listing.name) : Syntax::Plain);
    markerDeleteAll();
    send(SCI_MARGINTEXTCLEARALL);
    send(SCI_SETINDICATORCURRENT, kTokenIndicator);
    send(SCI_INDICATORCLEARRANGE, 0, length());
    decorated_.assign(alignment != nullptr ? alignment->diff.rows.size() : 0, false);
    numbered_ = alignment != nullptr && half().listing.name != "sass";
    fit_sign_margin();
    show_overview();
  }

  void show_row(int row) {
    if (caret_line() != row) place_caret(row);
    if (!shows_line(row)) scroll_to(row);
  }

  using ListingView::scroll_to;

  Signal<> partner_wanted;

 protected:
  void apply_theme() override {
    ListingView::apply_theme();
    set_diff_colors();
    show_overview();
  }

  void paintEvent(QPaintEvent* event) override {
    const int end = std::min<int>(firstVisibleLine() + send(SCI_LINESONSCREEN) + 2, std::ssize(decorated_));
    for (int row = firstVisibleLine(); row < end; ++row) {
      if (!decorated_[row]) decorate(row);
    }
    ListingView::paintEvent(event);
  }

  void mouseDoubleClickEvent(QMouseEvent* event) override {
    const int row = caret_line();
    if (row < std::ssize(decorated_) && alignment_->diff.rows[row].partner != kNoLine) return partner_wanted();
    ListingView::mouseDoubleClickEvent(event);
  }

 private:
  static constexpr int kSignMargin = 1;
  static constexpr int kLinkMargin = 2;
  static constexpr int kChangedMarker = 3;
  static constexpr int kMovedMarker = 4;
  static constexpr int kAbsentMarker = 5;
  static constexpr int kTokenIndicator = 8;

  const Alignment::Half& half() const { return alignment_->halves[side_]; }
  QColor change_color() const { return side_ == 0 ? theme().removed_mark : theme().added_mark; }

  void set_diff_colors() {
    setMarkerBackgroundColor(theme().related_mark, kRelatedMarker);
    setMarkerBackgroundColor(theme().exact_mark, kExactMarker);
    setMarkerBackgroundColor(side_ == 0 ? theme().removed_line : theme().added_line, kChangedMarker);
    setMarkerBackgroundColor(theme().moved_line, kMovedMarker);
    setMarkerBackgroundColor(theme().absent_line, kAbsentMarker);
    setCaretLineBackgroundColor(theme().accent);
    QColor token = change_color();
    token.setAlpha(80);
    setIndicatorForegroundColor(token, kTokenIndicator);
    send(SCI_INDICSETOUTLINEALPHA, kTokenIndicator, 0);
  }

  void fit_sign_margin() { setMarginWidth(kSignMargin, (numbered_ ? QString::number(lines()) : "") + "000"); }

  void show_overview() {
    std::vector<Overview> overviews{{theme().moved_mark}, {change_color()}};
    for (int row = 0; row < std::ssize(decorated_); ++row) {
      const DiffRow& shown = alignment_->diff.rows[row];
      if (!shown.is_difference() || alignment_->line_at(side_, row) == kNoLine) continue;
      overviews[shown.kind == RowKind::Moved ? 0 : 1].lines.push_back(row);
    }
    set_overviews(std::move(overviews));
  }

  /// Says without colour what became of the line. An arrow points to where the other side has it.
  static QString sign_of(const DiffRow& row, int index) {
    if (row.partner != kNoLine) return row.partner > index ? "↓" : "↑";
    if (row.kind == RowKind::Changed) return "~";
    return row.kind == RowKind::Added ? "+" : row.kind == RowKind::Removed ? "−" : " ";
  }

  void decorate(int index) {
    decorated_[index] = true;
    const DiffRow& row = alignment_->diff.rows[index];
    const int line = alignment_->line_at(side_, index);
    if (line == kNoLine) {
      send(SCI_MARKERADD, index, kAbsentMarker);
      return;
    }
    setMarginText(index, (numbered_ ? QString::number(line + 1) + " " : "") + sign_of(row, index), STYLE_LINENUMBER);
    if (!row.is_difference()) return;
    send(SCI_MARKERADD, index, row.kind == RowKind::Moved ? kMovedMarker : kChangedMarker);
    const long end = send(SCI_GETLINEENDPOSITION, index);
    const std::vector<TextSpan>& marks = half().marks;
    send(SCI_SETINDICATORCURRENT, kTokenIndicator);
    for (auto mark = std::ranges::lower_bound(marks, send(SCI_POSITIONFROMLINE, index), {}, &TextSpan::begin);
         mark != marks.end() && mark->begin < end; ++mark) {
      send(SCI_INDICATORFILLRANGE, mark->begin, mark->end - mark->begin);
    }
  }

  int side_;
  const Alignment* alignment_ = nullptr;
  std::vector<bool> decorated_;
  bool numbered_ = false;
};

AlignedView::AlignedView(Selection& selection)
    : selection_(selection),
      halves_{new HalfView(0), new HalfView(1)},
      titles_{new ElidedLabel, new ElidedLabel},
      counts_(new ElidedLabel),
      position_(plain_label()),
      partner_(new QPushButton),
      with_moved_(new QCheckBox("Stop at moved lines")) {
  auto* splitter = new QSplitter;
  splitter->setChildrenCollapsible(false);
  for (const int side : {0, 1}) splitter->addWidget(make_half(side));
  splitter->setSizes({10000, 10000});
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(make_header());
  column->addWidget(splitter, 1);

  lock_scrolling();
  selection.refreshed.connect([this] { show_selection(); });
  selection.picked.connect([this] {
    show_selection();
    if (!picking_) halves_[halves_[0]->highlight().related.empty() ? 1 : 0]->reveal_highlight();
  });
  show_position();
}

QWidget* AlignedView::make_header() {
  auto* header = new QFrame;
  header->setObjectName("pane-title");
  counts_->setObjectName("counts");
  position_->setObjectName("faint");
  partner_->setObjectName("partner");
  partner_->setFlat(true);
  partner_->setToolTip("Go to where the other side has this line (Ctrl+M, or a double click)");
  connect(partner_, &QPushButton::clicked, this, [this] { go_to_partner(); });
  connect(with_moved_, &QCheckBox::toggled, this, [this] {
    find_hunks();
    show_position();
  });
  auto* row = new QHBoxLayout(header);
  row->setContentsMargins(8, 1, 4, 2);
  row->addWidget(counts_, 1);
  row->addWidget(partner_);
  row->addWidget(with_moved_);
  row->addSpacing(8);
  row->addWidget(position_);
  for (const bool forward : {false, true}) {
    auto* step = new QToolButton;
    step->setText(forward ? "▼" : "▲");
    step->setToolTip(forward ? "Next change (F8)" : "Previous change (Shift+F8)");
    step->setAccessibleName(step->toolTip());
    step->setAutoRaise(true);
    connect(step, &QToolButton::clicked, this, [this, forward] { step_change(forward); });
    row->addWidget(step);
  }
  header->setFixedHeight(partner_->sizeHint().height() + 4);
  return header;
}

QWidget* AlignedView::make_half(int side) {
  titles_[side]->setObjectName("heading");
  titles_[side]->setContentsMargins(8, 3, 8, 3);
  halves_[side]->picked.connect([this, side](int row) { take_row(row, side); });
  halves_[side]->partner_wanted.connect([this] { go_to_partner(); });
  auto* box = new QWidget;
  auto* column = new QVBoxLayout(box);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(titles_[side]);
  column->addWidget(halves_[side], 1);
  return box;
}

void AlignedView::lock_scrolling() {
  for (const int side : {0, 1}) {
    const auto follow = [this, other = halves_[1 - side]](unsigned message) {
      return [this, other, message](int value) {
        if (std::exchange(scrolling_, true)) return;
        other->SendScintilla(message, value);
        scrolling_ = false;
      };
    };
    connect(halves_[side]->verticalScrollBar(), &QScrollBar::valueChanged, this,
            follow(CodeView::SCI_SETFIRSTVISIBLELINE));
    connect(halves_[side]->horizontalScrollBar(), &QScrollBar::valueChanged, this, follow(CodeView::SCI_SETXOFFSET));
  }
}

ListingView& AlignedView::half(int side) const { return *halves_[side]; }

void AlignedView::show_alignment(std::shared_ptr<const Alignment> alignment, bool stays) {
  if (alignment == alignment_) return;
  const std::shared_ptr<const Alignment> outgoing = std::exchange(alignment_, std::move(alignment));
  const int top = halves_[0]->firstVisibleLine();
  scrolling_ = true;
  for (const int side : {0, 1}) {
    halves_[side]->show_half(alignment_.get());
    titles_[side]->setText(alignment_ != nullptr ? to_qt(alignment_->halves[side].title) : "");
    titles_[side]->setToolTip(plain_tooltip(titles_[side]->text()));
    halves_[side]->setAccessibleName(titles_[side]->text());
  }
  counts_->setText(alignment_ != nullptr ? to_qt(counts_text(alignment_->diff.counts)) : "");
  find_hunks();
  stays &= outgoing != nullptr;
  row_ = stays ? std::min(row_, halves_[0]->lines() - 1) : hunks_.empty() ? 0 : hunks_.front().begin;
  for (HalfView* each : halves_) {
    each->show_row(row_);
    each->setFirstVisibleLine(stays ? top : std::max(0, row_ - 4));
    if (!stays) each->SendScintilla(CodeView::SCI_SETXOFFSET, 0);
  }
  scrolling_ = false;
  show_selection();
  show_position();
}

void AlignedView::set_stale(bool stale) {
  for (HalfView* each : halves_) each->set_stale(stale);
}

void AlignedView::find_hunks() {
  hunks_.clear();
  if (alignment_ == nullptr) return;
  const DiffCounts& counts = alignment_->diff.counts;
  with_moved_->setVisible(counts.moved_lines > 0 && counts.changed_lines > 0);
  hunks_ = hunks_of(alignment_->diff, 0, with_moved_->isChecked() || counts.changed_lines == 0);
}

void AlignedView::go_to_row(int row, int side) {
  if (alignment_ == nullptr) return;
  if (alignment_->line_at(side, row) == kNoLine) side = 1 - side;
  halves_[side]->setFocus();
  halves_[side]->go_to(row);
}

void AlignedView::step_change(bool forward) {
  if (hunks_.empty()) return;
  const auto after = std::ranges::upper_bound(hunks_, row_, {}, &Hunk::begin);
  const auto current = std::ranges::lower_bound(hunks_, row_, {}, &Hunk::begin);
  const Hunk& next = after != hunks_.end() ? *after : hunks_.front();
  const Hunk& previous = current != hunks_.begin() ? *(current - 1) : hunks_.back();
  go_to_row((forward ? next : previous).begin, halves_[0]->hasFocus() ? 0 : 1);
}

void AlignedView::go_to_partner() {
  if (alignment_ == nullptr || row_ >= std::ssize(alignment_->diff.rows)) return;
  if (const int partner = alignment_->diff.rows[row_].partner; partner != kNoLine) go_to_row(partner, 0);
}

void AlignedView::go_to_picked_change() {
  int first = kNoLine;
  for (const HalfView* each : halves_) {
    const std::vector<int>& lit = each->highlight().related;
    const auto changed = std::ranges::find_if(lit, [this](int row) {
      return alignment_->diff.rows[row].is_difference() && alignment_->diff.rows[row].kind != RowKind::Moved;
    });
    if (changed != lit.end() && (first == kNoLine || *changed < first)) first = *changed;
  }
  if (first == kNoLine) return;
  halves_[0]->scroll_to(first);
  show_row(first);
  halves_[alignment_->line_at(1, first) != kNoLine ? 1 : 0]->setFocus();
}

void AlignedView::take_row(int row, int side) {
  if (alignment_ == nullptr) return;
  show_row(row);
  if (alignment_->line_at(side, row) == kNoLine) side = 1 - side;
  const int line = alignment_->line_at(side, row);
  if (line == kNoLine) return;
  const Alignment::Half& picked = alignment_->halves[side];
  picking_ = true;
  selection_.pick_code(chain_of(picked.listing.lines[line]), picked.texts);
  picking_ = false;
}

void AlignedView::show_row(int row) {
  row_ = row;
  for (HalfView* each : halves_) each->show_row(row);
  show_position();
}

void AlignedView::show_position() {
  const auto after = std::ranges::upper_bound(hunks_, row_, {}, &Hunk::begin);
  const bool inside = after != hunks_.begin() && row_ < (after - 1)->end;
  const QString total = count_text(std::ssize(hunks_));
  position_->setText(inside ? "change " + count_text(after - hunks_.begin()) + " of " + total
                            : total + (hunks_.size() == 1 ? " change" : " changes"));
  const bool has_row = alignment_ != nullptr && row_ < std::ssize(alignment_->diff.rows);
  const int partner = has_row ? alignment_->diff.rows[row_].partner : kNoLine;
  partner_->setVisible(partner != kNoLine);
  partner_->setText(QString("Moved: its partner is %1 rows %2")
                        .arg(std::abs(partner - row_))
                        .arg(partner > row_ ? "down ↓" : "up ↑"));
}

void AlignedView::show_selection() {
  if (alignment_ == nullptr) return;
  const int partner = row_ < std::ssize(alignment_->diff.rows) ? alignment_->diff.rows[row_].partner : kNoLine;
  for (const int side : {0, 1}) {
    const Alignment::Half& shown = alignment_->halves[side];
    Highlight highlight;
    for (const int line : selection_.in_listing(shown.listing, shown.texts))
      highlight.related.push_back(shown.rows[line]);
    if (picking_ && alignment_->line_at(side, partner) != kNoLine) highlight.exact = {partner};
    halves_[side]->set_highlight(std::move(highlight));
  }
}

}  // namespace tilescope::gui
