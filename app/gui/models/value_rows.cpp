#include "app/gui/models/value_rows.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/text.h"

namespace tilescope::gui {
namespace {

using Kind = ValueRow::Kind;
using Origin = ValueRow::Origin;
using enum FieldType;

/// A key that has a row whether or not it has a value.
struct KnownKey {
  std::string name;
  FieldType type = Value;
  std::string if_absent;
  std::vector<std::string> suggestions;
};

std::vector<KnownKey> tensor_keys() {
  std::vector<std::string> dtypes;
  for (int i = static_cast<int>(DType::F64); i >= 0; --i) dtypes.emplace_back(name_of(static_cast<DType>(i)));
  return {{"dtype", Words, "", dtypes},
          {"shape", Extents},
          {"init", Words, "randn; zeros for integers", {"randn", "rand", "zeros", "ones", "arange", "randint(0, 8)"}},
          {"role", Words, "inferred", {"in", "out", "inout"}},
          {"strides", Extents, "row-major"},
          {"offset", Value, "0"},
          {"view_of", Words, "none"},
          {"file", Words, "none"},
          {"partial", Value, "false", {"true", "false"}}};
}

std::vector<KnownKey> option_keys(Language language) {
  const std::vector<std::string> warps{"1", "2", "4", "8", "16", "32"};
  const KnownKey registers{"maxnreg", Value, "no limit"};
  const KnownKey ptxas{"ptxas_flags", Flags, "none"};
  if (language == Language::Triton) {
    return {{"num_warps", Value, "", warps}, {"num_stages", Value, "", {"1", "2", "3", "4", "5"}}, registers, ptxas};
  }
  if (language == Language::CuTile) {
    return {{"num_worker_warps", Value, "automatic", {"4", "8"}}, {"occupancy", Value, "automatic"}, ptxas};
  }
  if (language == Language::Cuda) return {{"nvrtc_flags", Flags, "none"}, registers, ptxas};
  return {registers, ptxas};
}

std::vector<KnownKey> reference_keys() {
  return {{"python", Words, "file.py:function"},
          {"arrays", Words, "numpy", {"numpy", "torch"}},
          {"files", Value, R"({ out = "out.npy" })"},
          {"toolchain", Words, "an id, such as triton@3.6"},
          {"rtol", Value, "derived"},
          {"atol", Value, "derived"}};
}

bool is_tile_language(Language language) { return language == Language::Triton || language == Language::CuTile; }

/// A report tells only which arguments the built kernel takes. Triton drops any that is 1 or None too, so there, and
/// where nothing was built, capitals decide.
bool is_constexpr(const LaunchValues& values, const std::string& name) {
  const Report& report = values.session().launched_report();
  const Abi& abi = report.model ? report.model->abi : report.abi;
  const auto is_part = [&](const AbiParameter& part) { return part.name == name || part.name.starts_with(name + "."); };
  if (!is_tile_language(values.session().source().language) || std::ranges::any_of(abi, is_part)) return false;
  const TomlValue* value = values.evaluated({"args", name});
  if (value != nullptr && value->kind == TomlValue::Kind::Table) return false;
  if (value != nullptr && !abi.empty() && value->text != "1" && value->text != "None") return true;
  return name.size() > 1 && std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; });
}

/// What the text does not tell by itself.
std::string hint_for(const LaunchValues& values, const ValueRow& row, const TomlValue& value) {
  const TomlValue* written = values.written(row.path);
  if (written != nullptr && written->spelled() != value.spelled()) {
    return "hides " + (is_tensor(*written) ? "the file's" : field_text(*written, row.type));
  }
  const TomlValue* evaluated = values.session().report().launch ? values.evaluated(row.path) : nullptr;
  if (value.kind == TomlValue::Kind::Plain || evaluated == nullptr || (row.type != Value && row.type != Extents)) {
    return {};
  }
  const std::string result = field_text(*evaluated, row.type);
  return result == row.text ? "" : "= " + result;
}

ValueRow field_row(const LaunchValues& values, TomlPath path, const KnownKey& key) {
  path.push_back(key.name);
  ValueRow row{
      .label = key.name, .path = path, .type = key.type, .hint = key.if_absent, .suggestions = key.suggestions};
  const std::optional<TomlValue> value = values.value(path);
  if (!value) return row;
  row.text = field_text(*value, key.type);
  row.hint = hint_for(values, row, *value);
  const bool is_entry = path == entry_of(path);
  row.origin = values.is_guessed(path)                       ? Origin::Guessed
               : values.is_overridden(path)                  ? Origin::Overridden
               : is_entry && values.written(path) == nullptr ? Origin::Default
                                                             : Origin::Given;
  if (row.text == "true" || row.text == "false") row.suggestions = {"true", "false"};
  if (!is_entry || path.front() == "reference" || !is_tensor(*value)) return row;
  for (const char* shown : {"role", "init"}) {
    if (const TomlValue* field = value->find(shown)) row.hint += (row.hint.empty() ? "" : " · ") + field->text;
  }
  std::vector<KnownKey> fields = tensor_keys();
  for (const TomlValue& member : value->children) {
    if (std::ranges::count(fields, member.key, &KnownKey::name) == 0) fields.push_back({member.key});
  }
  for (const KnownKey& field : fields) row.children.push_back(field_row(values, path, field));
  return row;
}

