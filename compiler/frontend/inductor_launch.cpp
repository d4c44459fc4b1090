#include "compiler/frontend/inductor_launch.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "compiler/frontend/inductor_call.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/frontend/triton/inductor_meta.h"
#include "compiler/python/operations.h"

namespace tilescope::frontend {
namespace {

namespace ast = python::ast;
using python::Value;
using triton::entry_of;
using triton::InductorMeta;
using Grid = std::array<int64_t, 3>;

constexpr int64_t kMaxRows = 0xFFFF;
constexpr int64_t kMaxSize = int64_t{1} << 40;

int64_t cdiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

std::optional<int64_t> size_of(const std::optional<Value>& value) {
  const auto integer = value ? value->as_integer() : std::nullopt;
  return integer && *integer > 0 && *integer <= kMaxSize ? std::optional(static_cast<int64_t>(*integer)) : std::nullopt;
}

std::optional<int64_t> size_in(LaunchScope& scope, const std::string& name) {
  const NamedValue* found = scope.find(name);
  return found == nullptr ? std::nullopt : size_of(to_python(found->value, name));
}

python::Values items_of(const std::optional<Value>& list) {
  return list && list->items() != nullptr ? *list->items() : python::Values{};
}

/// "x" for XBLOCK and "r0_" for R0_BLOCK, as in `xnumel` and `r0_numel`.
std::string axis_of(std::string block) {
  block.resize(block.size() - std::string_view("BLOCK").size());
  std::ranges::transform(block, block.begin(), [](unsigned char c) { return std::tolower(c); });
  return block;
}

/// The grid of a generated kernel: a program for each block of each axis that is not reduced.
std::optional<Grid> tiled_grid(const std::string& heuristic, LaunchScope& scope) {
  const auto tiles = [&](const std::string& axis, const std::string& block) {
    return cdiv(size_in(scope, axis + "numel").value_or(1), size_in(scope, block).value_or(1));
  };
  if (!size_in(scope, "xnumel")) return std::nullopt;
  if (heuristic == "split_scan") return Grid{tiles("r", "RBLOCK") * tiles("r0_", "R0_BLOCK"), tiles("x", ""), 1};
  if (const auto parts = size_in(scope, "RSPLIT")) return Grid{*parts, tiles("x", "XBLOCK"), 1};
  const int64_t rows = tiles("y", "YBLOCK");
  if (size_in(scope, "znumel")) return Grid{tiles("x", "XBLOCK"), rows, tiles("z", "ZBLOCK")};
  const int64_t layers = cdiv(rows, kMaxRows);
  return Grid{tiles("x", "XBLOCK"), cdiv(rows, layers), layers};
}

/// The grid of several kernels in one, whose programs follow each other.
std::optional<Grid> combined_grid(const Value& parts, LaunchScope& scope) {
  const int64_t block =
      size_in(scope, "XBLOCK").value_or(size_of(entry_of(entry_of(parts, "default_config"), "XBLOCK")).value_or(1));
  int64_t programs = 0;
  for (int64_t i = 0; i < size_of(entry_of(parts, "num_kernels")).value_or(0); ++i) {
    const std::string part = std::to_string(i);
    std::optional<int64_t> size = size_of(entry_of(parts, "xnumel_" + part));
    if (!size) size = size_in(scope, "xnumel_" + part);
    if (!size || entry_of(parts, "ynumel_" + part)) return std::nullopt;
    programs += size_of(entry_of(parts, "no_x_dim_" + part)) ? *size : cdiv(*size, block);
  }
  return programs > 0 ? std::optional(Grid{programs, 1, 1}) : std::nullopt;
}

class Reader {
 public:
  Reader(const python::NamedFunction& kernel, InductorMeta meta, python::Evaluator& evaluator, python::Module& file)
      : function_(kernel.function()),
        parameters_(function_.definition->parameters),
        meta_(std::move(meta)),
        evaluator_(evaluator),
        call_(read_inductor_call(kernel.name, evaluator, file).value_or(InductorCall{.position = meta_.position})) {}

  InductorLaunch read() {
    read_configurations();
    match_arguments();
    for (size_t i = 0; i < parameters_.size(); ++i) read_parameter(i);
    for (const char* option : {"num_warps", "num_stages", "enable_fp_fusion"}) {
      if (const std::optional<Value> value = meta_.find(option)) state(option, *value);
    }
    choose_blocks();
    read_grid();
    std::erase_if(launch_.likely, [&](const auto& entry) { return launch_.stated.contains(entry.first); });
    return std::move(launch_);
  }

 private:
  bool has_parameter(const std::string& name) const {
    return std::ranges::count(parameters_, name, &ast::Parameter::name) > 0;
  }

  void state(const std::string& name, const Value& value) {
    try {
      launch_.stated.try_emplace(name, Fallback::fixed(from_python(value), meta_.position));
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): no launch can hold it, so it is left to be guessed
    }
  }

