#include "compiler/frontend/launch_evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/frontend/launch_table.h"
#include "compiler/frontend/launch_value.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

using Kind = Node::Kind;

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

std::vector<NamedValue> read_args(LaunchScope& scope, const KernelSignature& kernel) {
  const std::vector<std::string> known = scope.names();
  std::vector<std::string> missing;
  for (const std::string& name : kernel.parameters) {
    if (!contains(known, name)) missing.push_back(name);
  }
  if (!missing.empty()) {
    scope.file().args.fail(fmt::format("{} needs a value for {}; add {} under [args]", kernel.name, join(missing, ", "),
                                       missing.size() == 1 ? "it" : "them"));
  }
  std::vector<NamedValue> args;
  for (const std::string& name : kernel.parameters) args.push_back(*scope.find(name));
  return args;
}

std::vector<int64_t> read_extents(const Node& node, std::string_view what, LaunchScope& scope) {
  const bool single = scope.expression(node).items() == nullptr;
  std::vector<int64_t> extents = single ? std::vector{scope.integer(node, what)} : scope.integers(node, what);
  if (extents.empty() || extents.size() > 3) {
    node.fail(fmt::format("{} has {} extents; give one to three", what, extents.size()));
  }
  return extents;
}

std::array<int, 3> read_block(const Node& node, LaunchScope& scope) {
  constexpr int kMaxThreads = 1024;
  const std::vector<int64_t> extents = read_extents(node, "block", scope);
  std::array<int, 3> block{1, 1, 1};
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const int most = axis == 2 ? 64 : kMaxThreads;
    if (extents[axis] < 1 || extents[axis] > most) {
      element_of(node, axis)
          .fail(fmt::format("axis {} of the block is {}; it must be from 1 to {}", axis, extents[axis], most));
    }
    block[axis] = static_cast<int>(extents[axis]);
  }
  const int threads = block[0] * block[1] * block[2];
  if (threads > kMaxThreads) {
    node.fail(fmt::format("the block has {} threads, and CUDA allows {}; shrink it", threads, kMaxThreads));
  }
  return block;
}

/// How much a GPU really has is checked when the kernel is built or run.
int read_shared_bytes(const Node& node, LaunchScope& scope) {
  const int64_t bytes = scope.integer(node, "shared_bytes");
  if (bytes < 0 || bytes > 1 << 24) node.fail(fmt::format("shared_bytes is {}; it must be from 0 to 16 MiB", bytes));
  return static_cast<int>(bytes);
}

std::array<int64_t, 3> read_grid(const Node& node, LaunchScope& scope) {
  const std::vector<int64_t> extents = read_extents(node, "grid", scope);
  std::array<int64_t, 3> grid{1, 1, 1};
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const Node& place = element_of(node, axis);
    const int64_t most = axis == 0 ? 0x7FFFFFFF : 0xFFFF;
    if (extents[axis] < 1) {
      const bool rounds_down = place.text.find("//") != std::string::npos;
      place.fail(fmt::format("axis {} of the grid is {}, so no program would run; make it 1 or more{}", axis,
                             extents[axis], rounds_down ? " (// rounds down, cdiv up)" : ""));
    }
    if (extents[axis] > most) {
      place.fail(fmt::format("axis {} of the grid is {}, and CUDA allows {}; {}", axis, extents[axis], most,
                             axis == 0 ? "give each program more work" : "put the long axis first"));
    }
    grid[axis] = extents[axis];
  }
  return grid;
}

std::vector<std::string> read_flags(const Node* node) {
  if (node == nullptr) return {};
  std::vector<std::string> flags;
  for (const Node& flag : node->expect(Kind::List, node->key, "a list of strings, such as [\"-O2\"]").children) {
    flags.push_back(flag.expect(Kind::String, "a flag", "a string, such as \"-O2\"").text);
  }
  return flags;
}

class OptionReader {
 public:
  OptionReader(LaunchScope& scope, const KernelSignature& kernel) : scope_(scope), kernel_(kernel) {}

  /// From [options]; else, as in Triton, from the parameter of that name, or from the source.
  const NamedValue* find(const std::string& name) {
    const LaunchFile& file = scope_.file();
    if (const Node* node = file.options.find(name)) return &scope_.entry(*node);
    if (file.language != Language::Triton) return nullptr;
    const bool unrelated = file.lets.find(name) != nullptr || file.globals.find(name) != nullptr;
    return unrelated && !contains(kernel_.parameters, name) ? nullptr : scope_.find(name);
  }

