#include "compiler/frontend/launch_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

using python::Int;
using python::Value;
using Kind = Node::Kind;

constexpr size_t kMaxRank = 32;
/// Beyond any machine, and small enough that sums of offsets cannot overflow.
constexpr Int kMaxBytes = Int{1} << 46;

const Node& required(const Node& table, const std::string& key, const std::string& name, std::string_view example) {
  const Node* field = table.find(key);
  if (field == nullptr) table.fail(fmt::format("'{}' has no {}; add one, such as {} = {}", name, key, key, example));
  return *field;
}

void check_fits(const Node& node, DType dtype, Int value) {
  const int width = bit_width(dtype);
  const Int low = is_signed_integer(dtype) ? -(Int{1} << (width - 1)) : 0;
  const Int high = low + (Int{1} << width) - 1;
  if (value >= low && value <= high) return;
  node.fail(fmt::format("{} does not fit in {}, which holds {} to {}; change the value or the dtype",
                        python::repr(value), name_of(dtype), python::repr(low), python::repr(high)));
}

void check_fits(const Node& node, DType dtype, double value) {
  if (!is_float(dtype)) {
    if (value != std::trunc(value) || std::abs(value) > 1e30) {
      node.fail(fmt::format("{} is not a value of {}; use an integer, or a floating dtype", value, name_of(dtype)));
    }
    check_fits(node, dtype, static_cast<Int>(value));
    return;
  }
  const FloatFormat& format = float_format(dtype);
  // The margin admits the largest value as it is usually printed, rounded up.
  if (std::isinf(value) ? !format.has_infinity : std::abs(value) > format.max * 1.0001) {
    node.fail(fmt::format("{} does not fit in {}, whose largest value is {}; change the value or the dtype", value,
                          name_of(dtype), format.max));
  }
}

ScalarSpec read_scalar(const Node& table, const std::string& name, LaunchScope& scope) {
  table.expect_keys({"dtype", "value"}, fmt::format("in the scalar '{}'", name));
  const DType dtype = scope.dtype(required(table, "dtype", name, "\"i64\""));
  const Node& node = *table.find("value");
  const Value value = scope.expression(node);
  if (!value.as_number())
    node.fail(fmt::format("the value of '{}' is {}; it must be a number", name, python::repr(value)));
  if (value.as_integer() && !is_float(dtype)) {
    check_fits(node, dtype, *value.as_integer());
  } else {
    check_fits(node, dtype, *value.as_number());
  }
  if (is_float(dtype)) return {dtype, encode_float(dtype, *value.as_number())};
  const Int integer = value.as_integer().value_or(static_cast<Int>(*value.as_number()));
  return {dtype, static_cast<uint64_t>(integer & ((Int{1} << bit_width(dtype)) - 1))};
}

struct InitForm {
  std::string name;
  Initializer defaults;
  size_t arguments;
  bool optional;  ///< Whether the arguments may be left out.
  std::string_view usage;
};

const std::vector<InitForm> kInitForms{
    {"randn", {Initializer::Kind::Normal, 0, 1}, 2, true, "randn or randn(mean, std)"},
    {"rand", {Initializer::Kind::Uniform, 0, 1}, 2, true, "rand or rand(lo, hi)"},
    {"zeros", {Initializer::Kind::Full, 0}, 0, true, "zeros"},
    {"ones", {Initializer::Kind::Full, 1}, 0, true, "ones"},
    {"arange", {Initializer::Kind::Arange}, 0, true, "arange"},
    {"full", {Initializer::Kind::Full}, 1, false, "full(value)"},
    {"randint", {Initializer::Kind::Integers}, 2, false, "randint(lo, hi)"},
};

