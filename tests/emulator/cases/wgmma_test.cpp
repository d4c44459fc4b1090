// wgmma: its layouts, written as the PTX ISA's tables give them, and what the emulator must refuse.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>
#include <cstring>

#include "tests/emulator/cases/snippet.h"

namespace tilescope::emulator {
namespace {

using testing::HasSubstr;

constexpr int kThreads = 128;
constexpr int kSharedBytes = 16384;
constexpr int kStartOfB = 8192;

std::string fill_shared(int words) { return copy_words("addrspace(1) %in", "addrspace(3) @shared", words); }

/// Accumulators, as LLVM values that are named `name` and their index.
struct Accumulators {
  int count = 4;
  std::string type = "float";

  /// Defines `name` by inline PTX whose outputs are tied to `from`, or to nothing if that is "".
  std::string define(const std::string& name, const std::string& from, const std::string& text,
                     std::vector<std::string> operands = {}) const {
    std::vector<std::string> constraints(count, type == "float" ? "=f" : "=r");
    for (const std::string& operand : operands) constraints.emplace_back(operand.starts_with("i64") ? "l" : "r");
    for (int i = 0; i < count && !from.empty(); ++i) {
      constraints.push_back(std::to_string(i));
      operands.push_back(fmt::format("{} %{}{}", type, from, i));
    }
    const std::string members = fmt::format("{{{}}}", fmt::join(std::vector(count, type), ","));
    std::string code = fmt::format("%{} = call {} asm sideeffect \"{}\", \"{}\"({})\n", name, members, text,
                                   fmt::join(constraints, ","), fmt::join(operands, ", "));
    for (int i = 0; i < count; ++i) code += fmt::format("%{0}{1} = extractvalue {2} %{0}, {1}\n", name, i, members);
    return code;
  }

  /// `operands` are A, as a descriptor or four registers, and B's descriptor.
  std::string multiply(const std::string& name, const std::string& from, const std::string& form,
                       const std::vector<std::string>& operands, const std::string& immediates) const {
    const auto list = [](int first, int size) {
      std::string text;
      for (int i = first; i < first + size; ++i) text += fmt::format("{}${}", i == first ? "" : ",", i);
      return size == 1 ? text : "{" + text + "}";
    };
    const int of_a = static_cast<int>(operands.size()) - 1;
    return define(name, from,
                  fmt::format("wgmma.fence.sync.aligned;\n\twgmma.mma_async.sync.aligned.{} {}, {}, ${}, {}{};\n\t"
                              "wgmma.commit_group.sync.aligned;",
                              form, list(0, count), list(count, of_a), count + of_a, from.empty() ? 0 : 1, immediates),
                  operands);
  }

  std::string wait(const std::string& name, const std::string& from, int pending) const {
    return define(name, from, fmt::format("wgmma.wait_group.sync.aligned {};", pending));
  }

  std::string store(const std::string& name) const {
    std::string code;
    for (int i = 0; i < count; ++i) {
      code += fmt::format(R"(%out{0} = getelementptr [{1} x i32], ptr addrspace(1) %out, i32 %t, i32 {0}
                             store {2} %{3}{0}, ptr addrspace(1) %out{0}
                          )",
                          i, count, type, name);
    }
    return code;
  }
};

/// How a factor lies in shared memory.
struct Layout {
  int span = 128;
  bool transposed = false;
  int skipped = 0;  ///< The bytes by which the start is advanced.

  int leading_offset() const { return transposed ? 16 * span : 16; }

  std::string descriptor(int start) const {
    const uint64_t mode = span == 128 ? 1 : span == 64 ? 2 : 3;
    return fmt::format("i64 u0x{:x}", (1024 + start + skipped) >> 4 | leading_offset() >> 4 << 16 |
                                          uint64_t{8} * span >> 4 << 32 | mode << 62);
  }

