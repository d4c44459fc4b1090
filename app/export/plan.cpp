#include "app/export/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "app/export/assumptions.h"
#include "app/export/launch_formulas.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/toolchain/scan.h"
#include "core/abi.h"
#include "core/file.h"
#include "core/tensor.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

using Entry = WrittenLaunch::Entry;
using Variables = std::map<std::string, bool>;

constexpr size_t kTensorMapBytes = 128;
constexpr int kDescriptorAlignment = 16;
constexpr int64_t kWidestVector = 16;
constexpr int64_t kLargestBlock = 1024;
constexpr int64_t kNarrowSpan = int64_t{1} << 31;

[[noreturn]] void refuse(const std::string& message) { throw InputError("unsupported", message); }

const TensorSpec& spec_of(const Entry& tensor) { return std::get<TensorSpec>(tensor.value.data); }

/// The parameters, with each structure's members in its place.
Abi flattened(const Abi& abi) {
  Abi flat;
  for (const AbiParameter& parameter : abi) {
    const Abi own = is_structure(parameter) ? parameter.table : Abi{parameter};
    flat.insert(flat.end(), own.begin(), own.end());
  }
  return flat;
}

/// Launchers have no types for the narrow floats, or for the upper half of a u64.
bool can_vary(const AbiParameter& parameter) {
  if (parameter.pointer || parameter.tensor_map || parameter.scratch) return false;
  if (is_float(parameter.dtype)) return byte_size(parameter.dtype) >= 4;
  return parameter.dtype != DType::U64 || parameter.bits <= INT64_MAX;
}

Names variables_in(const std::vector<Formula>& formulas) {
  Names names;
  for (const Formula& formula : formulas) names.insert(formula.variables.begin(), formula.variables.end());
  return names;
}

/// Every plain number that the kernel is passed or that [let] names, and every stride that the file leaves unsaid.
Variables candidates(const Report& report, WrittenLaunch& written) {
  Variables found;
  if (!written.doubt().empty()) return found;
  Identifiers unused;
  LaunchFormulas formulas(written, {}, unused);
  const Abi abi = flattened(report.abi);
  for (const Entry& entry : written.entries()) {
    if (const auto* tensor = std::get_if<TensorSpec>(&entry.value.data)) {
      const bool is_dense = entry.node != nullptr && entry.node->find("shape") && !entry.node->find("strides");
      for (size_t axis = 0; is_dense && axis + 1 < tensor->shape.size(); ++axis) {
        found[stride_variable(entry.name, axis)] = false;
      }
    } else if (formulas.is_plain(entry)) {
      const auto passed = std::ranges::find(abi, entry.name, &AbiParameter::name);
      const bool is_number = frontend::to_python(entry.value, entry.name).as_number().has_value();
      if (passed != abi.end() && can_vary(*passed) && is_number) found[entry.name] = is_float(passed->dtype);
      const bool is_let = written.file().lets.find(entry.name) != nullptr;
      if (is_let && std::holds_alternative<int64_t>(entry.value.data)) found[entry.name] = false;
    }
  }
  // A template's arguments may be names of the launch.
  const std::string instance = report.kernel + " " + (written.file().kernel ? written.file().kernel->text : "");
  if (const size_t open = instance.find('<'); open != std::string::npos) {
    std::string words = instance.substr(open) + " ";
    std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
    std::erase_if(found, [&](const auto& variable) { return is_listed(words, variable.first); });
  }
  return found;
}

/// One attempt at a plan in which all of `variables` vary. Throws MustFix for those that cannot.
class Planner {
 public:
  Planner(const Report& report, const Assumptions& assumptions, WrittenLaunch& written, const Variables& variables)
      : report_(report),
        assumptions_(assumptions),
        written_(written),
        variables_(variables),
        abi_(flattened(report.abi)),
        formulas_(written, variables, identifiers_) {
    // The kernel's own names come first, so that it is others that give way.
    for (const Entry& entry : written.entries()) identifiers_.of(entry.name);
  }