ValueRow section_row(const LaunchValues& values, const std::string& title, const std::string& section,
                     std::vector<KnownKey> keys = {}) {
  for (const std::string& name : values.names(section)) {
    if (std::ranges::count(keys, name, &KnownKey::name) > 0) continue;
    keys.push_back({name, section == "options" && name.ends_with("_flags") ? Flags : Value});
  }
  ValueRow row{.kind = Kind::Section, .label = title, .path = {section}};
  for (const KnownKey& key : keys) {
    // A parameter with an option's name supplies that option.
    const bool is_parameter = section == "options" && values.path_of(key.name).front() == "args";
    if (is_parameter && values.written({section, key.name}) == nullptr) continue;
    row.children.push_back(field_row(values, {section}, key));
  }
  return row;
}

void add_arguments(const LaunchValues& values, std::vector<ValueRow>& rows) {
  ValueRow arguments = section_row(values, "Arguments", "args");
  ValueRow constexprs{.kind = Kind::Section, .label = "Constexprs", .path = arguments.path};
  for (ValueRow& row : std::exchange(arguments.children, {})) {
    (is_constexpr(values, row.label) ? constexprs : arguments).children.push_back(std::move(row));
  }
  rows.push_back(std::move(arguments));
  if (!constexprs.children.empty()) rows.push_back(std::move(constexprs));
}

ValueRow grid_section(const LaunchValues& values, Language language) {
  std::vector<KnownKey> keys{
      {"grid", Extents}, {"block", Extents, "the kernel's bounds"}, {"shared_bytes", Value, "0"}};
  ValueRow section{.kind = Kind::Section, .label = "Grid"};
  for (const KnownKey& key : keys) {
    ValueRow row = field_row(values, {}, key);
    if (key.name == "grid" || !is_tile_language(language) || !row.text.empty()) section.children.push_back(row);
  }
  return section;
}

ValueRow reference_section(const LaunchValues& values) {
  if (!values.has_file()) return {.kind = Kind::Section, .label = "Reference", .hint = "needs a launch file"};
  ValueRow section = section_row(values, "Reference", "reference", reference_keys());
  if (std::ranges::all_of(section.children, &std::string::empty, &ValueRow::text)) section.hint = "none given";
  return section;
}

ValueRow configurations_section(const LaunchValues& values) {
  ValueRow section{.kind = Kind::Section, .label = "Autotune", .hint = "pick a configuration"};
  const auto holds = [&](const auto& setting) {
    const TomlValue* evaluated = values.evaluated(values.path_of(setting.first));
    return evaluated != nullptr && evaluated->spelled() == value_of_setting(setting.second).spelled();
  };
  const std::vector<std::vector<std::string>>& all = current_configurations(values.session());
  for (size_t i = 0; i < all.size(); ++i) {
    const bool in_use = values.session().report().launch && std::ranges::all_of(settings_by_name(all[i]), holds);
    section.children.push_back({.kind = Kind::Configuration,
                                .label = std::to_string(i + 1),
                                .text = join(all[i], " "),
                                .origin = in_use ? Origin::InUse : Origin::Given,
                                .number = i});
  }
  return section;
}

bool place_message(std::vector<ValueRow>& rows, const TomlPath& path, const ValueRow& message) {
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (row->path == path && row->kind == Kind::Section) {
      row->children.insert(row->children.begin(), message);
    } else if (row->path == path) {
      rows.insert(row + 1, message);
    } else if (!place_message(row->children, path, message)) {
      continue;
    }
    return true;
  }
  return false;
}

void add_problem(std::vector<ValueRow>& rows, const ValueProblem& problem) {
  const ValueRow message{.kind = Kind::Message, .label = problem.diagnostic.message, .diagnostic = problem.diagnostic};
  for (TomlPath path = problem.path; !path.empty(); path.pop_back()) {
    if (place_message(rows, path, message)) return;
  }
  rows.insert(rows.begin(), message);
}

}  // namespace

std::vector<ValueRow> value_rows(const LaunchValues& values, const std::vector<ValueProblem>& problems) {
  const Session& session = values.session();
  const Language language = session.source().language;
  std::vector<ValueRow> rows;
  if (values.has_file() || session.launched_report().launch || !current_guesses(session).empty() ||
      !values.overrides().empty()) {
    add_arguments(values, rows);
    rows.push_back(section_row(values, "Let", "let"));
    rows.push_back(grid_section(values, language));
    rows.push_back(section_row(values, "Options", "options", option_keys(language)));
    if (!current_configurations(session).empty()) rows.push_back(configurations_section(values));
    if (is_tile_language(language)) rows.push_back(section_row(values, "Globals", "globals"));
    rows.push_back(reference_section(values));
  }
  for (const ValueProblem& problem : problems) add_problem(rows, problem);
  return rows;
}

const std::vector<Guess>& current_guesses(const Session& session) {
  return session.report().guesses.empty() ? session.launched_report().guesses : session.report().guesses;
}

}  // namespace tilescope::gui
