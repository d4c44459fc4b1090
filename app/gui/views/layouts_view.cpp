#include "app/gui/views/layouts_view.h"

#include <fmt/core.h>

#include <QBoxLayout>
#include <QComboBox>
#include <QListView>
#include <QScrollBar>
#include <algorithm>

#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/layout_card.h"
#include "app/gui/views/theme.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

constexpr int kListWidth = 260;
constexpr int kWidthWithList = 1000;
constexpr QSize kLeastCard{330, 290};
constexpr int kMostRows = 1000;
/// In place of a name's index.
constexpr int kTemporariesRow = -1;

QString row_text(const NamedTile& name, bool names_file) {
  const SourcePosition& place = name.position;
  const std::string line = place.line == 0 ? "–" : std::to_string(place.line);
  return to_qt(fmt::format("{}{}   {}: {}{}", names_file && place.line > 0 ? file_name_of(place.file) + ":" : "", line,
                           title_of(name), name.type, name.called.empty() ? "" : ", " + name.called));
}

}  // namespace

LayoutsView::LayoutsView(LayoutWatch& watch)
    : watch_(watch),
      names_(narrow_combo_box("layout-names", "Tile")),
      list_(new QListView),
      stale_(plain_label()),
      toolchain_(plain_label()),
      toolchains_(new QComboBox),
      remark_(new ElidedLabel),
      hint_(paragraph()),
      card_row_(new QHBoxLayout) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  setFocusProxy(names_);
  list_->setObjectName("layout-list");
  list_->setAccessibleName("Tiles by source line");
  list_->setModel(names_->model());
  list_->setEditTriggers(QListView::NoEditTriggers);
  list_->setUniformItemSizes(true);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setFixedWidth(kListWidth);
  list_->hide();
  toolchain_->setObjectName("layout-toolchain");
  toolchains_->setObjectName("layout-toolchains");
  toolchains_->setAccessibleName("Whose layouts");
  toolchains_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  stale_->setObjectName("layout-stale");
  remark_->setObjectName("layout-remark");
  hint_->setObjectName("layout-hint");
  hint_->setAlignment(Qt::AlignCenter);
  hint_->setForegroundRole(QPalette::PlaceholderText);
  card_row_->setSpacing(12);

  auto* heading = new QHBoxLayout;
  heading->addWidget(names_, 1);
  heading->addStretch();
  for (QWidget* part : std::initializer_list<QWidget*>{stale_, toolchain_, toolchains_}) heading->addWidget(part);
  auto* column = new QVBoxLayout;
  column->setSpacing(3);
  column->addLayout(heading);
  column->addWidget(remark_);
  column->addWidget(hint_, 1);
  column->addLayout(card_row_, 1);
  auto* whole = new QHBoxLayout(this);
  whole->setContentsMargins(5, 3, 5, 2);
  // Cards that were added while there was room must not keep the dock from shrinking.
  whole->setSizeConstraint(QLayout::SetNoConstraint);
  setMinimumSize(240, 150);
  whole->addWidget(list_);
  whole->addLayout(column, 1);

  connect(names_, &QComboBox::activated, this, [this](int row) { choose_row(row); });
  connect(list_, &QListView::activated, this, [this](const QModelIndex& at) { choose_row(at.row()); });
  connect(list_->selectionModel(), &QItemSelectionModel::currentChanged, this, [this](const QModelIndex& at) {
    const bool is_name = at.isValid() && at.data(Qt::UserRole).toInt() != kTemporariesRow;
    if (is_name && !names_->signalsBlocked()) choose_row(at.row());
  });
  connect(toolchains_, &QComboBox::activated, this, [this](int row) { watch_.choose_build(*builds_[row]); });
  watch.changed.connect([this] { refresh(); });
  follow_theme(this, [this] { refresh(); });
  refresh();
}

void LayoutsView::resizeEvent(QResizeEvent* /*event*/) {
  const bool has_list = width() >= kWidthWithList;
  list_->setVisible(has_list && names_->count() > 0);
  const int columns = std::max(1, (width() - (has_list ? kListWidth : 0)) / kLeastCard.width());
  const int rows = std::max(1, height() / kLeastCard.height());
  if (std::pair(columns, rows) == std::pair(columns_, rows_)) return;
  std::tie(columns_, rows_) = std::pair(columns, rows);
  show_cards();
}

