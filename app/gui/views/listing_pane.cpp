#include "app/gui/views/listing_pane.h"

#include <QBoxLayout>
#include <QMenu>
#include <algorithm>

#include "app/gui/models/settings.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/stage_view.h"
#include "app/gui/views/toolchain_picker.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {

ListingPane::ListingPane(int number, std::string home_stage, Session& session, Selection& selection,
                         Toolchains& toolchains, ProfileHistory& profiles)
    : home_stage_(std::move(home_stage)),
      session_(session),
      selection_(selection),
      profiles_(profiles),
      build_(&session.main_build()),
      view_(new StageView(selection.look())),
      stage_picker_(new QToolButton),
      toolchain_picker_(new ToolchainPicker(toolchains, true)),
      empty_(plain_label()),
      summary_(new ElidedLabel),
      badge_(plain_label()),
      footer_(new ElidedLabel) {
  setObjectName("pane-" + QString::number(number));
  setTitleBarWidget(make_title_bar());
  setWidget(new QWidget);
  widget()->setFocusProxy(view_);
  auto* column = new QVBoxLayout(widget());
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(view_, 1);
  column->addWidget(footer_);
  footer_->setObjectName("footer");
  footer_->setContentsMargins(8, 2, 8, 2);

  empty_->setObjectName("faint");
  empty_->setAlignment(Qt::AlignCenter);
  empty_->setWordWrap(true);
  empty_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  (new QVBoxLayout(view_->viewport()))->addWidget(empty_);

  view_->picked.connect([this](int row) {
    const ShownListing* shown = view_->shown();
    if (shown == nullptr || row >= shown->rows()) return;
    picking_ = true;
    selection_.pick_listing(*build_, *shown->output, shown->lines[row]);
    picking_ = false;
  });
  view_->call_wanted.connect([this] {
    if (!selection_.chain().empty()) selection_.place_wanted(SourcePosition(selection_.chain().back()));
  });
  view_->text_changed.connect([this] {
    show_selection();
    if (std::exchange(reveals_, false)) view_->reveal_highlight();
    show_state();
  });
  view_->remark_changed.connect([this] { show_state(); });
  view_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(view_, &QWidget::customContextMenuRequested, this, [this](const QPoint& place) { offer_menu(place); });
  toolchain_picker_->chosen.connect([this](const std::string& id) {
    if (session_.may_execute(id, KernelSource(session_.source()))) choose_toolchain(id);
  });
  session.language_changed.connect([this] { restore_choices(); });
  session.toolchain_changed.connect([this] { find_build(); });
  session.stage_changed.connect([this](const Build& build, const std::string& changed) {
    if (&build == build_ && (changed == stage_ || stage_.empty())) show_listing();
  });
  session.build_changed.connect([this](const Build& build) {
    if (&build != build_) return;
    counterpart_of(chosen_stage_, build.stage_names()) != stage_ ? show_listing() : show_state();
  });
  profiles.changed.connect([this] { update_view(); });
  profiles.staleness_changed.connect([this] { view_->set_heat_stale(profiles_.stale()); });
  selection.look().options_changed.connect([this] { update_view(); });
  selection.refreshed.connect([this] { update_view(); });
  selection.picked.connect([this] {
    update_view();
    if (!picking_) reveal();
  });
  connect(this, &QDockWidget::visibilityChanged, view_, [this](bool visible) {
    if (std::exchange(on_show_, visible) == visible) return;
    view_->set_on_show(visible);
    if (!visible) return;
    update_view();
    reveal();
  });
  follow_theme(this, [this] { show_footer(); });
  restore_choices();
}

ListingPane::~ListingPane() { disconnect(this, &QDockWidget::visibilityChanged, view_, nullptr); }

ListingView& ListingPane::view() const {
  if (behind_) catch_up();
  return *view_;
}

void ListingPane::go_to_pick() {
  view().setFocus();
  if (!view_->highlight().exact.empty()) view_->go_to(view_->highlight().exact.front());
}

bool ListingPane::loading() const { return view_->loading(); }

