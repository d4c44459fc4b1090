#include "core/launch.h"

namespace tilescope {
namespace {

void collect_tensors(const std::string& name, const LaunchValue& value, const SourcePosition& position,
                     std::vector<NamedTensor>& tensors) {
  if (const auto* spec = std::get_if<TensorSpec>(&value.data)) tensors.push_back({name, *spec, position});
  if (const auto* tuple = std::get_if<LaunchValue::Tuple>(&value.data)) {
    for (size_t i = 0; i < tuple->size(); ++i) {
      collect_tensors(name + "." + std::to_string(i), (*tuple)[i], position, tensors);
    }
  }
}

}  // namespace

std::string_view name_of(Language language) {
  constexpr std::array<std::string_view, 6> kNames{"triton", "cutile", "cuda", "llvm", "ptx", "cubin"};
  return kNames[static_cast<size_t>(language)];
}

std::vector<NamedTensor> tensors_of(const Launch& launch) {
  std::vector<NamedTensor> tensors;
  for (const auto* entries : {&launch.args, &launch.lets}) {
    for (const NamedValue& entry : *entries) collect_tensors(entry.name, entry.value, entry.position, tensors);
  }
  return tensors;
}

}  // namespace tilescope
