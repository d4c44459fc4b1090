#pragma once

#include <functional>

#include "app/jobs/running/check.h"
#include "core/inspection.h"

namespace tilescope::jobs {

/// Grades the elements of one output against their tolerance. The output must outlive it.
class ErrorSurvey {
 public:
  explicit ErrorSurvey(const ComparedOutput& output);

  const Plane& plane() const { return plane_; }

  /// A small map of the whole, the histogram and the worst elements, from one pass.
  OutputErrors overview() const;
  /// `region` must lie within the plane, here and below.
  CellMap map(const Region& region) const;
  ElementError element(int64_t index) const;
  /// The first of the elements that fare worst. Nothing if the region holds none.
  std::optional<int64_t> worst_in(const Region& region) const;

 private:
  struct Piece;
  void read(int64_t first, int64_t size, Piece& piece) const;
  /// Calls `visit` with runs of consecutive elements, from all cores.
  void scan(const Region& region, const std::function<void(const Piece&)>& visit) const;
  void enter(const Piece& piece, CellMap& map) const;

  const ComparedOutput& output_;
  Plane plane_;
};

/// Sets the border bits of a map. `writer` numbers the program that wrote an element, or gives -1.
void draw_borders(CellMap& map, const Plane& plane, const std::function<int64_t(int64_t index)>& writer);

}  // namespace tilescope::jobs