void check_init(const Node& node, const Initializer& init, DType dtype) {
  using enum Initializer::Kind;
  if (init.kind == Arange) return;
  if (init.kind == Full) {
    check_fits(node, dtype, init.first);
    return;
  }
  if (!std::isfinite(init.second - init.first)) node.fail("the arguments of init must be finite");
  if (init.kind != Integers && !is_float(dtype)) {
    node.fail(fmt::format("{} gives fractions, which {} cannot hold; use randint(lo, hi)", node.text, name_of(dtype)));
  }
  if (init.kind == Normal) {
    if (init.second < 0) node.fail("the deviation of randn is negative; it must be 0 or more");
    return;
  }
  if (init.first >= init.second) {
    node.fail(
        fmt::format("the range from {} to {} is empty; hi is excluded, so it must exceed lo", init.first, init.second));
  }
  if (init.kind == Integers && (init.first != std::trunc(init.first) || init.second != std::trunc(init.second))) {
    node.fail("the bounds of randint must be integers; for fractions use rand(lo, hi)");
  }
  check_fits(node, dtype, init.first);
  check_fits(node, dtype, init.kind == Integers ? std::floor(std::nextafter(init.second, init.first)) : init.second);
}

Initializer read_init(const Node& node, DType dtype, LaunchScope& scope) {
  const std::string_view text = trim(node.expect(Kind::String, "init", "a form in quotes, such as \"full(0)\"").text);
  const std::string head(trim(text.substr(0, text.find('('))));
  const auto form = std::ranges::find(kInitForms, head, &InitForm::name);
  if (form == kInitForms.end()) {
    std::vector<std::string> names;
    for (const InitForm& known : kInitForms) names.push_back(known.name);
    node.fail(fmt::format("unknown init '{}'{}", head, suggest_or_list(head, names, "the forms are")));
  }

  std::optional<python::Arguments> given;
  const Value result = scope.expression(node, [&](const std::string& name) -> std::optional<Value> {
    if (name != head) return std::nullopt;
    return python::native_function(head, [&](const python::Arguments& arguments) {
      given = arguments;
      return Value();
    });
  });
  const python::Values values = given ? given->positional : python::Values{};
  const bool counted = values.size() == form->arguments || (values.empty() && form->optional);
  if (!counted || (given && (!given->keywords.empty() || !result.is_none())) ||
      !std::ranges::all_of(values, [](const Value& value) { return value.as_number().has_value(); })) {
    node.fail(fmt::format("'{}' is not a valid init; write {}", text, form->usage));
  }
  Initializer init = form->defaults;
  if (!values.empty()) init.first = *values[0].as_number();
  if (values.size() > 1) init.second = *values[1].as_number();
  check_init(node, init, dtype);
  const bool exact = init.kind != Initializer::Kind::Full || values.empty() || is_float(dtype) ||
                     values[0].as_integer().value_or(static_cast<Int>(init.first)) == static_cast<Int>(init.first);
  if (!exact) node.fail("full() keeps 53 bits of an integer, which would change this one; load it from a file");
  return init;
}

/// Finds "x", or "xs.1" in a tuple.
TensorSpec named_tensor(const Node& node, LaunchScope& scope) {
  const std::string& name = node.expect(Kind::String, node.key, "a tensor's name in quotes").text;
  const std::string head = name.substr(0, name.find('.'));
  const NamedValue* found = scope.find(head);
  if (found == nullptr) {
    const std::string suggestion = suggest_nearest(head, scope.names());
    node.fail(
        fmt::format("there is no tensor '{}'{}", name, suggestion.empty() ? "; define it under [let]" : suggestion));
  }
  for (const NamedTensor& tensor : tensors_of({.args = {*found}})) {
    if (tensor.name == name) return tensor.spec;
  }
  node.fail(fmt::format("'{}' is not a tensor; {} must name one from [args] or [let]", name, node.key));
}

/// The bytes from the start of the storage to the lowest element, and to the end of the highest.
std::pair<Int, Int> byte_range(const TensorSpec& tensor) {
  if (std::ranges::count(tensor.shape, 0) > 0) return {0, 0};
  Int low = tensor.offset;
  Int high = tensor.offset;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    (tensor.strides[axis] < 0 ? low : high) += Int{tensor.shape[axis] - 1} * tensor.strides[axis];
  }
  return {low * byte_size(tensor.dtype), (high + 1) * byte_size(tensor.dtype)};
}

