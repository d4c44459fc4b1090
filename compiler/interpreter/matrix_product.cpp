#include "compiler/interpreter/matrix_product.h"

#include <Eigen/Core>

namespace tilescope::interpreter {

template <typename Real>
void add_matrix_product(int64_t m, int64_t n, int64_t k, const Real* a, int64_t a_stride, const Real* b, Real* c) {
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Operand = Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;
  Eigen::Map<Matrix>(c, m, n).noalias() += Operand(a, m, k, a_stride) * Operand(b, k, n, n);
}

template void add_matrix_product(int64_t, int64_t, int64_t, const float*, int64_t, const float*, float*);
template void add_matrix_product(int64_t, int64_t, int64_t, const double*, int64_t, const double*, double*);

}  // namespace tilescope::interpreter
