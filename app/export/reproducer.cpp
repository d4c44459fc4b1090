#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "app/export/code_text.h"
#include "app/export/forms.h"
#include "compiler/frontend/launch_value.h"
#include "compiler/python/operations.h"
#include "core/file.h"
#include "core/launch_file_text.h"
#include "core/source_file.h"
#include "core/tensor_file.h"
#include "core/text.h"

namespace tilescope::exporting {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostDataBytes = size_t{256} << 20;
/// Stands for wherever the script unpacks its files.
constexpr std::string_view kHome = "/unpacked/";

constexpr std::string_view kScript = R"py(#!/usr/bin/env python3
"""Reproduces one launch of {kernel}. It needs NumPy and PyTorch, and not Tilescope.

    python THIS_FILE                  runs it as it was built
    python THIS_FILE --source         builds it with the installed Triton or cuTile
    python THIS_FILE --binary         runs the very cubin that was built
    python THIS_FILE --unpack FOLDER  writes out its files, with a launch file for Tilescope
"""

CASE = {{
{facts}}}

SOURCES = {{
{sources}}}

{runtime}

# Tensors that came from files, and the cubin with its launcher.
DATA = {{
{data}}}

if __name__ == "__main__":
    sys.exit(main(CASE, {{**SOURCES, **DATA}}))
)py";

std::string integers_text(const std::vector<int64_t>& values) {
  std::vector<std::string> texts;
  for (const int64_t value : values) texts.push_back(std::to_string(value));
  return "[" + join(texts, ", ") + "]";
}

std::string number_text(const python::Value& number) {
  return number.is<double>() ? python_real(number.as<double>()) : python::repr(number);
}

/// What Python has no literal for is a dict with one telling key.
std::string value_text(const std::string& name, const LaunchValue& value) {
  const auto& data = value.data;
  if (std::holds_alternative<std::monostate>(data)) return "None";
  if (std::holds_alternative<TensorSpec>(data)) return "{\"tensor\": " + python_string(name) + "}";
  if (const auto* text = std::get_if<std::string>(&data)) return python_string(*text);
  if (const auto* dtype = std::get_if<DType>(&data)) return "{\"dtype\": " + python_string(name_of(*dtype)) + "}";
  if (const auto* descriptor = std::get_if<DescriptorSpec>(&data)) {
    return fmt::format(R"({{"descriptor": {}, "block": {}}})", python_string(descriptor->tensor),
                       integers_text(descriptor->block));
  }
  const auto* items = std::get_if<LaunchValue::Tuple>(&data);
  if (items == nullptr) return number_text(frontend::to_python(value, name));
  std::vector<std::string> texts;
  for (const LaunchValue& item : *items) texts.push_back(value_text(fmt::format("{}.{}", name, texts.size()), item));
  return "[" + join(texts, ", ") + "]";
}

using Members = std::vector<std::pair<std::string, std::string>>;

std::string members_text(const Members& members, std::string_view indent) {
  std::string text;
  for (const auto& [key, value] : members) text += fmt::format("{}{}: {},\n", indent, python_string(key), value);
  return text;
}

std::string dict_text(const Members& members) {
  return members.empty() ? "{}" : "{\n" + members_text(members, "        ") + "    }";
}

std::string values_text(const std::vector<NamedValue>& values) {
  Members members;
  for (const NamedValue& named : values) members.emplace_back(named.name, value_text(named.name, named.value));
  return dict_text(members);
}

std::string tensor_text(const TensorSpec& spec) {
  constexpr std::array<std::string_view, 5> kKinds{"randn", "rand", "randint", "full", "arange"};
  std::string text = fmt::format(R"({{"dtype": "{}", "shape": {}, "strides": {}, "offset": {})", name_of(spec.dtype),
                                 integers_text(spec.shape), integers_text(spec.strides), spec.offset);
  if (!spec.view_of.empty()) text += ", \"view_of\": " + python_string(spec.view_of);
  if (!spec.file.empty()) text += ", \"file\": " + python_string(spec.file);
  if (spec.init) {
    text += fmt::format(R"(, "init": ["{}", {}, {}])", kKinds[static_cast<size_t>(spec.init->kind)],
                        python_real(spec.init->first), python_real(spec.init->second));
  }
  return text + "}";
}

class Packer {
 public:
  Packer(const Report& report, std::vector<Diagnostic>& notes)
      : report_(report), launch_(*report.launch), notes_(notes) {
    pack_sources();
    for (auto* values : {&launch_.args, &launch_.lets}) {
      for (NamedValue& named : *values) pack_tensors(named.value);
    }
    for (ReferenceSpec::File& file : launch_.reference.files)
      file.path = pack_array(file.path, std::exchange(file.key, ""));
    launch_.guesses.clear();
    launch_file_ = unused_name("launch", ".toml");
    sources_.emplace_back(launch_file_, python_block(launch_file_text(launch_, std::string(kHome) + launch_file_)));
  }

