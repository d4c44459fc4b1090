#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace tilescope::passes {

/// A sum of products of unknowns, with integer coefficients that wrap at 64 bits.
class Polynomial {
 public:
  using Unknown = int64_t;
  using Product = std::vector<Unknown>;  ///< Sorted.

  explicit Polynomial(int64_t constant = 0) { add({}, constant); }
  static Polynomial of(Unknown unknown);

  Polynomial operator+(Polynomial other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * Polynomial(-1); }
  Polynomial operator*(const Polynomial& other) const;
  bool operator==(const Polynomial&) const = default;

  /// The terms that have `unknown`, divided by it. They are removed from this.
  Polynomial take_factor_of(Unknown unknown);
  std::optional<int64_t> constant() const;
  /// None has the coefficient 0.
  const std::map<Product, int64_t>& terms() const { return terms_; }

 private:
  void add(const Product& product, int64_t coefficient);

  std::map<Product, int64_t> terms_;
};

}  // namespace tilescope::passes
