#include "compiler/frontend/launch_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/sources.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

using enum Node::Kind;

constexpr int kFormat = 1;

const std::vector<std::string> kPlainKeys{"format", "source", "kernel", "grid", "block", "shared_bytes"};

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

/// A launch file that is a link may have been linked with its neighbours, or alone.
std::string find_from(const std::string& launch_file, const std::string& written) {
  std::string beside = absolute_path(written, folder_of(launch_file));
  if (is_file(beside) || !python::is_link(launch_file)) return beside;
  std::string beside_target = absolute_path(written, folder_of(python::real_path(launch_file)));
  return is_file(beside_target) ? beside_target : beside;
}

void check_format(const Node& document) {
  const Node* format = document.find("format");
  if (format == nullptr) return;
  format->expect(Integer, "format", "the number 1");
  if (format->integer == kFormat) return;
  format->fail(fmt::format("this launch file has format {}, and this Tilescope reads format {}; {}", format->integer,
                           kFormat, format->integer > kFormat ? "upgrade Tilescope" : "write format = 1"),
               "format");
}

Node section(const Node& document, const std::string& name) {
  const Node* found = document.find(name);
  if (found == nullptr) return {.position = document.position};
  return found->expect(Table, name, fmt::format("a section that starts with the line [{}]", name));
}

/// TOML puts a key written after a section's header into that section.
[[noreturn]] void fail_for_missing_grid(const Node& document) {
  for (const Node& child : document.children) {
    if (const Node* stray = child.find("grid")) {
      stray->fail_at_key(fmt::format("grid is inside [{}]; move it above the first section", child.key));
    }
  }
  document.fail("the launch file has no grid; add one above the first section, such as grid = [\"cdiv(n, BLOCK)\"]");
}

void check_duplicates(const LaunchFile& file) {
  for (const Node& entry : file.lets.children) {
    if (const Node* other = file.args.find(entry.key)) {
      entry.fail_at_key(fmt::format("'{}' is also defined in [args], on line {}; keep one of the two", entry.key,
                                    other->key_position.line));
    }
  }
}

std::vector<int> marked_lines(std::string_view text) {
  std::vector<int> lines;
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (trim(line).ends_with("# guessed")) lines.push_back(number);
  }
  return lines;
}

/// In these fields of a table, text stands for itself, so the quotes that TOML would want may be left on.
void strip_quotes(Node& field) {
  std::string& text = field.text;
  if (field.kind != String || field.key == "value" || text.size() < 2) return;
  if ((text.front() == '"' || text.front() == '\'') && text.back() == text.front()) {
    text = text.substr(1, text.size() - 2);
  }
}

void assign(Node& section, const std::string& name, const std::string& field, Node value) {
  if (field.empty()) {
    value.key = name;
    section.put(std::move(value));
    return;
  }
  if (section.find(name) == nullptr) section.put({.key = name, .origin = value.origin});
  Node& table = *section.find(name);
  if (table.kind != Table) {
    value.fail(fmt::format("'{}' is {}, which has no fields; set all of it", name, table.describe()), "usage");
  }
  value.key = field;
  strip_quotes(value);
  table.put(std::move(value));
}

}  // namespace

std::string LaunchFile::path_at(const Node& node, const std::string& written) const {
  if (written.empty()) node.fail("the path is empty; name a file");
  return node.origin.empty() ? find_from(path, written) : absolute_path(written);
}

bool LaunchFile::is_guess(const Node& entry) const {
  return entry.origin.empty() && std::ranges::count(guessed_lines, entry.position.line) > 0;
}

const std::vector<std::string>& option_names(Language language) {
  // clang-format off
  static const std::vector<std::string> cutile{"num_ctas", "num_worker_warps", "occupancy", "opt_level", "ptxas_flags"};
  static const std::vector<std::string> threads{"nvrtc_flags", "ptxas_flags", "maxnreg", "enable_fp_fusion"};
  static const std::vector<std::string> triton{
      "num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion", "ptxas_flags", "nvrtc_flags",
      "allowed_dot_input_precisions", "cluster_dims", "debug", "default_dot_input_precision",
      "deprecated_fp8_dot_operand_dtypes", "enable_reflect_ftz", "instrumentation_mode", "ir_override",
      "launch_cooperative_grid", "launch_pdl", "max_num_imprecise_acc_default", "num_buffers_warp_spec",
      "num_consumer_groups", "ptx_options", "ptx_version", "reg_dec_producer", "reg_inc_consumer",
      "sanitize_overflow", "supported_fp8_dtypes", "warp_size"};
  // clang-format on
  return language == Language::Triton ? triton : language == Language::CuTile ? cutile : threads;
}

