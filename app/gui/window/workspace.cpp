#include "app/gui/window/workspace.h"

#include <QApplication>
#include <QResizeEvent>
#include <QTabBar>
#include <algorithm>

#include "app/gui/models/settings.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/view_dock.h"

namespace tilescope::gui {
namespace {

/// An arrangement stored under another number is ignored.
constexpr int kStateVersion = 1;
constexpr int kMostPanes = 32;
constexpr int kResizeGapMs = 400;
/// So that a window that is killed loses little.
constexpr int kStoreEveryMs = 10000;
constexpr std::array kStoredPresets{Preset::Explore, Preset::Compare, Preset::Profile, Preset::Validate};

std::string key_of(Preset preset) {
  return "layout/" + to_qt(kPresetTitles[static_cast<size_t>(preset)]).toLower().toStdString();
}

QByteArray from_base64(const std::string& text) { return QByteArray::fromBase64(QByteArray::fromStdString(text)); }

int number_in(const std::string& text) { return to_qt(text).toInt(); }

}  // namespace

Workspace::Workspace(QMainWindow& window)
    : QObject(&window), window_(window), announcer_(new QTimer(this)), resizing_(new QTimer(this)) {
  window.setDockOptions(QMainWindow::AllowNestedDocks | QMainWindow::AllowTabbedDocks);
  window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  window.setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  window.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
  window.installEventFilter(this);
  announcer_->setSingleShot(true);
  announcer_->callOnTimeout(this, [this] { announce(); });
  resizing_->setSingleShot(true);
}

QDockWidget& Workspace::add_view(View view, QWidget* widget) {
  auto* added = new ViewDock(to_qt(facts_of(view).name), to_qt(facts_of(view).title), widget);
  watch(views_[view] = added);
  return *added;
}

void Workspace::add_pane(ListingPane* pane) { watch(panes_.emplace_back(pane)); }

void Workspace::watch(QDockWidget* dock) {
  window_.addDockWidget(Qt::RightDockWidgetArea, dock, Qt::Horizontal);
  dock->hide();
  const auto later = [this] { announcer_->start(0); };
  connect(dock, &QDockWidget::visibilityChanged, this, later);
  connect(dock, &QDockWidget::dockLocationChanged, this, later);
  connect(dock, &QDockWidget::topLevelChanged, this, later);
}

QDockWidget* Workspace::dock(View view) const {
  const auto found = views_.find(view);
  return found != views_.end() ? found->second : nullptr;
}

ListingPane& Workspace::pane(const std::string& stage) const {
  const auto found = std::ranges::find_if(
      panes_, [&](const ListingPane* each) { return !counterpart_of(stage, {each->home_stage()}).empty(); });
  check(found != panes_.end(), "no pane shows that stage");
  return **found;
}

std::vector<QDockWidget*> Workspace::docks() const {
  std::vector<QDockWidget*> all(panes_.begin(), panes_.end());
  for (const auto& [view, each] : views_) all.push_back(each);
  return all;
}

QDockWidget* Workspace::active_dock() const {
  for (QDockWidget* each : docks()) {
    if (each->isAncestorOf(QApplication::focusWidget())) return each;
  }
  return nullptr;
}

void Workspace::switch_to(Preset preset) {
  if (before_maximising_) toggle_maximised(nullptr);
  if (preset == preset_) return announce();
  if (shown_ && preset_ != Preset::Start) arrangements_[preset_] = capture();
  if (preset == Preset::Start) before_start_ = preset_;
  preset_ = preset;
  arrange();
}

void Workspace::leave_start() {
  if (preset_ == Preset::Start) switch_to(before_start_);
}

void Workspace::reset() {
  before_maximising_.reset();
  arrangements_.erase(preset_);
  arrange();
}

void Workspace::arrange() {
  // A dock that a stored arrangement lacks keeps the place that it gets here.
  suppressed_.clear();
  arrange_by_default(window_, *this, preset_);
  if (const auto found = arrangements_.find(preset_); found != arrangements_.end()) return apply(found->second);
  fit_panes();
  size_by_default(window_, *this, preset_);
  announce();
}

Workspace::Arrangement Workspace::capture() const {
  if (before_maximising_) return *before_maximising_;
  Arrangement now{.state = window_.saveState(kStateVersion), .size = window_.size()};
  for (const QDockWidget* each : docks()) {
    if (!each->isHidden() || suppressed_.contains(each)) now.wanted << each->objectName();
  }
  return now;
}

void Workspace::apply(const Arrangement& arrangement) {
  // Whether a tool bar is shown follows the session, not the preset.
  std::vector<std::pair<QWidget*, bool>> bars;
  for (QWidget* child : window_.findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
    if (child->inherits("QToolBar")) bars.emplace_back(child, !child->isHidden());
  }
  const bool restored = window_.restoreState(arrangement.state, kStateVersion);
  for (const auto& [bar, shown] : bars) bar->setVisible(shown);
  if (restored) {
    suppressed_.clear();
    for (QDockWidget* each : docks()) each->setVisible(arrangement.wanted.contains(each->objectName()));
  }
  fit_panes();
  window_.layout()->activate();
  if (!restored) size_by_default(window_, *this, preset_);
  if (restored && arrangement.size != window_.size()) scale(sizes(), arrangement.size);
  announce();
}

void Workspace::fit_panes() {
  for (ListingPane* each : panes_) {
    if (has_stage(*each)) {
      if (suppressed_.erase(each) > 0) each->show();
    } else if (!each->isHidden()) {
      suppressed_.insert(each);
      each->hide();
    }
  }
}

void Workspace::show(View view) {
  QDockWidget* wanted = dock(view);
  if (wanted != nullptr && is_on_show(*wanted)) return announce();
  if (before_maximising_) toggle_maximised(nullptr);
  if (wanted == nullptr || wanted->isHidden()) {
    facts_of(view).home ? switch_to(*facts_of(view).home) : leave_start();
  }
  if (wanted != nullptr) show_here(*wanted);
}

void Workspace::show_here(QDockWidget& dock) {
  if (before_maximising_) toggle_maximised(nullptr);
  const bool was_hidden = dock.isHidden();
  const Sizes before = sizes();
  dock.show();
  window_.layout()->activate();
  dock.raise();
  if (was_hidden && !dock.isFloating() && !is_tabbed(dock)) make_room(dock, before);
  announce();
}

bool Workspace::is_tabbed(QDockWidget& dock) const {
  return !dock.isFloating() && !std::ranges::all_of(window_.tabifiedDockWidgets(&dock), &QWidget::isHidden);
}

// Left alone, Qt would take it all from the editor.
void Workspace::make_room(QDockWidget& dock, Sizes others) {
  const Qt::DockWidgetArea area = window_.dockWidgetArea(&dock);
  if (area == Qt::BottomDockWidgetArea) return;
  const int width = window_.width() / (&dock == this->dock(View::Files) ? 6 : 4);
  std::erase_if(others, [&](const auto& other) { return other.first == &dock; });
  for (auto& [each, size] : others) size.rwidth() = size.width() * (window_.width() - width) / window_.width();
  others.emplace_back(&dock, QSize(width, 0));
  scale(others, window_.size());
}

void Workspace::focus(QDockWidget& dock) {
  QWidget* content = dock.widget();
  dock.activateWindow();
  if (content->focusProxy() != nullptr || content->focusPolicy() != Qt::NoFocus) return content->setFocus();
  if (QWidget* last = content->focusWidget(); last != nullptr && last->isVisible()) return last->setFocus();
  for (QWidget* each : content->findChildren<QWidget*>()) {
    if (each->isVisible() && each->isEnabled() && (each->focusPolicy() & Qt::TabFocus) != 0) return each->setFocus();
  }
  content->setFocus();
}

// A dock behind another's tab is still visible to Qt, which only moves it out of the window.
bool Workspace::is_on_show(const QDockWidget& dock) {
  return !dock.isHidden() && (dock.isFloating() || dock.geometry().right() >= 0);
}

bool Workspace::shows(View view) const {
  if (view == View::Listings) return preset_ == Preset::Explore;
  return dock(view) != nullptr && is_on_show(*dock(view));
}

void Workspace::toggle_maximised(QDockWidget* dock) {
  if (before_maximising_) return apply(*std::exchange(before_maximising_, std::nullopt));
  before_maximising_ = capture();
  for (QDockWidget* each : docks()) {
    if (each != dock) each->hide();
  }
  suppressed_.clear();
  if (dock != nullptr) {
    dock->setFloating(false);
    window_.addDockWidget(Qt::RightDockWidgetArea, dock);
    window_.resizeDocks({dock}, {window_.width() * 72 / 100}, Qt::Horizontal);
  }
  announce();
}

void Workspace::move(QDockWidget& dock, Qt::DockWidgetArea area) {
  const Sizes before = sizes();
  dock.setFloating(false);
  window_.removeDockWidget(&dock);
  window_.addDockWidget(area, &dock, Qt::Horizontal);
  dock.show();
  make_room(dock, before);
  announce();
}

Workspace::Sizes Workspace::sizes() const {
  Sizes all;
  for (QDockWidget* each : docks()) {
    if (is_on_show(*each) && !each->isFloating()) all.emplace_back(each, each->size());
  }
  return all;
}

// Left alone, Qt would give all new room to the editor.
void Workspace::scale(const Sizes& sizes, QSize from) {
  if (from.isEmpty()) return;
  for (const auto& [each, size] : sizes) {
    if (window_.dockWidgetArea(each) == Qt::BottomDockWidgetArea) {
      window_.resizeDocks({each}, {size.height() * window_.height() / from.height()}, Qt::Vertical);
    }
  }
  QList<QDockWidget*> beside;
  QList<int> widths;
  for (const auto& [each, size] : sizes) {
    if (window_.dockWidgetArea(each) == Qt::BottomDockWidgetArea) continue;
    beside << each;
    widths << size.width() * window_.width() / from.width();
  }
  window_.resizeDocks(beside, widths, Qt::Horizontal);
}

bool Workspace::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Show && !std::exchange(shown_, true)) arrange();
  if (event->type() == QEvent::Resize && shown_) {
    if (!resizing_->isActive()) {
      sizes_before_resizing_ = sizes();
      size_before_resizing_ = static_cast<QResizeEvent*>(event)->oldSize();
    }
    resizing_->start(kResizeGapMs);
    scale(sizes_before_resizing_, size_before_resizing_);
  }
  return false;
}

