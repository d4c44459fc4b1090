// Counter-based random numbers: Philox 4x32 and 4x64 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"),
// keyed and scaled so that the streams equal Triton's.

#include <array>
#include <numbers>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"

namespace tilescope::triton {
namespace {

using ir::Opcode;
using Handles = std::vector<ir::Value>;

struct PhiloxConstants {
  std::array<WideInt, 2> multipliers;
  std::array<WideInt, 2> key_steps;
};
constexpr PhiloxConstants kPhilox32{{0xD2511F53, 0xCD9E8D57}, {0x9E3779B9, 0xBB67AE85}};
constexpr PhiloxConstants kPhilox64{{0xD2E7470EE14C6C93, 0xCA5A826395121157}, {0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B}};

ir::Value integers(Call& call, std::string_view name) {
  const ir::Value value = call.numbers(name);
  if (is_float(call.e.dtype(value))) call.reject(name, "integers", call.value(name));
  return value;
}

ir::Value high_word(Emitter& e, ir::Value value) {
  return cast(e, bitwise(e, Opcode::Shr, value, WideInt{32}), DType::U32);
}

Handles run_rounds(Call& call, Handles counter, Handles key) {
  Emitter& e = call.e;
  const PhiloxConstants& constants = bit_width(e.dtype(counter[0])) == 64 ? kPhilox64 : kPhilox32;
  const int64_t rounds = call.has("n_rounds") ? call.integer("n_rounds") : 10;
  for (int64_t round = 0; round < rounds; ++round) {
    e.count_steps(1);
    Handles next;
    for (size_t half : {0, 1}) {
      if (round > 0) key[half] = add(e, key[half], constants.key_steps[half]);
      const auto [word, multiplier] = promote(e, counter[2 - 2 * half], constants.multipliers[1 - half]);
      const ir::Value high = elementwise(e, Opcode::MulHigh, {word, multiplier});
      next.push_back(bitwise(e, Opcode::Xor, bitwise(e, Opcode::Xor, high, counter[2 * half + 1]), key[half]));
      next.push_back(multiply(e, word, multiplier));
    }
    counter = std::move(next);
  }
  return counter;
}

Handles scramble(Call& call, Handles counter) {
  Emitter& e = call.e;
  const bool wide = bit_width(e.dtype(counter[0])) == 64;
  for (ir::Value& word : counter) word = bitcast(e, word, {wide ? DType::U64 : DType::U32});
  const ir::Value seed = cast(e, integers(call, "seed"), DType::U64);
  return run_rounds(
      call, std::move(counter),
      wide ? Handles{seed, e.integer({DType::U64}, 0)} : Handles{cast(e, seed, DType::U32), high_word(e, seed)});
}

Handles random_words(Call& call, std::string_view parameter = "offset") {
  Emitter& e = call.e;
  const ir::Value offset = integers(call, parameter);
  const ir::Value zero = e.integer(e.type(offset).with_dtype(DType::U32), 0);
  const ir::Value high = bit_width(e.dtype(offset)) > 32 ? high_word(e, offset) : zero;
  return scramble(call, {cast(e, offset, DType::U32), high, zero, zero});
}

/// The scales are the largest that keep the result below 1 after rounding.
ir::Value uniform(Emitter& e, ir::Value bits) {
  const bool wide = bit_width(e.dtype(bits)) == 64;
  bits = bitcast(e, bits, {wide ? DType::I64 : DType::I32});
  const ir::Value negative = compare(e, Opcode::Lt, bits, WideInt{0});
  return multiply(e, where(e, negative, invert(e, bits), bits), wide ? 0x1.fffffcp-64 : 0x1.fffffep-32);
}

Handles box_muller(Emitter& e, ir::Value first, ir::Value second) {
  const ir::Value logarithm = elementwise(e, Opcode::Log, {extremum(e, Opcode::Max, first, 1e-7)});
  const ir::Value radius =
      elementwise(e, Opcode::Sqrt, {multiply(e, logarithm, -2.0)}, {{ir::Attr::Approximate, int64_t{1}}});
  const ir::Value angle = multiply(e, second, 2 * std::numbers::pi);
  return {multiply(e, radius, elementwise(e, Opcode::Cos, {angle})),
          multiply(e, radius, elementwise(e, Opcode::Sin, {angle}))};
}

Handles random_uniforms(Call& call, size_t count, std::string_view parameter = "offset") {
  Handles values = random_words(call, parameter);
  values.resize(count);
  for (ir::Value& value : values) value = uniform(call.e, value);
  return values;
}

Handles random_normals(Call& call, size_t pairs) {
  const Handles uniforms = random_uniforms(call, 2 * pairs);
  Handles normals;
  for (size_t i = 0; i < uniforms.size(); i += 2) {
    for (ir::Value normal : box_muller(call.e, uniforms[i], uniforms[i + 1])) normals.push_back(normal);
  }
  return normals;
}

Value philox(Call& call) {
  return wrap_all(
      call.e, scramble(call, {integers(call, "c0"), integers(call, "c1"), integers(call, "c2"), integers(call, "c3")}));
}

Value philox_with_key(Call& call) {
  const DType dtype = call.e.dtype(integers(call, "c0"));
  if (dtype != DType::U32 && dtype != DType::U64) call.reject("c0", "uint32 or uint64", call.value("c0"));
  const auto word = [&](std::string_view name) { return cast(call.e, integers(call, name), dtype); };
  return wrap_all(call.e, run_rounds(call, {word("c0"), word("c1"), word("c2"), word("c3")}, {word("k0"), word("k1")}));
}

Value pair_to_normal(Call& call) {
  for (std::string_view name : {"u1", "u2"}) {
    if (dtype_of(call.e, call.operand(name)) != DType::F32) call.reject(name, "fp32", call.value(name));
  }
  return wrap_all(call.e, box_muller(call.e, call.numbers("u1"), call.numbers("u2")));
}

constexpr std::string_view kSignature = "seed, offset, n_rounds?";

constexpr Builtin kBuiltins[] = {
    {"philox", "seed, c0, c1, c2, c3, n_rounds?", philox},
    {"philox_impl", "c0, c1, c2, c3, k0, k1, n_rounds?", philox_with_key},
    {"randint", kSignature, [](Call& call) { return call.result(random_words(call)[0]); }},
    {"randint4x", kSignature, [](Call& call) { return wrap_all(call.e, random_words(call)); }},
    {"rand", kSignature, [](Call& call) { return call.result(random_uniforms(call, 1)[0]); }},
    {"rand4x", "seed, offsets, n_rounds?",
     [](Call& call) { return wrap_all(call.e, random_uniforms(call, 4, "offsets")); }},
    {"randn", kSignature, [](Call& call) { return call.result(random_normals(call, 1)[0]); }},
    {"randn4x", kSignature, [](Call& call) { return wrap_all(call.e, random_normals(call, 2)); }},
    {"uint_to_uniform_float", "x", [](Call& call) { return call.result(uniform(call.e, integers(call, "x"))); }},
    {"pair_uniform_to_normal", "u1, u2", pair_to_normal},
};

}  // namespace

std::span<const Builtin> random_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
