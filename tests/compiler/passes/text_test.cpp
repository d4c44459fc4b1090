// Single passes, on the IR's text.

#include <gtest/gtest.h>

#include "compiler/ir/parser.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

void expect_rewrite(const std::vector<void (*)(ir::Kernel&)>& passes, std::string_view before, std::string_view after) {
  ir::Kernel kernel = ir::parse(before);
  for (const auto pass : passes) pass(kernel);
  ir::verify(kernel);
  EXPECT_EQ(ir::to_string(kernel), ir::to_string(ir::parse(after)));
}

TEST(Simplify, MergesEqualOpsAndDropsIdentities) {
  expect_rewrite({simplify, remove_dead_code}, R"(kernel k(%p: *i32, %n: i32) {
    %one = constant 1 : i32
    %same = mul %n, %one : i32
    %a = add %n, %n : i32
    %b = add %same, %n : i32
    %c = xor %a, %b : i32
    %yes = constant 1 : bool
    store %p, %c, %yes
  })",
                 R"(kernel k(%p: *i32, %n: i32) {
    %a = add %n, %n : i32
    %c = xor %a, %a : i32
    store %p, %c
  })");
}

TEST(Simplify, KeepsTheTwoFloatZerosApartAndAddsThem) {
  constexpr std::string_view kKernel = R"(kernel k(%p: *f32, %x: f32) {
    %plus = constant 0.0 : f32
    %minus = constant -0.0 : f32
    %a = add %x, %plus : f32
    %b = mul %a, %minus : f32
    store %p, %b
  })";
  expect_rewrite({simplify, remove_dead_code}, kKernel, kKernel);
}

TEST(RemoveDeadCode, DropsACarriedValueThatOnlyFeedsItself) {
  expect_rewrite({remove_dead_code}, R"(kernel k(%p: *i32, %n: i32) {
    %unread = load %p : i32
    %polled = load %p {volatile} : i32
    %dead, %live = for %n, %n, %n, %unread, %n : i32, i32 (%i: i32, %a: i32, %b: i32) {
      %c = add %a, %i : i32
      %d = add %b, %i : i32
      yield %c, %d
    }
    store %p, %live
  })",
                 R"(kernel k(%p: *i32, %n: i32) {
    %polled = load %p {volatile} : i32
    %live = for %n, %n, %n, %n : i32 (%i: i32, %b: i32) {
      %d = add %b, %i : i32
      yield %d
    }
    store %p, %live
  })");
}

TEST(HoistInvariants, MovesArithmeticButNeverALoad) {
  expect_rewrite({hoist_invariants}, R"(kernel k(%p: *i32, %n: i32) {
    for %n, %n, %n (%i: i32) {
      %square = mul %n, %n : i32
      %old = load %p : i32
      %new = add %old, %square : i32
      store %p, %new
    }
  })",
                 R"(kernel k(%p: *i32, %n: i32) {
    %square = mul %n, %n : i32
    for %n, %n, %n (%i: i32) {
      %old = load %p : i32
      %new = add %old, %square : i32
      store %p, %new
    }
  })");
}

}  // namespace
}  // namespace tilescope::passes
