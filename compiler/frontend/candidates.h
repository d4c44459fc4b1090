#pragma once

#include <array>
#include <string>
#include <vector>

#include "compiler/frontend/launch_scope.h"
#include "compiler/frontend/source_hints.h"
#include "compiler/frontend/usage.h"

namespace tilescope::frontend {

/// The values to try for one parameter, likeliest first.
struct Candidates {
  std::vector<Fallback> values;
  std::vector<DType> dtypes;           ///< For a tensor or a descriptor, the dtype of each value.
  std::vector<size_t> ranks;           ///< Likewise its rank, if it is a cuTile array, and otherwise 1.
  std::vector<LaunchValue> constants;  ///< The values from `first_constant` on that depend on no other parameter.
  size_t first_constant = 0;
  size_t first_present = 0;  ///< The first proposed value that is not None.
  bool is_extent = false;
  bool changes_kind = false;  ///< The last value is a number in place of a tensor, or the other way round.
};

/// Proposes values from how parameters are used and named. A value may depend on those chosen for other parameters:
/// a size on its tile, a stride on the sizes. It then refers to the Proposer, which must outlive it.
class Proposer {
 public:
  /// `given` holds the parameters that have a value from elsewhere.
  Proposer(const python::Function& kernel, const Usage& usage, const LaunchSite& site, const ParameterSet& given);

  /// Tensors get a provisional shape, to be replaced once the kernel's accesses are known.
  Candidates propose(int index) const;

  std::array<int64_t, 3> grid(LaunchScope& scope) const;

  /// The tensor behind a proposed descriptor.
  TensorSpec described_tensor(const DescriptorSpec& descriptor, DType dtype, LaunchScope& scope) const;

 private:
  enum class Purpose { Pointer, Descriptor, DataType, Extent, Choice, Flag, Real, Stride, Count, Size, Zero, Nothing };

  Candidates propose_item(int index) const;
  Candidates propose_array(int index) const;
  Purpose classify(int index) const;
  Purpose classify_number(int index) const;
  std::vector<DType> element_types(int index) const;
  std::vector<LaunchValue> constants(int index) const;

  int64_t value_of(int index, int64_t otherwise, LaunchScope& scope) const;
  int64_t largest(Purpose purpose, LaunchScope& scope) const;
  int64_t extent(int index, LaunchScope& scope) const;
  int64_t size(int index, LaunchScope& scope) const;
  int64_t stride(int index, LaunchScope& scope) const;
  std::vector<int64_t> array_shape(int index, size_t rank, LaunchScope& scope) const;
  DescriptorSpec descriptor(int index, LaunchScope& scope) const;

  const python::ast::Parameter& parameter(int index) const { return *kernel_.definition->parameters[index]; }
  int count(Purpose purpose) const;

  const python::Function& kernel_;
  const Usage& usage_;
  const LaunchSite& site_;
  ParameterSet given_;
  std::vector<Purpose> purposes_;
};

}  // namespace tilescope::frontend
