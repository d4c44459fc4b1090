#include "compiler/frontend/candidates.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <set>

#include "compiler/frontend/kernels.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"
#include "compiler/python/type_hints.h"

namespace tilescope::frontend {
namespace {

/// Keeps arithmetic on sizes far from overflow, whatever was set.
constexpr int64_t kMaxSize = int64_t{1} << 24;

/// The lower-case words of a name: "HAS_bias2" has "has" and "bias".
class Words {
 public:
  explicit Words(std::string_view name) : words_(1) {
    for (const unsigned char c : name) {
      if (std::isalpha(c) != 0) {
        words_.back() += static_cast<char>(std::tolower(c));
      } else if (!words_.back().empty()) {
        words_.emplace_back();
      }
    }
  }

  bool has(std::initializer_list<std::string_view> any) const {
    return std::ranges::find_first_of(words_, any) != words_.end();
  }
  bool starts_with(std::initializer_list<std::string_view> any) const { return std::ranges::count(any, words_[0]) > 0; }

 private:
  std::vector<std::string> words_;
};

bool sounds_real(const Words& name) {
  return name.has({"eps", "epsilon", "scale", "alpha", "beta", "p", "prob", "temperature", "lr", "softcap"});
}

double likely_real(const Words& name) {
  if (name.has({"eps", "epsilon"})) return 1e-5;
  if (name.has({"p", "prob", "dropout", "smoothing", "lr", "decay", "momentum"})) return 0.1;
  if (name.has({"sm", "softmax", "qk"})) return 0.125;
  if (name.has({"beta"})) return 0.5;
  return 1.0;
}

/// The annotation's text, such as "int" or "tl.pointer_type".
std::string annotation_of(const python::ast::Parameter& parameter) {
  if (parameter.annotation == nullptr) return "";
  if (const auto* text = parameter.annotation->get_if<python::ast::Constant>()) return text->text;
  const auto* call = parameter.annotation->get_if<python::ast::Call>();
  return python::dotted_name(call != nullptr ? *call->func : *parameter.annotation);
}

/// The element of a parameter annotated `tl.pointer_type(tl.float16)` or "*fp16".
std::optional<DType> annotated_element(const python::ast::Parameter& parameter) {
  const std::string annotation = annotation_of(parameter);
  if (annotation.starts_with('*')) return parse_dtype(annotation.substr(1));
  const auto* call = annotation.empty() ? nullptr : parameter.annotation->get_if<python::ast::Call>();
  return call == nullptr || call->args.empty() ? std::nullopt : parse_dtype(python::dotted_name(*call->args[0]));
}

/// The Python type of a cuTile parameter annotated `T` or `ct.Constant[T]`, under any alias, or "".
std::string constant_type(const python::Function& kernel, const python::ast::Parameter& parameter) {
  if (parameter.annotation == nullptr || cutile_decorator(kernel) == nullptr) return "";
  try {
    for (const python::Value& part : python::hint_parts(python::evaluate_annotation(kernel, parameter))) {
      for (const std::string type : {"bool", "int", "float"}) {
        if (part.is_external("builtins." + type)) return type;
      }
    }
    return "";
  } catch (const InputError&) {
    return "";
  }
}

template <typename T>
void append_new(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

std::vector<LaunchValue> integers(std::initializer_list<int64_t> numbers) {
  std::vector<LaunchValue> values;
  for (const int64_t number : numbers) values.push_back({number});
  return values;
}

TensorSpec flat_tensor(DType dtype) {
  TensorSpec tensor{dtype, {1024}, {1}};
  // A mask of zeros would hide whatever it selects.
  if (dtype == DType::Bool) tensor.init = {Initializer::Kind::Integers, 0, 2};
  return tensor;
}

bool has(const ParameterSet& set, int index) { return index < set.size() && set[index]; }

}  // namespace

Proposer::Proposer(const python::Function& kernel, const Usage& usage, const LaunchSite& site,
                   const ParameterSet& given)
    : kernel_(kernel), usage_(usage), site_(site), given_(given) {
  for (int i = 0; i < kernel.definition->parameters.size(); ++i) purposes_.push_back(classify(i));
}

int Proposer::count(Purpose purpose) const { return static_cast<int>(std::ranges::count(purposes_, purpose)); }

Proposer::Purpose Proposer::classify(int index) const {
  const std::string& name = parameter(index).name;
  const std::string annotation = annotation_of(parameter(index));
  const bool constant = python::is_constexpr(kernel_, parameter(index));
  if (const std::optional<DType> dtype = parse_dtype(annotation)) {
    if (*dtype == DType::Bool) return Purpose::Flag;
    const Purpose purpose = classify_number(index);
    return is_float(*dtype) ? Purpose::Real : purpose == Purpose::Real ? Purpose::Count : purpose;
  }
  const std::string type = constant_type(kernel_, parameter(index));
  if (type == "bool") return Purpose::Flag;
  if (type == "float") return Purpose::Real;
  if (has(usage_.descriptors, index) && !constant) return Purpose::Descriptor;
  const bool numeric = has(usage_.numbers | usage_.sizes | usage_.factors, index);
  const bool named = is_pointer_name(name) || site_.dtypes.contains(name) || annotated_element(parameter(index));
  if (!constant && (has(usage_.pointers, index) || (named && !numeric))) return Purpose::Pointer;

  const Words words(name);
  if (has(usage_.dtypes, index) && constant) return Purpose::DataType;
  if (words.starts_with({"log"}) && has(usage_.unrolled | usage_.extents, index)) return Purpose::Count;
  if (has(usage_.extents, index)) return Purpose::Extent;
  if ((usage_.literals.contains(index) || usage_.bits.contains(index)) && !has(usage_.sizes, index))
    return Purpose::Choice;
  if (!numeric) {
    if (has(usage_.flags, index) || words.starts_with({"is", "has", "use", "have", "enable"})) return Purpose::Flag;
    if (has(usage_.optional, index)) return Purpose::Nothing;
    if (constant && words.has({"dtype"}) && !words.has({"min", "max", "value", "size", "bytes", "bits"}))
      return Purpose::DataType;
  }
  if (constant && words.starts_with({"block", "tile"})) return Purpose::Extent;
  const Purpose purpose = classify_number(index);
  return type == "int" && purpose == Purpose::Real ? Purpose::Count : purpose;
}

Proposer::Purpose Proposer::classify_number(int index) const {
  const std::string& name = parameter(index).name;
  const Words words(name);
  if (words.has({"stride", "strides", "lda", "ldb", "ldc"})) return Purpose::Stride;
  if (!has(usage_.sizes, index)) {
    if (sounds_real(words)) return Purpose::Real;
    if (has(usage_.factors, index) && !words.starts_with({"n", "num"})) return Purpose::Real;
  }
  if (words.has({"seed", "offset", "off", "start", "pad", "padding", "index", "idx"})) return Purpose::Zero;
  if (name == "rank" && !has(usage_.extents, index)) return Purpose::Zero;
  const bool masks = std::ranges::count(usage_.bounds, index, &Bound::size) > 0;
  const bool few = words.has({"batch", "batches", "bs",     "heads",  "nheads",   "group", "groups", "splits",
                              "split", "sms",     "stages", "warps",  "b",        "z",     "h",      "hq",
                              "hk",    "hv",      "g",      "kernel", "dilation", "topk"});
  return has(usage_.unrolled, index) || (few && !masks) ? Purpose::Count : Purpose::Size;
}

std::vector<DType> Proposer::element_types(int index) const {
  using enum DType;
  const std::string& name = parameter(index).name;
  if (const auto annotated = annotated_element(parameter(index))) return {*annotated};
  std::vector<DType> dtypes;
  if (const auto made = site_.dtypes.find(name); made != site_.dtypes.end()) dtypes.push_back(made->second);
  const bool named_as_index = Words(name).has({"index", "indices", "idx", "ids", "offsets", "indptr", "seqlens", "lens",
                                               "lengths", "labels", "lock", "locks", "count", "counts"});
  if (has(usage_.addresses, index)) append_new(dtypes, {I64});
  if (has(usage_.dot_operands, index)) append_new(dtypes, {F16});
  if (has(usage_.integers, index) || named_as_index) append_new(dtypes, {I32, I64});
  if (has(usage_.conditions, index)) append_new(dtypes, {Bool});
  if (has(usage_.dot_results, index)) append_new(dtypes, {F16});
  append_new(dtypes, {F32, F16, I32, BF16, I64, I8, U8, F8E4M3, F8E5M2, F64, Bool, U32, I16, U64, U16});
  return dtypes;
}

std::vector<LaunchValue> Proposer::constants(int index) const {
  const Words words(parameter(index).name);
  const auto compared = usage_.literals.find(index);
  const std::vector<LaunchValue> literals = compared != usage_.literals.end() ? compared->second : integers({});
  std::vector<LaunchValue> values;
  switch (purposes_[index]) {
    case Purpose::DataType: values = {{DType::F32}, {DType::F16}, {DType::BF16}, {DType::I32}}; break;
    case Purpose::Flag: {
      // An optional feature is switched on, so that its code is seen; a special mode is left off.
      const bool first = words.starts_with({"has", "have", "use", "store"}) || words.has({"tensor"});
      values = {{first}, {!first}};
      break;
    }
    case Purpose::Real: values = {{likely_real(words)}, {int64_t{2}}, {0.0}}; break;
    case Purpose::Count: values = integers({words.has({"group"}) ? 8 : words.has({"stages"}) ? 3 : 4, 1, 2, 16}); break;
    case Purpose::Zero: values = integers({words.has({"ignore"}) ? -100 : 0, 1}); break;
    case Purpose::Nothing: values = {{}, {int64_t{16}}}; break;
    default: break;
  }
  if (const auto bits = usage_.bits.find(index); bits != usage_.bits.end())
    append_new(values, integers({bits->second}));
  append_new(values, literals);
  if (purposes_[index] == Purpose::Flag || purposes_[index] == Purpose::DataType) return values;
  append_new(values, integers({16, 128, 32, 1, 64, 256, 8, 4, 2, 512, 1024, 2048, 4096, 0}));
  if (sounds_real(words) && purposes_[index] != Purpose::Extent) append_new(values, {{likely_real(words)}});
  if (has(usage_.optional, index)) append_new(values, {{}});
  return values;
}

Candidates Proposer::propose(int index) const {
  Candidates result = propose_item(index);
  const auto tuple = usage_.tuples.find(index);
  if (tuple == usage_.tuples.end() || purposes_[index] == Purpose::Descriptor) return result;
  for (Fallback& value : result.values) {
    value.compute = [this, index, least = tuple->second, item = value.compute](LaunchScope& scope) {
      const int64_t turns = has(usage_.walked, index) ? std::min<int64_t>(largest(Purpose::Count, scope), 64) : 0;
      return LaunchValue{LaunchValue::Tuple(std::max<int64_t>(least, turns), item(scope))};
    };
  }
  return result;
}

/// Flags may choose between accesses of different ranks. The highest is likeliest.
Candidates Proposer::propose_array(int index) const {
  std::vector<size_t> ranks{1};
  if (const auto array = usage_.arrays.find(index); array != usage_.arrays.end()) {
    ranks.assign(array->second.ranks.rbegin(), array->second.ranks.rend());
  }
  Candidates result;
  for (const size_t rank : ranks) {
    for (const DType dtype : element_types(index)) {
      const auto array = [=, this](LaunchScope& scope) {
        const std::vector<int64_t> shape = array_shape(index, rank, scope);
        return LaunchValue{
            TensorSpec{.dtype = dtype, .shape = shape, .strides = row_major_strides(shape), .partial = true}};
      };
      result.values.push_back({array, parameter(index).position()});
      result.dtypes.push_back(dtype);
      result.ranks.push_back(rank);
    }
  }
  return result;
}

Candidates Proposer::propose_item(int index) const {
  const SourcePosition position = parameter(index).position();
  const Purpose purpose = purposes_[index];
  Candidates result;
  result.first_present = purpose == Purpose::Nothing ? 1 : 0;
  const bool may_change_kind = cutile_decorator(kernel_) == nullptr && has(usage_.accessed, index);
  const auto add = [&](auto compute) {
    result.values.push_back(
        {[=, this](LaunchScope& scope) { return LaunchValue{(this->*compute)(index, scope)}; }, position});
  };
  if (purpose == Purpose::Pointer || purpose == Purpose::Descriptor) {
    if (cutile_decorator(kernel_) != nullptr) return propose_array(index);
    result.dtypes = element_types(index);
    for (const DType dtype : result.dtypes) {
      if (purpose == Purpose::Descriptor) add(&Proposer::descriptor);
      if (purpose == Purpose::Pointer) result.values.push_back(Fallback::fixed({flat_tensor(dtype)}, position));
    }
    // A flag may decide whether one parameter is a number or points to some.
    result.changes_kind = purpose == Purpose::Pointer && may_change_kind && !is_pointer_name(parameter(index).name);
    if (result.changes_kind) {
      result.values.push_back(Fallback::fixed({int64_t{0}}, position));
      result.dtypes.push_back(DType::I32);
    }
    result.ranks.resize(result.dtypes.size(), 1);
    return result;
  }
  if (purpose == Purpose::Extent) add(&Proposer::extent);
  if (purpose == Purpose::Size) add(&Proposer::size);
  if (purpose == Purpose::Stride) add(&Proposer::stride);
  result.is_extent = purpose == Purpose::Extent;
  result.first_constant = result.values.size();
  result.constants = constants(index);
  for (const LaunchValue& value : result.constants) result.values.push_back(Fallback::fixed(value, position));
  result.changes_kind = purpose == Purpose::Size && may_change_kind && !python::is_constexpr(kernel_, parameter(index));
  if (result.changes_kind) result.values.push_back(Fallback::fixed({flat_tensor(DType::I32)}, position));
  return result;
}

/// `otherwise` also breaks a cycle, such as a size that follows a tile that was set to follow the size.
int64_t Proposer::value_of(int index, int64_t otherwise, LaunchScope& scope) const {
  if (index < 0) return otherwise;
  try {
    const NamedValue* found = scope.find(parameter(index).name);
    const auto value = found == nullptr ? std::nullopt : to_python(found->value, found->name).as_integer();
    return value && *value > 0 ? static_cast<int64_t>(std::min<python::Int>(*value, int64_t{1} << 40)) : otherwise;
  } catch (const InputError&) {
    return otherwise;
  }
}

int64_t Proposer::largest(Purpose purpose, LaunchScope& scope) const {
  int64_t most = 1;
  for (int i = 0; i < purposes_.size(); ++i) {
    if (purposes_[i] == purpose) most = std::max(most, value_of(i, 1, scope));
  }
  return std::min(most, kMaxSize);
}

int64_t Proposer::extent(int index, LaunchScope& scope) const {
  int64_t covered = 0;
  for (const Bound& bound : usage_.bounds) {
    if (bound.tile == index && bound.whole && given_[bound.size])
      covered = std::max(covered, value_of(bound.size, 0, scope));
  }
  if (covered > 0) return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(covered)));
  if (usage_.rank == 1) return count(Purpose::Extent) == 1 ? 1024 : 128;
  return usage_.rank == 2 ? 64 : 16;
}

