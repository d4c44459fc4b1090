// Compiled with AVX2, and with Eigen under another name, so that the linker never mixes it with the baseline's.

#include "compiler/interpreter/eigen_product.h"
#include "compiler/interpreter/matrix_product.h"

namespace tilescope::interpreter {

template <typename Real>
void add_matrix_product_with_avx2(int64_t m, int64_t n, int64_t k, const Real* a, int64_t a_stride, const Real* b,
                                  Real* c) {
  add_eigen_product(m, n, k, a, a_stride, b, c);
}

template void add_matrix_product_with_avx2(int64_t, int64_t, int64_t, const float*, int64_t, const float*, float*);
template void add_matrix_product_with_avx2(int64_t, int64_t, int64_t, const double*, int64_t, const double*, double*);

}  // namespace tilescope::interpreter
