#include "app/jobs/tuning/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "app/jobs/compile.h"
#include "app/jobs/saved_report.h"
#include "compiler/frontend/launch_file.h"
#include "core/launch_text.h"
#include "core/text.h"
#include "core/toml_document.h"

namespace tilescope::jobs {
namespace {

constexpr size_t kMostConfigurations = 10'000;
constexpr size_t kMostOfOurOwn = 96;
constexpr int64_t kSmallestTile = 8;

const NamedValue* find_named(const std::vector<NamedValue>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &NamedValue::name);
  return found == values.end() ? nullptr : &*found;
}

/// As `--set` takes it; "" if the launch does not hold it.
std::string value_of(const Launch& launch, const std::string& name) {
  const CompileOptions& options = launch.options;
  for (const auto* values : {&launch.args, &launch.lets, &launch.globals, &options.others}) {
    if (const NamedValue* found = find_named(*values, name)) return as_setting(spell(found->value));
  }
  if (name == "num_warps") return std::to_string(options.num_warps);
  if (name == "num_stages") return std::to_string(options.num_stages);
  if (name == "num_ctas") return std::to_string(options.num_ctas);
  if (name == "enable_fp_fusion") return options.enable_fp_fusion ? "true" : "false";
  return name == "maxnreg" && options.maxnreg ? std::to_string(*options.maxnreg) : "";
}

std::string section_of(const std::string& setting, const Launch& launch) {
  const std::string name = setting.substr(0, setting.find('.'));
  if (find_named(launch.args, name) != nullptr) return "args";
  if (find_named(launch.lets, name) != nullptr) return "let";
  if (std::ranges::count(frontend::option_names(launch.language), name) > 0 ||
      find_named(launch.options.others, name) != nullptr) {
    return "options";
  }
  return name == "grid" || name == "block" || name == "shared_bytes" ? "" : "globals";
}

std::vector<TuneAxis> axes_of_file(const Report& own) {
  const SourceText* file = own.source(own.launch_file);
  const std::optional<TomlDocument> document = file != nullptr ? TomlDocument::parse(file->text) : std::nullopt;
  const TomlValue* section = document ? document->find({"tune"}) : nullptr;
  if (section == nullptr) return {};
  std::vector<TuneAxis> axes;
  for (const TomlValue& list : section->children) {
    TuneAxis& axis = axes.emplace_back(list.key);
    for (const TomlValue& value : list.children) {
      axis.values.push_back(value.kind == TomlValue::Kind::String ? value.text : value.spelled());
    }
  }
  return axes;
}

bool has_dot_in_loop(const Report& own) {
  const std::optional<ir::Kernel> kernel = tile_ir_of(own, own.source_file);
  bool found = false;
  if (!kernel) return false;
  ir::walk(kernel->body, [&](const ir::Op& loop) {
    if (loop.opcode != ir::Opcode::For) return;
    ir::walk(loop.regions.front(), [&](const ir::Op& op) { found |= op.opcode == ir::Opcode::Dot; });
  });
  return found;
}

/// A tile size is a constant power of two that the tensors do not depend on, as they do on a head's dimension.
std::vector<std::pair<std::string, int64_t>> tile_sizes(const SpaceSource& source) {
  const Launch& launch = *source.own.launch;
  const Abi& abi = source_abi(source.own);
  std::vector<std::pair<std::string, int64_t>> sizes;
  for (const NamedValue& arg : launch.args) {
    const int64_t* value = std::get_if<int64_t>(&arg.value.data);
    if (value == nullptr || *value < kSmallestTile || *value > INT32_MAX || !std::has_single_bit<uint64_t>(*value) ||
        abi.empty() || std::ranges::count(abi, arg.name, &AbiParameter::name) > 0) {
      continue;
    }
    const auto keeps_tensors = [&](int64_t other) {
      const std::optional<Launch> changed = source.launch_with(fmt::format("{}={}", arg.name, other));
      return changed && have_same_tensors(launch, *changed);
    };
    if (keeps_tensors(*value * 2) || keeps_tensors(*value / 2)) sizes.emplace_back(arg.name, *value);
  }
  return sizes;
}

/// Each axis starts at the launch's value and moves away from it.
std::vector<TuneAxis> axes_of_our_own(const SpaceSource& source) {
  const Launch& launch = *source.own.launch;
  std::vector<TuneAxis> axes;
  const auto add = [&](const std::string& name, std::initializer_list<int64_t> values, int64_t least, int64_t most) {
    TuneAxis& axis = axes.emplace_back(name);
    for (const int64_t value : values) {
      if (axis.values.empty() || (value >= least && value <= most)) axis.values.push_back(std::to_string(value));
    }
  };
  for (const auto& [name, size] : tile_sizes(source)) {
    add(name, {size, size * 2, size / 2, size * 4, size / 4}, kSmallestTile, INT32_MAX);
  }
  if (launch.language != Language::Triton) return axes;
  const int64_t warps = launch.options.num_warps;
  const int64_t stages = launch.options.num_stages;
  add("num_warps", {warps, warps * 2, warps / 2, warps * 4, warps / 4}, 1, 16);
  if (has_dot_in_loop(source.own)) add("num_stages", {stages, stages + 1, stages - 1, stages + 2, stages - 2}, 2, 5);
  return axes;
}

/// The combinations that are the fewest steps from the axes' first values. Two neighbours in an axis are one step.
std::vector<Settings> nearest_combinations(const std::vector<TuneAxis>& axes) {
  using Scored = std::pair<size_t, Settings>;
  std::vector<Scored> kept(1);
  for (const TuneAxis& axis : axes) {
    std::vector<Scored> longer;
    for (const auto& [distance, sets] : kept) {
      for (size_t i = 0; i < axis.values.size(); ++i) {
        const size_t steps = (i + 1) / 2;
        longer.emplace_back(distance + steps * steps, sets).second.push_back(axis.name + "=" + axis.values[i]);
      }
    }
    std::ranges::sort(longer);
    longer.resize(std::min(longer.size(), kMostOfOurOwn));
    kept = std::move(longer);
  }
  std::vector<Settings> combinations;
  for (Scored& each : kept) combinations.push_back(std::move(each.second));
  return combinations;
}

void multiply(std::vector<Settings>& configurations, const TuneAxis& axis) {
  if (configurations.size() * axis.values.size() > kMostConfigurations) {
    throw InputError("usage", fmt::format("the values to try multiply to more than {} configurations; list fewer, or "
                                          "fix some names with --set",
                                          kMostConfigurations));
  }
  std::vector<Settings> product;
  for (const Settings& sets : configurations) {
    for (const std::string& value : axis.values) product.emplace_back(sets).push_back(axis.name + "=" + value);
  }
  configurations = std::move(product);
}

std::string origin_of(const TuneOptions& options, const Report& own) {
  if (!options.space.empty()) return options.space;
  if (!options.varied.empty()) return "vary";
  if (!axes_of_file(own).empty()) return "file";
  return own.configurations.size() > 1 ? "autotune" : "auto";
}

std::vector<Settings> configurations_of(const std::string& origin, const SpaceSource& source,
                                        const std::function<bool(const std::string&)>& is_taken) {
  const Report& own = source.own;
  const auto is_taken_axis = [&](const TuneAxis& axis) { return is_taken(axis.name); };
  std::vector<Settings> configurations(1);
  if (origin == "file") {
    std::vector<TuneAxis> axes = axes_of_file(own);
    if (axes.empty()) throw InputError("usage", "the launch has no [tune] section; add one, or use another --space");
    std::erase_if(axes, is_taken_axis);
    for (const TuneAxis& axis : axes) multiply(configurations, axis);
  } else if (origin == "autotune") {
    configurations = own.configurations;
    if (configurations.empty()) {
      throw InputError("usage", own.kernel +
                                    " has no configurations of @triton.autotune that can be read without "
                                    "running it; use [tune], --vary or --space auto");
    }
    for (Settings& sets : configurations) {
      std::erase_if(sets, [&](const std::string& setting) { return is_taken(setting_name(setting)); });
    }
  } else if (origin == "auto") {
    std::vector<TuneAxis> axes = axes_of_our_own(source);
    std::erase_if(axes, is_taken_axis);
    configurations = nearest_combinations(axes);
  } else if (origin != "vary") {
    throw InputError("usage", "there is no space '" + origin + "'; use file, autotune or auto");
  }
  return configurations;
}

/// The settings that fix what a space could vary. They are part of each configuration, unlike those of the problem.
Settings held_settings(const SpaceSource& source, const Space& space) {
  if (source.sets.empty()) return {};
  std::set<std::string> tunable(space.autotuned.begin(), space.autotuned.end());
  for (const TuneAxis& axis : axes_of_file(source.own)) tunable.insert(axis.name);
  for (const auto& [name, size] : tile_sizes(source)) tunable.insert(name);
  for (const std::string& setting : source.sets) {
    const std::string name = setting_name(setting);
    if (section_of(name, *source.own.launch) == "options") tunable.insert(name);
  }
  Settings held;
  for (const std::string& name : tunable) {
    const std::string value = value_in(source.sets, name);
    const bool is_varied = std::ranges::count(space.names, name, &TunedName::name) > 0;
    if (!value.empty() && !is_varied && value_in(source.sizes, name).empty()) held.push_back(name + "=" + value);
  }
  return held;
}

std::string python_text(const LaunchValue& value) {
  if (const bool* flag = std::get_if<bool>(&value.data)) return *flag ? "True" : "False";
  const auto* tuple = std::get_if<LaunchValue::Tuple>(&value.data);
  if (tuple == nullptr) return as_setting(spell(value));
  std::vector<std::string> items;
  for (const LaunchValue& item : *tuple) items.push_back(python_text(item));
  return "(" + join(items, ", ") + (items.size() == 1 ? ",)" : ")");
}

}  // namespace

