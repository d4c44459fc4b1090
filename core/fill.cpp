#include "core/fill.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/tensor_file.h"

namespace tilescope {
namespace {

constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

/// SplitMix64's output function.
uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

uint64_t key_of(uint64_t seed, std::string_view name) {
  uint64_t key = scramble(seed + kGoldenRatio);
  for (const char letter : name) key = scramble(key + kGoldenRatio + static_cast<unsigned char>(letter));
  return key;
}

uint64_t random_bits(uint64_t key, int64_t index) { return scramble(key + kGoldenRatio * index); }

/// Strictly between 0 and 1.
double unit_interval(uint64_t bits) { return (static_cast<double>(static_cast<int64_t>(bits >> 12)) + 0.5) * 0x1p-52; }

/// Abramowitz and Stegun 26.2.23, good to 4.5e-4.
double normal_quantile(double p) {
  const double t = std::sqrt(-2 * std::log(std::min(p, 1 - p)));
  const double x =
      t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return p < 0.5 ? -x : x;
}

/// Turns uniform numbers into normal ones by interpolation, which is ten times quicker than the formula.
class NormalTable {
 public:
  NormalTable() {
    for (int i = 1; i < kCells; ++i) nodes_[i] = normal_quantile(static_cast<double>(i) / kCells);
  }

  double operator()(double p) const {
    const double place = p * kCells;
    const int cell = static_cast<int>(place);
    if (cell < kTailCells || cell >= kCells - kTailCells) return normal_quantile(p);
    return nodes_[cell] + (nodes_[cell + 1] - nodes_[cell]) * (place - cell);
  }

 private:
  static constexpr int kCells = 2048;
  static constexpr int kTailCells = 8;
  std::array<double, kCells> nodes_{};
};

uint64_t uniform_element(DType dtype, const Initializer& init, uint64_t random) {
  const double value = init.first + (init.second - init.first) * unit_interval(random);
  if (!is_float(dtype)) return element_bits(dtype, std::floor(value));
  const uint64_t bits = element_bits(dtype, value);
  // Rounding to a narrow dtype must not reach the excluded upper end.
  return decode_float(dtype, bits) < init.second ? bits : encode_float(dtype, value, Rounding::TowardZero);
}

uint64_t integer_element(DType dtype, const Initializer& init, uint64_t random) {
  const auto low = static_cast<__int128>(std::clamp(init.first, -0x1p63, 0x1p64));
  const auto high = static_cast<__int128>(std::clamp(init.second, -0x1p63, 0x1p64));
  const auto span = static_cast<uint64_t>(std::clamp<__int128>(high - low, 1, UINT64_MAX));
  const __int128 value = low + static_cast<__int128>((static_cast<unsigned __int128>(random) * span) >> 64);
  if (is_float(dtype) || dtype == DType::Bool) return element_bits(dtype, static_cast<double>(value));
  return static_cast<uint64_t>(value);
}

void generate(const Initializer& init, DType dtype, uint64_t key, int64_t first, std::span<uint64_t> bits) {
  static const NormalTable normal;
  const auto each = [&](const auto& element) {
    for (int64_t i = 0; i < std::ssize(bits); ++i) bits[i] = element(first + i);
  };
  switch (init.kind) {
    case Initializer::Kind::Normal:
      return each([&](int64_t index) {
        return element_bits(dtype, init.first + init.second * normal(unit_interval(random_bits(key, index))));
      });
    case Initializer::Kind::Uniform:
      return each([&](int64_t index) { return uniform_element(dtype, init, random_bits(key, index)); });
    case Initializer::Kind::Integers:
      return each([&](int64_t index) { return integer_element(dtype, init, random_bits(key, index)); });
    case Initializer::Kind::Arange:
      return each([&](int64_t index) { return element_bits(dtype, static_cast<double>(index)); });
    case Initializer::Kind::Full: std::ranges::fill(bits, element_bits(dtype, init.first));
  }
}

void fill_from_file(TensorSet& tensors, const Tensor& tensor) {
  const TensorSpec& spec = tensor.spec;
  const Array array = read_array(spec.file, spec.file_key, tensor.position);
  const TensorSpec& found = array.tensor().spec;
  const auto refuse = [&](std::string_view why) {
    throw InputError("tensor-file",
                     fmt::format("{} holds {}, but '{}' is {}; {}", spec.file, describe_array(found.dtype, found.shape),
                                 tensor.name, describe_array(spec.dtype, spec.shape), why),
                     tensor.position);
  };
  if (found.shape != spec.shape) refuse("make the shapes agree");
  if (is_float(found.dtype) != is_float(spec.dtype)) refuse("floats and integers are not converted into each other");
  tensors.generate(tensor, [&](int64_t first, std::span<uint64_t> bits) {
    array.memory.read_bits(array.tensor(), first, bits);
    if (found.dtype == spec.dtype) return;
    for (uint64_t& word : bits) {
      const double value = element_value(found.dtype, word);
      word = is_float(spec.dtype) ? element_bits(spec.dtype, value) : wrap_integer(found.dtype, word);
      if (!is_float(spec.dtype) && element_value(spec.dtype, word) != value)
        refuse(fmt::format("{} does not fit", value));
    }
  });
}

void fill_one(TensorSet& tensors, const Tensor& tensor, uint64_t seed) {
  const TensorSpec& spec = tensor.spec;
  if (!spec.file.empty()) return fill_from_file(tensors, tensor);
  if (!spec.init && (!spec.view_of.empty() || !is_float(spec.dtype))) return;
  const Initializer init = spec.init.value_or(Initializer{Initializer::Kind::Normal, 0, 1});
  const uint64_t key = key_of(seed, tensor.name);
  tensors.generate(tensor,
                   [&](int64_t first, std::span<uint64_t> bits) { generate(init, spec.dtype, key, first, bits); });
}

}  // namespace

void fill_tensors(TensorSet& tensors, uint64_t seed) {
  for (const bool owners : {true, false}) {
    for (const Tensor& tensor : tensors.tensors()) {
      if (tensor.spec.view_of.empty() == owners) fill_one(tensors, tensor, seed);
    }
  }
}

}  // namespace tilescope
