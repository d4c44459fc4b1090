#include "app/gui/models/ptx_launch.h"

#include <algorithm>

#include "core/launch_file_text.h"

namespace tilescope::gui {
namespace {

Launch assembly_launch(const Report& build, const std::string& ptx_path) {
  const CompileOptions& options = build.launch->options;
  return {.source = ptx_path,
          .language = Language::Ptx,
          .kernel = build.binary->entry,
          .shared_bytes = build.binary->dynamic_shared_bytes,
          .options = {.maxnreg = options.maxnreg,
                      .enable_fp_fusion = options.enable_fp_fusion,
                      .ptxas_flags = options.ptxas_flags}};
}

/// Gives a tile kernel's launch one argument for each parameter of its PTX. Its other values become `lets`, where the
/// reference still finds them.
class ArgumentWriter {
 public:
  ArgumentWriter(const Launch& original, Launch& launch) : tensors_(tensors_of(original)), launch_(launch) {
    launch.lets.insert(launch.lets.end(), original.args.begin(), original.args.end());
  }

  void add(const AbiParameter& parameter) {
    const bool is_tensor = parameter.pointer && !parameter.tensor.empty();
    const auto own = std::ranges::find(launch_.lets, is_tensor ? parameter.tensor : parameter.name, &NamedValue::name);
    const bool is_own = own != launch_.lets.end() && !std::holds_alternative<LaunchValue::Tuple>(own->value.data) &&
                        !std::holds_alternative<DescriptorSpec>(own->value.data) && !parameter.tensor_map &&
                        std::holds_alternative<TensorSpec>(own->value.data) == is_tensor && !parameter.scratch;
    if (!is_own) return launch_.args.push_back({free_name(parameter.name), value_of(parameter)});
    launch_.args.push_back({own->name, is_tensor ? own->value : value_of(parameter)});
    launch_.lets.erase(own);
  }

 private:
  LaunchValue value_of(const AbiParameter& parameter) const {
    if (!parameter.table.empty() || (parameter.tensor_map && parameter.tensor_map->swizzle_bytes != 0)) {
      throw InputError("unsupported",
                       "a launch file for PTX cannot pass '" + parameter.name + "' as this kernel takes it");
    }
    if (parameter.tensor_map) return {DescriptorSpec{parameter.tensor, parameter.tensor_map->box}};
    if (parameter.scratch && parameter.scratch->bytes_per_block > 0) {
      const int64_t bytes = parameter.scratch->bytes_per_block * launch_.grid[0] * launch_.grid[1] * launch_.grid[2];
      return {TensorSpec{.dtype = DType::U8, .shape = {bytes}, .strides = {1}, .init = Initializer(), .partial = true}};
    }
    if (!parameter.pointer && !parameter.scratch) return {ScalarSpec{parameter.dtype, parameter.bits}};
    const auto tensor = std::ranges::find(tensors_, parameter.tensor, &NamedTensor::name);
    if (tensor == tensors_.end()) return {};
    const TensorSpec& spec = tensor->spec;
    return {TensorSpec{spec.dtype, spec.shape, spec.strides, spec.offset,
                       spec.view_of.empty() ? tensor->name : spec.view_of}};
  }

  std::string free_name(std::string name) const {
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    while (name.empty() || std::ranges::count(launch_.lets, name, &NamedValue::name) > 0 ||
           std::ranges::count(launch_.args, name, &NamedValue::name) > 0) {
      name += '_';
    }
    return name;
  }

  std::vector<NamedTensor> tensors_;
  Launch& launch_;
};

}  // namespace

std::string assembly_launch_text(const Report& build, const std::string& ptx_path, const std::string& launch_path) {
  return launch_file_text(assembly_launch(build, ptx_path), launch_path);
}

std::string whole_launch_text(const Report& build, const std::string& ptx_path, const std::string& launch_path) {
  const Launch& original = *build.launch;
  const Binary& binary = *build.binary;
  if (binary.cooperative) throw InputError("unsupported", "a launch file for PTX cannot ask for a cooperative launch");
  Launch launch = assembly_launch(build, ptx_path);
  launch.block = binary.block.value_or(std::array{binary.threads, 1, 1});
  launch.grid = original.grid;
  launch.lets = original.lets;
  launch.guesses = original.guesses;
  if (original.language == Language::Triton || original.language == Language::CuTile) {
    if (binary.cluster != std::array{1, 1, 1}) {
      throw InputError("unsupported", "a launch file for PTX cannot give a program several blocks");
    }
    ArgumentWriter writer(original, launch);
    for (const AbiParameter& parameter : build.abi) writer.add(parameter);
  } else {
    launch.args = original.args;
  }
  // The other two kinds need the source.
  const ReferenceSpec::Kind kind = original.reference.kind;
  const bool keeps_reference = kind == ReferenceSpec::Kind::Python || kind == ReferenceSpec::Kind::Files;
  if (keeps_reference) launch.reference = original.reference;
  return (keeps_reference ? "" : "# With no [reference], a run of PTX is unchecked.\n") +
         launch_file_text(launch, launch_path);
}

}  // namespace tilescope::gui
