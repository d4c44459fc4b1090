#include "app/gui/views/pass_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QStackedWidget>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/table.h"
#include "app/gui/views/toolchain_picker.h"

namespace tilescope::gui {

PassView::PassView(Session& session, Selection& selection, PassHistory& history, Toolchains& toolchains)
    : session_(session),
      history_(history),
      picker_(new ToolchainPicker(toolchains, true)),
      state_(plain_label()),
      list_(make_table("passes", {"Pass", "Changed", "Lines"})),
      stack_(new QStackedWidget),
      empty_(paragraph()),
      aligned_(new AlignedView(selection)) {
  stretch_column(list_, 0);
  list_->setTextElideMode(Qt::ElideMiddle);
  for (const int cell : {1, 2}) list_->headerItem()->setTextAlignment(cell, Qt::AlignRight | Qt::AlignVCenter);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  stack_->addWidget(empty_);
  stack_->addWidget(aligned_);
  auto* title = new QFrame;
  title->setObjectName("pane-title");
  auto* row = new QHBoxLayout(title);
  row->setContentsMargins(8, 3, 4, 3);
  row->addWidget(new QLabel("<b>Passes of</b>"));
  row->addWidget(picker_);
  row->addWidget(state_);
  row->addStretch();
  auto* side = new QWidget;
  auto* column = new QVBoxLayout(side);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(title);
  column->addWidget(list_, 1);
  addWidget(side);
  addWidget(stack_);
  setChildrenCollapsible(false);
  setSizes({3000, 7000});
  setFocusProxy(list_);

  picker_->chosen.connect([this, &session](const std::string& id) {
    if (session.may_execute(id, KernelSource(session.source()))) history_.choose_toolchain(id);
  });
  connect(list_, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
    if (item != nullptr) history_.choose(list_->indexOfTopLevelItem(item));
  });
  history.passes_changed.connect([this] { show_passes(); });
  history.state_changed.connect([this] { show_state(); });
  history.alignment_changed.connect([this] {
    const Alignment* old = aligned_->alignment();
    const std::shared_ptr<const Alignment>& next = history_.alignment();
    stack_->setCurrentWidget(next != nullptr ? static_cast<QWidget*>(aligned_) : empty_);
    aligned_->show_alignment(next, old != nullptr && next != nullptr && old->halves[1].title == next->halves[1].title);
  });
  follow_theme(this, [this] { show_passes(); });
  show_state();
}

void PassView::show_passes() {
  const QSignalBlocker not_a_choice(list_);
  const std::vector<PassOutput>& passes = history_.passes();
  // Rows are kept where they can be, and with them the scroll position.
  while (list_->topLevelItemCount() > std::ssize(passes)) delete list_->topLevelItem(list_->topLevelItemCount() - 1);
  for (int i = 0; i < std::ssize(passes); ++i) {
    QTreeWidgetItem* item = i < list_->topLevelItemCount() ? list_->topLevelItem(i) : new QTreeWidgetItem(list_);
    const bool input = history_.is_input(i);
    const DiffCounts* counts = !input && i < std::ssize(history_.counts()) ? &history_.counts()[i] : nullptr;
    QFont weight = font();
    weight.setBold(input);
    item->setFont(0, weight);
    item->setText(0, to_qt(input ? stage_title(passes[i].listing.name) + " input" : "  " + passes[i].name));
    item->setText(1, counts == nullptr           ? ""
                     : counts->changed_lines > 0 ? count_text(counts->changed_lines)
                     : counts->moved_lines > 0   ? "↕ " + count_text(counts->moved_lines)
                                                 : "names");
    item->setText(2, count_text(std::ssize(passes[i].listing.lines)));
    item->setForeground(2, theme().faint_text);
    for (const int cell : {0, 1, 2}) {
      if (cell > 0) item->setTextAlignment(cell, Qt::AlignRight | Qt::AlignVCenter);
      item->setToolTip(cell,
                       plain_tooltip(to_qt(passes[i].name + (counts != nullptr ? ": " + counts_text(*counts) : ""))));
    }
  }
  show_state();
}

void PassView::show_state() {
  const Build& build = history_.build();
  picker_->show_build(build, session_, history_.toolchain().empty());
  set_badge(state_, history_.stale() ? "stale" : "compiling", history_.stale() ? Tone::Warning : Tone::Neutral);
  state_->setVisible(history_.stale() || build.compiling());
  state_->setToolTip(plain_tooltip(why_empty()));
  aligned_->set_stale(history_.stale());
  empty_->setText(why_empty());
  const QSignalBlocker not_a_choice(list_);
  if (QTreeWidgetItem* chosen = list_->topLevelItem(history_.chosen()); chosen != list_->currentItem()) {
    list_->setCurrentItem(chosen);
  }
}

QString PassView::why_empty() const {
  if (history_.busy()) return "Compiling…";
  if (const Diagnostic* error = first_error(history_.build().report())) {
    return "The compile stopped:\n" + to_qt(error->message).left(400);
  }
  if (session_.is_saved_report()) return "The saved report holds no passes.";
  return "This toolchain does not show its passes. The embedded compiler, LLVM and Triton do.";
}

}  // namespace tilescope::gui