  Plan plan(bool fixed_sizes) {
    for (const AbiParameter& parameter : report_.abi) {
      std::vector<Field>& fields = plan_.kernel_parameters.emplace_back();
      for (const AbiParameter& member : flattened({parameter})) fields.push_back(field_for(member));
    }
    hold_constants();
    read_extents();
    check_variables(fixed_sizes);
    check_strides();
    read_sizes();
    list_parameters();
    keep_covered();
    keep_inside();
    keep_offsets_narrow();
    keep_apart();
    return std::move(plan_);
  }

  /// The tensors that are only taken to be written.
  const std::vector<std::string>& presumed_written() const { return presumed_written_; }

 private:
  void fix(Names names, const std::string& why = {}) const {
    if (!names.empty()) throw MustFix(std::move(names), why);
  }

  const Entry& tensor_named(const std::string& name) {
    const Entry* entry = written_.find(name);
    const Entry* tensor = entry != nullptr ? formulas_.tensor_behind(*entry) : nullptr;
    if (tensor == nullptr) throw InputError("abi", "'" + name + "' is not a tensor of the launch; compile it again");
    return *tensor;
  }

  size_t use_tensor(const AbiParameter& parameter, int alignment) {
    const Entry& entry = tensor_named(parameter.tensor);
    const size_t index = std::ranges::find(plan_.tensors, entry.name, &TensorParameter::name) - plan_.tensors.begin();
    if (index == plan_.tensors.size()) {
      plan_.tensors.push_back({entry.name, identifiers_.of(entry.name), spec_of(entry).dtype, formulas_.shape_of(entry),
                               formulas_.strides_of(entry), byte_size(spec_of(entry).dtype)});
    }
    TensorParameter& tensor = plan_.tensors[index];
    tensor.alignment = std::lcm(tensor.alignment, alignment);
    const std::optional<Role> role = spec_of(entry).role;
    tensor.is_written |= role && role != Role::In;
    tensor.is_written |= assumptions_.written && assumptions_.written->contains(parameter.tensor);
    if (!role && !assumptions_.written && !std::exchange(tensor.is_written, true)) {
      presumed_written_.push_back(entry.name);
    }
    return index;
  }

  int64_t divisor_of(const AbiParameter& parameter) const {
    const auto found = assumptions_.divisors.find(parameter.name);
    return found != assumptions_.divisors.end() ? found->second : 1;
  }

  Field field_for(const AbiParameter& parameter) {
    if (parameter.scratch) return {.kind = Field::Kind::Scratch, .scratch = *parameter.scratch};
    if (!parameter.table.empty()) {
      refuse("'" + parameter.name +
             "' is a list of arrays, which reaches the kernel as a table in GPU memory that a launcher cannot make; "
             "pass the arrays one by one");
    }
    if (parameter.tensor_map) return tensor_map_for(parameter);
    if (parameter.pointer && !parameter.tensor.empty()) {
      const Entry* entry = written_.find(parameter.name);
      if (entry != nullptr && std::holds_alternative<DescriptorSpec>(entry->value.data))
        use_described_tensor(parameter);
      return {.kind = Field::Kind::Address, .tensor = use_tensor(parameter, static_cast<int>(divisor_of(parameter)))};
    }
    Field bits{.dtype = parameter.pointer ? DType::U64 : parameter.dtype, .bits = parameter.bits};
    const std::optional<Formula> number = number_for(parameter.name);
    if (!number || number->variables.empty()) return bits;
    if (assumptions_.constants.contains(parameter.name)) {
      require_equal(parameter.name, *number, wrap_integer(parameter.dtype, static_cast<int64_t>(parameter.bits)));
      return bits;
    }
    if (!can_vary(parameter) || (number->is_real && !is_float(parameter.dtype))) fix(number->variables);
    if (!is_float(parameter.dtype)) require_integer(parameter, *number);
    passed_.insert(number->variables.begin(), number->variables.end());
    return {.kind = Field::Kind::Number, .dtype = parameter.dtype, .number = *number};
  }

