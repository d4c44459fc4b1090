#include <gmock/gmock.h>

#include <cmath>

#include "core/file.h"
#include "core/fill.h"
#include "core/tensor_file.h"

namespace tilescope {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = Initializer::Kind;

std::vector<double> values_of(const TensorSet& tensors, const Tensor& tensor) {
  std::vector<uint64_t> bits(tensor.element_count());
  std::vector<double> values(bits.size());
  tensors.read_bits(tensor, 0, bits);
  element_values(tensor.spec.dtype, bits, values);
  return values;
}

std::vector<double> values_of(const Array& array) { return values_of(array.memory, array.tensor()); }

std::vector<double> filled(const TensorSpec& spec, uint64_t seed = 0, const std::string& name = "x") {
  TensorSet tensors({{name, spec, {"launch.toml", 7, 1}}});
  fill_tensors(tensors, seed);
  return values_of(tensors, tensors.at(name));
}

void expect_refusal(const TensorSpec& spec, const char* code, const char* words) {
  try {
    filled(spec);
    ADD_FAILURE() << "no error about " << words;
  } catch (const InputError& error) {
    EXPECT_EQ(error.diagnostic().code, code);
    EXPECT_EQ(error.diagnostic().position.line, 7);
    EXPECT_THAT(error.what(), HasSubstr(words));
  }
}

std::string npy(const std::string& fields, const std::string& data, char version = 1) {
  const std::string header = "{" + fields + "}\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0') +
         header + data;
}

std::string safetensors(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

TEST(Tensor, ViewsShareAStorageButCopiesDoNot) {
  TensorSet tensors({{"back", {.shape = {3}, .strides = {-2}, .offset = 5, .view_of = "x"}},
                     {"x", {.shape = {2, 3}, .strides = {3, 1}, .init = Initializer{Kind::Arange}}}});
  fill_tensors(tensors, 0);
  const TensorSet copy = tensors;
  tensors.set_value(tensors.at("x"), 3, -1);
  EXPECT_THAT(values_of(tensors, tensors.at("back")), ElementsAre(5, -1, 1));
  EXPECT_THAT(values_of(copy, copy.at("back")), ElementsAre(5, 3, 1));
}

TEST(Tensor, HugeStridesCostOnlyTheirElements) {
  TensorSet tensors(
      {{"x",
        {.dtype = DType::U8, .shape = {5, 2}, .strides = {int64_t{1} << 33, 1}, .init = Initializer{Kind::Arange}}}});
  fill_tensors(tensors, 0);
  EXPECT_EQ(tensors.used_bytes(), 10);
  EXPECT_THAT(values_of(TensorSet(tensors), tensors.at("x")), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

TEST(Tensor, RefusesWhatCannotBeHeld) {
  expect_refusal({.shape = {int64_t{1} << 40, int64_t{1} << 40}, .strides = {int64_t{1} << 40, 1}}, "limit", "--set");
  expect_refusal({.shape = {4}, .strides = {-1}}, "launch", "below the start");
}

TEST(Fill, DependsOnlyOnSeedNameAndIndex) {
  const TensorSpec spec{.shape = {1100, 2000}, .strides = {2000, 1}};
  const std::vector<double> values = filled(spec);
  EXPECT_TRUE(values == filled({.shape = {1100, 2000}, .strides = {1, 1104}, .offset = 9}));
  const TensorSpec few{.shape = {3}, .strides = {1}};
  EXPECT_THAT(filled(few), ElementsAre(values[0], values[1], values[2]));
  EXPECT_NE(filled(few), filled(few, 1));
  EXPECT_NE(filled(few), filled(few, 0, "y"));
}

TEST(Fill, GivesEachDistribution) {
  const struct {
    DType dtype;
    std::optional<Initializer> init;
    double mean, deviation, low, high;
  } cases[] = {
      {DType::F16, {}, 0, 1, -6, 6},
      {DType::I32, {}, 0, 0, 0, 0},
      {DType::F64, Initializer{Kind::Normal, 30, 2}, 30, 2, 18, 42},
      {DType::BF16, Initializer{Kind::Uniform, 0, 1}, 0.5, std::sqrt(1.0 / 12), 0, 0.999},
      {DType::I8, Initializer{Kind::Integers, -2, 2}, -0.5, std::sqrt(1.25), -2, 1},
      {DType::Bool, Initializer{Kind::Integers, 0, 2}, 0.5, 0.5, 0, 1},
      {DType::F8E4M3, Initializer{Kind::Full, 3.1}, 3, 0, 3, 3},
  };
  constexpr int kCount = 50'000;
  for (const auto& test : cases) {
    SCOPED_TRACE(name_of(test.dtype));
    const std::vector<double> values =
        filled({.dtype = test.dtype, .shape = {kCount}, .strides = {1}, .init = test.init});
    double sum = 0;
    double squares = 0;
    for (const double value : values) sum += value, squares += std::pow(value - test.mean, 2);
    EXPECT_NEAR(sum / kCount, test.mean, 0.02 * test.deviation);
    EXPECT_NEAR(std::sqrt(squares / kCount), test.deviation, 0.02 * test.deviation);
    EXPECT_GE(std::ranges::min(values), test.low);
    EXPECT_LE(std::ranges::max(values), test.high);
  }
}

TEST(TensorFile, ReadsEveryNpyLayout) {
  const TemporaryDirectory folder;
  for (const char version : {1, 2, 3}) {
    const std::string bytes =
        npy("'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), ", "\0\1\0\2\0\3\0\4\0\5\377\376"s, version);
    EXPECT_THAT(values_of(read_array(folder.write("a.npy", bytes))), ElementsAre(1, 3, 5, 2, 4, -2));
  }
  const std::string scalar = npy(R"("shape": (), "fortran_order": False, "descr": "|u1")", "\7");
  EXPECT_THAT(values_of(read_array(folder.write("a.npy", scalar))), ElementsAre(7));
}

TEST(TensorFile, ReadsSafetensors) {
  const TemporaryDirectory folder;
  const std::string path = folder.write(
      "a.safetensors", safetensors(R"({"w":{"dtype":"BF16","shape":[2],"data_offsets":[1,5]}})", "x\x80\x3F\0\xC0"s));
  EXPECT_THAT(filled({.shape = {2}, .strides = {1}, .file = path, .file_key = "w"}), ElementsAre(1, -2));
}

TEST(TensorFile, WritesTheLogicalShapeWithNarrowFloatsWidened) {
  const TemporaryDirectory folder;
  for (const DType dtype : {DType::BF16, DType::F8E5M2, DType::F16, DType::I64}) {
    TensorSet tensors({{"x", {.dtype = dtype, .shape = {2, 2}, .strides = {1, 5}, .init = Initializer{Kind::Arange}}}});
    fill_tensors(tensors, 0);
    write_npy(folder.file("in/x.npy"), tensors, tensors.at("x"));
    const Array array = read_array(folder.file("in/x.npy"));
    EXPECT_EQ(array.tensor().spec.dtype, dtype == DType::BF16 || is_fp8(dtype) ? DType::F32 : dtype);
    EXPECT_THAT(array.tensor().spec.shape, ElementsAre(2, 2));
    EXPECT_THAT(values_of(array), ElementsAre(0, 1, 2, 3));
  }
}

TEST(TensorFile, ExplainsWhatIsWrongWithAFile) {
  const auto of = [](const std::string& type, const std::string& shape, const std::string& data) {
    return npy("'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape, data);
  };
  const struct {
    std::string bytes;
    const char* words;
    const char* key = "";
  } cases[] = {
      {"", "not a .npy file"},
      {"\x80\x04 a pickle", "never loaded"},
      {of("|O", "(2,)", "....."), "pickled objects"},
      {of("<c8", "(2,)", ""), "dtype '<c8'"},
      {of("|u1", "(2,)", "a"), "truncated"},
      {of("|u1", "(99999999999, 99999999999)", "a"), "truncated"},
      {of("|u1", "(2, x", "ab"), "damaged shape"},
      {of("|u1", "(99999999999, 99999999999, 0)", ""), "damaged shape"},
      {of("|u1", "(-2,)", "ab"), "negative"},
      {of("|u1", "(1, 2)", "ab"), "holds u8[1, 2], but 'x' is u8[2]"},
      {of("<f2", "(2,)", "abcd"), "not converted"},
      {of("|i1", "(2,)", "a\377"), "-1 does not fit"},
      {safetensors("{oops", ""), "damaged safetensors header", "w"},
      {safetensors(R"({"w":{"dtype":"U8","shape":[2.5],"data_offsets":[0,2]}})", "ab"), "damaged safetensors", "w"},
      {safetensors(R"({"w":{"dtype":"U8","shape":[2],"data_offsets":[0,1e38]}})", "ab"), "damaged safetensors", "w"},
      {safetensors(R"({"weight":{}})", ""), "did you mean 'weight'", "weigth"},
      {safetensors(R"({"w":{"dtype":"U8","shape":[2],"data_offsets":[0,3]}})", "abc"), "does not fit its shape", "w"},
      {safetensors(R"({"w":{"dtype":"U8","shape":[2],"data_offsets":[7,9]}})", "abc"), "truncated", "w"},
  };
  const TemporaryDirectory folder;
  for (const auto& test : cases) {
    expect_refusal(
        {.dtype = DType::U8, .shape = {2}, .strides = {1}, .file = folder.write("a", test.bytes), .file_key = test.key},
        "tensor-file", test.words);
  }
}

}  // namespace
}  // namespace tilescope
