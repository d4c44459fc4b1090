#pragma once

#include <cstdint>

namespace tilescope::interpreter {

/// c[m, n] += a[m, k] @ b[k, n], all row-major. The rows of `a` are `a_stride` apart. For float and double.
template <typename Real>
void add_matrix_product(int64_t m, int64_t n, int64_t k, const Real* a, int64_t a_stride, const Real* b, Real* c);

template <typename Real>
void add_matrix_product_with_avx2(int64_t m, int64_t n, int64_t k, const Real* a, int64_t a_stride, const Real* b,
                                  Real* c);

}  // namespace tilescope::interpreter
