#include <gmock/gmock.h>

#include "compiler/ir/builder.h"
#include "compiler/ir/parser.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"

namespace tilescope::ir {
namespace {

using testing::HasSubstr;

constexpr std::string_view kEverything = R"(kernel all(%x: *f32 {divisor=16}, %y: *f32 {alias_of=0}, %n: i32) {
  %0 = constant -1 : i32
  %1 = constant 18446744073709551615 : u64
  %2 = constant 0.1 : f16[2,4]
  %3 = constant -inf : f32
  %4 = constant nan : f64
  %5 = constant -0.0 : f32
  %6 = constant 1e-12 : f32
  %7 = permute %2 {order=[1,0]} : f16[4,2]
  %a, %b = split %7 : f16[4], f16[4]
  %8 = scan %a {axis=0, reverse} : f16[4] (%9: f16, %10: f16) {
    %11 = max %9, %10 {propagate_nan} : f16
    yield %11
  }
  %total = for %n, %0, %0, %5 {stages=2} : f32 (%i: i32, %total.1: f32) {
    %total.2 = libdevice %total.1 {function=__nv_tanhf} : f32
    yield %total.2
  }
  %größe = while %n : i32 (%12: i32) {
    %13 = gt %12, %0 : bool
    if %13 {
      barrier
    }
    yield %13
  } do (%14: i32) {
    yield %0
  }
  %15 = eq %n, %0 : bool
  %16 = if %15 : *f32 {
    yield %x
  } else {
    yield %y
  }
  store %16, %total {cache=cs, via="two \"words\""}
}
)";

TEST(Text, RoundTrips) {
  const Kernel kernel = parse(kEverything);
  verify(kernel);
  EXPECT_EQ(to_string(kernel), kEverything);
}

TEST(Text, LinksEveryLineToItsSource) {
  std::vector<int> lines;
  const std::string_view text = "\nkernel k(%c: bool) {\n  if %c {\n\n    barrier // Why.\n  }\n}";
  for (const ListingLine& line : print(parse(text)).lines) lines.push_back(line.source.line);
  EXPECT_THAT(lines, testing::ElementsAre(2, 3, 5, 3, 2));
}

TEST(Text, NamesAreUniqueAndNumbersDense) {
  Kernel kernel;
  kernel.name = "k";
  Builder builder(kernel, kernel.body);
  for (const char* name : {"x", "", "x.1", "x", "a[0]", ""}) {
    kernel.add_value({});
    kernel.set_name(builder.constant({DType::I8}, 255), name);
  }
  builder.create(Opcode::Yield, {});
  const Listing listing = print(kernel, {.annotate = [](Value) { return "#a"; }});
  std::string names;
  for (const ListingLine& line : listing.lines) names += line.text.substr(0, line.text.find(" ="));
  EXPECT_EQ(names, "kernel k() {  %x  %0  %x.1  %x.2  %a_0_  %1}");
  EXPECT_EQ(listing.lines[1].text, "  %x = constant -1 : i8 #a");
}

TEST(Text, LongHeadersWrapAndReadBack) {
  const std::string name(60, 'p');
  const std::string text = "kernel k(\n    %" + name + ": i32,\n    %" + name + "2: *u8) {\n}\n";
  EXPECT_EQ(to_string(parse(text)), text);
}

TEST(Text, AWordThatSpellsAFloatStaysAText) {
  for (const std::string word : {"NaN", "Inf", "infinity", "nan", "inf"}) {
    const Kernel kernel = parse(to_string(parse("kernel k() {\nprint {text=\"" + word + "\"}\n}")));
    EXPECT_EQ(kernel.body.ops.front().text(Attr::Text), word);
  }
}

struct Fault {
  std::string_view line;
  std::string_view words;
  int column = 0;
};

