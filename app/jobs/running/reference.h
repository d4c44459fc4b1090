#pragma once

#include <map>
#include <string>

#include "app/jobs/running/roles.h"
#include "core/launch.h"
#include "core/tensor_file.h"

namespace tilescope::jobs {

/// The user's own reference: a Python function or files.
class UserReference {
 public:
  /// Finds out at once what can be known without computing: throws for a missing file or interpreter.
  /// `launch` must outlive this.
  UserReference(const Launch& launch, const std::string& python);

  /// The expected values by tensor name, each in its tensor's shape, for at least every output that is not `partial`.
  /// Throws InputError with code `reference` if the reference does not give that.
  std::map<std::string, Array> compute(const TensorSet& inputs, const TensorRoles& roles) const;

  /// "references.py:softmax", "out.npy".
  std::string describe() const;

 private:
  void validate(const std::map<std::string, Array>& arrays, const TensorSet& inputs, const TensorRoles& roles) const;

  const Launch& launch_;
  std::string python_;
};

}  // namespace tilescope::jobs
