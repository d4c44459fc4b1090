#include <gtest/gtest.h>

#include <cmath>

#include "compiler/frontend/triton/builtins.h"
#include "compiler/interpreter/libdevice.h"
#include "core/file.h"
#include "core/text.h"
#include "tests/compiler/frontend/triton/harness.h"

namespace tilescope::triton {
namespace {

TEST(Types, AreThoseOfTriton) {
  const std::string prelude = read_file("tests/compiler/frontend/triton/types_prelude.txt");
  const std::string table = read_file("tests/compiler/frontend/triton/types.txt");
  int checked = 0;
  for (std::string_view line : split_lines(table)) {
    if (line.empty() || line.starts_with('#')) continue;
    const size_t arrow = line.find(" => ");
    const std::string source = prelude + "    tl.static_print(" + std::string(line.substr(0, arrow)) + ")\n";
    const std::vector<NamedValue> arguments{tensor_argument("p", DType::F32, 64), {"n", {int64_t{8}}}};
    const Diagnostic error = error_of(source, arguments);
    const std::string found = error.code.empty() ? lower_source(source, arguments).warnings.at(0).message : "error";
    EXPECT_EQ(found, line.substr(arrow + 4)) << line << "\n" << error.message;
    if (!error.code.empty()) EXPECT_EQ(error.position.line, split_lines(prelude).size() + 1) << line;
    ++checked;
  }
  EXPECT_GT(checked, 200);
}

constexpr const char* kHelpers = R"(
@triton.jit
def later(a, b):
    return b

@triton.jit
def larger(a, b):
    return a if a > b else b

@triton.jit
def affine(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2

@triton.jit
def scaled(x, factor=2, shift: tl.constexpr = 0):
    return x * factor + shift

@triton.jit
def power(x, N: tl.constexpr):
    if N == 0:
        return x * 0 + 1
    return x * power(x, N - 1)

@triton.jit
def classify(v):
    if v < 2:
        if v == 0:
            return 10, v
        v += 100
    elif v == 2:
        return 12, v
    for k in tl.static_range(3, 5):
        if v == k:
            return 10 * k, -v
    return 0, v

@triton.constexpr_function
def doubled(n):
    return 2 * n

LIMIT = tl.constexpr(2)
)";

struct Case {
  const char* body;
  std::vector<double> expected;
};

/// `body` sets `r`, which is stored. x holds 0 to 63, n is 5, i is 0 to 3, and m is 0 to 7 in two rows.
void expect_results(std::initializer_list<Case> cases, double tolerance = 0) {
  for (const Case& test : cases) {
    SCOPED_TRACE(test.body);
    const std::string body = std::string("i = tl.arange(0, 4)\nm = tl.arange(0, 8).reshape(2, 4)\n") + test.body +
                             "\ntl.store(out + tl.arange(0, r.numel), tl.ravel(r))";
    try {
      const auto found = run_source(module_with("x, out, n", body, kHelpers),
                                    {tensor_argument("x", DType::F32, 64),
                                     tensor_argument("out", DType::F64, test.expected.size()),
                                     {"n", {int64_t{5}}}});
      for (size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], test.expected[i], tolerance) << "element " << i;
    } catch (const Failure& failure) {
      ADD_FAILURE() << failure.what();
    }
  }
}

TEST(Values, Operators) {
  expect_results({
      {"r = (i - 3) // 2", {-1, -1, 0, 0}},
      {"r = (i - 3) % 2", {-1, 0, -1, 0}},
      {"r = i + -7 // 2", {-4, -3, -2, -1}},
      {"a = -7\nr = a // 2", {-3}},
      {"r = i / 2", {0, 0.5, 1, 1.5}},
      {"r = (i.to(tl.int8) + 126)", {126, 127, -128, -127}},
      {"r = (i - 2) >> 1", {-1, -1, 0, 0}},
      {"r = (i - 2).to(tl.uint32) >> 31", {1, 1, 0, 0}},
      {"r = (i - 2) >> tl.full((), 31, tl.uint32)", {4294967295, 4294967295, 0, 0}},
      {"r = (i > 0) + (i > 1)", {0, 1, 0, 0}},
      {"r = i.to(tl.uint8) < 300", {1, 1, 1, 1}},
      {"r = (i - 1) < i.to(tl.uint32)", {0, 1, 1, 1}},
      {"r = 2 < i", {0, 0, 0, 1}},
      {"r = not (i > 0 and i < 3 or i == 0)", {0, 0, 0, 1}},
      {"r = ~i", {-1, -2, -3, -4}},
      {"r = i.to(tl.float16) + 2048", {2048, 2048, 2050, 2052}},
      {"r = (i + 0.75).to(tl.int32)", {0, 1, 2, 3}},
      {"r = (i * 0.5).to(tl.int1)", {0, 1, 1, 1}},
      {"r = (i + 2048.0).to(tl.float16, fp_downcast_rounding='rtz')", {2048, 2048, 2050, 2050}},
      {"r = tl.abs((i * -200.0).to(tl.float8e4nv))", {0, 192, 384, 448}},
      {"r = tl.cast(1.0, tl.int32, bitcast=True)", {0x3F800000}},
      {"r = tl.clamp(i * 1.0, 0.5, 2.5)", {0.5, 1, 2, 2.5}},
      {"r = tl.maximum(i * 1.0, float('nan'))", {0, 1, 2, 3}},
      {"a = tl.maximum(i * 1.0, float('nan'), tl.PropagateNan.ALL)\nr = a != a", {1, 1, 1, 1}},
      {"r = tl.umulhi(i - 1, 2)", {1, 0, 0, 0}},
      {"r = tl.cdiv(i + n, 3)", {2, 2, 3, 3}},
      {"r = min(n, 7, 6) + max(n, 9)", {14}},
      {"a, b = tl.swizzle2d(1, i, 3, 4, 2)\nr = 10 * a + b", {2, 12, 3, 13}},
  });
}

TEST(Values, Mathematics) {
  expect_results(
      {
          {"r = tl.sigmoid(i - 1.0)", {0.268941, 0.5, 0.731059, 0.880797}},
          {"r = tl.softmax(i * 1.0)", {0.032059, 0.087144, 0.236883, 0.643914}},
          {"r = libdevice.tanh(i * 1.0)", {0, 0.761594, 0.964028, 0.995055}},
          {"r = libdevice.pow(2.0, i) + libdevice.isinf(1 / (i * 1.0))", {2, 2, 4, 8}},
          {"r = tl.fma(i * 1.0, 2.0, tl.sqrt(4.0))", {2, 4, 6, 8}},
      },
      1e-5);
}

TEST(Values, RandomNumbers) {
  // The known answers of the Random123 library, then what follows from the first.
  expect_results({
      {"a, b, c, d = tl.philox(0, 0, 0, 0, 0)\nr = tl.join(tl.join(a, c), tl.join(b, d))",
       {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
      {"r = tl.philox(0x299f31d0a4093822, 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344)[3]", {0x24126ea1}},
      {"z = n.to(tl.uint64) * 0\nr = tl.philox(0, z, z, z, z)[0] >> 32", {0x16554d9e}},
      {"r = tl.randint(0, 0)", {0x6627e8d5}},
  });
  const double first = 0x6627e8d5 * 0x1p-31;
  const double second = ~0xe169c58dU * 0x1p-31;
  expect_results({{"r = tl.rand(0, 0)", {first}},
                  {"r = tl.randn(0, 0)", {std::sqrt(-2 * std::log(first)) * std::cos(2 * M_PI * second)}}},
                 1e-5);
}

TEST(Values, Shapes) {
  expect_results({
      {"r = m.T", {0, 4, 1, 5, 2, 6, 3, 7}},
      {"r = m + i", {0, 2, 4, 6, 4, 6, 8, 10}},
      {"r = tl.permute(m.reshape(2, 2, 2), 2, 0, 1)", {0, 2, 4, 6, 1, 3, 5, 7}},
      {"r = tl.interleave(i, -i)", {0, 0, 1, -1, 2, -2, 3, -3}},
      {"r = tl.cat(i, i + 10)", {0, 1, 2, 3, 10, 11, 12, 13}},
      {"a, b = m.reshape(4, 2).split()\nr = 10 * a + b", {1, 23, 45, 67}},
      {"r = tl.sort(m * 5 % 7)", {0, 1, 3, 5, 0, 2, 4, 6}},
      {"r = tl.sort(tl.arange(0, 16) * 7 % 11, descending=True)", {10, 10, 9, 8, 7, 7, 6, 6, 5, 4, 3, 3, 2, 1, 0, 0}},
      {"r = tl.flip(m, 0)", {4, 5, 6, 7, 0, 1, 2, 3}},
      {"r = tl.flip(m, -1)", {3, 2, 1, 0, 7, 6, 5, 4}},
      {"r = tl.flip(tl.ravel(m), 0)", {7, 6, 5, 4, 3, 2, 1, 0}},
  });
}

TEST(Values, ReductionsScansAndProducts) {
  expect_results({
      {"r = tl.sum(m, 0)", {4, 6, 8, 10}},
      {"r = m.sum()", {28}},
      {"r = tl.sum((m + 120).to(tl.int8), 1)", {486, 502}},
      {"r = tl.sum(m > 2)", {5}},
      {"r = m - tl.min(m, 1, keep_dims=True)", {0, 1, 2, 3, 0, 1, 2, 3}},
      {"r = tl.argmax(m % 3, 1)", {2, 1}},
      {"r = tl.argmin(m % 3, 1)", {0, 2}},
      {"v, at = tl.max(m % 3, 0, return_indices=True)\nr = 10 * v + at", {11, 21, 20, 11}},
      {"r = tl.xor_sum(i + 1) + 100 * tl.reduce_or(i + 1, 0)", {704}},
      {"r = tl.reduce(m, 1, larger)", {3, 7}},
      {"r = tl.cumsum(m, 1, reverse=True)", {6, 6, 5, 3, 22, 18, 13, 7}},
      {"r = tl.cumprod(i + 1)", {1, 2, 6, 24}},
      {"r = tl.associative_scan(i, 0, later)", {0, 1, 2, 3}},
      {"_, r = tl.associative_scan((i * 0 + 2, i), 0, affine)", {0, 1, 4, 11}},
      {"a = tl.load(x + tl.arange(0, 32)).reshape(2, 16)\nr = tl.dot(a, a.T, tl.full((2, 2), 1, tl.float32))",
       {1241, 3161, 3161, 9177}},
      {"a = tl.full((1, 16), 1 + 2**-12, tl.float32)\nr = tl.dot(a, a.T * 0 + 1)", {16}},
      {"a = tl.full((1, 16), 1 + 2**-12, tl.float32)\nr = tl.dot(a, a.T * 0 + 1, allow_tf32=False)", {16 + 0x1p-8}},
      {"a = tl.full((1, 32), -100, tl.int8)\nr = tl.dot(a, a.T)", {320000}},
  });
}

TEST(Values, Memory) {
  expect_results({
      {"r = tl.load(x + 9 - i, mask=i < 3, other=-1)", {9, 8, 7, -1}},
      {"r = tl.load(x + (i + 128).to(tl.uint8) - 128)", {0, 1, 2, 3}},
      {"r = tl.load((x.to(tl.int64) + 8).to(x.dtype))", {2}},
      {"tl.store(x + i, 7, mask=i > 1)\nr = tl.load(x + i)", {0, 1, 7, 7}},
      {"b = x.to(tl.pointer_type(tl.int1)) + i\ntl.store(b, i * 0.5)\nr = tl.load(b)", {0, 0, 1, 1}},
      {"b = tl.make_block_ptr(x, (3, n), (8, 1), (0, 1), (2, 4), (1, 0))\n"
       "r = tl.load(tl.advance(b, (2, 2)), boundary_check=(0, 1))",
       {19, 20, 0, 0, 0, 0, 0, 0}},
      {"b = tl.make_block_ptr(x, (3,), (2,), (0,), (4,), (0,))\ntl.store(b, -1.0, boundary_check=(0,))\n"
       "r = tl.load(x + m)",
       {-1, 1, -1, 3, -1, 5, 6, 7}},
      {"d = tl.make_tensor_descriptor(x, [2, n + 1], [8, 1], [2, 4])\nr = d.load([1, 4])", {12, 13, 0, 0, 0, 0, 0, 0}},
      {"d = tl.make_tensor_descriptor(x, [n], [1], [4])\nd.store([0], -i)\nd.atomic_add([4], i + 5.0)\n"
       "r = tl.load(x + m)",
       {0, -1, -2, -3, 9, 5, 6, 7}},
      {"old = tl.atomic_max(x + i, 1.5, mask=i > 0)\nr = tl.load(x + i) + 10 * old", {0, 11.5, 22, 33}},
      {"tl.atomic_add(x + i * 0, i)\nr = tl.atomic_xchg(x, 1) + tl.load(x)", {7}},
      {"tl.atomic_cas(x + i, 2.0, 9.0)\nr = tl.load(x + i)", {0, 1, 9, 3}},
  });
}

TEST(Values, ControlFlowAndHelpers) {
  expect_results({
      {"r = 0\nfor k in range(n):\n    r += k", {10}},
      {"r = 0\nfor k in range(n, 0, -2):\n    r = 10 * r + k", {531}},
      {"r = 0\nfor k in range(n.to(tl.uint32), 0, -2):\n    r = 10 * r + k.to(tl.int32)", {531}},
      {"r = 7\nfor k in range(n, 2):\n    r = 0", {7}},
      {"a, r = 1, 0\nfor _ in range(n):\n    a, r = a + r, a", {5}},
      {"a, r = n, 0\nfor _ in range(2):\n    r += a\n    a = n", {10}},
      {"r = 0\nfor j in range(3):\n    for k in tl.range(j, num_stages=2):\n        if k == 0:\n            r += j",
       {3}},
      {"s = (i, (0, 1))\nfor k in range(n):\n    s = (s[0] + s[1][1], (k, s[1][1]))\nr = s[0] + s[1][0]",
       {9, 10, 11, 12}},
      {"r = 0\nwhile n != 1:\n    n = n // 2 if n % 2 == 0 else 3 * n + 1\n    r += 1", {5}},
      {"r = i\nfor k in tl.static_range(1, LIMIT + 1):\n    r += tl.sum(tl.arange(0, doubled(k)))", {7, 8, 9, 10}},
      {"if n > 9:\n    r = i\nelif n:\n    r = -i\nelse:\n    r = i * 0", {0, -1, -2, -3}},
      {"p = x\nif n > 2:\n    p += 3\nr = tl.load(p)", {3}},
      {"r = tl.load(x + 1000) if n > 9 else 2.0", {2}},
      {"r = scaled(i) + scaled(shift=100, factor=0, x=i)", {100, 102, 104, 106}},
      {"r = power(i, 3)", {0, 1, 8, 27}},
      {"t = [i * k for k in (1, 2)]\nr = scaled(*t)", {0, 2, 8, 18}},
      {"b = tl.make_block_ptr(x, (64,), (1,), (0,), (4,), (0,))\nr = i * 0.0\n"
       "for _ in range(2):\n    r += tl.load(b)\n    b = b.advance((n,))",
       {5, 7, 9, 11}},
  });
}

TEST(Values, EarlyReturns) {
  const auto run = [](const std::string& body) {
    return run_source(module_with("out", "v = tl.program_id(0)\n" + body, kHelpers),
                      {tensor_argument("out", DType::I32, 6)}, 6);
  };
  using Results = std::vector<double>;
  EXPECT_EQ(run("a, b = classify(v)\ntl.store(out + v, 1000 * a + b)"), (Results{10000, 101, 12002, 29997, 39996, 5}));
  EXPECT_EQ(run("if v > 3:\n    return\ntl.store(out + v, 1)"), (Results{1, 1, 1, 1, 0, 0}));
  EXPECT_EQ(run("if v > 3:\n    w = 2\nelse:\n    return\ntl.store(out + v, w)"), (Results{0, 0, 0, 0, 2, 2}));
  EXPECT_EQ(run("p = out + v\nw = 1\nif v > 1:\n    tl.store(p, 9)\n    if v == 3:\n        return\n    q = p\n"
                "    if v == 4:\n        return\n    w = tl.load(q) - v\ntl.store(p, w)"),
            (Results{1, 1, 7, 9, 9, 4}));
  EXPECT_EQ(run("r = 0\nfor k in range(v):\n    r += classify(k)[0]\ntl.store(out + v, r)"),
            (Results{0, 10, 10, 22, 52, 92}));
}

TEST(Libdevice, EveryFunctionIsOneThatTheInterpreterKnows) {
  const std::vector<std::string> operands{
      "f",    "d",       "i",       "u",       "f, f",       "i, i",           "f, i",
      "i, f", "f, f, f", "i, i, i", "u, u, u", "f, f, f, f", "i.to(tl.int64)", "i.to(tl.uint64)"};
  for (const std::string& name : libdevice_names()) {
    // It is good to 20 bits of 53, which no tolerance for f64 would excuse.
    if (name == "rcp64h") continue;
    int forms = 0;
    for (const std::string& list : operands) {
      const std::string source =
          module_with("", "i = 1\nf, d, u = 1.0, 1e300, i.to(tl.uint32)\nlibdevice." + name + "(" + list + ")");
      if (!error_of(source, {}).code.empty()) continue;
      const Lowered lowered = lower_source(source, {});
      const ir::Op& op = *ops_of(lowered.kernel, ir::Opcode::Libdevice).at(0);
      const auto* function = interpreter::find_libdevice_function(op.text(ir::Attr::Function));
      ASSERT_NE(function, nullptr) << op.text(ir::Attr::Function);
      EXPECT_EQ(function->arity, op.operands.size()) << name;
      ++forms;
    }
    EXPECT_GT(forms, 0) << name;
  }
}

}  // namespace
}  // namespace tilescope::triton
