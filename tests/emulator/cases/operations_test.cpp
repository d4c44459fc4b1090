// The device operations, against values worked out from the PTX ISA.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>

#include "tests/emulator/cases/snippet.h"

namespace tilescope::emulator {
namespace {

TEST(Operations, ComputeAndConvertScalars) {
  struct Case {
    const char* type;
    const char* code;  ///< Defines %r. %x is the float `input`.
    uint32_t input;
    uint32_t expected;
  };
  const std::vector<Case> cases{
      {"float", "%r = call float @llvm.nvvm.ex2.approx.f32(float -130.0)", 0, 0x00080000},
      {"float", "%r = call float @llvm.nvvm.ex2.approx.ftz.f32(float -130.0)", 0, 0},
      {"float", "%r = call float @llvm.nvvm.div.full(float 1.0, float 4.0)", 0, 0x3e800000},
      {"float", "%r = call float @llvm.nvvm.div.rn.f(float 1.0, float 3.0)", 0, 0x3eaaaaab},
      {"float", "%r = call float @llvm.nvvm.div.rz.f(float 1.0, float 3.0)", 0, 0x3eaaaaaa},
      {"float", "%r = call float @llvm.nvvm.fma.rp.f(float %x, float %x, float 1.0)", 0x30000000, 0x3f800001},
      {"float", "%r = call float @llvm.nvvm.round.f(float 2.5)", 0, 0x40000000},
      {"float", "%r = call float @llvm.nvvm.i2f.rz(i32 -16777219)", 0, 0xcb800001},
      {"float", R"(%r = call float asm "rcp.approx.ftz.f32 $0,$1;", "=f,f"(float 4.0))", 0, 0x3e800000},
      {"i32", "%r = call i32 @llvm.nvvm.f2i.rn(float -3.5)", 0, 0xfffffffc},
      {"i32", "%r = call i32 @llvm.nvvm.f2i.rz(float %x)", 0x7f800000, 0x7fffffff},
      {"i32", "%r = call i32 @llvm.nvvm.prmt(i32 u0x33221100, i32 u0x87665544, i32 u0xf140)", 0, 0xff114400},
      {"i32", "%z = bitcast float %x to i32\n%q = sdiv i32 7, %z\n%r = and i32 %q, 0", 0, 0},
      {"half", "%r = call half @llvm.nvvm.f2f16.rz(float %x)", 0x3f803fff, 0x3c01},
      {"half", "%r = fptrunc float %x to half", 0x3f803fff, 0x3c02},
      {"half", "%h = fptrunc float %x to half\n%s = fadd half %h, 1.0\n%r = fadd half %s, 1.0", 0x45000000, 0x6800},
      {"bfloat", "%r = fptrunc float %x to bfloat", 0x00018000, 0x0002},
      {"bfloat", "%h = fptrunc float %x to bfloat\n%r = fmul bfloat %h, %h", 0x40400000, 0x4110},
      {"<2 x half>",
       R"(%h = bitcast float %x to <2 x half>
          %p = call <2 x half> @llvm.fma.v2f16(<2 x half> %h, <2 x half> %h, <2 x half> %h)
          %r = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %p, <2 x half> <half 1.0, half 1.0>))",
       0x4200b800, 0x4a003c00},
      {"<2 x bfloat>",
       R"(%h = bitcast float %x to <2 x bfloat>
          %n = fneg <2 x bfloat> %h
          %p = call <2 x bfloat> @llvm.fma.v2bf16(<2 x bfloat> %n, <2 x bfloat> %h, <2 x bfloat> %h)
          %m = call <2 x bfloat> @llvm.minimum.v2bf16(<2 x bfloat> %p, <2 x bfloat> %h)
          %r = fadd <2 x bfloat> %m, %m)",
       0x40403f00, 0xc1403f00},
      {"i16", "%r = call i16 @llvm.nvvm.ff.to.e4m3x2.rn(float 1.0, float -1024.0)", 0, 0x38fe},
      {"<2 x half>", "%r = call <2 x half> @llvm.nvvm.e5m2x2.to.f16x2.rn(i16 u0x3cc0)", 0, 0x3c00c000},
      {"i32",
       R"(%p = call {i32, i32} asm "{ mad.lo.cc.u32 $0, $2, $3, $4; madc.hi.u32 $1, $2, $3, 0; }", "=r,=r,r,r,r"
            (i32 -1, i32 3, i32 3)
          %r = extractvalue {i32, i32} %p, 1)",
       0, 3},
  };
  for (const auto& [type, code, input, expected] : cases) {
    const std::string body =
        fmt::format("%x = load float, ptr addrspace(1) %in\n{}\nstore {} %r, ptr addrspace(1) %out", code, type);
    EXPECT_EQ(run_snippet(body, {input}, 32)[0], expected) << code;
  }
}

