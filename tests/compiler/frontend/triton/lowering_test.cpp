#include <gtest/gtest.h>

#include <bit>

#include "core/text.h"
#include "tests/compiler/frontend/triton/harness.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;

NamedValue integer(std::string name, int64_t value) { return {std::move(name), {value}}; }

/// "name:type/divisor" for each parameter.
std::string summary(const Lowered& lowered) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < lowered.abi.size(); ++i) {
    const AbiParameter& parameter = lowered.abi[i];
    const ir::Type& type = lowered.kernel.type(lowered.kernel.body.arguments.at(i));
    EXPECT_EQ(type, (ir::Type{parameter.dtype, {}, parameter.pointer}));
    EXPECT_EQ(lowered.kernel.parameters.at(i).divisor, parameter.divisor);
    parts.push_back(parameter.name + ":" + ir::to_string(type) + "/" + std::to_string(parameter.divisor));
  }
  return join(parts, " ");
}

TEST(Signature, SpecialisesNumbersByValue) {
  const Lowered lowered =
      lower_source(module_with("one, odd, even, negative, big, real, flag, nothing, C: tl.constexpr",
                               "tl.static_assert(one + C == 8)"),
                   {integer("one", 1),
                    integer("odd", 17),
                    integer("even", 48),
                    integer("negative", -2),
                    integer("big", int64_t{1} << 31),
                    {"real", {0.5}},
                    {"flag", {true}},
                    {"nothing"},
                    integer("C", 7)});
  EXPECT_EQ(summary(lowered), "odd:i32/1 even:i32/16 negative:i32/1 big:i64/16 real:f32/1 flag:bool/1");
  EXPECT_EQ(lowered.abi[2].bits, 0xFFFFFFFE);
  EXPECT_EQ(lowered.abi[4].bits, std::bit_cast<uint32_t>(0.5F));
  EXPECT_EQ(lowered.abi[5].bits, 1);
}

TEST(Signature, FollowsAnnotationsAndOptions) {
  const std::string source = R"(
import triton
import triton.language as tl
@triton.jit(do_not_specialize=["a", 1, "p"], do_not_specialize_on_alignment=["c", "d"])
def kernel(a, b, c, d, p, e: tl.int64, f: tl.float64, g: "u32", h, i: int):
    pass
)";
  const Lowered lowered = lower_source(source, {integer("a", 1),
                                                integer("b", 32),
                                                integer("c", 1),
                                                integer("d", 32),
                                                tensor_argument("p", DType::F16, 8),
                                                integer("e", 1),
                                                integer("f", 2),
                                                integer("g", 16),
                                                {"h", {ScalarSpec{DType::I8, 0xF0}}},
                                                integer("i", 1)});
  EXPECT_EQ(summary(lowered), "a:i32/1 b:i32/1 d:i32/1 p:*f16/1 e:i64/1 f:f64/1 g:u32/16 h:i8/16 i:i32/1");
  EXPECT_EQ(lowered.abi[5].bits, std::bit_cast<uint64_t>(2.0));
  EXPECT_EQ(lowered.abi[7].bits, 0xF0);
}

TEST(Signature, FlattensTuplesAndKnowsSharedStorage) {
  const LaunchValue pair{
      LaunchValue::Tuple{tensor_argument("", DType::F32, 8, 4, "x").value, {int64_t{1}}, {int64_t{3}}}};
  const Lowered lowered = lower_source(module_with("tail, other, x, pair", "tl.store(pair[0] + pair[2], pair[1])"),
                                       {tensor_argument("tail", DType::F32, 8, 2, "x"),
                                        tensor_argument("other", DType::F32, 8),
                                        tensor_argument("x", DType::F32, 16),
                                        {"pair", pair}});
  EXPECT_EQ(summary(lowered), "tail:*f32/1 other:*f32/16 x:*f32/16 pair.0:*f32/16 pair.2:i32/1");
  EXPECT_EQ(lowered.abi[3].tensor, "pair.0");
  std::vector<int> aliases;
  for (const ir::ParameterFacts& facts : lowered.kernel.parameters) aliases.push_back(facts.alias_of);
  EXPECT_EQ(aliases, (std::vector{-1, -1, 0, 0, -1}));
}