  std::optional<int> integer(const std::string& name, int low, int high, bool power_of_two) {
    const NamedValue* found = find(name);
    if (found == nullptr || std::holds_alternative<std::monostate>(found->value.data)) return std::nullopt;
    const auto* value = std::get_if<int64_t>(&found->value.data);
    if (value == nullptr || *value < low || *value > high ||
        (power_of_two && !std::has_single_bit(static_cast<uint64_t>(*value)))) {
      fail(*found, fmt::format("{} from {} to {}", power_of_two ? "a power of two" : "an integer", low, high));
    }
    return static_cast<int>(*value);
  }

  std::optional<bool> boolean(const std::string& name) {
    const NamedValue* found = find(name);
    if (found == nullptr) return std::nullopt;
    if (!std::holds_alternative<bool>(found->value.data)) fail(*found, "true or false");
    return std::get<bool>(found->value.data);
  }

 private:
  [[noreturn]] void fail(const NamedValue& option, std::string_view rule) const {
    const Node* written = scope_.file().options.find(option.name);
    const Node place = written != nullptr ? *written : Node{.position = option.position};
    place.fail(fmt::format("{} is {}; it must be {}", option.name, spell(option.value), rule));
  }

  LaunchScope& scope_;
  const KernelSignature& kernel_;
};

CompileOptions read_options(LaunchScope& scope, const KernelSignature& kernel) {
  const Node& section = scope.file().options;
  OptionReader reader(scope, kernel);
  CompileOptions options;
  options.num_warps = reader.integer("num_warps", 1, 32, true).value_or(options.num_warps);
  options.num_stages = reader.integer("num_stages", 0, 64, false).value_or(options.num_stages);
  options.num_ctas = reader.integer("num_ctas", 1, 16, true).value_or(options.num_ctas);
  options.maxnreg = reader.integer("maxnreg", 16, 256, false);
  options.enable_fp_fusion = reader.boolean("enable_fp_fusion").value_or(options.enable_fp_fusion);
  options.ptxas_flags = read_flags(section.find("ptxas_flags"));
  options.nvrtc_flags = read_flags(section.find("nvrtc_flags"));
  const std::vector<std::string> own{"num_warps",        "num_stages",  "num_ctas",   "maxnreg",
                                     "enable_fp_fusion", "ptxas_flags", "nvrtc_flags"};
  for (const Node& node : section.children) {
    // For cuTile, leaving num_ctas out does not mean 1.
    const bool is_hint = node.key == "num_ctas" && scope.file().language == Language::CuTile;
    // Nor need an installed Triton fuse by default.
    const bool is_fusion =
        node.key == "enable_fp_fusion" && scope.file().installed && scope.file().language == Language::Triton;
    if (!contains(own, node.key) || is_hint || is_fusion) options.others.push_back(scope.entry(node));
  }
  return options;
}

void read_python_reference(const Node& node, const LaunchFile& file, ReferenceSpec& reference) {
  const std::string& text = node.expect(Kind::String, "python", "\"file.py:function\"").text;
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 || trim(text.substr(colon + 1)).empty()) {
    node.fail(fmt::format("'{}' does not name a file and a function; write \"file.py:function\"", text));
  }
  reference.kind = ReferenceSpec::Kind::Python;
  reference.python_file = file.path_at(node, text.substr(0, colon));
  reference.python_function = trim(std::string_view(text).substr(colon + 1));
}

void read_file_reference(const Node& node, const LaunchFile& file, const Launch& launch, ReferenceSpec& reference) {
  node.expect(Kind::Table, "files", "a table, such as { out = \"out.npy\" }");
  if (node.children.empty()) node.fail("files is empty; name an output, as in { out = \"out.npy\" }");
  std::vector<std::string> tensors;
  for (const NamedTensor& tensor : tensors_of(launch)) tensors.push_back(tensor.name);
  reference.kind = ReferenceSpec::Kind::Files;
  for (const Node& entry : node.children) {
    if (!contains(tensors, entry.key)) {
      entry.fail_at_key(fmt::format("the launch has no tensor '{}'{}", entry.key,
                                    suggest_or_list(entry.key, tensors, "its tensors are")));
    }
    DataFile data = read_data_file(entry, file);
    reference.files.push_back({entry.key, std::move(data.path), std::move(data.key)});
  }
}