TEST(Operations, Shuffle) {
  const auto shuffle = [](const char* mode, int offset, int control) {
    return run_snippet(fmt::format(R"(%r = call i32 @llvm.nvvm.shfl.sync.{}.i32(i32 -1, i32 %t, i32 {}, i32 {})
                                      store i32 %r, ptr addrspace(1) %mine.out)",
                                   mode, offset, control));
  };
  EXPECT_EQ(shuffle("bfly", 5, 31)[33], 36);
  EXPECT_EQ(shuffle("idx", 39, 31)[33], 39);
  EXPECT_EQ(shuffle("idx", 2, 0x181f)[13], 10);
  EXPECT_EQ(shuffle("idx", 2, 0)[13], 13);
  EXPECT_EQ(shuffle("up", 2, 0)[1], 1);
  EXPECT_EQ(shuffle("up", 2, 0)[2], 0);
  EXPECT_EQ(shuffle("down", 2, 31)[30], 30);
}

TEST(Operations, PredicatedAccessesAndAtomics) {
  const Words out = run_snippet(R"(
    %low = icmp ult i32 %t, 2
    %pair = call {i16, i16} asm "@$5 ld.global.L1::evict_last.v2.b8 {$0, $1}, [$4];", "=h,=h,0,1,l,b"
        (i16 8, i16 9, ptr addrspace(1) %mine.in, i1 %low)
    %second = extractvalue {i16, i16} %pair, 1
    call void asm "st.global.b16 [$0], {$1};", "l,h"(ptr addrspace(1) %mine.out, i16 %second)
    %total = getelementptr i32, ptr addrspace(1) %out, i32 100
    call float asm "@$4 atom.global.relaxed.gpu.add.f32 $0, [$2], $3;", "=f,0,l,f,b"
        (float 0.0, ptr addrspace(1) %total, float 1.5, i1 %low)
    %least = getelementptr i32, ptr addrspace(1) %out, i32 101
    %negated = sub i32 0, %t
    call i32 asm "atom.global.acq_rel.gpu.min.s32 $0, [$1], $2;", "=r,l,r"(ptr addrspace(1) %least, i32 %negated)
    %lock = getelementptr i32, ptr addrspace(1) %out, i32 102
    call i32 asm "atom.global.acq_rel.gpu.cas.b32 $0, [$1], $2, $3;", "=r,l,r,r"(ptr addrspace(1) %lock, i32 0, i32 %t)
  )",
                                {0x1234ab78});
  EXPECT_EQ(out[0], 0xab);
  EXPECT_EQ(out[2], 9);
  EXPECT_EQ(std::bit_cast<float>(out[100]), 3);
  EXPECT_EQ(static_cast<int32_t>(out[101]), -63);
  EXPECT_EQ(out[102], 1);
}

TEST(Operations, VectorAtomics) {
  const Words out = run_snippet(R"(
    call void asm "red.global.relaxed.gpu.add.v4.f32 [$0], {$1, $2, $1, $2};", "l,f,f"
        (ptr addrspace(1) %out, float 1.0, float 0.5)
    %pairs = getelementptr i32, ptr addrspace(1) %out, i32 4
    %old = call {i32, i32} asm "atom.global.acq_rel.gpu.add.noftz.v2.f16x2 {$0, $1}, [$2], {$3, $4};", "=r,=r,l,r,r"
        (ptr addrspace(1) %pairs, i32 0, i32 u0x3c004000)
    %second = extractvalue {i32, i32} %old, 1
    %last = getelementptr i32, ptr addrspace(1) %out, i32 6
    store i32 %second, ptr addrspace(1) %last
    %halves = getelementptr i32, ptr addrspace(1) %out, i32 7
    call void asm "red.global.add.noftz.v2.bf16 [$0], {$1, $2};", "l,h,h"
        (ptr addrspace(1) %halves, i16 u0x3f80, i16 u0xbf80)
  )");
  EXPECT_EQ(Words(out.begin(), out.begin() + 8),
            (Words{0x42800000, 0x42000000, 0x42800000, 0x42000000, 0, 0x54005800, 0x53e057e0, 0xc2804280}));
  const std::string wide = R"(call void asm "red.global.add.v2.f32 [$0], {$1, $1};", "l,f"
                                  (ptr addrspace(1) %mine.out, float 1.0))";
  EXPECT_TRUE(fault_of(wide).starts_with("misaligned"));
}

const std::string kFillShared = R"(
  %row = getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %t
  %source = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %t
  %target = getelementptr [16 x i8], ptr addrspace(1) %out, i32 %t
  %odd = icmp eq i32 %t, 31
  %size = select i1 %odd, i32 4, i32 16
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %row, ptr addrspace(1) %source, i32 %size)
  call void @llvm.nvvm.cp.async.wait.all()
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
)";

/// Stores the four members of %r at word 4t of %out.
std::string store_members(const std::string& type) {
  std::string text;
  for (int i = 0; i < 4; ++i) {
    text += fmt::format(R"(%r{0} = extractvalue {{{1}, {1}, {1}, {1}}} %r, {0}
                           %out{0} = getelementptr [4 x i32], ptr addrspace(1) %out, i32 %t, i32 {0}
                           store {1} %r{0}, ptr addrspace(1) %out{0}
                        )",
                        i, type);
  }
  return text;
}

