#include "compiler/toolchain/files/binding.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace tilescope::toolchain {
namespace {

using Kind = EntryParameter::Kind;

constexpr int kAddressBytes = 8;
constexpr int kTensorMapBytes = 128;
constexpr int kMostThreads = 1024;
constexpr int kGuessedThreads = 128;

std::string spell(const Extents& extents) { return fmt::format("[{}, {}, {}]", extents[0], extents[1], extents[2]); }

std::string describe(const EntryParameter& parameter) {
  if (parameter.kind == Kind::Pointer) return "a pointer";
  if (parameter.dtype) return fmt::format("a scalar of type {}", name_of(*parameter.dtype));
  const char* what = parameter.kind == Kind::Integer     ? "an integer"
                     : parameter.kind == Kind::Word      ? "an integer or a pointer"
                     : parameter.kind == Kind::Aggregate ? "a structure"
                                                         : "a value";
  return fmt::format("{} of {} bytes", what, parameter.bytes);
}

DType integer_of(int bytes, bool is_signed) {
  using enum DType;
  if (is_signed) return bytes == 1 ? I8 : bytes == 2 ? I16 : bytes == 4 ? I32 : I64;
  return bytes == 1 ? U8 : bytes == 2 ? U16 : bytes == 4 ? U32 : U64;
}

/// A CUtensorMapDataType. Copies only move bits, so integers go by their size.
int tensor_map_type(DType dtype) {
  switch (dtype) {
    case DType::F16: return 6;
    case DType::F32: return 7;
    case DType::F64: return 8;
    case DType::BF16: return 9;
    default: return byte_size(dtype) == 8 ? 4 : byte_size(dtype) / 2;
  }
}

/// Values side by side as C++ lays out a structure, with a field for each byte of padding.
struct Layout {
  Abi fields;
  int bytes = 0;
  int alignment = 1;

  void pad_to(int multiple) {
    for (; bytes % multiple != 0; ++bytes) fields.push_back({"padding", DType::U8});
  }

  void append(const Layout& member) {
    pad_to(member.alignment);
    fields.insert(fields.end(), member.fields.begin(), member.fields.end());
    bytes += member.bytes;
    alignment = std::max(alignment, member.alignment);
  }
};

/// Compiled code tells only a structure's size, so a number must bring its type.
AbiParameter field_of(const std::string& name, const LaunchValue& value, const SourcePosition& position) {
  if (const auto* tensor = std::get_if<TensorSpec>(&value.data)) return {name, tensor->dtype, true, name};
  if (const auto* scalar = std::get_if<ScalarSpec>(&value.data)) return {name, scalar->dtype, false, "", scalar->bits};
  if (const auto* flag = std::get_if<bool>(&value.data)) return {name, DType::Bool, false, "", *flag ? 1U : 0U};
  if (std::holds_alternative<std::monostate>(value.data)) return {name, DType::U64};
  throw InputError("argument",
                   "'" + name +
                       "' is a member of a structure, so it must be a tensor, \"None\", a boolean, a list, or a number "
                       "with its type, as in { dtype = \"i32\", value = 1 }",
                   position);
}

Layout layout_of(const std::string& name, const LaunchValue::Tuple& members, const SourcePosition& position) {
  Layout layout;
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string member = name + "." + std::to_string(i);
    if (const auto* nested = std::get_if<LaunchValue::Tuple>(&members[i].data)) {
      layout.append(layout_of(member, *nested, position));
    } else {
      const AbiParameter field = field_of(member, members[i], position);
      const int bytes = field.pointer ? kAddressBytes : byte_size(field.dtype);
      layout.append({{field}, bytes, bytes});
    }
  }
  layout.pad_to(layout.alignment);
  return layout;
}

/// Gives one parameter its value.
class Passer {
 public:
  Passer(const EntryParameter& parameter, const NamedValue& argument, Build& build)
      : parameter_(parameter), argument_(argument), build_(build) {}