void expect_fault(const Fault& fault, ExitStatus status) {
  SCOPED_TRACE(fault.line);
  try {
    verify(parse("kernel k(%p: *f32, %i: i32, %f: f32, %c: bool, %q: f8e4m3) {\n%t = splat %f : f32[4,8]\n" +
                 std::string(fault.line) + "\n}"));
    ADD_FAILURE() << "accepted";
  } catch (const Failure& failure) {
    EXPECT_EQ(failure.status(), status);
    EXPECT_THAT(failure.what(), HasSubstr(fault.words));
    EXPECT_EQ(failure.diagnostic().position.line, 3);
    EXPECT_EQ(failure.diagnostic().position.column, std::max(fault.column, 1));
  }
}

TEST(Parser, LocatesFaults) {
  for (const Fault& fault : std::initializer_list<Fault>{
           {"%a = plus %i, %i : i32", "expected an op, found 'plus'", 6},
           {"%a = add %i, %j : i32", "%j is not defined", 14},
           {"%i = add %i, %i : i32", "%i is already defined", 1},
           {"%a = add %i, %i", "expected ':', found the end of the line", 16},
           {"%a = add %i, %i : i33", "expected a type", 19},
           {"%a = arange {begin=0} : i32[4]", "expected an attribute", 14},
           {"%a = constant 1 {value=2} : i32", "'value' is given twice", 18},
           {"barrier barrier", "expected the end of the line", 9},
       }) {
    expect_fault(fault, ExitStatus::BadInput);
  }
}

TEST(Parser, RejectsEveryTruncation) {
  for (size_t size = 0; size + 1 < kEverything.size(); ++size) {
    EXPECT_THROW(parse(kEverything.substr(0, size)), InputError) << size;
  }
}

TEST(Verifier, HoldsOpsToTheirContracts) {
  for (const Fault& fault : std::initializer_list<Fault>{
           {"%a = add %i, %f : i32", "operands should be (i32, i32)"},
           {"%a = add %q, %q : f8e4m3", "does not take this dtype"},
           {"%a = lt %i, %i : i32", "results should be (bool)"},
           {"%a = exp %i : i32", "does not take this dtype"},
           {"%a = constant 200 : i8", "out of the dtype's range"},
           {"%a = program_id : i32", "'axis' is missing"},
           {"%a = splat %i : i32[3]", "not a power of two"},
           {"%a = arange {start=0} : i32[4611686018427387904,4]", "too many elements"},
           {"%a = broadcast %t : f32[8,8]", "only extents of 1"},
           {"%a = permute %t {order=[0,0]} : f32[4,4]", "each axis once"},
           {"%a = bitcast %f : i64", "width"},
           {"%a = dot %t, %t, %t : f32[4,8]", "operands should be"},
           {"%a = reduce %t {axis=0} : f32[8]", "number of regions"},
           {"%a = load %p, %i : f32", "operands should be (*f32, bool)"},
           {"store %p", "operands should be"},
           {"%a = atomic %p, %f {kind=mul, semantics=relaxed, scope=gpu} : f32", "'kind' cannot be 'mul'"},
           {"%a = block_load %p, %i, %i, %i : f32[4]", "operands should be (*f32, i64, i64, i64)"},
           {"%a = if %c : i32 {\nyield %i\n}", "yields should be (i32), not ()"},
           {"for %i, %i, %i (%k: i64) {\n}", "arguments should be (i32)"},
           {"yield\nbarrier", "a yield must end each block"},
       }) {
    expect_fault(fault, ExitStatus::Internal);
  }
}

TEST(Verifier, ChecksDominance) {
  Kernel kernel = parse("kernel k(%c: bool) {\nif %c {\n%a = constant 1 : bool\n}\n%b = convert %c : i8[2]\n}");
  verify(kernel);
  Op& user = *std::next(kernel.body.ops.begin());
  for (Value wrong : {kernel.body.ops.front().regions[0].ops.front().result(), user.result()}) {
    user.operands[0] = wrong;
    EXPECT_THAT([&] { verify(kernel); }, testing::ThrowsMessage<InternalError>(HasSubstr("not defined there")));
  }
}

}  // namespace
}  // namespace tilescope::ir
