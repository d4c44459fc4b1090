#include "app/gui/views/tiles_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QSpinBox>
#include <QSplitter>
#include <QToolButton>
#include <climits>

#include "app/gui/models/tile_text.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/legend.h"
#include "app/gui/views/plane_view.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tile_grid.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

QColor footprint_color(uint8_t level) {
  switch (level) {
    case Untouched: return theme().chrome;
    case SkippedByMask: return theme().exact_mark;
    case Touched: return theme().accent;
    default: return theme().paper;
  }
}

QString facts_text(const PlaceValues& place) {
  if (!place.tile) return {};
  const std::string range = range_text(*place.tile);
  if (!place.access) return to_qt(range);
  return to_qt(access_text(*place.access, *place.tile) + (range.empty() ? "" : "\nvalues: " + range));
}

QString title_text(const Word& word, const PlaceValues* place) {
  return to_qt(word.text + (place != nullptr && place->tile ? ": " + type_text(*place->tile) : ""));
}

void set_number(QSpinBox* box, int64_t value, int64_t count) {
  const QSignalBlocker blocker(box);
  box->setMaximum(static_cast<int>(std::clamp<int64_t>(std::max(value, count - 1), 0, INT_MAX)));
  if (box->value() != value) box->setValue(static_cast<int>(value));
}

}  // namespace

QString tile_tooltip(const TileWatch& watch, const Word& word, const PlaceValues* place, bool titled) {
  if (place == nullptr) return plain_tooltip(to_qt(watch.problem()));
  if (place->kind == PlaceValues::Kind::Nothing) return {};
  if (!place->tile) return plain_tooltip(to_qt(place->remark));
  QString where = "program " + to_qt(program_text(watch.program(), watch.grid()));
  for (size_t depth = 0; depth < place->loops.size(); ++depth) {
    where += QString(", turn %1 of %2").arg(watch.turn(depth)).arg(place->loops[depth].turns);
  }
  if (place->occurrences.size() > 1) where += ", " + to_qt(place->occurrences[place->occurrence]);
  const QString title = titled ? "<b>" + title_text(word, place).toHtmlEscaped() + "</b>\n" : "";
  return QString(
             "<p style='white-space: pre'>%1%2</p>%3<p style='white-space: pre'><i>%4 · more in Tiles (Ctrl+I)</i></p>")
      .arg(title, facts_text(*place).toHtmlEscaped(), tile_corner_html(*place), where.toHtmlEscaped());
}

TilesView::TilesView(TileWatch& watch)
    : watch_(watch),
      counters_(new QHBoxLayout),
      phase_(new ElidedLabel),
      title_(plain_label()),
      occurrences_(new QComboBox),
      facts_(paragraph()),
      remark_(paragraph()),
      hint_(paragraph()),
      tensor_(new ElidedLabel),
      footprint_(new PlaneView(footprint_color, SkippedByMask)),
      grid_(new TileGrid) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  counters_->setSpacing(14);
  for (size_t axis = 0; axis < program_.size(); ++axis) {
    program_[axis] = add_counter("program-" + QString::number(axis), [this, axis](int id) {
      std::vector<int64_t> program = watch_.program();
      program[axis] = id;
      watch_.choose_program(program);
    });
    program_[axis].caption->setText(axis == 0 ? "Program" : "axis " + QString::number(axis));
  }
  phase_->setObjectName("faint");
  phase_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  QFont large = code_font();
  large.setPointSizeF(large.pointSizeF() * 1.25);
  large.setBold(true);
  title_->setFont(large);
  title_->setObjectName("tile-title");
  occurrences_->setObjectName("occurrence");
  occurrences_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  occurrences_->setMaximumWidth(380);
  facts_->setObjectName("tile-facts");
  remark_->setObjectName("tile-remark");
  hint_->setObjectName("faint");
  hint_->setAlignment(Qt::AlignCenter);

  auto* split = new QSplitter(Qt::Vertical);
  access_ = make_access_side();
  split->addWidget(access_);
  split->addWidget(grid_);
  split->setSizes({5000, 5000});
  split->setChildrenCollapsible(false);
  body_ = split;

  auto* controls = new QHBoxLayout;
  controls->addLayout(counters_);
  controls->addStretch();
  auto* heading = new QHBoxLayout;
  heading->addWidget(title_);
  heading->addWidget(occurrences_);
  heading->addWidget(phase_, 1);
  auto* column = new QVBoxLayout(this);
  column->addLayout(controls);
  column->addLayout(heading);
  column->addWidget(facts_);
  column->addWidget(remark_);
  column->addWidget(hint_, 1);
  column->addWidget(body_, 1);

  connect(occurrences_, &QComboBox::activated, this, [this](int index) { watch_.choose_occurrence(index); });
  watch.changed.connect([this] { show_state(); });
  watch.values_changed.connect([this] { show_values(); });
  show_values();
}

TilesView::Counter TilesView::add_counter(const QString& name, const std::function<void(int)>& choose) {
  const Counter counter{new QWidget, plain_label(), new QSpinBox, plain_label()};
  counter.number->setObjectName(name);
  counter.number->setKeyboardTracking(false);
  counter.number->setWrapping(true);  // So the last is one step down from the first.
  counter.number->setMinimumWidth(60);
  counter.total->setObjectName("faint");
  auto* row = new QHBoxLayout(counter.group);
  row->setContentsMargins(0, 0, 0, 0);
  for (QWidget* part : std::initializer_list<QWidget*>{counter.caption, counter.number, counter.total})
    row->addWidget(part);
  counters_->addWidget(counter.group);
  connect(counter.number, &QSpinBox::valueChanged, this, choose);
  return counter;
}