  AbiParameter pass() const {
    const auto& data = argument_.value.data;
    if (const auto* members = std::get_if<LaunchValue::Tuple>(&data)) return pass_structure(*members);
    if (const auto* tensor = std::get_if<TensorSpec>(&data)) return pass_tensor(*tensor);
    if (const auto* descriptor = std::get_if<DescriptorSpec>(&data)) return pass_descriptor(*descriptor);
    if (const auto* scalar = std::get_if<ScalarSpec>(&data)) return pass_scalar(*scalar);
    if (const auto* flag = std::get_if<bool>(&data)) return pass_integer(*flag ? 1 : 0);
    if (const auto* integer = std::get_if<int64_t>(&data)) return pass_integer(*integer);
    if (const auto* number = std::get_if<double>(&data)) return pass_float(*number);
    if (!std::holds_alternative<std::monostate>(data)) refuse("neither a tensor nor a number");
    if (!may_be_pointer()) refuse("None");
    return {argument_.name, DType::U64};
  }

 private:
  [[noreturn]] void refuse(const std::string& given, const std::string& cure = {}) const {
    const bool needs_list = parameter_.kind == Kind::Aggregate && parameter_.bytes > kAddressBytes &&
                            !std::holds_alternative<LaunchValue::Tuple>(argument_.value.data);
    const std::string advice = needs_list ? "give a list of its members" : cure;
    throw InputError("argument",
                     fmt::format("'{}' is {}, but the kernel takes {} there{}", argument_.name, given,
                                 describe(parameter_), advice.empty() ? "" : "; " + advice),
                     argument_.position);
  }

  bool may_be_pointer() const {
    return parameter_.bytes == kAddressBytes && parameter_.kind != Kind::Integer && parameter_.kind != Kind::Float;
  }

  AbiParameter pass_tensor(const TensorSpec& tensor) const {
    if (!may_be_pointer()) refuse("a tensor");
    const DType declared = parameter_.dtype.value_or(tensor.dtype);
    const bool is_bytes = declared == DType::I8 || declared == DType::U8;
    const bool only_sign_differs =
        !is_float(declared) && !is_float(tensor.dtype) && byte_size(declared) == byte_size(tensor.dtype);
    if (declared != tensor.dtype && !is_bytes && !only_sign_differs) {
      build_.diagnostics.push_back({Severity::Warning, "argument",
                                    fmt::format("'{}' is a tensor of {}, but the kernel takes a pointer to {}",
                                                argument_.name, name_of(tensor.dtype), name_of(declared)),
                                    argument_.position});
    }
    return {argument_.name, tensor.dtype, true, argument_.name};
  }

  AbiParameter pass_structure(const LaunchValue::Tuple& members) const {
    if (parameter_.kind != Kind::Aggregate && parameter_.kind != Kind::Bits) refuse("a list");
    Layout layout = layout_of(argument_.name, members, argument_.position);
    if (layout.bytes != parameter_.bytes) {
      refuse(fmt::format("a structure of {} bytes", layout.bytes), "list every member, each with its own type");
    }
    return {.name = argument_.name, .dtype = DType::U8, .table = std::move(layout.fields)};
  }

  AbiParameter pass_descriptor(const DescriptorSpec& descriptor) const {
    if (parameter_.bytes != kTensorMapBytes) refuse("a descriptor, which is passed as a CUtensorMap");
    const std::vector<NamedTensor> tensors = tensors_of(build_.launch);
    const auto tensor = std::ranges::find(tensors, descriptor.tensor, &NamedTensor::name);
    if (tensor == tensors.end() || tensor->spec.shape.size() != descriptor.block.size()) {
      throw InputError(
          "argument",
          fmt::format("'{}' needs a tensor '{}' with as many axes as its block", argument_.name, descriptor.tensor),
          argument_.position);
    }
    return {.name = argument_.name,
            .dtype = tensor->spec.dtype,
            .tensor = descriptor.tensor,
            .tensor_map = TensorMap{.box = descriptor.block, .data_type = tensor_map_type(tensor->spec.dtype)}};
  }

