#include "app/jobs/run_reference.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/run_python.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::jobs {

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
    }
  }
  for (const Tensor& tensor : inputs.tensors()) {
    if (!roles.at(tensor.name).written || tensor.spec.partial || arrays.contains(tensor.name)) continue;
    refuse(
        fmt::format("omits '{}', which the kernel writes; add it, or if it is only scratch space give it "
                    "`partial = true`",
                    tensor.name));
  }
  if (arrays.empty()) refuse("gives no arrays; give one for each output");
}

}  // namespace tilescope::jobs