QWidget* ListingPane::make_title_bar() {
  auto* bar = new QFrame;
  bar->setObjectName("pane-title");
  stage_picker_->setObjectName("stage");
  stage_picker_->setAccessibleName("Stage");
  stage_picker_->setFocusPolicy(Qt::TabFocus);
  stage_picker_->setPopupMode(QToolButton::InstantPopup);
  stage_picker_->setMenu(new QMenu(stage_picker_));
  connect(stage_picker_->menu(), &QMenu::aboutToShow, this, [this] { fill_stage_menu(); });
  summary_->setObjectName("faint");
  badge_->setObjectName("state");
  auto* options = new QToolButton;
  options->setObjectName("stage");
  options->setText("≡");
  options->setToolTip("Filters, colours and arrows");
  options->setAccessibleName(options->toolTip());
  options->setFocusPolicy(Qt::TabFocus);
  options->setPopupMode(QToolButton::InstantPopup);
  options->setMenu(new QMenu(options));
  connect(options->menu(), &QMenu::aboutToShow, this, [this, menu = options->menu()] {
    menu->clear();
    add_switches(*menu);
  });
  auto* close = new QToolButton;
  close->setText("×");
  close->setAutoRaise(true);
  close->setFocusPolicy(Qt::NoFocus);
  close->setToolTip("Close. The View menu brings it back.");
  connect(close, &QToolButton::clicked, this, &QDockWidget::close);

  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(4, 1, 2, 2);
  row->setSpacing(4);
  row->addWidget(stage_picker_);
  row->addWidget(toolchain_picker_);
  row->addWidget(badge_);
  row->addWidget(summary_, 1);
  row->addWidget(options);
  row->addWidget(close);
  return bar;
}

void ListingPane::fill_stage_menu() {
  QMenu* menu = stage_picker_->menu();
  menu->clear();
  for (const std::string& name : build_->stage_names()) {
    QAction* action = menu->addAction(to_qt(stage_title(name)));
    action->setCheckable(true);
    action->setChecked(name == stage_);
    connect(action, &QAction::triggered, this, [this, name] { choose_stage(name); });
  }
}

void ListingPane::add_switches(QMenu& menu) {
  for (const ListingSwitch& each : kListingSwitches) {
    QAction* action =
        menu.addAction(QString(each.title) + '\t' + each.keys, [this, &each] { selection_.look().toggle(each); });
    action->setCheckable(true);
    action->setChecked(selection_.look().options().*each.value);
  }
}

void ListingPane::offer_menu(const QPoint& place) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  const CallChain& chain = selection_.chain();
  for (size_t depth = 0; depth < chain.size() && !selection_.picked_in_editor(); ++depth) {
    const SourcePosition& position = chain[depth];
    const char* what = depth > 0 ? "Go to the Call at " : chain.size() > 1 ? "Go to the Helper at " : "Go to ";
    const char* keys = depth == 0 ? "\tEnter" : depth + 1 == chain.size() ? "\tShift+Enter" : "";
    const QString name = plain_title(to_qt(file_name_of(position.file))) + ":" + QString::number(position.line);
    if (position.line > 0) menu->addAction(what + name + keys, [this, position] { selection_.place_wanted(position); });
  }
  menu->addSeparator();
  view_->add_actions(*menu);
  menu->addSeparator();
  add_switches(*menu);
  menu->popup(view_->viewport()->mapToGlobal(place));
}

void ListingPane::choose_stage(const std::string& stage) {
  chosen_stage_ = stage;
  store_choices();
  find_build();
  reveal();
}

void ListingPane::choose_toolchain(const std::string& id) {
  chosen_toolchain_ = id;
  store_choices();
  find_build();
}

void ListingPane::restore_choices() {
  const std::vector<std::string> stored = remembered(session_.setting_key(objectName().toStdString()));
  const bool applies = stored.size() == 2 && !session_.is_saved_report();
  chosen_stage_ = applies ? stored[0] : home_stage_;
  chosen_toolchain_ = applies ? stored[1] : "";
  find_build();
}

void ListingPane::store_choices() const {
  if (session_.is_saved_report()) return;
  remember(session_.setting_key(objectName().toStdString()), {chosen_stage_, chosen_toolchain_});
}

void ListingPane::find_build() {
  build_ = &session_.build(chosen_toolchain_);
  stale_ = false;
  show_listing();
  session_.use(this, isHidden() ? nullptr : build_);
}

bool ListingPane::event(QEvent* event) {
  if (event->type() == QEvent::Close) closed_ = true;
  if (event->type() == QEvent::ShowToParent) {
    closed_ = false;
    session_.use(this, build_);
  }
  if (event->type() == QEvent::HideToParent) session_.use(this, nullptr);
  return QDockWidget::event(event);
}

void ListingPane::show_listing() {
  stage_ = counterpart_of(chosen_stage_, build_->stage_names());
  const QString title = to_qt(stage_title(stage_.empty() ? chosen_stage_ : stage_));
  setWindowTitle(title + (chosen_toolchain_.empty() ? "" : " of " + plain_title(to_qt(chosen_toolchain_))));
  stage_picker_->setText(title + " ▾");
  view_->setAccessibleName(title);
  update_view();
}

