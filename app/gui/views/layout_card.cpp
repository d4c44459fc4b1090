#include "app/gui/views/layout_card.h"

#include <fmt/format.h>

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QComboBox>

#include "app/gui/models/layout_watch.h"
#include "app/gui/views/elided_label.h"
#include "app/gui/views/theme.h"
#include "core/layout_text.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

/// Below the first, the summary is cut to its first sentence. From the second on, the encoding is spelt out too.
constexpr int kLowCard = 230;
constexpr int kTallCard = 520;

/// In the order of Colouring.
constexpr std::array kColouringTitles{"By warp", "By lane", "By register", "By block", "By bank", "By address"};

std::vector<Colouring> colourings_for(const TileLayout& layout) {
  std::vector<Colouring> all = layout.shared ? std::vector{Colouring::Bank, Colouring::Address}
                                             : std::vector{Colouring::Warp, Colouring::Lane, Colouring::Register};
  if (!layout[Level::Block].empty()) all.push_back(Colouring::Block);
  return all;
}

}  // namespace

QComboBox* narrow_combo_box(const QString& name, const QString& purpose) {
  auto* box = new QComboBox;
  box->setObjectName(name);
  box->setAccessibleName(purpose);
  box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  box->setMinimumContentsLength(6);
  box->setMaxVisibleItems(30);
  box->view()->setMinimumWidth(380);
  return box;
}

LayoutCard::LayoutCard()
    : title_(new ElidedLabel),
      placements_(narrow_combo_box("layout-placements", "Which of its layouts")),
      colourings_(new QComboBox),
      summary_(paragraph()),
      details_(paragraph()),
      grid_(new LayoutGrid),
      holders_(new ElidedLabel) {
  QFont bold = title_->font();
  bold.setBold(true);
  title_->setFont(bold);
  title_->setObjectName("layout-title");
  colourings_->setObjectName("layout-colouring");
  colourings_->setAccessibleName("Colours");
  colourings_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  summary_->setObjectName("layout-summary");
  summary_->setAlignment(Qt::AlignTop);
  details_->setObjectName("faint");
  details_->setAlignment(Qt::AlignTop);
  holders_->setObjectName("layout-holders");

  auto* heading = new QHBoxLayout;
  heading->addWidget(title_, 1);
  heading->addWidget(placements_, 1);
  heading->addWidget(colourings_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(2);
  column->addLayout(heading);
  column->addWidget(summary_);
  column->addWidget(details_);
  column->addWidget(holders_);
  column->addWidget(grid_, 1);

  connect(placements_, &QComboBox::activated, this, [this](int index) { placement_chosen(index); });
  connect(colourings_, &QComboBox::activated, this, [this](int index) {
    (layout_.shared ? in_shared_memory_ : in_registers_) = colourings_for(layout_)[index];
    draw();
  });
}

void LayoutCard::show_placement(const LayoutMap& map, const std::vector<Placement>& placements, int index,
                                bool offers_others) {
  const Placement& placement = placements[index];
  if (map.layouts[placement.layout].shape != layout_.shape) element_.reset();
  layout_ = map.layouts[placement.layout];
  sentences_ = summary_of(placement, map);
  whereabouts_ = to_qt(fmt::format("Line {} of the {} listing", placement.line, map.stage));
  if (const std::vector<int>& lines = placement.used_at; !lines.empty()) {
    whereabouts_ +=
        to_qt(fmt::format("; used at source line{} {}", lines.size() > 1 ? "s" : "", fmt::join(lines, ", ")));
  }
  title_->setText(to_qt(title_of(placement, map)));
  title_->setToolTip(plain_tooltip(title_->text()));
  title_->setVisible(!offers_others);
  placements_->clear();
  for (size_t i = 0; i < placements.size(); ++i) {
    placements_->addItem(to_qt(fmt::format("{}/{}  {}", i + 1, placements.size(), title_of(placements[i], map))));
  }
  placements_->setCurrentIndex(index);
  placements_->setVisible(offers_others);

  const bool is_drawn = layout_.problem.empty();
  for (QWidget* part : std::initializer_list<QWidget*>{colourings_, grid_, holders_}) part->setVisible(is_drawn);
  static_cast<QBoxLayout*>(layout())->setStretchFactor(details_, is_drawn ? 0 : 1);
  show_summary();
  if (is_drawn) draw();
}

void LayoutCard::show_summary() {
  if (layout_.shape.empty()) return;
  const bool is_drawn = layout_.problem.empty();
  std::string sentences = sentences_;
  QString details = whereabouts_ + ".";
  if (!layout_.encoding.empty()) details += "\n" + to_qt(layout_.encoding);
  summary_->setToolTip(plain_tooltip(to_qt(sentences) + "\n" + details));
  if (is_drawn && height() < kLowCard) sentences.resize(std::min(sentences.find(". "), sentences.size() - 1) + 1);
  summary_->setText(to_qt(sentences));
  details_->setText(details);
  details_->setVisible(!is_drawn || height() >= kTallCard);
}

void LayoutCard::resizeEvent(QResizeEvent* /*event*/) { show_summary(); }

void LayoutCard::draw() {
  const std::vector<Colouring> offered = colourings_for(layout_);
  const auto chosen = std::ranges::find(offered, layout_.shared ? in_shared_memory_ : in_registers_);
  const int index = chosen != offered.end() ? static_cast<int>(chosen - offered.begin()) : 0;
  colourings_->clear();
  for (const Colouring each : offered) colourings_->addItem(kColouringTitles[static_cast<size_t>(each)]);
  colourings_->setCurrentIndex(index);
  grid_->show_layout(layout_, offered[index]);
  light(element_, layout_.shape);
}

void LayoutCard::light(std::optional<uint32_t> element, const std::vector<int64_t>& shape) {
  if (!layout_.problem.empty() || layout_.shape.empty()) return;
  element_ = shape == layout_.shape ? element : std::nullopt;
  grid_->light(element_);
  QFont font = holders_->font();
  font.setBold(element_.has_value());
  holders_->setFont(font);
  holders_->setForegroundRole(element_ ? QPalette::WindowText : QPalette::PlaceholderText);
  holders_->setText(element_ ? to_qt(element_text("", grid_->plane().coordinates_of(*element_)) + "  " +
                                     holders_text(layout_, *element_))
                             : grid_->legend() + " Point at an element; the wheel zooms.");
  holders_->setToolTip(element_ ? plain_tooltip(holders_->text()) : "");
  grid_->setAccessibleDescription(holders_->text());
}

}  // namespace tilescope::gui
