#include "compiler/interpreter/dot.h"

#include "compiler/interpreter/matrix_product.h"
#include "compiler/interpreter/simd.h"

namespace tilescope::interpreter {
namespace {

/// A tensor core sums this many products before it rounds to a 16-bit accumulator.
constexpr int64_t kInstructionDepth = 16;
constexpr uint32_t kTf32Bits = ~uint32_t{0x1FFF};

struct Sizes {
  explicit Sizes(const Step& step)
      : m(step.in[0]->type->shape.rbegin()[1]),
        n(step.in[1]->type->shape.back()),
        k(step.in[0]->type->shape.back()),
        batches(std::ssize(step.out[0]->words) / (m * n)) {}

  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batches;
};

void multiply_integers(const Step& step) {
  const auto [m, n, k, batches] = Sizes(step);
  std::ranges::copy(step.in[2]->words, step.out[0]->words.begin());
  for (int64_t row = 0; row < batches * m; ++row) {
    Word* sums = &step.out[0]->words[row * n];
    for (int64_t inner = 0; inner < k; ++inner) {
      const Word a = step.in[0]->words[row * k + inner];
      const Word* b = &step.in[1]->words[(row / m * k + inner) * n];
      vectorised([=, columns = n] {
        for (int64_t column = 0; column < columns; ++column) sums[column] += a * b[column];
      });
    }
  }
}

/// a, b and c, one after another in `space`.
template <typename Real>
std::array<std::span<Real>, 3> unpack(const Step& step, std::vector<Real>& space) {
  const size_t needed = step.in[0]->words.size() + step.in[1]->words.size() + step.in[2]->words.size();
  if (space.size() < needed) space.resize(needed);
  std::array<std::span<Real>, 3> operands;
  Real* next = space.data();
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = {next, step.in[i]->words.size()};
    vectorised([next, words = step.in[i]->words] {
      for (size_t k = 0; k < words.size(); ++k) next[k] = static_cast<Real>(as_real(words[k]));
    });
    next += operands[i].size();
  }
  return operands;
}

/// What a dot of that precision keeps of an f32 operand. The other sums of narrow products keep it all.
float operand_as_seen(float operand, bool tf32) {
  if (tf32) return std::bit_cast<float>(std::bit_cast<uint32_t>(operand) & kTf32Bits);
  const auto to_bf16 = [](double x) { return as_real(codec_of(DType::BF16).nearest(as_word(x))); };
  const double high = to_bf16(operand);
  return static_cast<float>(std::isfinite(high) ? high + to_bf16(operand - high) : high);
}

/// With a `narrow` accumulator, rounds to it after each instruction's worth of products.
template <typename Real>
void multiply_floats(const Step& step, std::vector<Real>& space, std::string_view mode, const Codec* narrow) {
  const auto [m, n, k, batches] = Sizes(step);
  const auto [a, b, c] = unpack(step, space);
  if (const bool tf32 = mode == "tf32"; tf32 || mode == "bf16x3") {
    for (Real& operand : std::span(a.data(), a.size() + b.size())) {
      operand = operand_as_seen(static_cast<float>(operand), tf32);
    }
  }
  const int64_t depth = narrow != nullptr ? std::min(k, kInstructionDepth) : k;
  for (int64_t first = 0; first < k; first += depth) {
    for (int64_t batch = 0; batch < batches; ++batch) {
      add_matrix_product(m, n, depth, &a[batch * m * k + first], k, &b[(batch * k + first) * n], &c[batch * m * n]);
    }
    if (narrow == nullptr) continue;
    for (Real& sum : c) sum = static_cast<Real>(as_real(narrow->nearest(as_word(sum))));
  }
  vectorised([sums = c, out = step.out[0]->words.data()] {
    for (size_t i = 0; i < sums.size(); ++i) out[i] = as_word(sums[i]);
  });
}

}  // namespace

void DotUnit::run(const Step& step) {
  Register& result = *step.out[0];
  const DType operands = step.in[0]->type->dtype;
  const DType dtype = result.type->dtype;
  const Codec& codec = codec_of(dtype);
  if (!is_float(dtype)) {
    multiply_integers(step);
    codec.fit(result.words);
    return;
  }
  const std::string_view mode = operands == DType::F32 ? step.op->text(ir::Attr::Precision) : "";
  result.numerics.accumulate(dtype, Sizes(step).k);
  result.numerics.tf32 |= mode == "tf32" || mode == "bf16x3";
  result.numerics.approximate |= mode == "tf32x3" || mode == "bf16x6";
  if (step.precision == Precision::Float64) return multiply_floats(step, doubles_, "", nullptr);
  const Codec* narrow = bit_width(dtype) < 32 ? &codec : nullptr;
  if (dtype != DType::F64 && operands != DType::F64) return multiply_floats(step, singles_, mode, narrow);
  multiply_floats(step, doubles_, mode, narrow);
  codec.fit(result.words);
}

}  // namespace tilescope::interpreter