QWidget* TilesView::make_access_side() {
  auto* tools = new QHBoxLayout;
  tools->addWidget(tensor_, 1);
  const auto add_tool = [&](const QString& text, const std::function<void()>& action) {
    auto* button = new QToolButton;
    button->setObjectName("view-button");
    button->setText(text);
    connect(button, &QToolButton::clicked, this, action);
    tools->addWidget(button);
  };
  add_tool("Zoom to the access", [this] { footprint_->show_region(footprint_bounds(*watch_.values()->access)); });
  add_tool("Fit", [this] { footprint_->fit(); });
  footprint_->setObjectName("footprint");
  footprint_->setMinimumHeight(100);
  footprint_->moved.connect([this] {
    const PlaceValues* place = watch_.values();
    if (place == nullptr || !place->access || place->access->shape != footprint_->plane().shape) return;
    footprint_->set_detail(footprint_map(*place->access, *place->tile, footprint_->visible()));
  });
  footprint_->hovered.connect([this](const std::optional<Region>& cell) {
    const PlaceValues* place = watch_.values();
    if (place == nullptr || !place->access) return;
    tensor_->setText(cell ? to_qt(place->access->tensor) + region_text(footprint_->plane(), *cell)
                          : to_qt(element_text(place->access->tensor + ", of shape ", place->access->shape)));
  });

  auto* side = new QWidget;
  auto* column = new QVBoxLayout(side);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(2);
  column->addLayout(tools);
  column->addWidget(footprint_, 1);
  column->addWidget(new Legend([] {
    return std::vector<Legend::Entry>{{{footprint_color(Touched)}, "touched"},
                                      {{footprint_color(SkippedByMask)}, "addressed, but masked off"},
                                      {{theme().wash(Tone::Neutral)}, "below: masked off"},
                                      {{theme().wash(Tone::Bad)}, "out of bounds"}};
  }));
  return side;
}

void TilesView::show_state() {
  for (size_t axis = 0; axis < program_.size(); ++axis) {
    set_number(program_[axis].number, watch_.program()[axis], watch_.grid()[axis]);
    program_[axis].total->setText("of " + count_text(watch_.grid()[axis]));
    program_[axis].group->setVisible(axis == 0 || watch_.grid()[axis] > 1);
  }
  const PlaceValues* place = watch_.values();
  const std::vector<LoopTurns> loops = place != nullptr ? place->loops : std::vector<LoopTurns>();
  for (size_t depth = turns_.size(); depth < loops.size(); ++depth) {
    turns_.push_back(
        add_counter("turn-" + QString::number(depth), [this, depth](int turn) { watch_.choose_turn(depth, turn); }));
  }
  for (size_t depth = 0; depth < turns_.size(); ++depth) {
    turns_[depth].group->setVisible(depth < loops.size());
    if (depth >= loops.size()) continue;
    turns_[depth].caption->setText(QString("Loop at line %1: turn").arg(loops[depth].position.line));
    set_number(turns_[depth].number, watch_.turn(depth), loops[depth].turns);
    turns_[depth].total->setText("of " + count_text(loops[depth].turns));
  }

  const std::optional<Word>& word = watch_.word();
  phase_->setText(watch_.busy() ? to_qt(watch_.phase()) + "…"
                  : word        ? to_qt(file_name_of(word->position.file)) + ":" + QString::number(word->position.line)
                                : "");
  const std::string problem = watch_.problem();
  const std::string remark = !problem.empty() ? problem : place != nullptr ? place->remark : "";
  const bool is_plain = problem.empty() && place != nullptr && place->kind == PlaceValues::Kind::Constant;
  set_badge(remark_, to_qt(remark), is_plain ? Tone::Info : Tone::Warning);
  remark_->setVisible(!remark.empty());
  for (QWidget* part : std::initializer_list<QWidget*>{facts_, body_}) part->setEnabled(problem.empty());
  hint_->setText(word || !problem.empty()
                     ? ""
                     : "Rest the pointer on a variable in the editor to see its tile,\nor on a load or store to see "
                       "what it touches. Ctrl+I does so for the caret.");
}

void TilesView::show_values() {
  const PlaceValues* place = watch_.values();
  const bool has_tile = place != nullptr && place->tile;
  title_->setText(watch_.word() ? title_text(*watch_.word(), place) : "");
  facts_->setText(has_tile ? facts_text(*place) : "");
  facts_->setVisible(has_tile);
  occurrences_->clear();
  for (size_t i = 0; place != nullptr && i < place->occurrences.size(); ++i)
    occurrences_->addItem(to_qt(place->occurrences[i]));
  if (place != nullptr) occurrences_->setCurrentIndex(place->occurrence);
  occurrences_->setVisible(occurrences_->count() > 1);
  hint_->setVisible(!has_tile);
  body_->setVisible(has_tile);
  if (has_tile) {
    grid_->show_tile(*place);
    show_access(*place);
  }
  show_state();
}

void TilesView::show_access(const PlaceValues& place) {
  access_->setVisible(place.access && !place.access->tensor.empty());
  if (access_->isHidden()) return;
  const TensorAccess& access = *place.access;
  footprint_->show_tensor(access.shape, footprint_map(access, *place.tile, Plane(access.shape).whole()));
  const Region bounds = footprint_bounds(access);
  if (bounds.within(footprint_->visible()).empty() && !bounds.empty()) {
    footprint_->reveal((bounds.row + bounds.rows / 2) * footprint_->plane().columns + bounds.column +
                       bounds.columns / 2);
  }
  footprint_->hovered(std::nullopt);
}

}  // namespace tilescope::gui