  AbiParameter pass_scalar(const ScalarSpec& scalar) const {
    const bool is_typeless = parameter_.kind == Kind::Bits || parameter_.kind == Kind::Aggregate;
    const bool fits =
        parameter_.kind == Kind::Float ? parameter_.dtype == scalar.dtype : is_typeless || !is_float(scalar.dtype);
    if (!fits || byte_size(scalar.dtype) != parameter_.bytes || parameter_.kind == Kind::Pointer) {
      refuse(fmt::format("a scalar of type {}", name_of(scalar.dtype)));
    }
    return {argument_.name, scalar.dtype, false, "", scalar.bits};
  }

  AbiParameter pass_integer(int64_t value) const {
    if (parameter_.kind == Kind::Float) return pass_float(static_cast<double>(value));
    if (parameter_.kind == Kind::Pointer) refuse("an integer", "give a tensor, or \"None\" for a null pointer");
    if (parameter_.kind == Kind::Aggregate || parameter_.bytes > kAddressBytes) refuse("an integer", kAskForType);
    const DType as_signed = integer_of(parameter_.bytes, true);
    const DType dtype = parameter_.dtype.value_or(
        wrap_integer(as_signed, value) == value ? as_signed : integer_of(parameter_.bytes, false));
    if (wrap_integer(dtype, value) != value || (value < 0 && !is_signed_integer(dtype))) {
      refuse(std::to_string(value), "that is out of its range");
    }
    return {argument_.name, dtype, false, "",
            static_cast<uint64_t>(wrap_integer(integer_of(parameter_.bytes, false), value))};
  }

  AbiParameter pass_float(double value) const {
    if (parameter_.kind != Kind::Float && parameter_.kind != Kind::Bits) {
      refuse("a float", parameter_.kind == Kind::Aggregate ? kAskForType : "");
    }
    if (!parameter_.dtype && parameter_.bytes != 4 && parameter_.bytes != 8) refuse("a float", kAskForType);
    const DType dtype = parameter_.dtype.value_or(parameter_.bytes == 4 ? DType::F32 : DType::F64);
    return {argument_.name, dtype, false, "", encode_float(dtype, value)};
  }

  static constexpr const char* kAskForType = "say what it is, as in { dtype = \"f16\", value = 1 }";

  const EntryParameter& parameter_;
  const NamedValue& argument_;
  Build& build_;
};

SourcePosition launch_position(const KernelEntry& entry, const Launch& launch) {
  return launch.file.empty() ? entry.position : SourcePosition{launch.file};
}

std::vector<NamedValue> in_kernel_order(const KernelEntry& entry, const Launch& launch) {
  std::vector<std::string> names;
  for (const EntryParameter& parameter : entry.parameters) names.push_back(parameter.name);
  const auto is_parameter = [&](const NamedValue& argument) { return std::ranges::count(names, argument.name) > 0; };
  const bool by_name = std::ranges::count(names, "") == 0 &&
                       (launch.language == Language::Cuda || std::ranges::any_of(launch.args, is_parameter));
  if (!by_name) {
    if (launch.args.size() == names.size()) return launch.args;
    std::vector<std::string> kinds;
    for (const EntryParameter& parameter : entry.parameters) kinds.push_back(describe(parameter));
    throw InputError("argument",
                     fmt::format("'{}' takes {} parameters, but [args] has {}; give, in this order: {}", launch.kernel,
                                 names.size(), launch.args.size(), names.empty() ? "nothing" : join(kinds, ", ")),
                     launch_position(entry, launch));
  }
  if (const auto extra = std::ranges::find_if_not(launch.args, is_parameter); extra != launch.args.end()) {
    const std::string nearest = suggest_nearest(extra->name, names);
    throw InputError("argument",
                     fmt::format("'{}' has no parameter '{}'{}", launch.kernel, extra->name,
                                 nearest.empty() ? "; other values go under [let]" : nearest),
                     extra->position);
  }
  std::vector<NamedValue> ordered;
  for (const std::string& name : names) {
    const auto argument = std::ranges::find(launch.args, name, &NamedValue::name);
    if (argument == launch.args.end()) {
      throw InputError("argument", "the launch has no value for '" + name + "'; add it to [args]", entry.position);
    }
    ordered.push_back(*argument);
  }
  return ordered;
}