  std::optional<Formula> number_for(const std::string& name) {
    if (const Entry* entry = written_.find(name); entry != nullptr && entry->is_argument) {
      return formulas_.variables_of(*entry).empty() ? std::nullopt : std::optional(formulas_.value_of(*entry));
    }
    const std::optional<ArrayPart> part = array_part(name);
    if (!part) return std::nullopt;
    const Entry& tensor = tensor_named(part->owner);
    const std::vector<Formula> all = part->is_stride ? formulas_.strides_of(tensor) : formulas_.shape_of(tensor);
    return part->axis < all.size() ? std::optional(all[part->axis]) : std::nullopt;
  }

  /// A descriptor has these rules whether or not the target makes a tensor map of it.
  size_t use_described_tensor(const AbiParameter& parameter) {
    const size_t index = use_tensor(parameter, kDescriptorAlignment);
    const TensorParameter& tensor = plan_.tensors[index];
    const int multiple = kDescriptorAlignment / byte_size(tensor.dtype);
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      const std::string stride = stride_variable(tensor.name, axis);
      if (axis + 1 == tensor.shape.size()) {
        require_equal(stride, tensor.strides[axis], 1);
      } else {
        require({Condition::Kind::MultipleOf, stride, tensor.strides[axis], multiple});
      }
    }
    return index;
  }

  Field tensor_map_for(const AbiParameter& parameter) {
    const size_t index = use_described_tensor(parameter);
    const TensorParameter& tensor = plan_.tensors[index];
    // Those from 13 on count half bytes.
    if (parameter.tensor_map->data_type > 12 || tensor.shape.empty() || tensor.shape.size() > 5 ||
        tensor.shape.size() != parameter.tensor_map->box.size()) {
      refuse("a launcher cannot make the kind of tensor map that '" + parameter.name + "' needs");
    }
    passed_.merge(variables_in(tensor.shape));
    passed_.merge(variables_in(tensor.strides));
    return {.kind = Field::Kind::TensorMap, .tensor = index, .map = *parameter.tensor_map};
  }

  void require(Condition condition) {
    if (condition.value.variables.empty() || (condition.kind == Condition::Kind::MultipleOf && condition.first == 1)) {
      return;
    }
    const bool is_known = std::ranges::any_of(plan_.conditions, [&](const Condition& known) {
      return known.kind == condition.kind && known.value.python == condition.value.python &&
             known.first == condition.first && known.last == condition.last;
    });
    if (condition.subject != condition.value.python) condition.subject += " = " + condition.value.python;
    if (!condition.value.variable.empty()) condition.subject = condition.value.python;
    if (!is_known) plan_.conditions.push_back(std::move(condition));
  }

  void require_equal(const std::string& subject, const Formula& value, int64_t expected) {
    if (!value.variable.empty() || value.is_real) fix(value.variables);
    require({Condition::Kind::Equals, subject, value, expected});
  }

  void require_integer(const AbiParameter& parameter, const Formula& value) {
    require({Condition::Kind::MultipleOf, parameter.name, value, divisor_of(parameter)});
    const bool is_signed = is_signed_integer(parameter.dtype);
    const int magnitude = std::min(bit_width(parameter.dtype) - (is_signed ? 1 : 0), 63);
    const auto highest = static_cast<int64_t>((uint64_t{1} << magnitude) - 1);
    const bool was_negative = wrap_integer(parameter.dtype, static_cast<int64_t>(parameter.bits)) < 0;
    const bool may_be_negative = is_signed && (was_negative || !assumptions_.keeps_signs);
    if (may_be_negative && highest == INT64_MAX) return;
    require({Condition::Kind::Within, parameter.name, value, may_be_negative ? -highest - 1 : 0, highest});
  }

  bool is_passed(const std::string& name) const { return std::ranges::count(abi_, name, &AbiParameter::name) > 0; }

  /// Whatever the kernel is not passed was compiled into it.
  void hold_constants() {
    const frontend::LaunchFile& file = written_.file();
    for (const Entry& entry : written_.entries()) {
      const auto& data = entry.value.data;
      const bool is_let = file.lets.find(entry.name.substr(0, entry.name.find('.'))) != nullptr;
      if (const frontend::Node* dtype = entry.node != nullptr ? entry.node->find("dtype") : nullptr;
          dtype != nullptr && !parse_dtype(trim(dtype->text))) {
        fix(formulas_.variables_of(*dtype), "the dtype of '" + entry.name + "' depends on it");
      }
      if (std::holds_alternative<DescriptorSpec>(data)) {
        fix(formulas_.variables_of(entry), "the block of '" + entry.name + "' depends on it");
      }
      if (is_let || std::holds_alternative<LaunchValue::Tuple>(data)) continue;
      if (const Entry* tensor = formulas_.tensor_behind(entry)) {
        if (report_.launch->language == Language::CuTile) hold_array(entry.name, *tensor);
      } else if (!entry.is_argument || !is_passed(entry.name)) {
        hold(entry);
      }
    }
  }

  void hold(const Entry& constant) {
    const Names used = formulas_.variables_of(constant);
    if (used.empty()) return;
    const python::Value value = frontend::to_python(constant.value, constant.name);
    if (!value.as_integer()) fix(used, "the constant '" + constant.name + "' depends on it");
    require_equal(constant.name, formulas_.value_of(constant), static_cast<int64_t>(*value.as_integer()));
  }

  void hold_array(const std::string& name, const Entry& tensor) {
    const TensorSpec& spec = spec_of(tensor);
    for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
      const std::string extent = fmt::format("{}.shape.{}", name, axis);
      const std::string stride = stride_variable(name, axis);
      if (!is_passed(extent)) require_equal(extent, formulas_.shape_of(tensor)[axis], spec.shape[axis]);
      if (!is_passed(stride)) require_equal(stride, formulas_.strides_of(tensor)[axis], spec.strides[axis]);
    }
  }

  /// The grid, the block and the shared memory.
  void read_extents() {
    const frontend::LaunchFile& file = written_.file();
    const auto varying = [&](const std::optional<frontend::Node>& node) {
      return node && !formulas_.variables_of(*node).empty() ? formulas_.values_of(*node) : std::vector<Formula>{};
    };
    const std::vector<Formula> grid = varying(file.grid);
    const std::vector<Formula> block = varying(file.block);
    const std::vector<Formula> shared = varying(file.shared_bytes);
    for (size_t axis = 0; axis < plan_.grid.size(); ++axis) {
      plan_.grid[axis] = axis < grid.size() ? grid[axis] : integer_formula(report_.launch->grid[axis]);
      if (axis < block.size()) require_equal("block", block[axis], report_.launch->block.value()[axis]);
    }
    plan_.shared_bytes = shared.empty() ? integer_formula(report_.binary->dynamic_shared_bytes) : shared.front();
    in_grid_ = variables_in(grid);
    passed_.merge(variables_in(grid));
    passed_.merge(variables_in(shared));
  }

  /// A size may vary only if the launch file shows how both the tensors and the launch follow it.
  void check_variables(bool fixed_sizes) {
    Names in_layouts;
    for (const TensorParameter& tensor : plan_.tensors) {
      in_shapes_.merge(variables_in(tensor.shape));
      in_layouts.merge(variables_in(tensor.shape));
      in_layouts.merge(variables_in(tensor.strides));
    }
    if (fixed_sizes) fix(in_layouts);
    for (const std::string& name : in_grid_) {
      if (in_layouts.contains(name)) continue;
      fix({name}, written_.find(name) && written_.find(name)->is_argument ? "no tensor's shape follows it" : "");
    }
    if (in_grid_.empty()) fix(in_shapes_, "the grid follows no size");
    for (const auto& [name, is_real] : variables_) {
      const Entry* entry = written_.find(name);
      if (in_layouts.contains(name) ? is_real || !passed_.contains(name) : entry == nullptr || !entry->is_argument) {
        fix({name}, in_shapes_.contains(name) ? "neither the grid nor an argument follows it" : "");
      }
    }
  }

  /// A kernel that takes plain pointers may use one tensor's stride for another. So strides vary only if it is passed
  /// every one of theirs.
  void check_strides() {
    Names told;
    for (const std::vector<Field>& fields : plan_.kernel_parameters) {
      for (const Field& field : fields) told.insert(field.number.variable);
    }
    Names open;
    bool has_untold = false;
    for (const AbiParameter& parameter : abi_) {
      if (parameter.tensor.empty()) continue;
      const bool is_plain = parameter.pointer && !is_passed(parameter.name + ".shape.0");
      const Entry& tensor = tensor_named(parameter.tensor);
      for (size_t axis = 0; axis + 1 < spec_of(tensor).shape.size(); ++axis) {
        const std::string stride = stride_variable(tensor.name, axis);
        if (variables_.contains(stride)) open.insert(stride);
        has_untold = has_untold || (is_plain && !told.contains(stride));
      }
    }
    if (has_untold) fix(open);
  }

  void read_sizes() {
    for (const bool is_stride : {false, true}) {
      for (size_t index = 0; index < plan_.tensors.size(); ++index) {
        TensorParameter& tensor = plan_.tensors[index];
        for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
          const std::string& name = (is_stride ? tensor.strides : tensor.shape)[axis].variable;
          if (name.empty() || !read_.insert(name).second) continue;
          plan_.sizes.push_back({identifiers_.of(name), index, axis, is_stride});
          const bool matters = tensor.is_written || report_.launch->language == Language::CuTile;
          tensor.needs_distinct_elements |=
              is_stride && matters && !Tensor{{tensor.name, spec_of(*written_.find(tensor.name))}}.may_overlap();
        }
      }
    }
  }

  void list_parameters() {
    Names listed;
    for (const Entry& entry : written_.entries()) {
      const Entry* tensor = formulas_.tensor_behind(entry);
      if (tensor == nullptr) {
        list_number(entry);
      } else if (std::ranges::count(plan_.tensors, tensor->name, &TensorParameter::name) > 0 &&
                 listed.insert(tensor->name).second) {
        plan_.parameters.push_back({Parameter::Kind::Tensor, tensor->name, identifiers_.of(tensor->name)});
      }
    }
  }

  void list_number(const Entry& entry) {
    const bool is_variable = variables_.contains(entry.name);
    const bool is_given = is_variable && !read_.contains(entry.name);
    if (std::holds_alternative<LaunchValue::Tuple>(entry.value.data) || (!entry.is_argument && !is_given)) return;
    const bool is_constant = formulas_.variables_of(entry).empty();
    if (is_constant || !is_passed(entry.name)) {
      if (entry.is_argument) plan_.constants.push_back(entry.name + " = " + as_setting(spell(entry.value)));
    }
    const python::Value value = frontend::to_python(entry.value, entry.name);
    if (!value.as_number() || value.as_integer().value_or(0) > INT64_MAX) return;
    const Formula formula = formulas_.value_of(entry);
    using enum Parameter::Kind;
    plan_.parameters.push_back({formula.is_real    ? Real
                                : value.is<bool>() ? Flag
                                                   : Integer,
                                entry.name, identifiers_.of(entry.name),
                                is_given ? std::nullopt : std::optional(formula)});
  }

  /// In the launch, of a number that `number_for` has a formula for.
  int64_t launch_value(const std::string& name) {
    if (const Entry* entry = written_.find(name)) {
      return static_cast<int64_t>(frontend::to_python(entry->value, name).as_integer().value_or(0));
    }
    const ArrayPart part = array_part(name).value();
    const TensorSpec& spec = spec_of(tensor_named(part.owner));
    return (part.is_stride ? spec.strides : spec.shape).at(part.axis);
  }

  /// A kernel that was right for the launch may leave out the end of a longer tensor, or overrun a ragged one.
  void keep_covered() {
    const Names masked = assumptions_.sizes ? keep_to_tile_ir(*assumptions_.sizes) : Names{};
    if (!assumptions_.sizes) keep_to_launch();
    for (const auto& [dividend, divisor, rounds_up] : formulas_.exact_divisions()) {
      if (rounds_up && std::ranges::includes(masked, dividend.variables)) continue;
      require({Condition::Kind::MultipleOf, dividend.python, dividend, divisor});
    }
  }

  /// Gives the variables that cut tiles short.
  Names keep_to_tile_ir(const std::map<std::string, SizeUse>& uses) {
    std::map<std::string, Formula> numbers;
    Names masked;
    Names followed = in_grid_;
    for (const auto& [name, use] : uses) {
      const std::optional<Formula> number = number_for(name);
      if (!number || number->is_real) continue;
      numbers[name] = *number;
      if (use.masks) masked.insert(number->variables.begin(), number->variables.end());
      const bool fits_tile = use.reach && launch_value(name) <= use.reach;
      if (fits_tile) require({Condition::Kind::AtMost, name, *number, *use.reach});
      if (fits_tile || use.is_unbounded) followed.insert(number->variables.begin(), number->variables.end());
    }
    for (const auto& [name, number] : numbers) {
      const SizeUse& use = uses.at(name);
      std::set<int64_t> tiles = use.unpadded_tiles;
      if (!std::ranges::includes(masked, number.variables)) tiles.insert(use.steps.begin(), use.steps.end());
      for (const int64_t tile : tiles) {
        if (launch_value(name) % tile == 0) require({Condition::Kind::MultipleOf, name, number, tile});
      }
    }
    for (const std::string& name : in_shapes_) {
      if (followed.contains(name)) continue;
      if (!masked.contains(name)) fix({name}, "no mask, loop or axis of the grid follows it");
      require_no_larger(name);
    }
    return masked;
  }

  /// With no tile IR, a size may be meant to fit one block, or to be read in vectors.
  void keep_to_launch() {
    for (const std::string& name : in_shapes_) {
      const bool is_tiled = in_grid_.contains(name);
      if (!is_tiled) require_no_larger(name);
      if (is_tiled && !is_passed(name)) continue;
      require({Condition::Kind::MultipleOf, name, formulas_.value_of(*written_.find(name)),
               std::gcd(launch_value(name), is_tiled ? kWidestVector : kLargestBlock)});
    }
  }

  /// A size cannot grow if the kernel goes with it through a tensor whose shape does not.
  void keep_inside() {
    for (const Sweep& sweep : assumptions_.sweeps) {
      const Names own = variables_in(formulas_.shape_of(tensor_named(sweep.tensor)));
      std::vector<Names> counts;
      for (const size_t axis : sweep.grid_axes) counts.push_back(plan_.grid.at(axis).variables);
      std::vector<Formula> bounds;
      for (const std::string& name : sweep.loop_bounds) bounds.push_back(number_for(name).value_or(Formula{}));
      counts.push_back(variables_in(bounds));
      for (const Names& count : counts) {
        if (std::ranges::find_first_of(count, own) != count.end()) continue;
        for (const std::string& name : count) {
          if (in_shapes_.contains(name)) require_no_larger(name);
        }
      }
    }
  }

  void require_no_larger(const std::string& size) {
    require({Condition::Kind::AtMost, size, formulas_.value_of(*written_.find(size)), launch_value(size)});
  }

  void keep_offsets_narrow() {
    if (!assumptions_.has_narrow_offsets) return;
    for (const TensorParameter& tensor : plan_.tensors) {
      const TensorSpec& spec = spec_of(*written_.find(tensor.name));
      for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
        if (std::abs(spec.strides[axis]) > kNarrowSpan / std::max<int64_t>(spec.shape[axis], 1)) continue;
        require({Condition::Kind::Within, "the span of " + tensor.identifier,
                 product_of({tensor.shape[axis], tensor.strides[axis]}), -kNarrowSpan, kNarrowSpan});
      }
    }
  }

  /// Compilers reorder the accesses to tensors that share no storage in the launch.
  void keep_apart() {
    const auto storage_of = [&](const TensorParameter& tensor) {
      const std::string& owner = spec_of(*written_.find(tensor.name)).view_of;
      return owner.empty() ? tensor.name : owner;
    };
    for (size_t i = 0; i < plan_.tensors.size(); ++i) {
      for (size_t j = i + 1; j < plan_.tensors.size(); ++j) {
        const TensorParameter& first = plan_.tensors[i];
        const TensorParameter& second = plan_.tensors[j];
        if ((first.is_written || second.is_written) && storage_of(first) != storage_of(second)) {
          plan_.apart.emplace_back(i, j);
        }
      }
    }
  }

  const Report& report_;
  const Assumptions& assumptions_;
  WrittenLaunch& written_;
  const Variables& variables_;
  const Abi abi_;
  Identifiers identifiers_;
  LaunchFormulas formulas_;
  Plan plan_;
  Names passed_;  ///< The variables that the kernel or its launch can see.
  Names in_shapes_;
  Names in_grid_;
  Names read_;  ///< Those that come from a tensor.
  std::vector<std::string> presumed_written_;
};

