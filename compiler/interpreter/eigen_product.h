#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace tilescope::interpreter {

/// Static, as it is compiled for more than one processor.
template <typename Real>
static void add_eigen_product(int64_t m, int64_t n, int64_t k, const Real* a, int64_t a_stride, const Real* b,
                              Real* c) {
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Operand = Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;
  Eigen::Map<Matrix>(c, m, n).noalias() += Operand(a, m, k, a_stride) * Operand(b, k, n, n);
}

}  // namespace tilescope::interpreter
