#include "app/jobs/running/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "app/jobs/running/python.h"
#include "core/file.h"
#include "core/parallel.h"
#include "core/text.h"
#include "profiler/tensor_place.h"

namespace tilescope::jobs {
namespace {

/// The first element that is not a whole number.
std::optional<int64_t> find_fraction(const Array& array) {
  const Tensor& tensor = array.tensor();
  std::atomic<int64_t> first = INT64_MAX;
  for_each_piece(tensor.element_count(), kPieceElements, [&](int64_t start, int64_t size) {
    if (start > first) return;
    std::array<uint64_t, kPieceElements> bits;
    std::array<double, kPieceElements> values;
    const std::span piece(bits.data(), size);
    array.memory.read_bits(tensor, start, piece);
    element_values(tensor.spec.dtype, piece, values);
    const auto is_whole = [](double value) { return std::isfinite(value) && value == std::trunc(value); };
    const int64_t index = start + (std::find_if_not(values.begin(), values.begin() + size, is_whole) - values.begin());
    for (int64_t known = first; index < std::min(known, start + size);) first.compare_exchange_weak(known, index);
  });
  return first == INT64_MAX ? std::nullopt : std::optional(first.load());
}

/// Why no kernel could match an array of this dtype, or "".
std::string why_dtype_is_wrong(const Array& array, const Tensor& tensor, const ReferenceSpec& spec) {
  const DType given = array.tensor().spec.dtype;
  if (is_float(given) == is_float(tensor.spec.dtype)) return {};
  if (is_float(tensor.spec.dtype)) {
    // A function's counts or flags are meant as numbers, but in a file integers are likely the bits of bf16 or fp8.
    if (spec.kind != ReferenceSpec::Kind::Files) return {};
    return fmt::format("holds '{}' as {}, but the launch makes it {}; save it as floats", tensor.name, name_of(given),
                       name_of(tensor.spec.dtype));
  }
  const std::optional<int64_t> index = spec.atol || spec.rtol ? std::nullopt : find_fraction(array);
  if (!index) return {};
  return fmt::format("gives {} the value {}, but the launch makes it {}; round it as the kernel should, or give `atol`",
                     profiler::describe_element(tensor, *index), array.memory.value(array.tensor(), *index),
                     name_of(tensor.spec.dtype));
}

}  // namespace

UserReference::UserReference(const Launch& launch, const std::string& python) : launch_(launch) {
  const ReferenceSpec& spec = launch.reference;
  check(spec.kind != ReferenceSpec::Kind::Toolchain, "a toolchain is not a reference of the user's own");
  const auto require_file = [&](const std::string& path) {
    if (is_file(path)) return;
    throw InputError("reference", fmt::format("the reference {} does not exist; correct its path", path),
                     spec.position);
  };
  for (const ReferenceSpec::File& file : spec.files) require_file(file.path);
  if (spec.kind != ReferenceSpec::Kind::Python) return;
  require_file(spec.python_file);
  python_ = find_python(python, spec.torch_arrays);
}

std::map<std::string, Array> UserReference::compute(const TensorSet& inputs, const TensorRoles& roles) const {
  const ReferenceSpec& spec = launch_.reference;
  std::map<std::string, Array> arrays;
  if (spec.kind == ReferenceSpec::Kind::Python) arrays = call_python_reference(launch_, inputs, python_);
  for (const ReferenceSpec::File& file : spec.files) {
    arrays.emplace(file.tensor, read_array(file.path, file.key, spec.position));
  }
  validate(arrays, inputs, roles);
  return arrays;
}

std::string UserReference::describe() const {
  const ReferenceSpec& spec = launch_.reference;
  if (spec.kind == ReferenceSpec::Kind::Python) return file_name_of(spec.python_file) + ":" + spec.python_function;
  std::vector<std::string> names;
  for (const ReferenceSpec::File& file : spec.files) {
    if (std::ranges::count(names, file_name_of(file.path)) == 0) names.push_back(file_name_of(file.path));
  }
  return join(names, ", ");
}

void UserReference::validate(const std::map<std::string, Array>& arrays, const TensorSet& inputs,
                             const TensorRoles& roles) const {
  const auto refuse = [&](const std::string& what) {
    throw InputError("reference", fmt::format("the reference {} {}", describe(), what), launch_.reference.position);
  };
  std::vector<std::string> names;
  for (const Tensor& tensor : inputs.tensors()) names.push_back(tensor.name);
  for (const auto& [name, array] : arrays) {
    const Tensor* tensor = inputs.find(name);
    if (tensor == nullptr) {
      const std::string hint = suggest_nearest(name, names);
      refuse(fmt::format("gives '{}', which is not a tensor of the launch{}", name,
                         hint.empty() ? "; those are " + join(names, ", ") : hint));
    } else if (array.tensor().spec.shape != tensor->spec.shape) {
      refuse(fmt::format("gives '{}' the shape [{}], but the launch gives it [{}]; make them agree", name,
                         fmt::join(array.tensor().spec.shape, ", "), fmt::join(tensor->spec.shape, ", ")));
    } else if (const std::string why = why_dtype_is_wrong(array, *tensor, launch_.reference); !why.empty()) {
      refuse(why);
    }
  }
  for (const Tensor& tensor : inputs.tensors()) {
    const TensorRole& role = roles.at(tensor.name);
    if (!role.written || tensor.spec.partial || arrays.contains(tensor.name)) continue;
    refuse(fmt::format(
        "omits '{}', which the kernel writes; {}add it, or if it is only scratch space give it "
        "`partial = true`",
        tensor.name,
        role.observed && !role.blank ? R"(if it is an input the kernel is wrong, which `role = "in"` checks; else )"
                                     : ""));
  }
  if (arrays.empty()) refuse("gives no arrays; give one for each output");
}

}  // namespace tilescope::jobs