void check_build(const Report& report) {
  const auto note = std::ranges::find(report.diagnostics, "no-launch", &Diagnostic::code);
  if (note != report.diagnostics.end()) throw InputError("no-launch", note->message, note->position);
  if (!report.launch || !report.binary) {
    throw InputError("report", "this report holds no binary; save one with `tilescope compile FILE -o report.json`");
  }
  const std::vector<NamedTensor> tensors = tensors_of(*report.launch);
  const Abi abi = flattened(report.abi);
  for (const NamedTensor& owner : tensors) {
    if (!owner.spec.role || std::ranges::count(abi, owner.name, &AbiParameter::tensor) > 0) continue;
    for (const NamedTensor& view : tensors) {
      if (view.spec.view_of != owner.name || std::ranges::count(abi, view.name, &AbiParameter::tensor) == 0) continue;
      refuse(
          fmt::format("the kernel may reach all of '{0}' through '{1}', which a launcher can neither check nor "
                      "declare; widen '{1}' to what the kernel uses, and take the role off '{0}'",
                      owner.name, view.name));
    }
  }
}

void describe_build(const Report& report, Plan& plan) {
  plan.kernel = report.kernel;
  plan.origin = file_name_of(report.source_file) + (report.toolchain.empty() ? "" : ", built by " + report.toolchain);
  plan.binary = *report.binary;
  plan.sm = toolchain::number_after(plan.binary.arch, "sm_").value_or(0);
  plan.runs_on_later_minors = !plan.binary.arch.ends_with('a');
  if (plan.sm == 0) throw InputError("report", "the binary does not say which GPU it is for; compile it again");
}

}  // namespace