std::vector<int64_t> read_shape(const Node& node, const std::string& name, DType dtype, LaunchScope& scope) {
  std::vector<int64_t> shape = scope.integers(node, fmt::format("the shape of '{}'", name));
  if (shape.size() > kMaxRank) node.fail(fmt::format("'{}' has over {} axes; merge some", name, kMaxRank), "limit");
  Int bytes = byte_size(dtype);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) {
      element_of(node, axis)
          .fail(fmt::format("axis {} of '{}' has extent {}; it must be 0 or more", axis, name, shape[axis]));
    }
    bytes *= std::max<int64_t>(shape[axis], 1);
    if (bytes > kMaxBytes) node.fail(fmt::format("'{}' would take over 64 TiB; shrink its shape", name), "limit");
  }
  return shape;
}

void read_layout(const Node& table, const std::string& name, TensorSpec& tensor, LaunchScope& scope) {
  tensor.shape = read_shape(required(table, "shape", name, "[\"n\"]"), name, tensor.dtype, scope);
  tensor.strides = row_major_strides(tensor.shape);
  if (const Node* strides = table.find("strides")) {
    tensor.strides = scope.integers(*strides, fmt::format("the strides of '{}'", name));
    if (tensor.strides.size() != tensor.shape.size()) {
      strides->fail(fmt::format("'{}' has {} strides for a shape of rank {}; give one for each axis", name,
                                tensor.strides.size(), tensor.shape.size()));
    }
  }
  if (const Node* offset = table.find("offset")) {
    tensor.offset = scope.integer(*offset, fmt::format("the offset of '{}'", name));
    if (tensor.offset < 0) offset->fail(fmt::format("the offset of '{}' is negative; it must be 0 or more", name));
  }
  const auto [low, high] = byte_range(tensor);
  if (low < 0) {
    table.fail(fmt::format("the negative strides of '{}' reach before its storage; give it offset = {}", name,
                           python::repr(tensor.offset - low / byte_size(tensor.dtype))));
  }
  if (high > kMaxBytes) table.fail(fmt::format("'{}' spans over 64 TiB; shrink its strides or offset", name), "limit");
}

/// A dense tensor fills its storage. A strided one is itself a view, of a storage that is as large as it need be.
void check_view(const Node& table, const std::string& name, const TensorSpec& view, const TensorSpec& owner) {
  const Int needed = byte_range(view).second;
  const Int available = byte_range(owner).second;
  if (needed <= available || owner.offset != 0 || owner.strides != row_major_strides(owner.shape)) return;
  table.fail(
      fmt::format("the view '{0}' ends at byte {1}, but '{2}' has only {3} bytes; shrink the view's shape, "
                  "strides or offset, or enlarge '{2}'",
                  name, python::repr(needed), view.view_of, python::repr(available)));
}

Role read_role(const Node& node) {
  const std::vector<std::string> roles{"in", "out", "inout"};
  const auto found = std::ranges::find(roles, node.expect(Kind::String, "role", R"("in", "out" or "inout")").text);
  if (found == roles.end()) node.fail(fmt::format("unknown role '{}'; the roles are in, out and inout", node.text));
  return static_cast<Role>(found - roles.begin());
}

TensorSpec read_tensor(const Node& table, const std::string& name, LaunchScope& scope) {
  table.expect_keys({"dtype", "shape", "strides", "offset", "view_of", "init", "file", "role", "partial"},
                    fmt::format("in the tensor '{}'", name));
  TensorSpec tensor;
  std::optional<TensorSpec> owner;
  if (const Node* base = table.find("view_of")) {
    owner = named_tensor(*base, scope);
    tensor.dtype = owner->dtype;
    tensor.view_of = owner->view_of.empty() ? base->text : owner->view_of;
    if (!owner->view_of.empty()) owner = named_tensor({.kind = Kind::String, .text = tensor.view_of}, scope);
  }
  if (!owner || table.find("dtype") != nullptr) tensor.dtype = scope.dtype(required(table, "dtype", name, "\"f32\""));
  read_layout(table, name, tensor, scope);
  if (owner) check_view(table, name, tensor, *owner);

  if (const Node* init = table.find("init")) tensor.init = read_init(*init, tensor.dtype, scope);
  if (const Node* file = table.find("file")) {
    if (tensor.init) file->fail_at_key(fmt::format("'{}' has both init and file; keep one of the two", name));
    DataFile data = read_data_file(*file, scope.file());
    tensor.file = std::move(data.path);
    tensor.file_key = std::move(data.key);
  }
  if (const Node* role = table.find("role")) tensor.role = read_role(*role);
  if (const Node* partial = table.find("partial")) tensor.partial = scope.boolean(*partial, "partial");
  return tensor;
}