TEST(Operations, LoadMatrices) {
  Words halves;  // Each 16-bit element holds its index: 64 m + 8 row + column.
  for (uint32_t i = 0; i < 128; ++i) halves.push_back(2 * i | (2 * i + 1) << 16);
  const auto load = [&](const std::string& form) {
    return run_snippet(kFillShared + "%r = call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8." + form +
                           ".b16.p3(ptr addrspace(3) %row)\n" + store_members("i32"),
                       halves, 32);
  };
  EXPECT_EQ(load("x4")[4 * 6 + 2], (128 + 8 + 4) | (128 + 8 + 5) << 16);
  EXPECT_EQ(load("x4.trans")[4 * 6 + 2], (128 + 32 + 1) | (128 + 40 + 1) << 16);
  EXPECT_EQ(load("x4")[4 * 28 + 3], 248 | 249 << 16);
  EXPECT_EQ(load("x4")[4 * 29 + 3], 0) << "a copy fills what its source size leaves out with zeros";
}

TEST(Operations, StoreMatrices) {
  // Each 16-bit element holds 256 times its register, plus twice its lane, plus its half.
  const auto store = [](const std::string& form) {
    return run_snippet(R"(
      %row = getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %t
      %twice = mul i32 %t, u0x20002
      %a = add i32 %twice, u0x10000
      %b = add i32 %a, u0x1000100
      call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.)" +
                           form + ".b16.p3(ptr addrspace(3) %row, i32 %a, i32 %b)\n" + kBarrier +
                           copy_words("addrspace(3) @shared", "addrspace(1) %out", 128),
                       {}, 32);
  };
  EXPECT_EQ(store("x2")[4 * 3 + 1], 26 | 27 << 16);
  EXPECT_EQ(store("x2")[4 * 11 + 1], (256 + 26) | (256 + 27) << 16);
  EXPECT_EQ(store("x2.trans")[4 * 11 + 1], (256 + 19) | (256 + 27) << 16);
  EXPECT_PRED1(is_garbage, store("x2")[4 * 16]);
}

/// One non-zero element in A and in B, at places read off the ISA's fragment tables, gives one in D.
TEST(Operations, MultiplyMatrices) {
  struct Element {
    int lane;
    int reg;
    uint32_t bits;
  };
  struct Case {
    const char* name;
    const char* operand;
    const char* accumulator;
    Element a, b, d;
  };
  const std::vector<Case> cases{
      // A[9][13] = 2, B[13][3] = 3.
      {"m16n8k16.row.col.f32.f32", "<2 x half>", "float", {6, 3, 0x40000000}, {14, 1, 0x42000000}, {5, 3, 0x40c00000}},
      // A[2][8] = 2, B[8][4] = 3.
      {"m16n8k16.row.col.bf16", "i32", "float", {8, 2, 0x4000}, {16, 1, 0x4040}, {10, 0, 0x40c00000}},
      // A[15][1] is just over 1 and is cut to 1, B[1][0] = 3.
      {"m16n8k8.row.col.tf32", "i32", "float", {29, 1, 0x3f801fff}, {1, 0, 0x40400000}, {28, 2, 0x40400000}},
      // A[0][22] = -1, B[22][7] = 255.
      {"m16n8k32.row.col.s8.u8", "i32", "i32", {1, 2, 0xff0000}, {29, 1, 0xff0000}, {3, 1, 0xffffff01}},
      // A[8][15] = 2, B[15][2] = 3.
      {"m16n8k32.row.col.f32.e4m3.e5m2.f32",
       "i32",
       "float",
       {3, 1, 0x40000000},
       {11, 0, 0x42000000},
       {1, 2, 0x40c00000}},
  };
  for (const auto& [name, operand, accumulator, a, b, d] : cases) {
    Words in(256);
    in[8 * a.lane + a.reg] = a.bits;
    in[8 * b.lane + 4 + b.reg] = b.bits;
    std::string body, operands;
    for (int i = 0; i < 6; ++i) {
      body += fmt::format(R"(%p{0} = getelementptr [8 x i32], ptr addrspace(1) %in, i32 %t, i32 {0}
                             %v{0} = load {1}, ptr addrspace(1) %p{0}
                          )",
                          i, operand);
      operands += fmt::format("{} %v{}, ", operand, i);
    }
    body += fmt::format("%r = call {{{0}, {0}, {0}, {0}}} @llvm.nvvm.mma.{1}({2}{0} {3}, {0} {3}, {0} {3}, {0} {3})\n",
                        accumulator, name, operands, "zeroinitializer");
    Words expected(1024);
    expected[4 * d.lane + d.reg] = d.bits;
    EXPECT_EQ(run_snippet(body + store_members(accumulator), in, 32), expected) << name;
  }
}

}  // namespace
}  // namespace tilescope::emulator
