#pragma once

#include <QWidget>
#include <array>
#include <memory>
#include <vector>

#include "app/gui/models/alignment.h"
#include "app/gui/models/selection.h"
#include "app/gui/views/listing_view.h"

class QCheckBox;
class QLabel;
class QPushButton;

namespace tilescope::gui {

class HalfView;

/// Two listings side by side, row against row, which scroll as one. Rows count from 0.
class AlignedView : public QWidget {
 public:
  explicit AlignedView(Selection& selection);

  /// Null shows nothing. Unless it `stays` where it is, it goes to the first change.
  void show_alignment(std::shared_ptr<const Alignment> alignment, bool stays);
  const Alignment* alignment() const { return alignment_.get(); }
  const std::shared_ptr<const Alignment>& shared_alignment() const { return alignment_; }
  void set_stale(bool stale);
  ListingView& half(int side) const;

  int row() const { return row_; }
  /// Picks the row's line, on that side if it has one there.
  void go_to_row(int row, int side);
  /// Wraps round.
  void step_change(bool forward);
  /// From a line that moved, to where the other side has it.
  void go_to_partner();
  /// To the first row that differs among those that the picked source line made.
  void go_to_picked_change();

 private:
  QWidget* make_header();
  QWidget* make_half(int side);
  void lock_scrolling();
  void find_hunks();
  void take_row(int row, int side);
  void show_row(int row);
  void show_position();
  void show_selection();

  Selection& selection_;
  std::shared_ptr<const Alignment> alignment_;
  std::vector<Hunk> hunks_;
  int row_ = 0;
  bool picking_ = false;
  bool scrolling_ = false;

  std::array<HalfView*, 2> halves_;
  std::array<QLabel*, 2> titles_;
  QLabel* counts_;
  QLabel* position_;
  QPushButton* partner_;
  QCheckBox* with_moved_;
};

}  // namespace tilescope::gui