std::optional<double> read_tolerance(const Node* node, LaunchScope& scope) {
  if (node == nullptr) return std::nullopt;
  const double value = scope.number(*node, node->key);
  if (!std::isfinite(value) || value < 0)
    node->fail(fmt::format("{} is {}; it must be finite and 0 or more", node->key, value));
  return value;
}

ReferenceSpec read_reference(LaunchScope& scope, const Launch& launch) {
  const Node& section = scope.file().reference;
  section.expect_keys({"python", "arrays", "files", "toolchain", "rtol", "atol"}, "in [reference]");
  ReferenceSpec reference;
  if (!section.children.empty()) reference.position = section.position;
  const Node* chosen = nullptr;
  for (const Node& node : section.children) {
    if (node.key != "python" && node.key != "files" && node.key != "toolchain") continue;
    if (chosen != nullptr) {
      node.fail_at_key(fmt::format("[reference] has both {} and {}; keep one of the two", chosen->key, node.key));
    }
    chosen = &node;
    reference.position = node.position;
    if (node.key == "python") read_python_reference(node, scope.file(), reference);
    if (node.key == "files") read_file_reference(node, scope.file(), launch, reference);
    if (node.key == "toolchain") {
      reference.kind = ReferenceSpec::Kind::Toolchain;
      reference.toolchain = node.expect(Kind::String, "toolchain", "an id, such as \"triton@3.6.0\"").text;
      if (reference.toolchain.empty()) node.fail("toolchain is empty; give an id, such as \"triton@3.6.0\"");
    }
  }
  if (const Node* arrays = section.find("arrays")) {
    if (reference.kind != ReferenceSpec::Kind::Python) {
      arrays->fail_at_key("arrays applies only to a Python reference; remove it, or add python = \"file.py:function\"");
    }
    if (arrays->text != "numpy" && arrays->text != "torch") arrays->fail(R"(arrays must be "numpy" or "torch")");
    reference.torch_arrays = arrays->text == "torch";
  }
  reference.rtol = read_tolerance(section.find("rtol"), scope);
  reference.atol = read_tolerance(section.find("atol"), scope);
  return reference;
}

std::vector<std::string> settable_names(const LaunchFile& file, const KernelSignature& kernel) {
  std::vector<std::string> names = kernel.parameters;
  for (const std::string& name : file.lets.keys()) {
    if (!contains(file.added_lets, name)) names.push_back(name);
  }
  for (const std::string& name : file.globals.keys()) names.push_back(name);
  return names;
}

void check_tune(const LaunchFile& file, const KernelSignature& kernel) {
  std::vector<std::string> names = settable_names(file, kernel);
  const std::vector<std::string>& options = option_names(file.language);
  names.insert(names.end(), options.begin(), options.end());
  for (const std::string& name : file.options.keys()) names.push_back(name);
  for (const Node& node : file.tune.children) {
    if (!contains(names, node.key) && !contains(kernel.module_names, node.key)) {
      const std::string suggestion = suggest_nearest(node.key, names);
      node.fail_at_key(fmt::format("[tune] names '{}', which is no argument, option or other name of the launch{}",
                                   node.key, suggestion.empty() ? "; remove it" : suggestion));
    }
    if (node.expect(Kind::List, node.key, "a list of the values to try").children.empty()) {
      node.fail(fmt::format("there are no values to try for {}; list some", node.key));
    }
  }
}

