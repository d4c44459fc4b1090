#include "app/gui/views/graph_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QToolButton>

#include "app/gui/models/settings.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

constexpr const char* kSetting = "graph-stage";

}  // namespace

GraphView::GraphView(Session& session, Selection& selection, ProfileHistory& profiles)
    : session_(session),
      selection_(selection),
      profiles_(profiles),
      stages_(new QComboBox),
      summary_(new ElidedLabel),
      badge_(plain_label()),
      empty_(plain_label()),
      canvas_(new GraphCanvas(selection.look())) {
  setObjectName("graph-view");
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(make_header());
  column->addWidget(canvas_, 1);
  setFocusProxy(canvas_);
  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setWordWrap(true);
  empty_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  (new QVBoxLayout(canvas_))->addWidget(empty_);

  canvas_->picked.connect([this](int line) {
    picking_ = true;
    selection_.pick_listing(session_.main_build(), *canvas_->graph()->output, line);
    picking_ = false;
  });
  canvas_->opened.connect([this] { listing_wanted(stage()); });
  session.opened.connect([this] { canvas_->show_graph(nullptr, false); });
  // A launch file's source is opened only once it has been compiled, and the blocks quote it.
  session.document_added.connect([this](const Document&) {
    wanted_.reset();
    refresh();
  });
  session.stage_changed.connect([this](const Build&, const std::string&) { refresh(); });
  session.build_changed.connect([this](const Build&) { refresh(); });
  for (Signal<>* change : {&session.toolchain_changed, &profiles.changed, &profiles.staleness_changed}) {
    change->connect([this] { refresh(); });
  }
  selection.look().bands_changed.connect([this] { canvas_->update(); });
  selection.refreshed.connect([this] { show_selection(); });
  selection.picked.connect([this] {
    show_selection();
    if (!picking_ && active_) canvas_->reveal_lit();
  });
}

QWidget* GraphView::make_header() {
  auto* header = new QFrame;
  header->setObjectName("pane-title");
  stages_->setObjectName("graph-stage");
  stages_->setAccessibleName("Stage");
  for (const char* name : {"sass", "ptx", "llvm"}) stages_->addItem(to_qt(stage_title(name)), name);
  for (const std::string& name : remembered(kSetting))
    stages_->setCurrentIndex(std::max(0, stages_->findData(to_qt(name))));
  connect(stages_, &QComboBox::activated, this, [this] { choose_stage(stage()); });
  summary_->setObjectName("graph-summary");
  auto* row = new QHBoxLayout(header);
  row->setContentsMargins(4, 1, 2, 2);
  row->setSpacing(4);
  row->addWidget(stages_);
  row->addWidget(badge_);
  row->addWidget(summary_, 1);
  const auto add_button = [&](const QString& text, const QString& tip, const std::function<void()>& action) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setToolTip(tip);
    button->setAccessibleName(tip);
    button->setAutoRaise(true);
    connect(button, &QToolButton::clicked, this, action);
    row->addWidget(button);
  };
  add_button("−", "Zoom out (-, or Ctrl and the wheel)", [this] { canvas_->zoom(0.8); });
  add_button("+", "Zoom in (+, or Ctrl and the wheel)", [this] { canvas_->zoom(1.25); });
  add_button("Fit", "Show the whole graph (Home)", [this] { canvas_->fit(); });
  return header;
}

std::string GraphView::stage() const { return stages_->currentData().toString().toStdString(); }

void GraphView::choose_stage(const std::string& stage) {
  stages_->setCurrentIndex(std::max(0, stages_->findData(to_qt(stage))));
  remember(kSetting, {this->stage()});
  refresh();
}

void GraphView::set_active(bool active) {
  if (std::exchange(active_, active) == active || !active) return;
  refresh();
  show_selection();
  canvas_->reveal_lit();
}

void GraphView::refresh() {
  if (!active_) return;
  canvas_->set_heat_stale(profiles_.stale());
  const std::shared_ptr<const StageOutput> output = session_.main_build().shared_stage(stage());
  if (output == nullptr) {
    layout_.drop();
    wanted_.reset();
    canvas_->show_graph(nullptr, false);
  } else if (output != wanted_.lock() || profiles_.shown() != wanted_profile_) {
    wanted_ = output;
    wanted_profile_ = profiles_.shown();
    Texts more;
    for (const Document& document : session_.documents()) {
      if (!output->texts.contains(document.path())) more[document.path()] = document.first_text();
    }
    layout_.start([this, output, profile = wanted_profile_, more = std::move(more)](const std::atomic<bool>&) {
      return [this, graph = share(lay_out_graph(output, profile.get(), more))] {
        const FlowGraph* old = canvas_->graph();
        const bool stays = old != nullptr && old->output->listing.name == graph->output->listing.name;
        canvas_->show_graph(graph, stays);
        show_selection();
        if (!stays) canvas_->reveal_lit();
        show_state();
      };
    });
  }
  show_state();
}

void GraphView::show_selection() {
  const FlowGraph* graph = canvas_->graph();
  if (!active_ || graph == nullptr) return;
  const Highlight lit = selection_.in_stage(session_.main_build(), *graph->output);
  canvas_->set_lit(graph->blocks_with(lit.related), lit.exact.empty() ? -1 : graph->flow.block_at(lit.exact.front()));
}

void GraphView::show_state() {
  const Build& build = session_.main_build();
  const FlowGraph* graph = canvas_->graph();
  const bool is_empty = graph == nullptr || graph->boxes.empty();
  set_badge(badge_, "stale", Tone::Warning);
  badge_->setVisible(!is_empty && !build.compiling() && !busy() && graph->output->revision != session_.revision());
  empty_->setVisible(is_empty);
  summary_->clear();
  const QString title = to_qt(stage_title(stage()));
  if (!is_empty) {
    summary_->setText(QString("%1 block%2, %3 loop%4 · %5")
                          .arg(count_text(std::ssize(graph->boxes)), graph->boxes.size() == 1 ? "" : "s",
                               count_text(graph->loops), graph->loops == 1 ? "" : "s", to_qt(build.name())));
  } else if (session_.file().empty()) {
    empty_->setText("Open a kernel to see the blocks and loops of its code.");
  } else if (busy() || build.compiling()) {
    empty_->setText(busy() ? "Laying out the graph…" : "Compiling…");
  } else if (first_error(build.report()) != nullptr) {
    empty_->setText("The compile stopped before the " + title + ". See Problems.");
  } else {
    empty_->setText("This build has no " + title + " code. Pick another stage above.");
  }
}

}  // namespace tilescope::gui