void LayoutsView::refresh() {
  show_toolchains();
  const std::shared_ptr<const BuildLayouts>& layouts = watch_.layouts();
  const int name = layouts != nullptr ? watch_.name() : -1;
  if (const std::tuple now(layouts, name, watch_.placement()); now != shown_) {
    const bool is_listed = layouts == std::get<0>(shown_) && names_->findData(name) >= 0;
    shown_ = now;
    if (!is_listed) list_names();
    const QSignalBlocker blocker(names_);
    names_->setCurrentIndex(name >= 0 ? names_->findData(name) : -1);
    list_->setCurrentIndex(names_->model()->index(names_->currentIndex(), 0));
    show_cards();
  }
  const bool has_cards = name >= 0 && layouts->map->names[name].value >= 0;
  const QString problem = to_qt(watch_.problem());
  hint_->setText(name >= 0 ? to_qt(why_untraced(*layouts)) : problem);
  hint_->setVisible(!has_cards);
  remark_->setText(problem);
  remark_->setToolTip(plain_tooltip(problem));
  remark_->setVisible(name >= 0 && !problem.isEmpty());
  set_badge(stale_, watch_.build().compiling() ? "compiling" : "stale", Tone::Warning);
  stale_->setVisible(watch_.stale());
  names_->setVisible(name >= 0);
  list_->setVisible(name >= 0 && width() >= kWidthWithList);
}

void LayoutsView::show_toolchains() {
  builds_ = watch_.builds();
  QStringList titles;
  for (const Build* build : builds_) titles << to_qt(build->name());
  const auto index = static_cast<int>(std::ranges::find(builds_, &watch_.build()) - builds_.begin());
  if (toolchains_->property("titles") != titles) {
    toolchains_->setProperty("titles", titles);
    toolchains_->clear();
    toolchains_->addItems(titles);
  }
  toolchains_->setCurrentIndex(index);
  toolchains_->setVisible(builds_.size() > 1);
  const QString name = to_qt(front_end_of(watch_.build().name()));
  set_badge(toolchain_, name, Tone::Info);
  toolchain_->setVisible(builds_.size() <= 1 && (watch_.layouts() != nullptr || !watch_.build().stage_names().empty()));
}

void LayoutsView::list_names() {
  const QSignalBlocker blocker(names_);
  const int scrolled = list_->verticalScrollBar()->value();
  names_->clear();
  if (watch_.layouts() == nullptr) return;
  const std::vector<NamedTile>& names = watch_.layouts()->map->names;
  const bool names_files = std::ranges::any_of(names, [&](const NamedTile& name) {
    return name.listed && name.position.line > 0 && name.position.file != names.front().position.file;
  });
  int temporaries = 0;
  for (int i = 0; i < std::ssize(names); ++i) {
    const bool is_temporary = names[i].role == NamedTile::Role::Temporary && !names[i].listed;
    const bool is_wanted = names[i].listed || (is_temporary && lists_temporaries_);
    temporaries += is_temporary ? 1 : 0;
    if (i == watch_.name() || (is_wanted && names_->count() < kMostRows)) {
      names_->addItem(row_text(names[i], names_files), i);
    }
  }
  if (temporaries > 0 || names_->count() >= kMostRows) {
    names_->addItem(lists_temporaries_             ? "Hide the temporaries"
                    : names_->count() >= kMostRows ? "More are reached from the source and the listing"
                                                   : QString("Show %1 temporaries").arg(temporaries),
                    kTemporariesRow);
  }
  list_->verticalScrollBar()->setValue(scrolled);
}

void LayoutsView::choose_row(int row) {
  if (const int name = names_->itemData(row).toInt(); name != kTemporariesRow) return watch_.choose_name(name);
  lists_temporaries_ = !lists_temporaries_;
  shown_ = {};
  refresh();
}

LayoutCard& LayoutsView::card(size_t index) {
  if (index < cards_.size()) return *cards_[index];
  LayoutCard* made = cards_.emplace_back(new LayoutCard);
  card_row_->addWidget(made, 1);
  made->placement_chosen.connect([this](int placement) { watch_.choose_placement(placement); });
  made->grid().pointed.connect([this, made](std::optional<uint32_t> element) {
    for (LayoutCard* each : cards_) each->light(element, made->tile_layout().shape);
  });
  return *made;
}

void LayoutsView::show_cards() {
  const auto& [layouts, name, chosen] = shown_;
  const int value = layouts != nullptr && name >= 0 ? layouts->map->names[name].value : -1;
  const int total = value >= 0 ? static_cast<int>(layouts->map->values[value].size()) : 0;
  const int count = std::min(total, std::max(columns_, rows_));
  card_row_->setDirection(columns_ >= std::min(rows_, count) ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
  const int first = std::min(chosen, total - count);
  for (int i = 0; i < count; ++i) {
    card(i).show_placement(*layouts->map, layouts->map->values[value], first + i, count < total);
  }
  for (int i = 0; i < std::ssize(cards_); ++i) cards_[i]->setVisible(i < count);
  setFocusProxy(count > 0 && cards_[chosen - first]->tile_layout().problem.empty()
                    ? static_cast<QWidget*>(&cards_[chosen - first]->grid())
                    : names_);
}

}  // namespace tilescope::gui