  void suppose(const std::string& name, const LaunchValue& value) {
    launch_.likely.try_emplace(name, NamedValue{name, value, meta_.position});
  }

  /// Of a kernel that the user wrote.
  void read_configurations() {
    python::Values configurations =
        meta_.heuristic == "user_autotune" ? items_of(meta_.find("configs")) : python::Values{};
    if (meta_.heuristic == "fixed_config") configurations = {meta_.find("config").value_or(Value())};
    if (configurations.empty() || !configurations[0].is<python::Dict>()) return;
    for (const auto& [key, value] : configurations[0].as<python::Dict>().items) {
      const std::string name = python::str(key);
      if (!value.as_number() || (!has_parameter(name) && name != "num_warps" && name != "num_stages")) continue;
      suppose(name, from_python(value));
      if (configurations.size() == 1) state(name, value);
    }
  }

  /// Releases differ in which constants they pass, so the number of arguments decides.
  void match_arguments() {
    const python::Values extras = items_of(meta_.find("extra_launcher_args"));
    for (int omitted = 0; omitted < 4; ++omitted) {
      std::vector<std::string> names;
      for (size_t i = 0; i < parameters_.size(); ++i) {
        const std::string& name = parameters_[i]->name;
        const bool skipped = (omitted > 0 && launch_.likely.contains(name)) ||
                             (omitted > 1 && python::is_constexpr(function_, *parameters_[i])) ||
                             (omitted > 2 && meta_.parameters[i].constant);
        if (!skipped && !call_.keywords.contains(name)) names.push_back(name);
      }
      for (const Value& extra : extras) names.push_back(python::str(extra));
      if (names.size() != call_.positional.size()) continue;
      for (size_t i = 0; i < names.size(); ++i) call_.keywords[names[i]] = call_.positional[i];
      return;
    }
  }

  /// A size that was known when the kernel was written is assigned in its body.
  std::optional<int64_t> static_size(const std::string& name) const {
    for (const python::Node* statement : function_.definition->body) {
      const auto* assign = statement->get_if<ast::Assign>();
      if (assign == nullptr || python::dotted_name(*assign->targets[0]) != name) continue;
      const auto* number = assign->value->get_if<ast::Constant>();
      return number == nullptr ? std::nullopt : size_of(number->integer);
    }
    return std::nullopt;
  }

  /// A power of two that the size along an axis does not exceed.
  std::optional<int64_t> size_hint(const std::string& axis) const {
    const std::optional<Value> hints = meta_.find("size_hints");
    size_t index = 0;
    for (const ast::Parameter* parameter : parameters_) {
      if (parameter->name == axis + "numel" && index < items_of(hints).size()) return size_of(items_of(hints)[index]);
      index += parameter->name.ends_with("numel") ? 1 : 0;
    }
    return size_of(entry_of(hints, axis));
  }

  void read_tensor(const std::string& name, DType dtype, const InductorCall::Argument& given) {
    const auto* passed = given ? std::get_if<TensorSpec>(&given->data) : nullptr;
    if (passed == nullptr) {
      launch_.dtypes[name] = dtype;
      return;
    }
    TensorSpec tensor{dtype, passed->shape, passed->strides, passed->offset};
    tensor.partial = std::ranges::any_of(items_of(meta_.find("mutated_arg_names")),
                                         [&](const Value& mutated) { return python::str(mutated) == name; });
    // Other views of one buffer are the parts of a concatenation, which do not overlap.
    const auto same = std::ranges::find(buffers_, *passed, &decltype(buffers_)::value_type::first);
    if (same != buffers_.end()) tensor.view_of = same->second;
    buffers_.emplace_back(*passed, name);
    launch_.stated[name] = Fallback::fixed({tensor}, call_.position);
  }

  void read_parameter(size_t index) {
    const std::string& name = parameters_[index]->name;
    const InductorMeta::Parameter& listed = meta_.parameters[index];
    const InductorCall::Argument given = call_.keywords[name];
    if (listed.constant) return state(name, *listed.constant);
    if (listed.type.starts_with('*')) {
      if (const auto element = parse_dtype(listed.type.substr(1))) read_tensor(name, *element, given);
      return;
    }
    std::optional<Value> value;
    if (given && tensors_of({.args = {{name, *given}}}).empty()) value = to_python(*given, name);
    const bool is_size = name.ends_with("numel");
    if (const auto size = is_size && !value ? static_size(name) : std::nullopt) value = *size;
    const std::optional<DType> dtype = parse_dtype(listed.type);
    // Triton would narrow a small integer, and make a constant of 1.
    if (const auto size = size_of(value); size && (dtype == DType::I64 || (dtype == DType::I32 && *size == 1))) {
      launch_.stated[name] = Fallback::fixed({ScalarSpec{*dtype, static_cast<uint64_t>(*size)}}, call_.position);
    } else if (value) {
      state(name, *value);
    } else if (const auto hint = is_size ? size_hint(name.substr(0, name.rfind("numel"))) : std::nullopt) {
      suppose(name, {*hint});
    } else if (dtype && name.starts_with("ks")) {
      suppose(name, {int64_t{listed.divisible ? 16 : 8}});
    }
  }

