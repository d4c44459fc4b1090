#include <algorithm>
#include <array>

#include "core/report_json.h"

// The shapes are `static`, not in an unnamed namespace, so that the archive's templates find them by their arguments.

namespace tilescope {

static void transfer(JsonArchive& json, LaunchValue& value);

void transfer(JsonArchive& json, DType& dtype) { transfer_named(json, dtype, parse_dtype, "a dtype"); }

static void transfer(JsonArchive& json, Role& role) { transfer_enum(json, role, {"in", "out", "inout"}); }

static void transfer(JsonArchive& json, Initializer& init) {
  json.member("kind", [&] { transfer_enum(json, init.kind, {"randn", "rand", "randint", "full", "arange"}); }, true);
  json.field("first", init.first);
  json.field("second", init.second);
}

static void transfer_members(JsonArchive& json, TensorSpec& tensor) {
  json.required("dtype", tensor.dtype);
  json.required("shape", tensor.shape);
  json.required("strides", tensor.strides);
  json.field("offset", tensor.offset);
  json.sparse("view_of", tensor.view_of);
  json.sparse("init", tensor.init);
  json.sparse("file", tensor.file);
  json.sparse("file_key", tensor.file_key);
  json.sparse("role", tensor.role);
  json.sparse("partial", tensor.partial);
  json.expect(tensor.strides.size() == tensor.shape.size(), "have one stride for each axis");
  json.expect(tensor.offset >= 0 && std::ranges::all_of(tensor.shape, [](int64_t extent) { return extent >= 0; }),
              "have no negative extent or offset");
}

static void transfer_members(JsonArchive& json, ScalarSpec& scalar) {
  json.required("dtype", scalar.dtype);
  json.required("bits", scalar.bits);
}

static void transfer_members(JsonArchive& json, DescriptorSpec& descriptor) {
  json.required("tensor", descriptor.tensor);
  json.required("block", descriptor.block);
}

static void transfer_members(JsonArchive& /*json*/, std::monostate& /*none*/) {}

template <class T>
static void transfer_members(JsonArchive& json, T& value) {
  json.required("value", value);
}

template <size_t... Indices, class Variant>
static void make_alternative(Variant& variant, size_t index, std::index_sequence<Indices...> /*all*/) {
  ((index == Indices ? void(variant.template emplace<Indices>()) : void()), ...);
}

static void transfer(JsonArchive& json, LaunchValue& value) {
  static constexpr auto kKinds = std::to_array<std::string_view>(
      {"none", "bool", "int", "float", "string", "dtype", "scalar", "tensor", "descriptor", "tuple"});
  static_assert(kKinds.size() == std::variant_size_v<decltype(value.data)>);
  size_t index = value.data.index();
  json.member("kind", [&] { json.choice(index, kKinds); }, true);
  if (json.reading()) make_alternative(value.data, index, std::make_index_sequence<kKinds.size()>());
  std::visit([&](auto& alternative) { transfer_members(json, alternative); }, value.data);
}

static void transfer(JsonArchive& json, NamedValue& named) {
  json.required("name", named.name);
  transfer(json, named.value);
  json.sparse("position", named.position);
}

static void transfer(JsonArchive& json, CompileOptions& options) {
  json.field("num_warps", options.num_warps);
  json.field("num_stages", options.num_stages);
  json.field("num_ctas", options.num_ctas);
  json.field("maxnreg", options.maxnreg);
  json.field("enable_fp_fusion", options.enable_fp_fusion);
  json.field("ptxas_flags", options.ptxas_flags);
  json.field("nvrtc_flags", options.nvrtc_flags);
  json.field("others", options.others);
}

static void transfer(JsonArchive& json, ReferenceSpec::File& file) {
  json.required("tensor", file.tensor);
  json.required("path", file.path);
  json.sparse("key", file.key);
}

static void transfer(JsonArchive& json, ReferenceSpec& reference) {
  json.member("kind", [&] { transfer_enum(json, reference.kind, {"interpreter", "python", "files", "toolchain"}); });
  json.sparse("python_file", reference.python_file);
  json.sparse("python_function", reference.python_function);
  json.sparse("torch_arrays", reference.torch_arrays);
  json.sparse("files", reference.files);
  json.sparse("toolchain", reference.toolchain);
  json.sparse("rtol", reference.rtol);
  json.sparse("atol", reference.atol);
  json.sparse("position", reference.position);
}

static void transfer(JsonArchive& json, std::array<int64_t, 3>& grid) {
  json.array(
      grid.size(), [&](size_t size) { json.expect(size == grid.size(), "have three extents"); },
      [&](size_t axis) {
        json.value(grid[axis]);
        json.expect(grid[axis] >= 0 && std::in_range<int32_t>(grid[axis]), "be the extent of a grid");
      });
}

void transfer(JsonArchive& json, Guess& guess) {
  json.required("name", guess.name);
  json.field("value", guess.value);
}

void transfer(JsonArchive& json, Launch& launch) {
  transfer_nullable(json, "file", launch.file);
  json.field("source", launch.source);
  json.field("kernel", launch.kernel);
  json.member("language",
              [&] { transfer_enum(json, launch.language, {"triton", "cutile", "cuda", "llvm", "ptx", "cubin"}); });
  json.required("grid", launch.grid);
  json.sparse("block", launch.block);
  json.sparse("shared_bytes", launch.shared_bytes);
  json.field("options", launch.options);
  json.required("args", launch.args);
  json.field("lets", launch.lets);
  json.field("globals", launch.globals);
  json.field("reference", launch.reference);
  json.field("guesses", launch.guesses);
}

}  // namespace tilescope