void ListingPane::update_view() {
  behind_ = true;
  if (on_show_) catch_up();
  show_state();
}

void ListingPane::catch_up() const {
  behind_ = false;
  view_->set_heat_stale(profiles_.stale());
  if (!view_->show_output(build_->shared_stage(stage_), profiles_.shown())) show_selection();
}

void ListingPane::reveal() {
  reveals_ = view_->awaits_text();
  if (!reveals_ && on_show_) view_->reveal_highlight();
}

void ListingPane::show_selection() const {
  const ShownListing* shown = view_->shown();
  if (shown == nullptr) return view_->set_highlight({});
  const Highlight lit = selection_.in_stage(*build_, *shown->output);
  view_->set_highlight({shown->rows_of(lit.related), shown->rows_of(lit.exact)});
}

void ListingPane::show_state() {
  const StageOutput* output = build_->stage(stage_);
  const bool behind = output != nullptr && output->revision != session_.revision();
  // While a compile is under way the mark stays as it was, or it would flicker with every key.
  stale_ = behind && (stale_ || !build_->compiling());
  view_->set_stale(stale_);
  toolchain_picker_->show_build(*build_, session_, chosen_toolchain_.empty());
  // The embedded compiler is too quick for a badge.
  const bool slow = behind && build_->compiling() && kind_of(build_->toolchain()) != "embedded";
  set_badge(badge_, stale_ ? "stale" : "compiling", stale_ ? Tone::Warning : Tone::Neutral);
  badge_->setVisible(stale_ || slow);
  badge_->setToolTip(plain_tooltip(why_empty()));
  const bool is_empty = output == nullptr || view_->shown() == nullptr;
  empty_->setVisible(is_empty);
  if (is_empty) {
    empty_->setText(output == nullptr ? why_empty()
                                      : "Loading " + count_text(std::ssize(output->listing.lines)) + " lines…");
    summary_->clear();
  } else {
    summary_->setText(stale_ && !build_->compiling() ? "from the last compile that got this far"
                                                     : summary() + (behind && !slow ? " · updating…" : ""));
  }
  show_footer();
}

// The status bar says this much of the main toolchain.
void ListingPane::show_footer() {
  footer_->setVisible(build_ != &session_.main_build());
  if (footer_->isHidden()) return;
  const Report& report = build_->report();
  const Diagnostic* error = first_error(report);
  QString text;
  Tone tone = Tone::Neutral;
  if (build_->compiling()) {
    text = to_qt(build_->phase().empty() ? "compiling" : build_->phase()) + "…";
  } else if (error != nullptr) {
    text = to_qt(problem_text(*error));
    tone = Tone::Bad;
  } else if (report.resources) {
    text = to_qt(resources_text(*report.resources) + " · " + assembler_of(report.toolchain));
    tone = report.resources->spill_bytes > 0 ? Tone::Warning : Tone::Info;
  }
  footer_->setText(text.section('\n', 0, 0));
  footer_->setToolTip(plain_tooltip(text));
  const QString style = "QLabel { color: " + theme().ink(tone).name() + " }";
  if (footer_->styleSheet() != style) footer_->setStyleSheet(style);
}

QString ListingPane::summary() const {
  if (const QString remark = view_->remark(); !remark.isEmpty()) return remark;
  const ShownListing& shown = *view_->shown();
  const auto lines = std::ssize(shown.listing().lines);
  QString text = shown.instructions > 0 ? count_text(shown.instructions) + " instructions"
                 : shown.rows() < lines ? count_text(shown.rows()) + " of " + count_text(lines) + " lines"
                                        : count_text(lines) + " lines";
  if (const auto lit = std::ssize(view_->highlight().related)) text += ", " + count_text(lit) + " lit";
  const std::string& arch = build_->launched_report().arch;
  if (!arch.empty() && (stage_ == "ptx" || stage_ == "sass")) text += to_qt(" · " + arch);
  return text;
}

QString ListingPane::why_empty() const {
  if (session_.file().empty()) return "Open a kernel, or pick one from the Examples menu.";
  const QString name = to_qt(build_->name());
  if (stage_.empty()) return name + " does not make this stage. Pick another in the title.";
  if (build_->compiling()) return build_->phase().empty() ? "Compiling…" : name + ": " + to_qt(build_->phase()) + "…";
  if (build_->untrusted_folder()) return name + " would execute this file, and its folder is not trusted.";
  if (const Diagnostic* error = first_error(build_->report())) {
    return "The compile stopped before this stage:\n" + to_qt(error->message).left(400);
  }
  if (session_.is_saved_report()) return "The saved report does not hold this stage.";
  return "This build has no such stage.";
}

}  // namespace tilescope::gui
