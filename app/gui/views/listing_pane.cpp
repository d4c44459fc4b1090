#include "app/gui/views/listing_pane.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLocale>
#include <QToolButton>
#include <algorithm>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {

class ListingView : public CodeView {
 public:
  explicit ListingView(const Signal<>& source_wanted) : source_wanted_(source_wanted) {
    setReadOnly(true);
    send(SCI_SETMODEVENTMASK, 0);
  }

  void show_text(std::string text) {
    if (text == shown_) return;
    shown_ = std::move(text);
    if (shown_.empty()) setScrollWidth(1);  // It only ever grows by itself.
    replace_text(shown_);
  }

  void set_paper(const QColor& color) {
    for (int style = 0; style <= STYLE_LINENUMBER; ++style) SendScintilla(SCI_STYLESETBACK, style, color);
  }

 protected:
  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return source_wanted_();
    CodeView::keyPressEvent(event);
  }

 private:
  const Signal<>& source_wanted_;
  std::string shown_;
};

ListingPane::ListingPane(std::string stage, const QString& title, Session& session, Selection& selection)
    : QDockWidget(title),
      stage_(std::move(stage)),
      session_(session),
      selection_(selection),
      view_(new ListingView(source_wanted)),
      empty_(plain_label()),
      summary_(new ElidedLabel),
      stale_badge_(plain_label()) {
  setObjectName(to_qt(stage_));
  setTitleBarWidget(make_title_bar(title));
  view_->set_syntax(syntax_of_stage(stage_));
  view_->set_numbered(false);
  view_->setAccessibleName(title);
  setWidget(view_);

  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setWordWrap(true);
  empty_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  (new QVBoxLayout(view_->viewport()))->addWidget(empty_);

  view_->picked.connect([this, &selection](int line) { selection.pick_listing(stage_, line); });
  session.stage_changed.connect([this](const std::string& changed) {
    if (changed == stage_) show_listing();
  });
  session.compile_started.connect([this] { show_state(); });
  selection.refreshed.connect([this] { show_selection(); });
  selection.picked.connect([this] {
    show_selection();
    if (selection_.origin() != stage_) view_->reveal_highlight();
  });
  connect(this, &QDockWidget::visibilityChanged, view_, [view = view_](bool visible) {
    if (visible) view->reveal_highlight();
  });
  show_state();
}

CodeView& ListingPane::view() const { return *view_; }

QWidget* ListingPane::make_title_bar(const QString& title) {
  auto* bar = new QFrame;
  bar->setObjectName("pane-title");
  QLabel* name = plain_label();
  name->setText(title);
  name->setStyleSheet("font-weight: bold");
  summary_->setObjectName("faint");
  set_badge(stale_badge_, "stale", Tone::Warning);
  auto* close = new QToolButton;
  close->setText("×");
  close->setAutoRaise(true);
  close->setFocusPolicy(Qt::NoFocus);
  close->setToolTip("Close. The View menu brings it back.");
  connect(close, &QToolButton::clicked, this, &QDockWidget::close);

  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(8, 1, 2, 2);
  row->setSpacing(8);
  row->addWidget(name);
  row->addWidget(stale_badge_);
  row->addWidget(summary_, 1);
  row->addWidget(close);
  return bar;
}

void ListingPane::show_listing() {
  const StageOutput* output = session_.stage(stage_);
  view_->set_numbered(output != nullptr && stage_ != "sass");
  view_->show_text(output != nullptr ? display_text(output->listing) : "");
  show_selection();
}

void ListingPane::show_selection() {
  view_->set_highlight(selection_.in_stage(stage_));
  show_state();
}

void ListingPane::show_state() {
  const StageOutput* output = session_.stage(stage_);
  const bool behind = output != nullptr && output->revision != session_.revision();
  // While a compile is under way the mark stays as it was, or it would flicker with every key.
  const bool stale = behind && (stale_ || !session_.compiling());
  if (std::exchange(stale_, stale) != stale) view_->set_paper(stale ? theme().stale_paper : theme().paper);
  stale_badge_->setVisible(stale);
  if (stale) stale_badge_->setToolTip(plain_tooltip(why_empty()));
  empty_->setVisible(output == nullptr);
  if (output == nullptr) {
    empty_->setText(why_empty());
    summary_->clear();
  } else {
    summary_->setText(stale ? "from the last compile that got this far"
                            : summary(*output) + (behind ? " · updating…" : ""));
  }
}

QString ListingPane::summary(const StageOutput& output) const {
  const std::vector<ListingLine>& lines = output.listing.lines;
  const auto instructions = std::ranges::count_if(lines, [](const ListingLine& line) { return !!line.address; });
  const QLocale locale(QLocale::English);
  QString text = instructions > 0 ? locale.toString(qlonglong{instructions}) + " instructions"
                                  : locale.toString(qulonglong{lines.size()}) + " lines";
  if (const size_t lit = view_->highlight().related.size()) text += ", " + locale.toString(qulonglong{lit}) + " lit";
  const Report& report = session_.launched_report();
  if (report.launch && (stage_ == "ptx" || stage_ == "sass")) {
    text += to_qt(" · " + report.toolchain.substr(0, report.toolchain.find('+')) + ", " + report.arch);
  }
  return text;
}

QString ListingPane::why_empty() const {
  if (session_.file().empty()) return "Open a kernel, or pick one from the Examples menu.";
  if (session_.compiling()) return "Compiling…";
  if (const Diagnostic* error = first_error(session_.report())) {
    return "The compile stopped before this stage:\n" + to_qt(error->message).left(400);
  }
  if (session_.is_saved_report()) return "The saved report does not hold this stage.";
  return "This toolchain does not make this stage.";
}

}  // namespace tilescope::gui
