#pragma once

#include <QObject>
#include <QSize>
#include <map>
#include <set>
#include <vector>

#include "app/gui/models/signal.h"
#include "app/gui/models/views.h"

class QDockWidget;
class QMainWindow;
class QTimer;

namespace tilescope::gui {

class ListingPane;
class ViewDock;

/// Where the docks are. Each preset has an arrangement of its own, which stays as the user leaves it.
class Workspace : public QObject {
 public:
  explicit Workspace(QMainWindow& window);

  QDockWidget& add_view(View view, QWidget* widget);
  void add_pane(ListingPane* pane);
  /// Null for the listings.
  QDockWidget* dock(View view) const;
  const std::vector<ListingPane*>& panes() const { return panes_; }
  ListingPane& pane(const std::string& stage) const;
  std::vector<QDockWidget*> docks() const;
  /// The one that has the keyboard, or null.
  QDockWidget* active_dock() const;

  Preset preset() const { return preset_; }
  void switch_to(Preset preset);
  /// Goes back from the start page to the preset before it.
  void leave_start();
  /// Gives the present preset its first arrangement again.
  void reset();

  void show(View view);
  /// In the present preset, wherever it belongs.
  void show_here(QDockWidget& dock);
  /// Gives the keyboard to what is in it.
  static void focus(QDockWidget& dock);
  bool shows(View view) const;
  static bool is_on_show(const QDockWidget& dock);
  /// Hides the panes that have nothing to show for this language, and brings back the others.
  void fit_panes();

  /// Lets a dock fill the window beside the editor, or for null the editor all of it, until this is called again.
  void toggle_maximised(QDockWidget* dock);
  void move(QDockWidget& dock, Qt::DockWidgetArea area);

  /// Reads the window's size and arrangements, and from now on stores them. `make_pane` must add one more pane.
  void resume(const std::function<void()>& make_pane);
  void store();

  /// Whether a pane has anything to show for the open file's language.
  std::function<bool(const ListingPane&)> has_stage = [](const ListingPane& /*pane*/) { return true; };
  Signal<> changed;  ///< The preset, or which docks are on show.

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  struct Arrangement {
    QByteArray state;
    QStringList wanted;  ///< The names of the docks that are shown, if they have anything to show.
    QSize size;          ///< Of the window.

    bool operator==(const Arrangement&) const = default;
  };
  using Sizes = std::vector<std::pair<QDockWidget*, QSize>>;

  void watch(QDockWidget* dock);
  Arrangement capture() const;
  void apply(const Arrangement& arrangement);
  void arrange();
  Sizes sizes() const;
  void scale(const Sizes& sizes, QSize from);
  void make_room(QDockWidget& dock, Sizes others);
  bool is_tabbed(QDockWidget& dock) const;
  void announce();

  QMainWindow& window_;
  std::map<View, ViewDock*> views_;
  std::vector<ListingPane*> panes_;
  std::set<const QDockWidget*> suppressed_;  ///< Wanted, but with nothing to show.

  Preset preset_ = Preset::Explore;
  Preset before_start_ = Preset::Explore;
  std::map<Preset, Arrangement> arrangements_;
  std::map<Preset, Arrangement> stored_;
  std::optional<Arrangement> before_maximising_;
  bool shown_ = false;
  bool stores_ = false;

  QTimer* announcer_;
  QTimer* resizing_;  ///< Active while the window's edge is being dragged.
  Sizes sizes_before_resizing_;
  QSize size_before_resizing_;
};

/// Puts every dock where the preset has it at first, for a window of the present size.
void arrange_by_default(QMainWindow& window, const Workspace& workspace, Preset preset);
/// Shares the room among those that are shown.
void size_by_default(QMainWindow& window, const Workspace& workspace, Preset preset);

}  // namespace tilescope::gui
