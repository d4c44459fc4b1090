#include "app/gui/views/errors_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>
#include <numeric>

#include "app/gui/views/elided_label.h"
#include "app/gui/views/error_histogram.h"
#include "app/gui/views/legend.h"
#include "app/gui/views/plane_view.h"
#include "app/gui/views/progress_bar.h"
#include "app/gui/views/table.h"
#include "app/gui/views/theme.h"
#include "core/report_text.h"
#include "core/tensor.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

std::vector<Legend::Entry> legend_entries() {
  const auto colors = [](uint8_t first, uint8_t last) {
    std::vector<QColor> scale;
    for (uint8_t level = first; level <= last; ++level) scale.push_back(theme().error_color(level));
    return scale;
  };
  return {{colors(grade::kExact, grade::kAtTolerance), "within tolerance"},
          {colors(grade::kAtTolerance + 1, grade::kFarthest), "outside"},
          {{theme().error_color(grade::kNonFinite)}, "not finite"},
          {{theme().error_color(grade::kUnwritten)}, "unwritten"},
          {{theme().error_color(grade::kNotCompared)}, "not compared"},
          {{theme().tile_border}, "tile border", true}};
}

QString counts_text(const std::vector<int64_t>& histogram) {
  QStringList lines;
  const auto add = [&](uint8_t first, uint8_t last, const char* what) {
    const auto count = std::accumulate(histogram.begin() + first, histogram.begin() + last + 1, int64_t{0});
    if (count > 0) lines << count_text(static_cast<int64_t>(count)) + " " + what;
  };
  add(grade::kExact, grade::kExact, "exact");
  add(grade::kExact + 1, grade::kAtTolerance, "within tolerance");
  add(grade::kAtTolerance + 1, grade::kFarthest, "outside tolerance");
  add(grade::kNonFinite, grade::kNonFinite, "not finite");
  add(grade::kUnwritten, grade::kUnwritten, "never written");
  add(grade::kNotCompared, grade::kNotCompared, "not compared");
  return lines.join('\n');
}

QBoxLayout* box_in(QWidget* widget, QBoxLayout::Direction direction) {
  auto* box = new QBoxLayout(direction, widget);
  box->setContentsMargins(0, 0, 0, 0);
  return box;
}

}  // namespace

ErrorsView::ErrorsView(Runner& runner, ErrorBrowser& browser)
    : runner_(runner),
      browser_(browser),
      empty_(paragraph()),
      heading_(new QWidget),
      body_(new QWidget),
      outputs_(new QComboBox),
      verdict_(plain_label()),
      facts_(new ElidedLabel),
      stale_(plain_label()),
      remarks_(paragraph()),
      map_(new PlaneView([](uint8_t level) { return theme().error_color(level); }, grade::kAtTolerance + 1)),
      cell_(new ElidedLabel),
      map_note_(new ElidedLabel),
      histogram_(new ErrorHistogram),
      counts_(paragraph()),
      worst_(make_table("worst", {"Worst element", "Value", "Expected", "Error", "Of tolerance", "Program", "Store"})),
      pick_(paragraph()),
      search_(new ProgressBar) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  empty_->setObjectName("no-errors");
  empty_->setAlignment(Qt::AlignCenter);
  outputs_->setObjectName("output");
  outputs_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  remarks_->setObjectName("output-remarks");
  set_badge(stale_, "stale: changed since this run", Tone::Warning);

  auto* title = new QHBoxLayout;
  title->addWidget(outputs_);
  title->addWidget(verdict_);
  title->addWidget(facts_, 1);
  title->addWidget(stale_);
  QBoxLayout* heading = box_in(heading_, QBoxLayout::TopToBottom);
  heading->addLayout(title);
  heading->addWidget(remarks_);

  auto* lower = new QWidget;
  QBoxLayout* elements = box_in(lower, QBoxLayout::TopToBottom);
  elements->addLayout(make_pick_row());
  elements->addWidget(worst_, 1);
  auto* split = new QSplitter(Qt::Vertical);
  split->addWidget(make_map_side());
  split->addWidget(lower);
  split->setSizes({7000, 3000});
  split->setChildrenCollapsible(false);
  box_in(body_, QBoxLayout::TopToBottom)->addWidget(split);

  auto* column = new QVBoxLayout(this);
  column->addWidget(heading_);
  column->addWidget(empty_, 1);
  column->addWidget(body_, 1);

  connect(outputs_, &QComboBox::activated, this,
          [this] { browser_.choose_output(outputs_->currentText().toStdString()); });
  const auto pick_row = [this](QTreeWidgetItem* item) {
    browser_.pick(browser_.errors()->worst[worst_->indexOfTopLevelItem(item)]);
    if (const auto index = map_->plane().index_of(browser_.picked()->coordinates)) map_->reveal(*index);
  };
  connect(worst_, &QTreeWidget::itemClicked, this, pick_row);
  connect(worst_, &QTreeWidget::itemActivated, this, pick_row);
  map_->moved.connect([this] {
    if (isVisible()) browser_.look_at(map_->visible());
  });
  map_->borders_changed.connect([this] { show_map_note(); });
  map_->clicked.connect([this](const Region& region) { browser_.pick(region); });
  map_->hovered.connect([this](const std::optional<Region>& cell) { show_cell(cell); });
  runner.changed.connect([this] { show_run_state(); });
  browser.output_changed.connect([this] { show_output(); });
  browser.changed.connect([this] { show_answers(); });
  follow_theme(this, [this] { show_output(); });
  show_output();
}