Space choose_space(const TuneOptions& options, const SpaceSource& source) {
  const Launch& launch = *source.own.launch;
  Space space{.origin = origin_of(options, source.own)};
  std::vector<Settings> all = configurations_of(space.origin, source, [&](const std::string& name) {
    return !value_in(source.sets, name).empty() || !value_in(source.sizes, name).empty() ||
           std::ranges::count(options.varied, name, &TuneAxis::name) > 0;
  });
  for (const TuneAxis& axis : options.varied) multiply(all, axis);

  for (const Settings& sets : all) {
    for (const std::string& setting : sets) {
      const std::string name = setting_name(setting);
      if (std::ranges::count(space.names, name, &TunedName::name) > 0) continue;
      space.names.push_back({name, section_of(name, launch)});
    }
  }
  std::set<Settings> seen;
  const auto is_new = [&](Settings sets) {
    std::ranges::sort(sets);
    return seen.insert(std::move(sets)).second;
  };
  const Settings own = space.configurations.emplace_back(values_of(launch, space.names));
  // A value that follows the size stands for no one configuration.
  const auto is_the_same = [&](const Launch& sized) { return values_of(sized, space.names) == own; };
  if (std::ranges::all_of(source.sized, is_the_same)) is_new(own);
  for (Settings& sets : all) {
    if (!sets.empty() && is_new(sets)) space.configurations.push_back(std::move(sets));
  }
  if (space.configurations.size() < 2 && options.toolchains.size() < 2) {
    throw InputError("usage",
                     "there is nothing to try besides the launch as written; list values under [tune] in the launch "
                     "file, or with --vary NAME=A,B");
  }
  for (const Settings& sets : source.own.configurations) {
    for (const std::string& setting : sets) {
      const std::string name = setting_name(setting);
      if (std::ranges::count(space.autotuned, name) == 0) space.autotuned.push_back(name);
    }
  }
  for (const std::string& setting : held_settings(source, space)) {
    const std::string name = setting_name(setting);
    space.names.push_back({name, section_of(name, launch)});
    for (Settings& sets : space.configurations) sets.push_back(setting);
  }
  return space;
}