  /// One of the configurations that Inductor tries first. Its masks assume that no block exceeds its size's hint.
  void choose_blocks() {
    std::vector<std::string> blocks;
    for (const char* block : {"XBLOCK", "YBLOCK", "ZBLOCK", "RBLOCK", "R0_BLOCK", "R1_BLOCK", "R2_BLOCK"}) {
      if (has_parameter(block)) blocks.emplace_back(block);
    }
    if (!meta_.find("size_hints")) return;
    const int64_t reduced = size_hint("r").value_or(size_hint("r0_").value_or(0));
    const std::string hint = python::type_name(meta_.find("reduction_hint").value_or(Value()));
    const bool across = hint.ends_with(".OUTER") || hint.ends_with(".OUTER_TINY");
    const bool loops = std::ranges::any_of(blocks, [](const std::string& block) { return block[0] == 'R'; });
    int64_t elements = loops || reduced == 0 ? 1 : reduced;
    for (const std::string& block : blocks) {
      const int64_t size = size_hint(axis_of(block)).value_or(1024);
      int64_t extent = blocks.size() == 1 ? std::clamp<int64_t>(size / 128, 256, 1024) : blocks.size() == 2 ? 32 : 16;
      if (reduced > 0)
        extent = block[0] == 'R' ? (across ? 8 : 2048) : loops && across ? 64 : across || reduced < 256 ? 8 : 1;
      extent = static_cast<int64_t>(
          std::bit_floor<uint64_t>(std::clamp<int64_t>(4096 / elements, 1, std::min(extent, size))));
      suppose(block, {extent});
      elements *= extent;
    }
    const int64_t warps = reduced > 0 ? std::clamp<int64_t>(elements / 128, 2, 16) : elements >= 128 ? 4 : 1;
    suppose("num_warps", {static_cast<int64_t>(std::bit_floor<uint64_t>(warps))});
    state("num_stages", 1);
  }

  /// An extent is a number, or an expression over the launcher's arguments.
  std::optional<Grid> evaluate_grid(const python::Values& extents) {
    Grid grid{1, 1, 1};
    if (extents.empty() || extents.size() > grid.size()) return std::nullopt;
    const auto argument = [&](const std::string& name) -> std::optional<Value> {
      const InductorCall::Argument& given = call_.keywords[name];
      return given ? std::optional(to_python(*given, name)) : std::nullopt;
    };
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      try {
        const python::SyntaxTree tree = python::parse_expression(python::str(extents[axis]));
        const std::optional<int64_t> extent = size_of(evaluator_.evaluate(*tree.root, argument));
        if (!extent) return std::nullopt;
        grid[axis] = *extent;
      } catch (const InputError&) {
        return std::nullopt;
      }
    }
    return grid;
  }

  void read_grid() {
    python::Values extents = items_of(meta_.find("fixed_grid"));
    if (const python::Values grids = items_of(meta_.find("precomputed_grids")); !grids.empty()) {
      extents = items_of(entry_of(grids[0], "python"));
    }
    if (const InductorCall::Argument& given = call_.keywords["grid"]) extents = items_of(to_python(*given, "grid"));
    const std::optional<Grid> fixed = evaluate_grid(extents);
    const bool sequential = python::str(meta_.find("grid_type").value_or(Value())) == "SequentialComboKernelGrid";
    const Value parts = sequential ? meta_.find("combo_grid_meta").value_or(Value()) : Value();
    launch_.grid = [fixed, parts, heuristic = meta_.heuristic](LaunchScope& scope) {
      if (fixed || heuristic == "user_autotune") return fixed;
      return parts.is_none() ? tiled_grid(heuristic, scope) : combined_grid(parts, scope);
    };
  }

  const python::Function& function_;
  const std::vector<const ast::Parameter*>& parameters_;
  InductorMeta meta_;
  python::Evaluator& evaluator_;
  InductorCall call_;
  std::vector<std::pair<TensorSpec, std::string>> buffers_;  ///< As the wrapper passes them, and to which parameter.
  InductorLaunch launch_;
};

}  // namespace

InductorLaunch read_inductor_launch(const python::NamedFunction& kernel, python::Evaluator& evaluator,
                                    python::Module& file) {
  std::optional<InductorMeta> meta = InductorMeta::read(kernel.function());
  return meta ? Reader(kernel, std::move(*meta), evaluator, file).read() : InductorLaunch{};
}

}  // namespace tilescope::frontend