  std::string script(uint64_t seed) {
    Members facts{{"kernel", python_string(launch_.kernel)},
                  {"source", python_string(launch_.source.substr(kHome.size()))},
                  {"language", python_string(name_of(launch_.language))},
                  {"toolchain", python_string(report_.toolchain)},
                  {"arch", python_string(report_.arch)},
                  {"versions", versions_text()},
                  {"diagnostics", diagnostics_text()},
                  {"grid", integers_text({launch_.grid.begin(), launch_.grid.end()})},
                  {"options", values_text(options())},
                  {"globals", values_text(launch_.globals)},
                  {"args", values_text(launch_.args)},
                  {"lists", lists_text()},
                  {"let", values_text(launch_.lets)},
                  {"seed", std::to_string(seed)},
                  {"tensors", tensors_text()},
                  {"reference", reference_text()},
                  {"launch_file", python_string(launch_file_)},
                  {"launcher", pack_launcher()}};
    using fmt::arg;
    return fmt::format(fmt::runtime(kScript), arg("kernel", comment_text(launch_.kernel)),
                       arg("facts", members_text(facts, "    ")), arg("sources", members_text(sources_, "    ")),
                       arg("runtime", runtime_text("reproducer_runtime.py")), arg("data", members_text(data_, "    ")));
  }

 private:
  void leave_out(const std::string& message) { notes_.push_back({Severity::Warning, "left-out", message}); }

  /// Files keep their places relative to each other, and no folder above them all is named.
  void pack_sources() {
    std::vector<SourceText> files = report_.sources;
    std::erase_if(files, [&](const SourceText& file) { return file.file == report_.launch_file; });
    for (SourceText& file : files) {
      const std::string encoding = declared_encoding(file.file, file.text);
      if (!encoding.empty()) file.text = recode(file.text, "UTF-8", encoding).value_or(file.text);
    }
    const auto lacks = [&](const std::string& path) { return std::ranges::count(files, path, &SourceText::file) == 0; };
    if (lacks(launch_.source)) {
      const bool is_cubin = launch_.language == Language::Cubin && report_.binary;
      files.push_back({launch_.source, is_cubin ? report_.binary->cubin : read_file(launch_.source)});
    }
    ReferenceSpec& reference = launch_.reference;
    if (reference.kind == ReferenceSpec::Kind::Python && lacks(reference.python_file)) {
      if (is_file(reference.python_file)) {
        files.push_back({reference.python_file, read_file(reference.python_file)});
      } else {
        leave_out("the reproducer has no reference, because " + reference.python_file + " is missing");
        reference = {};
      }
    }
    root_ = folder_of(absolute_path(launch_.source));
    for (const SourceText& file : files) {
      // A package needs its own name to be imported.
      const fs::path path = absolute_path(file.file);
      const fs::path kept = path.filename() == "__init__.py" ? path.parent_path() : path;
      while (root_.has_relative_path() && !kept.string().starts_with(root_.string() + "/")) root_ = root_.parent_path();
    }
    for (const SourceText& file : files) {
      const bool is_text = file.text.find('\0') == std::string::npos;
      (is_text ? sources_ : data_)
          .emplace_back(relative(file.file), is_text ? python_block(file.text) : python_base64(file.text));
    }
    launch_.source = std::string(kHome) + relative(launch_.source);
    if (reference.kind == ReferenceSpec::Kind::Python) {
      reference.python_file = std::string(kHome) + relative(reference.python_file);
    }
  }

  std::string relative(const std::string& path) const {
    return fs::path(absolute_path(path)).lexically_relative(root_);
  }

  std::string unused_name(const std::string& stem, const std::string& extension) const {
    for (int count = 1;; ++count) {
      std::string name = stem + (count == 1 ? "" : std::to_string(count)) + extension;
      const auto has_it = [&](const Members& files) {
        return std::ranges::count(files, name, &Members::value_type::first) > 0;
      };
      if (!has_it(sources_) && !has_it(data_)) return name;
    }
  }

  std::string pack_array(const std::string& path, const std::string& key) {
    const Array array = read_array(path, key);
    const TemporaryDirectory folder;
    write_npy(folder.file("array.npy"), array.memory, array.tensor());
    std::string bytes = read_file(folder.file("array.npy"));
    data_bytes_ += bytes.size();
    if (data_bytes_ > kMostDataBytes) {
      throw InputError("limit", "the launch's files hold over " + describe_bytes(kMostDataBytes) +
                                    ", too much for one script; shrink the launch, or give its tensors an init");
    }
    data_.emplace_back(unused_name("tensor", ".npy"), python_base64(std::move(bytes)));
    return std::string(kHome) + data_.back().first;
  }