QWidget* ErrorsView::make_map_side() {
  auto* tools = new QHBoxLayout;
  tools->setSpacing(2);
  cell_->setObjectName("cell");
  tools->addWidget(cell_, 1);
  const auto add_tool = [&](const QString& text, const QString& tip, const std::function<void()>& action) {
    auto* button = new QToolButton;
    button->setObjectName("view-button");
    button->setText(text);
    button->setToolTip(tip);
    connect(button, &QToolButton::clicked, this, action);
    tools->addWidget(button);
  };
  add_tool("−", "Zoom out (−)", [this] { map_->zoom(0.5); });
  add_tool("+", "Zoom in (+)", [this] { map_->zoom(2); });
  add_tool("Fit", "Show the whole tensor (Home)", [this] { map_->fit(); });
  map_note_->setObjectName("map-note");

  auto* picture = new QVBoxLayout;
  picture->setSpacing(2);
  picture->addLayout(tools);
  picture->addWidget(map_, 1);
  picture->addWidget(map_note_);
  legend_ = new Legend(legend_entries);
  auto* figures = new QVBoxLayout;
  figures->addWidget(histogram_);
  figures->addWidget(counts_);
  figures->addWidget(legend_);
  figures->addStretch();
  auto* side = new QWidget;
  QBoxLayout* row = box_in(side, QBoxLayout::LeftToRight);
  row->setSpacing(12);
  row->addLayout(picture, 7);
  row->addLayout(figures, 3);
  return side;
}

QLayout* ErrorsView::make_pick_row() {
  pick_->setObjectName("picked-element");
  search_->setFixedWidth(140);
  auto* tiles = new QPushButton("Show its tile");
  tiles->setObjectName("show-tile");
  connect(tiles, &QPushButton::clicked, this, [this] { tiles_wanted(); });
  show_tiles_ = tiles;
  auto* cancel = new QPushButton("Cancel");
  cancel->setToolTip("Stops the worker, so only the overview is left until the next run");
  connect(cancel, &QPushButton::clicked, this, [this] { browser_.cancel_search(); });
  cancel_ = cancel;
  auto* row = new QHBoxLayout;
  pick_->setMinimumHeight(tiles->sizeHint().height());
  row->addWidget(pick_, 1);
  for (QWidget* part : std::initializer_list<QWidget*>{search_, cancel_, show_tiles_}) row->addWidget(part);
  return row;
}

void ErrorsView::showEvent(QShowEvent* /*event*/) { browser_.look_at(map_->visible()); }

void ErrorsView::show_run_state() {
  stale_->setVisible(runner_.stale());
  empty_->setText(runner_.running()              ? "Running: " + to_qt(runner_.phase()) + "…"
                  : !runner_.report()            ? "Press Run (F5) to see where each output's errors lie."
                  : browser_.output() == nullptr ? "This run compared no output. The Run panel says why."
                  : browser_.output()->compared == 0
                      ? "This output was not compared. The Run panel says why."
                      : "This report holds no map of the errors. Run it again to make one.");
}

void ErrorsView::show_output() {
  const OutputResult* output = browser_.output();
  const OutputErrors* errors = browser_.errors();
  heading_->setVisible(output != nullptr);
  body_->setVisible(errors != nullptr);
  empty_->setVisible(errors == nullptr);
  show_run_state();
  if (output == nullptr) return;

  outputs_->clear();
  for (const OutputResult& each : browser_.run()->outputs) {
    outputs_->addItem(to_qt(each.name));
    if (!each.passed) outputs_->setItemData(outputs_->count() - 1, theme().ink(Tone::Bad), Qt::ForegroundRole);
  }
  outputs_->setCurrentText(to_qt(output->name));
  const bool unchecked = output->passed && output->compared == 0;
  set_badge(verdict_,
            unchecked        ? "UNCHECKED"
            : output->passed ? "PASS"
                             : "FAIL",
            unchecked        ? Tone::Warning
            : output->passed ? Tone::Good
                             : Tone::Bad);
  std::string facts =
      errors != nullptr ? describe_array(output->dtype, errors->shape) : std::string(name_of(output->dtype));
  if (output->compared > 0) facts += " · " + tolerance_text(output->tolerance);
  facts_->setText(to_qt(facts));
  remarks_->setText(to_qt(join(output_remarks(*browser_.run(), *output), "\n")));
  if (errors == nullptr) return;

  histogram_->set_counts(errors->histogram);
  counts_->setText(counts_text(errors->histogram));
  show_worst(*output, *errors);
  map_->show_tensor(errors->shape, errors->map);
  show_cell(std::nullopt);
  show_answers();
}