Settings values_of(const Launch& launch, const std::vector<TunedName>& names) {
  Settings sets;
  for (const TunedName& tuned : names) {
    if (const std::string value = value_of(launch, tuned.name); !value.empty())
      sets.push_back(tuned.name + "=" + value);
  }
  return sets;
}

bool have_same_tensors(const Launch& first, const Launch& second) {
  return std::ranges::is_permutation(
      tensors_of(first), tensors_of(second),
      [](const NamedTensor& a, const NamedTensor& b) { return a.name == b.name && a.spec == b.spec; });
}

std::string triton_config_of(const Launch& launch, const Space& space) {
  if (launch.language != Language::Triton) return {};
  std::vector<TunedName> names = space.names;
  for (const std::string& name : space.autotuned) {
    const bool is_tuned = std::ranges::count(names, name, &TunedName::name) > 0;
    if (!is_tuned && find_named(launch.args, name) != nullptr) names.push_back({name, "args"});
  }
  const CompileOptions& options = launch.options;
  std::vector<std::string> entries;
  std::vector<std::string> left_out;
  for (const auto& [name, section] : names) {
    if (is_listed(" num_warps num_stages num_ctas maxnreg ", name)) continue;
    if (const NamedValue* arg = find_named(launch.args, name)) {
      entries.push_back(fmt::format("\"{}\": {}", name, python_text(arg->value)));
    } else {
      left_out.push_back(name);
    }
  }
  std::string text = fmt::format("triton.Config({{{}}}, num_warps={}, num_stages={}", join(entries, ", "),
                                 options.num_warps, options.num_stages);
  if (options.num_ctas != 1) text += fmt::format(", num_ctas={}", options.num_ctas);
  if (options.maxnreg) text += fmt::format(", maxnreg={}", *options.maxnreg);
  std::string comment = left_out.empty() ? "" : "  # A Config cannot hold " + join(left_out, ", ") + ".";
  std::erase_if(comment, [](unsigned char c) { return c < ' '; });
  return text + ")," + comment;
}

}  // namespace tilescope::jobs
