#pragma once

#include <QWidget>
#include <tuple>
#include <vector>

#include "app/gui/models/layout_watch.h"

class QBoxLayout;
class QComboBox;
class QLabel;
class QListView;

namespace tilescope::gui {

class LayoutCard;

/// The list of a kernel's tiles, and the layouts of the chosen one: side by side as far as there is room.
class LayoutsView : public QWidget {
 public:
  explicit LayoutsView(LayoutWatch& watch);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void refresh();
  void show_toolchains();
  void list_names();
  void choose_row(int row);
  void show_cards();
  LayoutCard& card(size_t index);

  LayoutWatch& watch_;
  bool lists_temporaries_ = false;
  std::vector<const Build*> builds_;
  /// What the list and the cards were last filled for.
  std::tuple<std::shared_ptr<const BuildLayouts>, int, int> shown_;
  int columns_ = 1;
  int rows_ = 1;

  QComboBox* names_;
  QListView* list_;
  QLabel* stale_;
  QLabel* toolchain_;
  QComboBox* toolchains_;
  QLabel* remark_;
  QLabel* hint_;
  QBoxLayout* card_row_;
  std::vector<LayoutCard*> cards_;
};

}  // namespace tilescope::gui