void ErrorsView::show_worst(const OutputResult& output, const OutputErrors& errors) {
  worst_->clear();
  for (const ElementError& element : errors.worst) {
    QStringList cells;
    for (const std::string& cell : element_cells(output, element, browser_.grid())) cells << to_qt(cell);
    auto* item = new QTreeWidgetItem(worst_, cells);
    if (grade::fails(element.grade)) item->setForeground(4, theme().ink(Tone::Bad));
  }
}

void ErrorsView::show_answers() {
  if (browser_.errors() == nullptr) return;
  const std::optional<ElementError>& picked = browser_.picked();
  const std::optional<Progress>& search = browser_.search();
  map_->set_detail(browser_.detail());
  map_->set_mark(picked ? map_->plane().index_of(picked->coordinates) : std::nullopt);
  pick_->setText(pick_text());
  search_->setVisible(search.has_value());
  search_->set_fraction(search ? search->fraction : std::nullopt);
  cancel_->setVisible(search.has_value());
  show_tiles_->setVisible(!search && picked && !picked->program.empty());
  for (int row = 0; row < worst_->topLevelItemCount(); ++row) {
    const bool is_picked = picked && picked->coordinates == browser_.errors()->worst[row].coordinates;
    worst_->topLevelItem(row)->setSelected(is_picked);
    if (!is_picked) continue;
    const std::vector<std::string> cells = element_cells(*browser_.output(), *picked, browser_.grid());
    for (int column = 0; column < std::ssize(cells); ++column)
      worst_->topLevelItem(row)->setText(column, to_qt(cells[column]));
  }
  show_map_note();
}

QString ErrorsView::pick_text() const {
  if (browser_.search()) return "Looking for the program that wrote it: " + to_qt(browser_.search()->phase) + "…";
  if (!browser_.problem().empty()) return to_qt(browser_.problem());
  if (!browser_.picked())
    return "Click an element, in the map or below, to go to the store and the program that wrote it.";
  const ElementError& element = *browser_.picked();
  const std::vector<std::string> cells = element_cells(*browser_.output(), element, browser_.grid());
  std::string text = cells[0];
  if (element.grade == grade::kUnwritten) {
    text += " was never written; the reference has " + cells[2] + ".";
  } else if (element.grade == grade::kNotCompared) {
    text += " was not compared.";
  } else {
    text += " is " + cells[1] + ", expected " + cells[2];
    text +=
        element.grade == grade::kNonFinite || std::isinf(element.share) ? "." : ": " + cells[4] + " of its tolerance.";
  }
  if (!element.program.empty()) return to_qt(text + " Program " + cells[5] + " wrote it at " + cells[6] + ".");
  if (browser_.busy() || element.grade == grade::kUnwritten) return to_qt(text);
  if (browser_.programs_traced() == 0) return to_qt(text + " Its writer is unknown, as no tile IR was interpreted.");
  return to_qt(text + (browser_.programs_traced() < browser_.run()->coverage.programs
                           ? " None of the programs that were interpreted wrote it."
                           : " No program wrote it."));
}

void ErrorsView::show_map_note() {
  if (browser_.errors() == nullptr) return;
  const int64_t traced = browser_.programs_traced();
  const int64_t programs = browser_.run()->coverage.programs;
  const CellMap& overview = browser_.errors()->map;
  QStringList notes;
  if (overview.cell_rows * overview.cell_columns > 1 && !browser_.limitation().empty())
    notes << to_qt(browser_.limitation());
  if (traced == 0) {
    notes << "There are no tile borders, as no tile IR was interpreted.";
  } else if (map_->hides_borders() && notes.isEmpty()) {
    notes << "Zoom in to see all tile borders.";
  }
  if (traced > 0 && traced < programs) {
    notes << QString("Tiles are known for %1 of %2 programs.").arg(count_text(traced), count_text(programs));
  }
  map_note_->setText(notes.join(' '));
  map_note_->setToolTip(plain_tooltip(notes.join('\n')));
}

void ErrorsView::show_cell(const std::optional<Region>& cell) {
  const Plane& plane = map_->plane();
  cell_->setEnabled(cell.has_value());
  if (!cell || browser_.output() == nullptr) {
    const QString layout = plane.wrapped ? QString("In rows of %1. ").arg(plane.columns) : "";
    return cell_->setText(layout + "The wheel zooms, and a drag moves.");
  }
  const CellMap& map = map_->map_at(cell->row, cell->column);
  const uint8_t level = map.cells[map.place_of(cell->row, cell->column)] & CellMap::kLevelBits;
  cell_->setText(to_qt(browser_.output()->name) + region_text(plane, *cell) +
                 (cell->rows * cell->columns > 1 ? ", at worst: " : ": ") + to_qt(grade::describe(level)));
}

}  // namespace tilescope::gui