int64_t Proposer::size(int index, LaunchScope& scope) const {
  int64_t tile = 0;
  for (const Bound& bound : usage_.bounds) {
    if (bound.size != index) continue;
    if (bound.whole) return value_of(bound.tile, 256, scope);
    tile = std::max(tile, value_of(bound.tile, 64, scope));
  }
  // Sizes multiply, so many of them must each be small.
  const bool many = count(Purpose::Size) > 3;
  if (tile > 0) return many ? tile : 4 * tile;
  if (std::ranges::count(usage_.axes, index, &AxisUsage::limit) > 0) return 64;
  if (usage_.rank == 1 && (many || !usage_.bounds.empty())) return 16;
  return std::max<int64_t>(many ? 64 : 256, largest(Purpose::Extent, scope));
}

/// Takes a pointer's strides to be listed outermost first, over rows and columns that hold any size, then a few heads.
int64_t Proposer::stride(int index, LaunchScope& scope) const {
  int inner_axes = -1;
  for (const auto& [pointer, parts] : usage_.offsets) {
    if (!has(parts, index)) continue;
    int axes = usage_.contiguous[pointer] ? 1 : 0;
    for (int later = index + 1; later < purposes_.size(); ++later) {
      axes += has(parts, later) && purposes_[later] == Purpose::Stride ? 1 : 0;
    }
    inner_axes = std::max(inner_axes, axes);
  }
  const int64_t pitch = std::max(largest(Purpose::Size, scope), largest(Purpose::Extent, scope));
  if (inner_axes < 0) return pitch;
  // Where tiles are single rows, programs pick the rows, and there are few programs.
  const int64_t rows = usage_.rank == 1 ? std::min<int64_t>(pitch, 64) : pitch;
  int64_t result = 1;
  for (int axis = 0; axis < inner_axes; ++axis) {
    result = std::min(result * (axis == 0 ? pitch : axis == 1 ? rows : 4), kMaxSize);
  }
  return result;
}