  /// In elements, with T of them in 16 bytes and S = span / 16: ((8,m),(T,2)):((ST,SBO),(1,T)) if K-major, and else
  /// ((T,S,m),(8,k)):((1,T,LBO),(ST,SBO)).
  int offset(int mn, int k, int size) const {
    const int row = span / size;
    const int plain =
        skipped + (transposed ? mn % row * size + mn / row * leading_offset() + k * span : mn * span + k * size);
    return plain ^ (plain / 128 % (span / 16) * 16);
  }
};

struct Product {
  const char* types;
  DType a, b;
  int columns;
  Layout of_a, of_b;
  bool a_in_registers = false;
};

int element_of_a(int m, int k) { return (m * 7 + k * 3 + m / 8 + k / 8) % 11 - 5; }
int element_of_b(int k, int n) { return (n * 5 + k + n / 8 * 2) % 7; }

void expect_right(const Product& product) {
  const auto& [types, a, b, columns, of_a, of_b, a_in_registers] = product;
  const int size = byte_size(a);
  const int depth = 32 / size;
  Words in(kSharedBytes / 4);
  const auto put = [&](int offset, DType dtype, int value) {
    // The low bits of a tf32 must not count.
    const uint64_t bits = is_float(dtype) ? encode_float(dtype, value) | (size == 4 ? 0x1fff : 0) : value;
    std::memcpy(reinterpret_cast<char*>(in.data()) + offset, &bits, size);
  };
  for (int k = 0; k < depth; ++k) {
    for (int m = 0; m < 64; ++m) {
      const int thread = m / 16 * 32 + m % 8 * 4 + k * size % 16 / 4;
      const int in_fragment = thread * 16 + (m % 16 / 8 + k * size / 16 * 2) * 4 + k * size % 4;
      put(a_in_registers ? in_fragment : of_a.offset(m, k, size), a, element_of_a(m, k));
    }
    for (int n = 0; n < columns; ++n) put(kStartOfB + of_b.offset(n, k, size), b, element_of_b(k, n));
  }

  std::string body = fill_shared(kSharedBytes / 4) + kProxyFence + kBarrier;
  std::vector<std::string> operands;
  for (int i = 0; i < 4 && a_in_registers; ++i) {
    body += fmt::format(R"(%p{0} = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %t, i32 {0}
                           %a{0} = load i32, ptr addrspace(1) %p{0}
                        )",
                        i);
    operands.push_back(fmt::format("i32 %a{}", i));
  }
  if (!a_in_registers) operands.push_back(of_a.descriptor(0));
  operands.push_back(of_b.descriptor(kStartOfB));
  std::string immediates = is_float(a) ? ", 1, 1" : "";
  if (size == 2 && !a_in_registers) immediates += fmt::format(", {:d}", of_a.transposed);
  if (size == 2) immediates += fmt::format(", {:d}", of_b.transposed);
  const std::string form = fmt::format("m64n{}k{}.{}", columns, depth, types);
  const Accumulators d{columns / 2, is_float(a) ? "float" : "i32"};
  body += d.multiply("d", "", form, operands, immediates) + d.multiply("e", "d", form, operands, immediates) +
          d.wait("r", "e", 0) + d.store("r");

  Words expected(kSharedBytes);
  for (int m = 0; m < 64; ++m) {
    for (int n = 0; n < columns; ++n) {
      int sum = 0;
      for (int k = 0; k < depth; ++k) sum += 2 * element_of_a(m, k) * element_of_b(k, n);
      const int thread = m / 16 * 32 + m % 8 * 4 + n % 8 / 2;
      expected[thread * d.count + n / 8 * 4 + m % 16 / 8 * 2 + n % 2] =
          is_float(a) ? std::bit_cast<uint32_t>(static_cast<float>(sum)) : sum;
    }
  }
  EXPECT_EQ(run_snippet(body, in, kThreads, kSharedBytes), expected) << form << " " << operands.back();
}

TEST(Wgmma, MultipliesInEveryLayoutAndType) {
  using enum DType;
  for (const Product& product : std::vector<Product>{
           {"f32.f16.f16", F16, F16, 16, {128, false, 96}, {64, false, 32}},
           {"f32.f16.f16", F16, F16, 256, {32}, {128, true}},
           {"f32.bf16.bf16", BF16, BF16, 48, {64, true}, {32, true}},
           {"f32.bf16.bf16", BF16, BF16, 16, {128, true}, {128, true, 64}},
           {"f32.f16.f16", F16, F16, 64, {}, {64, true}, true},
           {"f32.tf32.tf32", F32, F32, 8, {64}, {128, false, 32}},
           {"f32.tf32.tf32", F32, F32, 8, {}, {32}, true},
           {"f32.e4m3.e5m2", F8E4M3, F8E5M2, 24, {128}, {32}},
           {"s32.s8.u8", I8, U8, 16, {}, {64}, true},
       }) {
    expect_right(product);
  }
}

