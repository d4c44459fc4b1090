#include "app/export/written_launch.h"

#include <algorithm>

#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"
#include "core/target.h"

namespace tilescope::exporting {
namespace {

using frontend::Node;
using python::Value;

std::map<std::string, std::string> texts_of(const Report& report) {
  std::map<std::string, std::string> texts;
  for (const SourceText& source : report.sources) texts[source.file] = source.text;
  return texts;
}

std::vector<std::string> names_of(const std::vector<NamedValue>& values) {
  std::vector<std::string> names;
  for (const NamedValue& value : values) names.push_back(value.name);
  return names;
}

}  // namespace

WrittenLaunch::WrittenLaunch(const Report& report, const std::vector<std::string>& settings)
    : launch_(*report.launch), sources_(texts_of(report)), evaluator_(sources_) {
  read_file(report, settings);
  read_heuristics(report);
  const auto add_section = [&](const std::vector<NamedValue>& values, const Node& section) {
    for (const NamedValue& named : values) {
      if (!values_.emplace(named.name, frontend::Fallback::fixed(named.value, named.position)).second) continue;
      Entry entry{named.name, named.value, &section == &file_.args, section.find(named.name)};
      if (const auto rule = heuristics_.find(named.name); rule != heuristics_.end()) {
        entry.heuristic = &rule->second.as<python::Function>();
      }
      // The first value to try fills a gap, and may be an expression like any other.
      const Node* tried = entry.node == nullptr && entry.is_argument ? file_.tune.find(named.name) : nullptr;
      if (tried != nullptr && !tried->children.empty() && tried->children.front().kind == Node::Kind::String) {
        entry.node = &tried->children.front();
      }
      add_entry(std::move(entry));
    }
  };
  const CompileOptions& options = launch_.options;
  add_section(launch_.args, file_.args);
  add_section(launch_.lets, file_.lets);
  add_section(options.others, file_.options);
  add_section({{"num_warps", {int64_t{options.num_warps}}},
               {"num_stages", {int64_t{options.num_stages}}},
               {"num_ctas", {int64_t{options.num_ctas}}},
               {"maxnreg", options.maxnreg ? LaunchValue{int64_t{*options.maxnreg}} : LaunchValue{}},
               {"enable_fp_fusion", {options.enable_fp_fusion}}},
              file_.options);
  add_section(launch_.globals, file_.globals);
  if (doubt_.empty()) check_agreement();
}

void WrittenLaunch::read_file(const Report& report, const std::vector<std::string>& settings) {
  const SourceText* text = report.source(report.launch_file);
  if (text == nullptr) {
    doubt_ = "there is no launch file to say how the grid follows the sizes";
    return;
  }
  try {
    file_ = frontend::parse_launch_file(text->file, text->text);
    file_.language = launch_.language;
    std::vector<std::string> all = settings;
    for (size_t i = 0; i < report.configurations.size(); ++i) {
      if (std::ranges::count(settings, "@config=" + std::to_string(i + 1)) == 0) continue;
      all.insert(all.begin(), report.configurations[i].begin(), report.configurations[i].end());
    }
    for (const std::string& setting : all) {
      if (!setting.starts_with('@')) apply_setting(file_, setting, names_of(launch_.args), names_of(launch_.globals));
    }
  } catch (const InputError& error) {
    file_ = {};
    doubt_ = std::string("the launch file cannot be read again: ") + error.what();
  }
}

void WrittenLaunch::read_heuristics(const Report& report) {
  const auto mention = [&](std::string_view word) {
    return std::ranges::any_of(report.sources, [&](const SourceText& one) { return one.text.find(word) != word.npos; });
  };
  if (!doubt_.empty() || launch_.language != Language::Triton || !mention("heuristics")) return;
  if (mention("triton_meta")) {
    doubt_ = "Inductor writes sizes into its kernels";
    return;
  }
  try {
    const Value kernel = evaluator_.find_global(evaluator_.load(launch_.source), launch_.kernel).value_or(Value());
    if (!kernel.is<python::Function>()) throw InputError("export", "the kernel is not at the top of its file");
    for (const python::Decorator& decorator : kernel.as<python::Function>().decorators) {
      const auto* call = decorator.name == "triton.heuristics" ? decorator.node->get_if<python::ast::Call>() : nullptr;
      if (call == nullptr || call->args.size() + call->keywords.size() != 1) continue;
      const Value table =
          python::evaluate_at_definition(decorator, call->args.empty() ? *call->keywords[0]->value : *call->args[0]);
      if (!table.is<python::Dict>()) throw InputError("export", "they are not a dict");
      for (const auto& [key, rule] : table.as<python::Dict>().items) {
        if (!rule.is<python::Function>()) throw InputError("export", "one is not a function");
        heuristics_[python::to_string(key, "a heuristic's name")] = rule;
      }
    }
  } catch (const InputError&) {
    doubt_ = "the kernel may have heuristics that only running Python would show";
  }
}

void WrittenLaunch::add_entry(Entry entry) {
  entries_.push_back(entry);
  const auto* items = std::get_if<LaunchValue::Tuple>(&entry.value.data);
  if (items == nullptr) return;
  const bool is_listed =
      entry.node != nullptr && entry.node->kind == Node::Kind::List && entry.node->children.size() == items->size();
  for (size_t i = 0; i < items->size(); ++i) {
    add_entry({.name = entry.name + "." + std::to_string(i),
               .value = (*items)[i],
               .is_argument = entry.is_argument,
               .node = is_listed ? &entry.node->children[i] : nullptr,
               .tuple = entry.name,
               .index = i});
  }
}

/// A saved report does not hold the `--set`s that it was built with, so its launch file may say something else.
void WrittenLaunch::check_agreement() {
  std::string differing;
  try {
    for (const Entry& entry : entries_) {
      if (entry.node == nullptr) continue;
      differing = entry.name;
      if (const auto* tensor = std::get_if<TensorSpec>(&entry.value.data);
          tensor != nullptr && entry.node->kind == Node::Kind::Table) {
        const Node* shape = entry.node->find("shape");
        const Node* strides = entry.node->find("strides");
        if (shape == nullptr || scope_.integers(*shape, "") != tensor->shape) throw InputError("export", "");
        if ((strides != nullptr ? scope_.integers(*strides, "") : row_major_strides(tensor->shape)) !=
            tensor->strides) {
          throw InputError("export", "");
        }
      } else if (entry.node->kind != Node::Kind::List &&
                 spell(scope_.value(*entry.node, entry.name)) != spell(entry.value)) {
        throw InputError("export", "");
      }
    }
    differing = "grid";
    const bool is_single = scope_.expression(*file_.grid).items() == nullptr;
    std::vector<int64_t> grid =
        is_single ? std::vector{scope_.integer(*file_.grid, "")} : scope_.integers(*file_.grid, "");
    grid.resize(launch_.grid.size(), 1);
    if (!std::ranges::equal(grid, launch_.grid)) throw InputError("export", "");
    differing = "shared_bytes";
    if ((file_.shared_bytes ? scope_.integer(*file_.shared_bytes, "") : 0) != launch_.shared_bytes) {
      throw InputError("export", "");
    }
  } catch (const InputError&) {
    doubt_ = "the build has another '" + differing +
             "' than its launch file gives; name each --set that it was built with by --built-with";
  }
}

const WrittenLaunch::Entry* WrittenLaunch::find(const std::string& name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &*found;
}

const python::Node& WrittenLaunch::parse(const Node& node) {
  auto found = trees_.find(&node);
  if (found == trees_.end()) found = trees_.emplace(&node, python::parse_expression(node.text)).first;
  return *found->second.root;
}

std::optional<Value> WrittenLaunch::evaluate(const python::Node& expression, const python::Function* heuristic) {
  const auto in_launch = [&](const std::string& name) -> std::optional<Value> {
    return scope_.expression({.kind = Node::Kind::String, .text = name});
  };
  const auto in_heuristic = [&](const std::string& name) -> std::optional<Value> {
    if (name != heuristic->definition->parameters.front()->name) return python::find_name(*heuristic, name);
    python::Dict arguments;
    for (const auto& [known, value] : values_) arguments.items.emplace_back(known, *in_launch(known));
    return Value(std::move(arguments));
  };
  try {
    return evaluator_.evaluate(expression, heuristic != nullptr ? python::NameLookup(in_heuristic) : in_launch);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tilescope::exporting
