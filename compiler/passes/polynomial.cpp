#include "compiler/passes/polynomial.h"

#include <algorithm>
#include <utility>

namespace tilescope::passes {

Polynomial Polynomial::of(Unknown unknown) {
  Polynomial single;
  single.add({unknown}, 1);
  return single;
}

void Polynomial::add(const Product& product, int64_t coefficient) {
  int64_t& sum = terms_[product];
  sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + coefficient);
  if (sum == 0) terms_.erase(product);
}

Polynomial Polynomial::operator+(Polynomial other) const {
  for (const auto& [product, coefficient] : terms_) other.add(product, coefficient);
  return other;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial result;
  for (const auto& [left, a] : terms_) {
    for (const auto& [right, b] : other.terms_) {
      Product product(left.size() + right.size());
      std::ranges::merge(left, right, product.begin());
      result.add(product, static_cast<int64_t>(static_cast<uint64_t>(a) * b));
    }
  }
  return result;
}

Polynomial Polynomial::take_factor_of(Unknown unknown) {
  Polynomial factor;
  for (const auto& [product, coefficient] : std::exchange(terms_, {})) {
    Product rest = product;
    const auto found = std::ranges::find(rest, unknown);
    if (found == rest.end()) {
      add(product, coefficient);
    } else {
      rest.erase(found);
      factor.add(rest, coefficient);
    }
  }
  return factor;
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms_.empty()) return 0;
  if (terms_.size() > 1 || !terms_.begin()->first.empty()) return std::nullopt;
  return terms_.begin()->second;
}

}  // namespace tilescope::passes