TEST(Signature, FlattensHostDescriptors) {
  const std::string source = module_with("d, x, out", "tl.store(out + tl.arange(0, 4), d.load([2, 4]).reshape(4))");
  std::vector<NamedValue> arguments{{"d", {DescriptorSpec{"x", {1, 4}}}, {"/launch.toml", 7, 1}},
                                    {"x", {TensorSpec{DType::F32, {16, 6}, {8, 1}}}},
                                    tensor_argument("out", DType::F32, 4)};
  EXPECT_EQ(summary(lower_source(source, arguments)),
            "d:*f32/16 d.shape.0:i32/16 d.shape.1:i32/1 d.stride.0:i64/4 x:*f32/16 out:*f32/16");
  EXPECT_EQ(run_source(source, arguments), (std::vector<double>{16, 17, 0, 0}));

  std::get<TensorSpec>(arguments[1].value.data).strides[0] = 6;
  const Diagnostic error = error_of(source, arguments);
  EXPECT_EQ(error.code, "argument");
  EXPECT_EQ(error.position, arguments[0].position);
  EXPECT_NE(error.message.find("multiples of 16 bytes"), std::string::npos);
}

const std::vector<NamedValue> kArguments{tensor_argument("p", DType::F32, 64), integer("n", 6), integer("one", 1)};

Lowered lower_body(const std::string& body, const std::string& helpers = {}) {
  return lower_source(module_with("p, n, one", body, helpers), kArguments);
}

TEST(Lowering, LoopsCarryOnlyWhatChanges) {
  const Lowered lowered = lower_body(R"(
block = tl.make_block_ptr(p, (n, n), (n, 1), (0, 0), (4, 4), (1, 0))
state = (tl.zeros((4, 4), tl.float32), n)
fixed = n + 1
for k in tl.range(n, num_stages=4):
    state = (state[0] + tl.load(block), state[1])
    block = tl.advance(block, (0, 4))
    fixed = tl.multiple_of(fixed, 2)
    if one == 0:
        fixed += 1
)");
  const ir::Op& loop = *ops_of(lowered.kernel, Opcode::For).at(0);
  ASSERT_EQ(loop.results.size(), 2);
  EXPECT_EQ(lowered.kernel.name_of(loop.results[0]), "block");
  EXPECT_EQ(lowered.kernel.name_of(loop.results[1]), "state");
  EXPECT_EQ(lowered.kernel.name_of(loop.regions[0].arguments[0]), "k");
  EXPECT_EQ(loop.integer(Attr::Stages), 4);
}

TEST(Lowering, EarlyReturnsDoNotCopyWhatFollows) {
  const Lowered lowered = lower_body(R"(
for k in tl.static_range(40):
    if n > k:
        if n == 2 * k:
            return
        n += 1
tl.store(p, n)
)");
  EXPECT_EQ(ops_of(lowered.kernel, Opcode::Store).size(), 1);
  EXPECT_LE(ops_of(lowered.kernel, Opcode::If).size(), 3 * 40);
}

TEST(Lowering, APromiseMarksItsVariable) {
  const Lowered lowered = lower_body("tl.multiple_of(n, 24)\ntl.load(p + n)");
  const ir::Op& hint = *ops_of(lowered.kernel, Opcode::Hint).at(0);
  EXPECT_EQ(hint.list(Attr::MultipleOf), std::vector<int64_t>{8});
  EXPECT_EQ(ops_of(lowered.kernel, Opcode::AddPtr).at(0)->operands[1], hint.result());
}

TEST(Lowering, ADescriptorPromisesAlignment) {
  const Lowered lowered = lower_body("tl.make_tensor_descriptor(p + 4 * n, [n, n], [2 * n, one], [4, 4]).load([0, 0])");
  const auto hints = ops_of(lowered.kernel, Opcode::Hint);
  ASSERT_EQ(hints.size(), 2);
  EXPECT_EQ(hints[0]->list(Attr::MultipleOf), std::vector<int64_t>{16});
  EXPECT_EQ(hints[1]->list(Attr::MultipleOf), std::vector<int64_t>{4});
  EXPECT_EQ(ops_of(lowered.kernel, Opcode::BlockLoad).at(0)->list(Attr::Checked), (std::vector<int64_t>{0, 1}));
}

