#include "app/gui/models/field_text.h"

#include <gtest/gtest.h>

#include "core/diagnostic.h"

namespace tilescope::gui {
namespace {

using enum FieldType;

std::string written(const std::string& typed, FieldType type = Value, const std::string& old = {}) {
  const std::optional<TomlValue> before = parse_toml_value(old);
  return field_value(typed, type, before ? &*before : nullptr).spelled();
}

TEST(FieldText, QuotesWhatTomlWouldNotRead) {
  EXPECT_EQ(written(" 4096 "), "4096");
  EXPECT_EQ(written("1e-6"), "1e-6");
  EXPECT_EQ(written("True"), "true");
  EXPECT_EQ(written(".5"), R"(".5")");
  EXPECT_EQ(written("2048-10-10"), R"("2048-10-10")");
  EXPECT_EQ(written("'gelu'"), R"("'gelu'")");
  EXPECT_EQ(written(R"(float("inf"))"), R"toml("float(\"inf\")")toml");
  EXPECT_EQ(written("1 # one"), R"("1 # one")");
  EXPECT_EQ(written(R"([cdiv(n, 4), 2, "m", 'a,b'])"), R"toml(["cdiv(n, 4)", 2, "m", "'a,b'"])toml");
  EXPECT_EQ(written("[1] + [2]"), R"("[1] + [2]")");
  EXPECT_THROW(written("{ dtype = f16 }"), InputError);
}

TEST(FieldText, TakesExtentsWithOrWithoutBrackets) {
  EXPECT_EQ(written("M, 4", Extents), R"(["M", 4])");
  EXPECT_EQ(written("cdiv(n, 4)", Extents, "[1]"), R"toml(["cdiv(n, 4)"])toml");
  EXPECT_EQ(written("[]", Extents), "[]");
  EXPECT_EQ(written("x.shape", Extents, "[1]"), R"("x.shape")");
  EXPECT_EQ(written("-O3  -DN=1", Flags), R"(["-O3", "-DN=1"])");
  EXPECT_EQ(written("'ref.py:f'", Words), R"("ref.py:f")");
}

TEST(FieldText, ATensorKeepsItsOtherFields) {
  const std::string old = R"({ role = "out", dtype = "f32", shape = [1] })";
  EXPECT_EQ(written("bf16[M, 8]", Value, old), R"({ role = "out", dtype = "bf16", shape = ["M", 8] })");
  EXPECT_EQ(written("f16", Value, old), R"({ role = "out", dtype = "f16", shape = [1] })");
  EXPECT_EQ(written("f17[1]", Value, old), R"({ role = "out", dtype = "f17", shape = [1] })");
  EXPECT_THROW(written("f16[M", Value, old), InputError);
  EXPECT_EQ(written("None", Value, old), R"("None")");
  EXPECT_EQ(written("i32[n]"), R"({ dtype = "i32", shape = ["n"] })");
  EXPECT_EQ(written("x.shape[0]"), R"("x.shape[0]")");
}

TEST(FieldText, WhatIsShownReadsBackTheSame) {
  const std::pair<const char*, FieldType> values[] = {
      {R"toml("cdiv(n, 4)")toml", Value},
      {R"(["\"a\"", "1, 2", "'b'", [3, "n"], { dtype = "f16", shape = [2] }])", Value},
      {R"({ dtype = "x.dtype", shape = "x.shape", init = "ones" })", Value},
      {R"({ view_of = "x", shape = [4] })", Value},
      {R"({ dtype = "i64", value = 7 })", Value},
      {R"({ descriptor = "x", block = [64, 64] })", Value},
      {R"("dims")", Extents},
      {"4", Extents},
      {R"(["-I", "my folder"])", Flags},
      {R"toml("randn(0, 2)")toml", Words}};
  for (const auto& [spelled, type] : values) {
    const TomlValue value = parse_toml_value(spelled).value();
    EXPECT_EQ(written(field_text(value, type), type, spelled), spelled);
    EXPECT_EQ(value_of_setting(setting_of(value)).spelled(), spelled);
  }
}

}  // namespace
}  // namespace tilescope::gui