/// Rows and columns hold any size and two of any tile; the axes before them hold a few batches or heads.
std::vector<int64_t> Proposer::array_shape(int index, size_t rank, LaunchScope& scope) const {
  const auto array = usage_.arrays.find(index);
  const bool is_noted = array != usage_.arrays.end() && array->second.tiles.size() == rank;
  const std::vector<int> tiles = is_noted ? array->second.tiles : std::vector(rank, -1);
  const int64_t columns = std::max({largest(Purpose::Size, scope), 2 * largest(Purpose::Extent, scope), int64_t{64}});
  std::vector<int64_t> shape;
  for (const int tile : tiles) {
    const size_t inner_axes = tiles.size() - shape.size() - 1;
    const int64_t least = 2 * std::min(value_of(tile, 1, scope), kMaxSize);
    const int64_t outer = tiles.size() > 4 ? 4 : std::clamp<int64_t>(largest(Purpose::Count, scope), 4, 64);
    shape.push_back(inner_axes == 0 ? columns
                                    : std::max(least, inner_axes == 1 ? std::min<int64_t>(columns, 1024) : outer));
  }
  return shape;
}

DescriptorSpec Proposer::descriptor(int index, LaunchScope& scope) const {
  DescriptorSpec result{parameter(index).name + "_tensor"};
  const std::vector<int>& steps = usage_.blocks.at(index);
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    const bool is_tile = steps[axis] >= 0 && purposes_[steps[axis]] == Purpose::Extent;
    const bool is_batch = axis + 2 < steps.size();
    result.block.push_back(is_tile ? value_of(steps[axis], 64, scope) : is_batch ? 1 : 64);
  }
  if (result.block.empty()) result.block = {64, 64};
  return result;
}