/// The rules are those of the GPU's tensor memory accelerator.
void check_descriptor_base(const Node& base, const TensorSpec& tensor) {
  const int bytes = byte_size(tensor.dtype);
  const auto refuse = [&](const std::string& rule) {
    base.fail(fmt::format("a descriptor's tensor must have {}; change '{}'", rule, base.text));
  };
  if (tensor.shape.empty() || tensor.shape.size() > 5) refuse("one to five axes");
  if (tensor.strides.back() != 1) refuse("a last stride of 1");
  if (tensor.offset * bytes % 16 != 0) refuse("an offset that is a multiple of 16 bytes");
  for (size_t axis = 0; axis + 1 < tensor.strides.size(); ++axis) {
    if (tensor.strides[axis] < 0 || Int{tensor.strides[axis]} * bytes % 16 != 0) {
      refuse(fmt::format("outer strides that are multiples of 16 bytes, not {} elements of {}", tensor.strides[axis],
                         name_of(tensor.dtype)));
    }
  }
}

DescriptorSpec read_descriptor(const Node& table, const std::string& name, LaunchScope& scope) {
  table.expect_keys({"descriptor", "block"}, fmt::format("in the descriptor '{}'", name));
  const Node& base = required(table, "descriptor", name, "\"x\"");
  if (base.text == name) base.fail("a descriptor cannot describe itself; put its tensor under [let], by another name");
  const TensorSpec tensor = named_tensor(base, scope);
  check_descriptor_base(base, tensor);

  const Node& node = required(table, "block", name, "[64, 64]");
  std::vector<int64_t> block = scope.integers(node, fmt::format("the block of '{}'", name));
  if (block.size() != tensor.shape.size()) {
    node.fail(fmt::format("the block has rank {} but '{}' has rank {}; give one extent for each axis", block.size(),
                          base.text, tensor.shape.size()));
  }
  for (size_t axis = 0; axis < block.size(); ++axis) {
    if (block[axis] <= 0 || block[axis] > 1 << 20 || !std::has_single_bit(static_cast<uint64_t>(block[axis]))) {
      element_of(node, axis)
          .fail(fmt::format("a block extent is {}; it must be a power of two, up to 2 ** 20", block[axis]));
    }
  }
  if (block.back() * byte_size(tensor.dtype) < 16) {
    node.fail(fmt::format("a descriptor's block must be 16 bytes wide or more; make its last extent at least {}",
                          16 / byte_size(tensor.dtype)));
  }
  return {base.text, std::move(block)};
}

}  // namespace

LaunchValue read_table(const Node& table, const std::string& name, LaunchScope& scope) {
  if (table.find("descriptor") != nullptr || (table.find("block") != nullptr && table.find("dtype") == nullptr)) {
    return {read_descriptor(table, name, scope)};
  }
  if (table.find("value") != nullptr && table.find("shape") == nullptr) return {read_scalar(table, name, scope)};
  return {read_tensor(table, name, scope)};
}

DataFile read_data_file(const Node& node, const LaunchFile& file) {
  const std::string& text = node.expect(Kind::String, node.key, "a path in quotes").text;
  if (text.ends_with(".npy") && text.find(".safetensors:") == std::string::npos) return {file.path_at(node, text), ""};
  constexpr std::string_view kSuffix = ".safetensors:";
  const size_t suffix = text.find(kSuffix);
  if (suffix == std::string::npos || suffix + kSuffix.size() == text.size()) {
    node.fail(fmt::format("cannot take a tensor from '{}'; write \"name.npy\" or \"name.safetensors:key\"", text));
  }
  return {file.path_at(node, text.substr(0, suffix + kSuffix.size() - 1)), text.substr(suffix + kSuffix.size())};
}

}  // namespace tilescope::frontend