TEST(Lowering, KeepsOptionsAsAttributes) {
  const Lowered lowered = lower_body(R"(
v = tl.load(p, cache_modifier=".cg", eviction_policy="evict_last", volatile=True)
tl.atomic_min(p, v / v + tl.div_rn(v, v) + tl.sqrt(v) + tl.sqrt_rn(v), sem="release", scope="sys")
)");
  const ir::Op& load = *ops_of(lowered.kernel, Opcode::Load).at(0);
  EXPECT_EQ(load.text(Attr::Cache), "cg");
  EXPECT_EQ(load.text(Attr::Eviction), "evict_last");
  EXPECT_TRUE(load.has(Attr::Volatile));
  for (Opcode opcode : {Opcode::Div, Opcode::Sqrt}) {
    EXPECT_TRUE(ops_of(lowered.kernel, opcode).at(0)->has(Attr::Approximate));
    EXPECT_FALSE(ops_of(lowered.kernel, opcode).at(1)->has(Attr::Approximate));
  }
  const ir::Op& atomic = *ops_of(lowered.kernel, Opcode::Atomic).at(0);
  EXPECT_EQ(atomic.text(Attr::Kind), "min");
  EXPECT_EQ(atomic.text(Attr::Semantics), "release");
  EXPECT_EQ(atomic.text(Attr::Scope), "sys");
}

constexpr const char* kNested = R"(@triton.jit
def inner(x):
    return 1 + tl.exp(x)
@triton.jit
def outer(x):
    return inner(x)
)";

TEST(Lowering, OpsKnowTheirExpressionAndCallers) {
  const Lowered lowered = lower_body("y = outer(tl.load(p))", kNested);
  const ir::Kernel& kernel = lowered.kernel;
  const ir::Loc loc = ops_of(kernel, Opcode::Exp).at(0)->loc;
  EXPECT_EQ(kernel.location(loc).position, (SourcePosition{kSourcePath, 6, 16}));
  EXPECT_EQ(kernel.location(loc).function, "inner");
  EXPECT_EQ(kernel.callers(loc), (std::vector<SourcePosition>{{kSourcePath, 9, 12}, {kSourcePath, 13, 9}}));
  ir::walk(kernel.body, [&](const ir::Op& op) { EXPECT_GT(kernel.location(op.loc).position.line, 0); });
}

TEST(Errors, CarryTheCallStack) {
  const Diagnostic error = error_of(module_with("p, n, one", "y = outer(n)", kNested), kArguments);
  EXPECT_EQ(error.position, (SourcePosition{kSourcePath, 6, 16}));
  EXPECT_EQ(error.callers, (std::vector<SourcePosition>{{kSourcePath, 9, 12}, {kSourcePath, 13, 9}}));
}

struct Mistake {
  const char* body;  ///< The line to blame ends with #, or else is the last.
  const char* code;
  const char* words;
};

