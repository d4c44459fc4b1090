#pragma once

#include <QFrame>
#include <vector>

#include "app/gui/models/completion.h"
#include "app/gui/models/signal.h"

class QLabel;
class QTreeWidget;

namespace tilescope::gui {

/// What may be typed next, with a description of the chosen row. It never takes the keyboard.
class CompletionList : public QFrame {
 public:
  explicit CompletionList(QWidget* parent);

  /// The first is chosen. They must outlive their time on show.
  void set_items(std::vector<const Completion*> items);
  const Completion& chosen() const;
  /// By so many rows, or round from one end to the other by one.
  void move_choice(int rows);

  static constexpr int kRows = 8;

  Signal<> clicked;

 private:
  std::vector<const Completion*> items_;
  QTreeWidget* rows_;
  QLabel* description_;
};

}  // namespace tilescope::gui