// The rest multiply one small matrix of ones by itself, which gives 16 everywhere.

const Accumulators kSmall;
const std::string kOnes =
    "%ones = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %t\n"
    "store <4 x i32> splat (i32 u0x3c003c00), ptr addrspace(3) %ones\n";
const std::string kReady = kOnes + kProxyFence + kBarrier;
const std::string kDescriptor = Layout{32}.descriptor(0);
const std::string kOverwrite = only_if("eq", 127, "store i8 1, ptr addrspace(3) @shared");

std::string dot(const std::string& name, const std::string& from = "", const std::string& b = kDescriptor) {
  return kSmall.multiply(name, from, "m64n8k16.f32.f16.f16", {kDescriptor, b}, ", 1, 1, 0, 0");
}

std::string wait(int pending) { return ptx(fmt::format("wgmma.wait_group.sync.aligned {};", pending)); }

float result_of(const std::string& body) {
  return std::bit_cast<float>(run_snippet(kReady + body + kSmall.store("r") + wait(0), {}, kThreads, 2048)[77]);
}

std::string fault(const std::string& body, int threads = kThreads) { return fault_of(body, threads, 2048); }

TEST(Wgmma, GivesAResultOnlyThroughAWaitThatCoversIt) {
  EXPECT_THAT(result_of(dot("r")), testing::IsNan());
  EXPECT_THAT(result_of(dot("r") + wait(0)), testing::IsNan());
  EXPECT_THAT(result_of(dot("d") + kSmall.wait("r", "d", 1)), testing::IsNan());
  EXPECT_EQ(result_of(dot("d") + dot("e") + kSmall.wait("r", "d", 1)), 16);
  EXPECT_EQ(result_of(dot("d") + wait(0) + kSmall.wait("r", "d", 1)), 16);
  EXPECT_EQ(result_of(dot("d") + kSmall.wait("e", "d", 1) + dot("f", "e") + kSmall.wait("r", "f", 0)), 32);
  EXPECT_EQ(result_of(dot("d") + kSmall.wait("e", "d", 0) + kSmall.wait("r", "e", 0)), 16);
  EXPECT_THAT(fault(kReady + dot("d") + wait(1)), HasSubstr("returns with a wgmma in flight"));
}

TEST(Wgmma, KeepsAResultWhileManyOthersComeAndGo) {
  std::string body = dot("first") + dot("c0.");
  for (int i = 1; i < 40; ++i) body += dot(fmt::format("c{}.", i), fmt::format("c{}.", i - 1));
  EXPECT_EQ(result_of(body + kSmall.wait("r", "first", 0)), 16);
  EXPECT_EQ(result_of(body + kSmall.wait("r", "c39.", 0)), 640);
}

TEST(Wgmma, CarriesResultsInFlightRoundALoop) {
  const Accumulators wide{128};
  std::string body =
      "%ones = getelementptr <8 x i32>, ptr addrspace(3) @shared, i32 %t\n"
      "store <8 x i32> splat (i32 u0x3c003c00), ptr addrspace(3) %ones\n" +
      kProxyFence + kBarrier + "br label %loop\nloop: %i = phi i32 [0, %entry], [%next, %loop]\n";
  for (int i = 0; i < wide.count; ++i) body += fmt::format("%c{0} = phi float [1.0, %entry], [%e{0}, %loop]\n", i);
  body += wide.multiply("d", "c", "m64n256k16.f32.f16.f16", {kDescriptor, kDescriptor}, ", 1, 1, 0, 0") +
          wide.wait("e", "d", 1) +
          "%next = add i32 %i, 1\n%more = icmp ult i32 %next, 80\nbr i1 %more, label %loop, label %end\nend:\n" +
          wide.wait("r", "e", 0) + wide.store("r");
  EXPECT_THAT(run_snippet(body, {}, 256, 256 * wide.count), testing::Each(std::bit_cast<uint32_t>(1 + 80 * 16.0F)));
}

