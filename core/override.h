#pragma once

#include <utility>

namespace tilescope {

/// Sets a variable until the end of the scope.
template <typename T>
class Override {
 public:
  Override(T& variable, T value) : variable_(variable), saved_(std::move(variable)) { variable = std::move(value); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

}  // namespace tilescope
