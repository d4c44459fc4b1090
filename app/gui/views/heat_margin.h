#pragma once

#include <QString>
#include <vector>

#include "app/gui/models/line_notes.h"

class QPoint;

namespace tilescope::gui {

class CodeView;

/// A margin of a code view with each line's share of the stall samples. It takes no room while there are none.
class HeatMargin {
 public:
  explicit HeatMargin(CodeView& view) : view_(view) {}

  const LineNotes& notes() const { return notes_; }
  void set_notes(LineNotes notes);
  bool stale() const { return stale_; }
  void set_stale(bool stale);
  /// Those that are worth a mark in the scroll bar.
  const std::vector<int>& hottest_lines() const { return hottest_lines_; }
  /// They are sorted. Nothing if none of them has samples.
  std::optional<int> hottest_of(const std::vector<int>& lines) const;

  int width() const;
  /// After a change of font or zoom.
  void fit();
  /// Over what Scintilla has painted.
  void paint() const;
  /// Plain text for a point of the viewport: the heat in the margin, and on a SASS instruction all that is known of it.
  QString tip_at(const QPoint& point) const;

 private:
  int line_at(int y) const;

  CodeView& view_;
  LineNotes notes_;
  std::vector<int> hottest_lines_;
  double largest_share_ = 0;
  bool stale_ = false;
};

}  // namespace tilescope::gui