TEST(Wgmma, TakesNoDataForAResultInFlight) {
  // Every lane gets the bits that stand for lane 0's first result.
  const Accumulators integers{4, "i32"};
  std::string body = kReady + integers.multiply("d", "", "m64n8k32.s32.s8.s8", {kDescriptor, kDescriptor}, "");
  for (int i = 0; i < 4; ++i) {
    body += fmt::format("%e{0} = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %d{0}, i32 0, i32 31)\n", i);
  }
  EXPECT_PRED1(is_garbage, run_snippet(body + integers.wait("r", "e", 0) + integers.store("r"), {}, kThreads, 2048)[0]);
}

TEST(Wgmma, ReadsSharedMemoryUntilItsWait) {
  EXPECT_THAT(fault(kReady + dot("d") + kBarrier + kOverwrite + wait(0)), HasSubstr("race"));
  EXPECT_THAT(fault(kReady + dot("d") + wait(1) + kBarrier + kOverwrite + kBarrier + wait(0)), HasSubstr("is reading"));
  EXPECT_THAT(fault(kReady + dot("d") + wait(0) + kOverwrite), HasSubstr("race"));
  EXPECT_EQ(fault(kReady + dot("d") + wait(0) + kBarrier + kOverwrite), "");
}

TEST(Wgmma, NeedsAProxyFenceAndThenABarrier) {
  const std::string use = dot("d") + wait(0);
  const std::string copy =
      "call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %mine, ptr addrspace(1) %mine.in)\n";
  const std::string land = "call void @llvm.nvvm.cp.async.wait.all()\n";
  const auto unfenced = HasSubstr("no fence.proxy.async and barrier followed");
  EXPECT_THAT(fault(kOnes + kBarrier + use), unfenced);
  EXPECT_THAT(fault(kProxyFence + kOnes + kBarrier + use), unfenced);
  EXPECT_THAT(fault(kOnes + kBarrier + kProxyFence + use), unfenced);
  EXPECT_THAT(fault(kOnes + only_if("ne", 70, kProxyFence) + kBarrier + use), HasSubstr("thread 70 wrote"));
  EXPECT_THAT(fault(kOnes + kProxyFence + use), HasSubstr("race"));
  EXPECT_THAT(fault(copy + land + use), HasSubstr("race"));
  EXPECT_THAT(fault(copy + land + kBarrier + use), unfenced);
  EXPECT_THAT(fault(copy + kProxyFence + land + kBarrier + use), unfenced);
  EXPECT_EQ(fault(copy + land + kProxyFence + kBarrier + use), "");
}

TEST(Wgmma, RefusesDisagreementAndBadForms) {
  const auto varying = [](int shift) {
    return fmt::format("%w = lshr i32 %t, {}\n%x = zext i32 %w to i64\n%y = shl i64 %x, 4\n%b = add {}, %y\n", shift,
                       kDescriptor) +
           dot("d", "", "i64 %b") + wait(0);
  };
  EXPECT_THAT(fault(varying(4)), HasSubstr("lanes of a warp give different"));
  EXPECT_THAT(fault(varying(5)), HasSubstr("warps of a warpgroup give different"));
  EXPECT_EQ(fault(varying(7), 256), "");
  EXPECT_THAT(fault(only_if("ult", 64, dot("d") + wait(0))), HasSubstr("more or fewer"));
  EXPECT_THAT(fault(dot("d") + wait(0), 64), HasSubstr("whole warpgroup"));
  EXPECT_THAT(fault(dot("d", "", "i64 64")), HasSubstr("no swizzle"));
  EXPECT_THAT(fault(dot("d", "", Layout{64, false, 48}.descriptor(0))), HasSubstr("must end in it"));
  EXPECT_THAT(fault(dot("d", "", Layout{32}.descriptor(2048))), HasSubstr("out of bounds"));
  EXPECT_THAT(fault(kSmall.multiply("d", "", "m64n8k8.f32.tf32.tf32", {kDescriptor, kDescriptor}, ", 1, 1, 0, 1")),
              HasSubstr("does not know"));
  EXPECT_THAT(fault(kSmall.define("d", "", "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {$0,$1,$2,$3}, $4, $4, 0;",
                                  {kDescriptor})),
              HasSubstr("wgmma.fence must come before"));
}

}  // namespace
}  // namespace tilescope::emulator