  void pack_tensors(LaunchValue& value) {
    if (auto* items = std::get_if<LaunchValue::Tuple>(&value.data)) {
      for (LaunchValue& item : *items) pack_tensors(item);
    } else if (auto* tensor = std::get_if<TensorSpec>(&value.data); tensor != nullptr && !tensor->file.empty()) {
      // A launch file spells this path as it stands, and the others relative to itself.
      tensor->file = pack_array(tensor->file, std::exchange(tensor->file_key, "")).substr(kHome.size());
    }
  }

  /// The operator's module, and what to call it with.
  std::string pack_launcher() {
    if (!report_.binary) return "None";
    try {
      std::vector<Diagnostic> unwanted;
      const Plan plan = plan_launcher(report_, {.name = "launch", .exact = true}, unwanted);
      std::vector<std::string> tensors;
      for (const Parameter& parameter : plan.parameters) {
        if (!parameter.implied) tensors.push_back(python_string(parameter.name));
      }
      const std::string text = torch_operator(plan);
      data_.emplace_back(unused_name("launcher", ".py"), python_block(text));
      return fmt::format(R"({{"file": {}, "tensors": [{}]}})", python_string(data_.back().first), join(tensors, ", "));
    } catch (const InputError& error) {
      leave_out(std::string("the reproducer cannot run the cubin itself: ") + error.what());
      return "None";
    }
  }

  std::vector<NamedValue> options() const {
    const CompileOptions& given = launch_.options;
    std::vector<NamedValue> all = given.others;
    const auto add = [&](const std::string& name, LaunchValue value) {
      if (std::ranges::count(all, name, &NamedValue::name) == 0) all.push_back({name, std::move(value)});
    };
    if (launch_.language != Language::Triton) return all;
    add("num_warps", {int64_t{given.num_warps}});
    add("num_stages", {int64_t{given.num_stages}});
    add("num_ctas", {int64_t{given.num_ctas}});
    if (given.maxnreg) add("maxnreg", {int64_t{*given.maxnreg}});
    if (!given.enable_fp_fusion) add("enable_fp_fusion", {false});
    if (!given.ptxas_flags.empty()) add("ptx_options", {join(given.ptxas_flags, " ")});
    return all;
  }

  /// cuTile tells a list of arrays from a tuple of them, which a launch does not.
  std::string lists_text() const {
    std::vector<std::string> names;
    for (const AbiParameter& parameter : report_.abi) {
      if (parameter.pointer && !parameter.table.empty()) names.push_back(python_string(parameter.name));
    }
    return "[" + join(names, ", ") + "]";
  }

  std::string versions_text() const {
    Members members;
    for (const ToolVersion& tool : report_.versions) members.emplace_back(tool.name, python_string(tool.version));
    return dict_text(members);
  }

  std::string diagnostics_text() const {
    std::string text;
    for (const Diagnostic& found : report_.diagnostics) {
      if (found.severity == Severity::Note) continue;
      std::string line = found.message;
      if (found.position.line > 0) line.insert(0, fmt::format("{}:{}: ", found.position.file, found.position.line));
      const std::string folder = root_.string() + "/";
      for (size_t at = 0; root_.has_relative_path() && (at = line.find(folder, at)) != std::string::npos;) {
        line.erase(at, folder.size());
      }
      text += "\n        " + python_string(line) + ",";
    }
    return text.empty() ? "[]" : "[" + text + "\n    ]";
  }

  std::string tensors_text() const {
    Members members;
    for (const NamedTensor& tensor : tensors_of(launch_)) members.emplace_back(tensor.name, tensor_text(tensor.spec));
    return dict_text(members);
  }

  std::string reference_text() const {
    const ReferenceSpec& reference = launch_.reference;
    Members members;
    if (reference.kind == ReferenceSpec::Kind::Python) {
      members = {{"file", python_string(reference.python_file.substr(kHome.size()))},
                 {"function", python_string(reference.python_function)},
                 {"torch", reference.torch_arrays ? "True" : "False"}};
    }
    std::vector<std::string> files;
    for (const ReferenceSpec::File& file : reference.files) {
      files.push_back(python_string(file.tensor) + ": " + python_string(file.path.substr(kHome.size())));
    }
    if (!files.empty()) members.emplace_back("files", "{" + join(files, ", ") + "}");
    if (reference.rtol) members.emplace_back("rtol", python_real(*reference.rtol));
    if (reference.atol) members.emplace_back("atol", python_real(*reference.atol));
    return dict_text(members);
  }

  const Report& report_;
  Launch launch_;  ///< With its paths under `kHome`, once they are packed.
  std::vector<Diagnostic>& notes_;
  fs::path root_;
  Members sources_;
  Members data_;
  size_t data_bytes_ = 0;
  std::string launch_file_;
};

}  // namespace

std::string reproducer(const Report& report, uint64_t seed, std::vector<Diagnostic>& notes) {
  return Packer(report, notes).script(seed);
}

}  // namespace tilescope::exporting
