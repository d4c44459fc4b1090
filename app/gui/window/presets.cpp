// The arrangement that each preset starts with.

#include "app/gui/views/listing_pane.h"
#include "app/gui/window/workspace.h"

namespace tilescope::gui {
namespace {

/// From this width on there is room for the folder tree, and for views that else share their place.
constexpr int kWideWindow = 1900;

/// Docks that share one place, the first in front.
using Tabs = std::vector<QDockWidget*>;

class Arranger {
 public:
  Arranger(QMainWindow& window, const Workspace& workspace) : window_(window), workspace_(workspace) {}

  QDockWidget* operator()(View view) const { return workspace_.dock(view); }
  QDockWidget* operator()(const char* stage) const { return &workspace_.pane(stage); }
  bool is_wide() const { return window_.width() >= kWideWindow; }

  /// Each column is filled from the top.
  void place(Qt::DockWidgetArea area, const std::vector<std::vector<Tabs>>& columns) {
    // Qt splits only docks that have no tabs yet.
    for (const std::vector<Tabs>& column : columns) window_.addDockWidget(area, column[0][0], Qt::Horizontal);
    for (const std::vector<Tabs>& column : columns) {
      for (size_t row = 1; row < column.size(); ++row) {
        window_.splitDockWidget(column[row - 1][0], column[row][0], Qt::Vertical);
      }
      for (const Tabs& tabs : column) {
        for (size_t i = 1; i < tabs.size(); ++i) window_.tabifyDockWidget(tabs[i - 1], tabs[i]);
        places_.push_back(tabs);
      }
    }
  }

  /// Shows what was placed. The rest get a place too, for when they are asked for.
  void finish() const {
    for (QDockWidget* each : workspace_.docks()) {
      if (window_.dockWidgetArea(each) != Qt::NoDockWidgetArea) continue;
      const bool is_left = each == (*this)(View::Files) || each == (*this)(View::Start);
      window_.addDockWidget(is_left ? Qt::LeftDockWidgetArea : Qt::RightDockWidgetArea, each, Qt::Horizontal);
      each->hide();
    }
    for (const Tabs& tabs : places_) {
      for (QDockWidget* each : tabs) each->show();
    }
    window_.layout()->activate();
    for (const Tabs& tabs : places_) tabs[0]->raise();
  }

 private:
  QMainWindow& window_;
  const Workspace& workspace_;
  std::vector<Tabs> places_;
};

}  // namespace

void arrange_by_default(QMainWindow& window, const Workspace& workspace, Preset preset) {
  for (QDockWidget* each : workspace.docks()) {
    each->setFloating(false);
    window.removeDockWidget(each);
  }
  Arranger at(window, workspace);
  using Column = std::vector<Tabs>;
  Tabs panels{at(View::Launch), at(View::Problems), at(View::Run)};
  std::vector<Column> right;
  switch (preset) {
    case Preset::Explore:
      right = {Column{Tabs{at("tile"), at("layout")}, Tabs{at("llvm"), at(View::Layouts), at(View::Graph)}},
               Column{Tabs{at("ptx"), at(View::Experiment)}, Tabs{at("sass")}}};
      if (at.is_wide()) at.place(Qt::LeftDockWidgetArea, {Column{Tabs{at(View::Files)}}});
      break;
    case Preset::Compare: right = {Column{Tabs{at(View::Diff), at(View::Passes)}}}; break;
    case Preset::Profile:
      right = {Column{Tabs{at(View::Profile), at(View::Tune)}}};
      if (at.is_wide()) {
        right.insert(right.begin(), Column{Tabs{at("sass")}});
      } else {
        panels.insert(panels.begin(), at("sass"));
      }
      break;
    case Preset::Validate:
      panels = {at(View::Run), at(View::Problems), at(View::Launch)};
      right = {at.is_wide() ? Column{Tabs{at(View::Errors)}, Tabs{at(View::Tiles)}}
                            : Column{Tabs{at(View::Errors), at(View::Tiles)}}};
      break;
    case Preset::Start:
      at.place(Qt::LeftDockWidgetArea, {Column{Tabs{at(View::Start)}}});
      panels = {at("sass")};
      break;
  }
  if (!at.is_wide() && preset != Preset::Start) panels.push_back(at(View::Files));
  at.place(Qt::RightDockWidgetArea, right);
  at.place(Qt::BottomDockWidgetArea, {Column{panels}});
  at.finish();
}

void size_by_default(QMainWindow& window, const Workspace& workspace, Preset preset) {
  const Arranger at(window, workspace);
  const auto share = [&](const QList<QDockWidget*>& docks, QList<int> percents, Qt::Orientation way) {
    for (int& each : percents) each = each * (way == Qt::Horizontal ? window.width() : window.height()) / 100;
    window.resizeDocks(docks, percents, way);
  };
  const int panels = at.is_wide() ? 27 : 30;
  switch (preset) {
    case Preset::Explore:
      if (at.is_wide()) share({at(View::Files)}, {11}, Qt::Horizontal);
      share({at(View::Layouts), at("llvm"), at("sass")}, {28, 28, 29}, Qt::Horizontal);
      share({at("tile"), at("llvm"), at("ptx"), at("sass")}, {42, 42, 42, 45}, Qt::Vertical);
      return share({at(View::Launch)}, {panels}, Qt::Vertical);
    case Preset::Compare:
      share({at(View::Diff)}, {66}, Qt::Horizontal);
      return share({at(View::Launch)}, {panels}, Qt::Vertical);
    case Preset::Profile:
      if (at.is_wide()) {
        share({at("sass"), at(View::Profile)}, {24, 46}, Qt::Horizontal);
        return share({at(View::Launch)}, {panels}, Qt::Vertical);
      }
      share({at(View::Profile)}, {62}, Qt::Horizontal);
      return share({at("sass")}, {36}, Qt::Vertical);
    case Preset::Validate:
      share({at(View::Errors)}, {58}, Qt::Horizontal);
      if (at.is_wide()) share({at(View::Errors), at(View::Tiles)}, {48, 42}, Qt::Vertical);
      return share({at(View::Run)}, {panels + 4}, Qt::Vertical);
    case Preset::Start:
      share({at(View::Start)}, {at.is_wide() ? 42 : 56}, Qt::Horizontal);
      return share({at("sass")}, {34}, Qt::Vertical);
  }
}

}  // namespace tilescope::gui