constexpr Mistake kMistakes[] = {
    {"tl.laod(p)", "undefined-name", "did you mean 'load'"},
    {"tl.zeros((4,), tl.flaot32)", "undefined-name", "did you mean 'float32'"},
    {"tl.tanh(1.0)", "undefined-name", "libdevice"},
    {"n.dtpye", "undefined-name", "did you mean 'dtype'"},
    {"total = 0\ntotl + 1", "undefined-name", "did you mean 'total'"},
    {"if n > 0:\n    a = 1\na + 1", "undefined-name", "only one side"},
    {"for k in range(n):\n    a = k\na + 1", "undefined-name", "only inside a loop"},
    {"for k in range(n):\n    pass\nk + 1", "undefined-name", "no value after the loop"},
    {"tl.load(p, maks=True)", "call", "mask"},
    {"n.to(tl.float8e4b8)", "unsupported", "--toolchain triton"},
    {"tl.map_elementwise(tl.load, p)", "unsupported", "only compute on scalars"},
    {"tl.histogram(n, 4)", "argument", "integers of rank 1"},
    {"tl.arange(0, 4).gather(n, 0)", "argument", "only along axis 0"},
    {"tl.topk(tl.arange(0, 4), 3)", "argument", "a power of two up to 4"},
    {"print(n)", "argument", "`prefix` of tl.device_print must be a string"},
    {"tl.inline_asm_elementwise('', '=r,r', [n], tl.int32, True, 2)", "argument", "the results fill 2 registers"},
    {"tl.inline_asm_elementwise('$2', '=r,r', [n], tl.int32, True, 1)", "argument", "names $2, but has 2 registers"},
    {"tl.inline_asm_elementwise('', '=r,r', [p], tl.int32, True, 1)", "argument", "is given 64; write l"},
    {"tl.inline_asm_elementwise('', '=r,m', [n], tl.int32, True, 1)", "unsupported", "the constraint 'm'"},
    {"x = tl.zeros((32, 32), tl.uint8)\ntl.dot_scaled(x, x, 'e4m3', x, None, 'e4m3')", "argument", "here [32, 1]"},
    {"while n > 0:\n    break", "unsupported", "no `break`"},
    {"tl.reduce(tl.arange(0, 4), 0, widening)", "type", "must return the types that it combines"},
    {"for k in range(n):\n    if k > 2:\n        return", "control-flow", "inside a loop"},
    {"for k in (1, 2): #\n    pass", "control-flow", "static_range"},
    {"a = 0\nfor k in range(n):\n    a += 0.5", "type",
     "'a' is a run-time int32 before the loop, but becomes a run-time fp32"},
    {"a = 0.0\nwhile n > 0:\n    a += tl.arange(0, 4) #\n    n -= 1", "type", "fp32[4]"},
    {"for k in range(n):\n    one += k", "type", "integer argument equal to 1"},
    {"a = 0\nif n > 0:\n    a = 0.5", "type", "before the run-time `if`"},
    {"if n > 0:\n    a = 1\nelse:\n    a = 0.5", "type", "other side"},
    {"t = tl.float16\nif n > 0:\n    t = tl.float32", "type", "fp16"},
    {"if n > 0: #\n    return 1\nreturn 0.5", "type", "give both one type"},
    {"if tl.arange(0, 4) > 0: #\n    pass", "type", "tl.where"},
    {"for k in range(0.5): #\n    pass", "type", "scalar integers"},
    {"A: tl.constexpr = 1\nA: tl.constexpr = 2", "type", "cannot be reassigned"},
    {"a = tl.arange(0, 4)\na[0] = 1", "type", "in place"},
    {"plain(n)", "type", "@triton.jit"},
    {"b = tl.make_block_ptr(p, (n,), (1,), (0,), (4,), (0,))\ntl.advance(b, (4,))", "type", "assign the result"},
    {"tl.store(tl.make_block_ptr(p, (n,), (1,), (0,), (4,), (0,)), tl.arange(0, 4))", "type", "convert it with .to()"},
    {"size = 4\ntl.arange(0, size)", "argument", "tl.constexpr"},
    {"tl.load(n)", "argument", "`pointer` of tl.load must be a pointer, not a run-time int32"},
    {"tl.range(n, num_stages=1000000)", "argument", "`num_stages` of tl.range must be at most 64"},
    {"tl.store(p, tl.arange(0, 4))", "argument", "a scalar, as the pointer is"},
    {"tl.load(p, mask=n)", "argument", "boolean"},
    {"tl.static_assert(n > 0)", "argument", "known at compile time"},
    {"tl.make_tensor_descriptor(p, [n, n], [n, 1], [4, 4])", "argument", "multiple of 16 bytes, but is 8 past"},
    {"tl.make_tensor_descriptor(p, [n, n], [4, n], [4, 4])", "argument", "the constant 1"},
    {"tl.arange(0, 100)", "shape", "not a power of two"},
    {"tl.arange(0, 4) + tl.arange(0, 8)", "shape", "[4] and [8]"},
    {"tl.store(p + tl.arange(0, 4), tl.zeros((2, 4), tl.int8))", "shape", "[2, 4] cannot be broadcast to [4]"},
    {"tl.static_assert(one > 1, f'got {one}')", "static-assert", "got 1"},
    {"tl.arange(0, 2048)[:, None] + tl.arange(0, 1024)", "limit", "1048576 elements"},
    {"for k in tl.static_range(10**12): #\n    pass", "limit", "unrolled"},
    {"for j in tl.static_range(9999):\n    for k in tl.static_range(9999): pass", "limit", "steps"},
};

TEST(Errors, GiveTheCodePlaceAndCause) {
  const std::string helpers = "def plain(x):\n    return x\n@triton.jit\ndef widening(a, b):\n    return a / b\n";
  for (const Mistake& mistake : kMistakes) {
    SCOPED_TRACE(mistake.body);
    const std::string source = module_with("p, n, one", mistake.body, helpers);
    const Diagnostic error = error_of(source, kArguments);
    EXPECT_EQ(error.code, mistake.code) << error.message;
    EXPECT_EQ(error.position.line, split_lines(source.substr(0, source.find('#'))).size());
    EXPECT_NE(error.message.find(mistake.words), std::string::npos) << error.message;
  }
}

TEST(Errors, EndlessRecursionStops) {
  const Diagnostic error = error_of(module_with("p, n, one", "if n > 0:\n    kernel(p, n - 1, one)"), kArguments);
  EXPECT_EQ(error.code, "limit");
  EXPECT_EQ(error.position.line, 8);
  EXPECT_NE(error.message.find("recursion"), std::string::npos);
}

}  // namespace
}  // namespace tilescope::triton