TensorSpec Proposer::described_tensor(const DescriptorSpec& descriptor, DType dtype, LaunchScope& scope) const {
  std::vector<int64_t> shape = descriptor.block;
  const int64_t pitch = (std::min<int64_t>(largest(Purpose::Size, scope), 1 << 14) + 15) / 16 * 16;
  for (size_t axis = shape.size() - std::min<size_t>(shape.size(), 2); axis < shape.size(); ++axis) {
    shape[axis] = std::max(shape[axis], pitch);
  }
  for (size_t axis = 0; axis + 2 < shape.size(); ++axis) shape[axis] = std::max<int64_t>(shape[axis], 4);
  return {.dtype = dtype, .shape = shape, .strides = row_major_strides(shape), .partial = true};
}

std::array<int64_t, 3> Proposer::grid(LaunchScope& scope) const {
  const auto axes_used = std::ranges::count(usage_.axes, true, &AxisUsage::used);
  std::array<int64_t, 3> grid{1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    const AxisUsage& use = usage_.axes[axis];
    if (!use.used) continue;
    const int64_t most = axis == 0 ? 0x7FFFFFFF : 0xFFFF;
    std::set<int> covered;
    for (const Bound& bound : usage_.bounds) {
      if (bound.axis != axis || (!use.divided && !covered.empty()) || !covered.insert(bound.tile).second) continue;
      const int64_t tile = value_of(bound.tile, 1, scope);
      grid[axis] = std::min(grid[axis] * std::min((value_of(bound.size, 1, scope) + tile - 1) / tile, most), most);
    }
    if (!covered.empty() || use.divided) continue;
    grid[axis] = std::min(value_of(use.limit, axes_used == 1 && usage_.rank == 1 ? 64 : 2, scope), most);
  }
  // In cuTile, no tile may lie wholly outside its array.
  std::array<bool, 3> fitted{};
  for (const auto& [index, array] : usage_.arrays) {
    const NamedValue* given = scope.find(parameter(index).name);
    const auto* tensor = given == nullptr ? nullptr : std::get_if<TensorSpec>(&given->value.data);
    for (size_t i = 0; tensor != nullptr && i < std::min(array.programs.size(), tensor->shape.size()); ++i) {
      const int axis = array.programs[i];
      if (axis < 0) continue;
      const int64_t tile = value_of(array.tiles[i], 1, scope);
      const int64_t tiles = std::clamp<int64_t>((tensor->shape[i] + tile - 1) / tile, 1, 0xFFFF);
      grid[axis] = fitted[axis] ? std::min(grid[axis], tiles) : tiles;
      fitted[axis] = true;
    }
  }
  return grid;
}

}  // namespace tilescope::frontend