size_t Field::bytes() const {
  if (kind == Kind::TensorMap) return kTensorMapBytes;
  return kind == Kind::Bits || kind == Kind::Number ? byte_size(dtype) : sizeof(uint64_t);
}

Plan plan_launcher(const Report& report, const PlanOptions& options, std::vector<Diagnostic>& notes) {
  check_build(report);
  const Assumptions assumptions = assumptions_of(report);
  WrittenLaunch written(report, options.settings);
  if (!written.doubt().empty() && !options.fixed_sizes) {
    notes.push_back({Severity::Note, "fixed-size", "every size and number is fixed, because " + written.doubt()});
  }
  Variables variables = options.exact ? Variables{} : candidates(report, written);
  while (true) {
    try {
      Planner planner(report, assumptions, written, variables);
      Plan plan = planner.plan(options.fixed_sizes);
      plan.name = options.name;
      describe_build(report, plan);
      if (!planner.presumed_written().empty()) {
        notes.push_back({Severity::Note, "presumed-written",
                         "nothing shows that the kernel only reads " + join(planner.presumed_written(), ", ") +
                             ", so each counts as written; give the inputs role = \"in\""});
      }
      return plan;
    } catch (MustFix& fix) {
      check(!variables.empty(), "a launcher cannot be made even for fixed sizes");
      const size_t before = variables.size();
      for (const std::string& name : fix.variables) {
        const Entry* entry = written.find(name);
        if (variables.erase(name) == 0 || entry == nullptr || fix.why.empty() || options.fixed_sizes) continue;
        const SourcePosition place = entry->node->origin.empty() ? entry->node->position : SourcePosition{};
        notes.push_back({Severity::Note, "fixed-size",
                         fmt::format("{} is fixed at {}, because {}", name, spell(entry->value), fix.why), place});
      }
      if (variables.size() == before) variables.clear();
    }
  }
}

}  // namespace tilescope::exporting