void Workspace::announce() {
  for (const auto& [view, each] : views_) each->set_tabbed(is_tabbed(*each));
  window_.layout()->activate();
  for (QTabBar* tabs : window_.findChildren<QTabBar*>(Qt::FindDirectChildrenOnly)) {
    tabs->setElideMode(Qt::ElideNone);
    tabs->setDrawBase(false);
  }
  announcer_->stop();
  changed();
}

void Workspace::resume(const std::function<void()>& make_pane) {
  const std::vector<std::string> frame = remembered("layout/window");
  if (frame.size() == 3) {
    window_.restoreGeometry(from_base64(frame[0]));
    while (std::ssize(panes_) < std::min(number_in(frame[1]), kMostPanes)) make_pane();
    const Preset last = kStoredPresets[std::clamp<int>(number_in(frame[2]), 0, kStoredPresets.size() - 1)];
    (preset_ == Preset::Start ? before_start_ : preset_) = last;
  }
  for (const Preset preset : kStoredPresets) {
    const std::vector<std::string> parts = remembered(key_of(preset));
    if (parts.size() != 4) continue;
    arrangements_[preset] = {
        from_base64(parts[0]), to_qt(parts[1]).split(' '), {number_in(parts[2]), number_in(parts[3])}};
  }
  stored_ = arrangements_;
  stores_ = true;
  auto* timer = new QTimer(this);
  timer->callOnTimeout(this, [this] { store(); });
  timer->start(kStoreEveryMs);
  arrange();
}

void Workspace::store() {
  if (!stores_ || !shown_) return;
  if (preset_ != Preset::Start) arrangements_[preset_] = capture();
  const Preset last = preset_ == Preset::Start ? before_start_ : preset_;
  const std::vector<std::string> frame{window_.saveGeometry().toBase64().toStdString(), std::to_string(panes_.size()),
                                       std::to_string(static_cast<int>(last))};
  if (frame != remembered("layout/window")) remember("layout/window", frame);
  for (const auto& [preset, each] : arrangements_) {
    if (std::exchange(stored_[preset], each) == each) continue;
    remember(key_of(preset), {each.state.toBase64().toStdString(), each.wanted.join(' ').toStdString(),
                              std::to_string(each.size.width()), std::to_string(each.size.height())});
  }
}

}  // namespace tilescope::gui