LaunchFile parse_launch_file(const std::string& path, std::string_view text) {
  Node document = parse_document(path, text);
  document.position = {path, 1, 1};
  // First, because another format may have other keys.
  check_format(document);
  std::vector<std::string> keys = kPlainKeys;
  keys.insert(keys.end(), {"let", "options", "globals", "args", "reference", "tune"});
  for (const Node& child : document.children) {
    if (contains(option_names(Language::Triton), child.key) || contains(option_names(Language::CuTile), child.key)) {
      child.fail_at_key(child.key + " is an option; move it under [options]");
    }
  }
  document.expect_keys(keys, "in a launch file");

  LaunchFile file{.path = path, .source_position = document.position};
  if (const Node* source = document.find("source")) {
    file.source = file.path_at(*source, source->expect(String, "source", "a path in quotes").text);
    file.source_position = source->position;
  } else {
    for (const char* extension : {".py", ".cu", ".ll", ".ptx", ".cubin"}) {
      file.source = find_from(path, file_name_of(path.substr(0, path.rfind('.'))) + extension);
      if (is_file(file.source)) break;
    }
    if (!is_file(file.source)) document.fail("the launch file names no source; add a line such as source = \"add.py\"");
  }
  if (const Node* kernel = document.find("kernel")) {
    if (!kernel->expect(String, "kernel", "a name in quotes").text.empty()) file.kernel = *kernel;
  }
  if (document.find("grid") == nullptr) fail_for_missing_grid(document);
  file.grid = *document.find("grid");
  if (const Node* block = document.find("block")) file.block = *block;
  if (const Node* bytes = document.find("shared_bytes")) file.shared_bytes = *bytes;
  file.args = section(document, "args");
  file.lets = section(document, "let");
  file.options = section(document, "options");
  file.globals = section(document, "globals");
  file.reference = section(document, "reference");
  file.tune = section(document, "tune");
  file.guessed_lines = marked_lines(text);
  check_duplicates(file);
  return file;
}

void apply_setting(LaunchFile& file, const std::string& setting, const std::vector<std::string>& parameters,
                   const std::vector<std::string>& module_names) {
  const std::string origin = "--set " + setting;
  const size_t equals = setting.find('=');
  const std::string_view target = trim(std::string_view(setting).substr(0, equals));
  if (equals == std::string::npos || target.empty() || trim(setting.substr(equals + 1)).empty()) {
    throw InputError("usage", origin + ": a setting is written NAME=EXPR, as in --set n=4096");
  }
  const size_t dot = target.find('.');
  const std::string name(target.substr(0, dot));
  const std::string field(dot == target.npos ? "" : target.substr(dot + 1));
  Node value = parse_value(std::string_view(setting).substr(equals + 1), origin);

  const bool is_option = contains(option_names(file.language), name) || file.options.find(name) != nullptr;
  if (contains(parameters, name) || file.lets.find(name) != nullptr) {
    // As in Triton, a parameter that shares an option's name shares its value.
    if (is_option && file.language == Language::Triton &&
        (contains(parameters, name) || file.options.find(name) == nullptr)) {
      assign(file.options, name, field, value);
    }
    assign(contains(parameters, name) ? file.args : file.lets, name, field, std::move(value));
  } else if (is_option) {
    assign(file.options, name, field, std::move(value));
  } else if (name == "grid" && field.empty()) {
    file.grid = std::move(value);
  } else if ((name == "block" || name == "shared_bytes") && field.empty() && !contains(module_names, name)) {
    value.key = name;
    (name == "block" ? file.block : file.shared_bytes) = std::move(value);
  } else if (file.globals.find(name) != nullptr || contains(module_names, name)) {
    assign(file.globals, name, field, std::move(value));
  } else {
    file.added_lets.push_back(name);
    assign(file.lets, name, field, std::move(value));
  }
}

}  // namespace tilescope::frontend