/// Returns false if the block is only a guess.
bool set_block(const KernelEntry& entry, Build& build) {
  Launch& launch = build.launch;
  const std::optional<Extents> declared = entry.required_block ? entry.required_block : entry.largest_block;
  const Extents block = launch.block.value_or(declared.value_or(Extents{kGuessedThreads, 1, 1}));
  const auto refuse = [&](const std::string& rule) {
    throw InputError("argument", fmt::format("the block is {}, but {}", spell(block), rule),
                     launch_position(entry, launch));
  };
  if (entry.required_block && block != *entry.required_block) {
    refuse("the kernel requires " + spell(*entry.required_block) + "; leave `block` out");
  }
  const int64_t limit =
      std::min<int64_t>(entry.largest_block ? volume(*entry.largest_block) : kMostThreads, kMostThreads);
  if (volume(block) > limit) refuse(fmt::format("the kernel takes at most {} threads; make `block` smaller", limit));
  build.binary.threads = static_cast<int>(volume(block));
  if (block[0] != build.binary.threads) build.binary.block = block;
  if (entry.is_tile_kernel) build.binary.block = {1, 1, 1};
  if (!launch.block && !entry.required_block) launch.guesses.push_back({"block", spell(block)});
  return launch.block || declared;
}

void check_cluster(const KernelEntry& entry, const Build& build) {
  for (size_t axis = 0; entry.cluster && !entry.is_tile_kernel && axis < entry.cluster->size(); ++axis) {
    if (build.launch.grid[axis] % (*entry.cluster)[axis] == 0) continue;
    throw InputError("argument",
                     fmt::format("the kernel runs in clusters of {} blocks; make each extent of `grid` a multiple of "
                                 "the cluster's",
                                 spell(*entry.cluster)),
                     launch_position(entry, build.launch));
  }
}

void set_shared_memory(const KernelEntry& entry, const Target& target, Build& build) {
  const int dynamic = build.binary.dynamic_shared_bytes = build.launch.shared_bytes;
  const int64_t total = int64_t{dynamic} + (build.resources ? build.resources->shared_bytes : 0);
  if (total > target.max_shared_bytes) {
    throw InputError("shared-memory",
                     fmt::format("a block needs {} bytes of shared memory, but {} has {}; lower `shared_bytes`", total,
                                 target.name(), target.max_shared_bytes),
                     launch_position(entry, build.launch));
  }
  if (build.resources) build.resources->shared_bytes = static_cast<int>(total);
}

}  // namespace

int64_t volume(const Extents& extents) { return int64_t{extents[0]} * extents[1] * extents[2]; }

void forbid_running(const std::string& why, const SourcePosition& position, Build& build) {
  build.abi.clear();
  build.diagnostics.push_back({Severity::Note, "no-launch", why, position});
}

void bind_launch(const KernelEntry& entry, const Target& target, Build& build) {
  Launch& launch = build.launch;
  build.binary.entry = entry.symbol;
  const bool has_block = set_block(entry, build);
  set_shared_memory(entry, target, build);
  if (launch.args.empty() && (launch.file.empty() || !entry.parameters.empty())) {
    return forbid_running("running this kernel needs a launch file that gives its grid, block and [args]",
                          entry.position, build);
  }
  launch.args = in_kernel_order(entry, launch);
  for (size_t i = 0; i < launch.args.size(); ++i) {
    build.abi.push_back(Passer(entry.parameters[i], launch.args[i], build).pass());
  }
  check_cluster(entry, build);
  if (entry.has_dynamic_shared && launch.shared_bytes == 0) {
    build.diagnostics.push_back({Severity::Warning, "shared-memory",
                                 "the kernel uses dynamic shared memory, but the launch gives none; set `shared_bytes`",
                                 entry.position});
  }
  if (!has_block) {
    forbid_running("running this kernel needs the size of its blocks; set `block` in the launch file",
                   launch_position(entry, launch), build);
  }
}

}  // namespace tilescope::toolchain
