#pragma once

#include <set>

#include "app/jobs/running/check.h"
#include "core/report.h"

namespace tilescope::jobs {

/// What the order in which programs run may do to a correct kernel's results. It is read from the tile IR, else from
/// the PTX, else from the SASS.
class OrderDependence {
 public:
  OrderDependence(const Evidence& evidence, const Report& report, const JobRequest& request);

  /// The tile IR shows that it can do nothing.
  bool is_fixed() const { return is_fixed_; }
  /// It may change more than the rounding of sums, as when a program takes a ticket.
  bool may_be_any_value() const { return may_be_any_value_; }
  bool explains(const Tensor& tensor) const { return may_be_any_value_ || summed_storages_.contains(tensor.storage); }

 private:
  void read_tile_ir(const Evidence& evidence);

  bool is_fixed_ = false;
  bool may_be_any_value_ = false;
  std::set<size_t> summed_storages_;  ///< Those of floats that atomics update.
};

}  // namespace tilescope::jobs
