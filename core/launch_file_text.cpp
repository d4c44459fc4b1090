#include "core/launch_file_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/file.h"
#include "core/launch_text.h"
#include "core/text.h"
#include "core/toml_quoting.h"

namespace tilescope {
namespace {

namespace fs = std::filesystem;

template <class Items, class Spell>
std::string toml_list(const Items& items, const Spell& spell_item) {
  std::vector<std::string> parts;
  for (const auto& item : items) parts.push_back(spell_item(item));
  return "[" + join(parts, ", ") + "]";
}

class Writer {
 public:
  Writer(const Launch& launch, const std::string& path) : launch_(launch), folder_(folder_of(path)) {}

  std::string write() {
    if (!launch_.guesses.empty()) text_ = "# A value counts as a guess until you remove its mark.\n";
    add("format", "1");
    add("source", toml_string(relative(launch_.source)));
    add("kernel", toml_string(launch_.kernel));
    add_extents("grid", launch_.grid);
    if (launch_.block) add_extents("block", *launch_.block);
    if (launch_.shared_bytes > 0) add("shared_bytes", std::to_string(launch_.shared_bytes));
    add_values("let", launch_.lets);
    add_options();
    add_values("globals", launch_.globals);
    add_values("args", launch_.args);
    add_reference();
    return text_;
  }

 private:
  std::string relative(const std::string& path) const { return fs::path(path).lexically_proximate(folder_); }

  void add(const std::string& name, const std::string& value) {
    const bool is_guess = std::ranges::count(launch_.guesses, name, &Guess::name) > 0;
    if (!section_.empty()) text_ += "\n[" + section_ + "]\n";
    section_.clear();
    text_ += fmt::format("{} = {}{}\n", toml_key(name), value, is_guess ? "  # guessed" : "");
  }

  template <class Extent>
  void add_extents(const std::string& name, const std::array<Extent, 3>& all) {
    std::vector<int64_t> extents(all.begin(), all.end());
    while (extents.size() > 1 && extents.back() == 1) extents.pop_back();
    add(name, toml_list(extents, [](int64_t extent) { return std::to_string(extent); }));
  }

  void add_values(const std::string& section, const std::vector<NamedValue>& values) {
    section_ = section;
    for (const NamedValue& value : values) add(value.name, spell(value.value));
  }

  void add_options() {
    const CompileOptions& options = launch_.options;
    add_values("options", options.others);
    const auto add_own = [&](const std::string& name, bool is_needed, const std::string& value) {
      if (is_needed && std::ranges::count(options.others, name, &NamedValue::name) == 0) add(name, value);
    };
    const bool is_triton = launch_.language == Language::Triton;
    add_own("num_warps", is_triton, std::to_string(options.num_warps));
    add_own("num_stages", is_triton, std::to_string(options.num_stages));
    add_own("num_ctas", options.num_ctas != 1, std::to_string(options.num_ctas));
    add_own("maxnreg", options.maxnreg.has_value(), std::to_string(options.maxnreg.value_or(0)));
    add_own("enable_fp_fusion", !options.enable_fp_fusion, "false");
    add_own("ptxas_flags", !options.ptxas_flags.empty(), toml_list(options.ptxas_flags, toml_string));
    add_own("nvrtc_flags", !options.nvrtc_flags.empty(), toml_list(options.nvrtc_flags, toml_string));
  }

  void add_reference() {
    const ReferenceSpec& reference = launch_.reference;
    section_ = "reference";
    if (reference.kind == ReferenceSpec::Kind::Python) {
      add("python", toml_string(relative(reference.python_file) + ":" + reference.python_function));
    }
    if (reference.torch_arrays) add("arrays", toml_string("torch"));
    if (reference.kind == ReferenceSpec::Kind::Toolchain) add("toolchain", toml_string(reference.toolchain));
    std::vector<std::string> files;
    for (const auto& [tensor, path, key] : reference.files) {
      files.push_back(toml_key(tensor) + " = " + toml_string(relative(path) + (key.empty() ? "" : ":" + key)));
    }
    if (!files.empty()) add("files", "{ " + join(files, ", ") + " }");
    if (reference.rtol) add("rtol", spell({*reference.rtol}));
    if (reference.atol) add("atol", spell({*reference.atol}));
  }

  const Launch& launch_;
  std::string folder_;
  std::string text_;
  std::string section_;  ///< A heading that waits for its first entry.
};

}  // namespace

std::string launch_file_text(const Launch& launch, const std::string& path) { return Writer(launch, path).write(); }

std::string launch_file_beside(const std::string& source) { return fs::path(source).replace_extension(".toml"); }

bool is_name_taken(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace tilescope