/// A `--set` of a new name is a typing mistake unless something uses the name. An installed Triton may also know it as
/// an option, and says so if it does not.
void check_added_lets(LaunchScope& scope, const KernelSignature& kernel, Launch& launch) {
  const LaunchFile& file = scope.file();
  for (const std::string& name : file.added_lets) {
    if (scope.was_used(name)) continue;
    const std::vector<std::string> own = settable_names(file, kernel);
    std::vector<std::string> all = own;
    const std::vector<std::string>& options = option_names(file.language);
    all.insert(all.end(), options.begin(), options.end());
    all.emplace_back("grid");
    if (!is_tile_language(file.language)) all.insert(all.end(), {"block", "shared_bytes"});
    all.insert(all.end(), kernel.module_names.begin(), kernel.module_names.end());
    std::string cure = suggest_nearest(name, all);
    if (cure.empty() && file.installed && file.language == Language::Triton) {
      launch.options.others.push_back(scope.entry(*file.lets.find(name)));
      std::erase_if(launch.lets, [&](const NamedValue& let) { return let.name == name; });
      continue;
    }
    if (cure.empty()) {
      cure = fmt::format("; set an option, {}, or one of {}",
                         is_tile_language(file.language) ? "a module-level name" : "grid, block", join(own, ", "));
    }
    file.lets.find(name)->fail(fmt::format("the launch has no name '{}'{}", name, cure), "usage");
  }
}

void check_options(const LaunchFile& file) {
  for (const std::optional<Node>& node : {file.block, file.shared_bytes}) {
    if (!node || !is_tile_language(file.language)) continue;
    node->fail_at_key(fmt::format("{} is for CUDA C++, PTX and cubins; remove it: {}", node->key,
                                  file.language == Language::Triton
                                      ? "a Triton kernel's threads follow from num_warps under [options], and its "
                                        "shared memory from its code"
                                      : "cuTile chooses a kernel's threads and shared memory"));
  }
  if (file.installed && file.language == Language::Triton) return;
  if (const Node* warps = file.options.find("num_warps"); warps != nullptr && !is_tile_language(file.language)) {
    warps->fail_at_key("num_warps is for Triton; give the threads above the first section, as in block = [128]");
  }
  file.options.expect_keys(option_names(file.language), "in [options]");
}

}  // namespace

void check_names(const LaunchFile& file, const KernelSignature& kernel) {
  check_options(file);
  for (const Node& node : file.args.children) {
    if (contains(kernel.parameters, node.key)) continue;
    std::vector<std::string> unset = kernel.parameters;
    std::erase_if(unset, [&](const std::string& name) { return file.args.find(name) != nullptr; });
    std::string cure = suggest_nearest(node.key, unset);
    if (cure.empty()) cure = suggest_nearest(node.key, kernel.parameters);
    if (contains(option_names(file.language), node.key)) cure = "; move it under [options]";
    if (cure.empty()) cure = fmt::format("; move it under [let], or use one of {}", join(kernel.parameters, ", "));
    node.fail_at_key(fmt::format("{} has no parameter '{}'{}", kernel.name, node.key, cure));
  }
  for (const Node& node : file.lets.children) {
    if (contains(kernel.parameters, node.key)) {
      node.fail_at_key(fmt::format("'{}' is a parameter of {}; move it under [args]", node.key, kernel.name));
    }
  }
  for (const Node& node : file.globals.children) {
    if (contains(kernel.module_names, node.key)) continue;
    const std::string suggestion = suggest_nearest(node.key, kernel.module_names);
    node.fail_at_key(fmt::format("the source has no module-level name '{}'{}", node.key,
                                 suggestion.empty() ? "; remove it, or move it under [let]" : suggestion));
  }
  check_tune(file, kernel);
}

Launch evaluate_launch(LaunchScope& scope, const KernelSignature& kernel) {
  const LaunchFile& file = scope.file();
  Launch launch{.file = file.path, .source = file.source, .language = file.language, .kernel = kernel.name};
  launch.args = read_args(scope, kernel);
  for (const Node& node : file.lets.children) launch.lets.push_back(scope.entry(node));
  for (const Node& node : file.globals.children) {
    launch.globals.push_back(scope.entry(node));
    if (!tensors_of({.args = {launch.globals.back()}}).empty()) {
      node.fail("a module-level name cannot be a tensor; pass it as an argument");
    }
  }
  launch.options = read_options(scope, kernel);
  if (file.grid) launch.grid = read_grid(*file.grid, scope);
  if (file.block) launch.block = read_block(*file.block, scope);
  if (file.shared_bytes) launch.shared_bytes = read_shared_bytes(*file.shared_bytes, scope);
  launch.reference = read_reference(scope, launch);
  for (const Node& node : file.tune.children) {
    if (!node.key.ends_with("_flags")) scope.value(node, node.key);
  }
  check_added_lets(scope, kernel, launch);
  return launch;
}

}  // namespace tilescope::frontend
