#include "app/gui/models/launch_values.h"

#include <algorithm>

#include "app/gui/models/field_text.h"
#include "app/gui/models/session.h"
#include "app/gui/models/value_rows.h"
#include "core/launch_file_text.h"
#include "core/text.h"
#include "core/toml_edits.h"

namespace tilescope::gui {
namespace {

const Guess* find_guess(const Session& session, const std::string& name) {
  const std::vector<Guess>& guesses = current_guesses(session);
  const auto found = std::ranges::find(guesses, name, &Guess::name);
  return found != guesses.end() ? &*found : nullptr;
}

}  // namespace

LaunchValues::LaunchValues(const Session& session, const TomlDocument* written)
    : session_(session), written_(written), overrides_(session.choices().overrides) {
  if (const std::optional<Launch>& launch = session.launched_report().launch) {
    const std::string text = launch_file_text(*launch, launch->file.empty() ? launch->source : launch->file);
    evaluated_ = TomlDocument::parse(text).value_or(TomlDocument());
  }
  const auto chosen = overrides_.find("@config");
  const std::vector<std::vector<std::string>>& all = current_configurations(session);
  for (size_t i = 0; chosen != overrides_.end() && i < all.size(); ++i) {
    if (chosen->second != std::to_string(i + 1)) continue;
    overrides_.erase(chosen);
    overrides_.merge(settings_by_name(all[i]));
    break;
  }
}

TomlPath LaunchValues::path_of(const std::string& setting) const {
  if (const size_t dot = setting.find('.'); dot != std::string::npos) {
    TomlPath path = path_of(setting.substr(0, dot));
    path.push_back(setting.substr(dot + 1));
    return path;
  }
  for (const char* section : {"args", "let", "options", "globals"}) {
    if (written({section, setting}) != nullptr || evaluated({section, setting}) != nullptr) return {section, setting};
  }
  if (is_listed(" grid block shared_bytes ", setting)) return {setting};
  constexpr std::string_view kOptions =
      " num_warps num_stages num_ctas maxnreg enable_fp_fusion ptxas_flags nvrtc_flags num_worker_warps occupancy "
      "opt_level ";
  if (is_listed(kOptions, setting)) return {"options", setting};
  // With no launch to tell, guessing has failed, and most names are parameters.
  const bool is_argument = find_guess(session_, setting) != nullptr || (!has_file() && evaluated_.text.empty());
  return {is_argument ? "args" : "let", setting};
}

std::string LaunchValues::setting_name(const TomlPath& path) {
  if (path.front() == "reference") return {};
  return path.size() == 1 ? path.front() : join({path.begin() + 1, path.end()}, ".");
}

std::vector<std::string> LaunchValues::names(const std::string& section) const {
  std::vector<std::string> all;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(all, name) == 0) all.push_back(name);
  };
  const auto add_members = [&](const TomlValue* table) {
    if (table == nullptr || table->kind != TomlValue::Kind::Table) return;
    for (const TomlValue& member : table->children) add(member.key);
  };
  const auto add_setting = [&](const std::string& setting) {
    if (const TomlPath path = path_of(setting); path.size() > 1 && path.front() == section) add(path[1]);
  };
  // A name that has left the file is gone, unless the kernel needs it.
  if (section == "args" || !has_file()) add_members(evaluated({section}));
  add_members(written({section}));
  for (const Guess& guess : current_guesses(session_)) add_setting(guess.name);
  for (const auto& [setting, expression] : overrides_) add_setting(setting);
  return all;
}

const TomlValue* LaunchValues::written(const TomlPath& path) const {
  return has_file() ? written_->find(path) : nullptr;
}

const std::string* LaunchValues::override_of(const TomlPath& path) const {
  const auto found = overrides_.find(setting_name(path));
  return found != overrides_.end() && path_of(found->first) == path ? &found->second : nullptr;
}

std::optional<TomlValue> LaunchValues::whole_value(const TomlPath& entry) const {
  if (const std::string* expression = override_of(entry)) return value_of_setting(*expression);
  if (const TomlValue* own = written(entry)) return *own;
  if (is_guessed(entry)) return parse_toml_value(find_guess(session_, entry.back())->value);
  // After a failure, the last launch may hold what has been taken out of the file since.
  const TomlValue* taken = !has_file() || session_.report().launch ? evaluated(entry) : nullptr;
  return taken != nullptr ? std::optional(*taken) : std::nullopt;
}

std::optional<TomlValue> LaunchValues::value(const TomlPath& path) const {
  const TomlPath entry = entry_of(path);
  std::optional<TomlValue> whole = whole_value(entry);
  for (const auto& [setting, expression] : overrides_) {
    const TomlPath field = path_of(setting);
    if (field.size() != 3 || entry_of(field) != entry) continue;
    if (!whole || whole->kind != TomlValue::Kind::Table) whole.emplace();
    whole->put(field.back(), value_of_setting(expression));
  }
  if (!whole || path == entry) return whole;
  const TomlValue* field = whole->find(path.back());
  return field != nullptr ? std::optional(*field) : std::nullopt;
}

bool LaunchValues::is_overridden(const TomlPath& path) const {
  return std::ranges::any_of(overrides_, [&](const auto& each) {
    const TomlPath own = path_of(each.first);
    return own == path || own == entry_of(path) || entry_of(own) == path;
  });
}

bool LaunchValues::is_guessed(const TomlPath& path) const {
  const TomlPath entry = entry_of(path);
  if (override_of(entry) != nullptr || override_of(path) != nullptr) return false;
  if (path != entry) return (path.back() == "dtype" || path.back() == "shape") && is_guessed(entry);
  const auto has_field = [&](const char* field) { return overrides_.contains(entry.back() + "." + field); };
  if (has_field("dtype") && has_field("shape")) return false;
  if (written(entry) != nullptr) return has_guess_mark(*written_, entry);
  return find_guess(session_, entry.back()) != nullptr && path_of(entry.back()) == entry;
}

TomlPath entry_of(TomlPath path) {
  if (path.size() > 2) path.resize(2);
  return path;
}

Overrides settings_by_name(const std::vector<std::string>& settings) {
  Overrides named;
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    named[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return named;
}

const std::vector<std::vector<std::string>>& current_configurations(const Session& session) {
  return (session.report().configurations.empty() ? session.launched_report() : session.report()).configurations;
}

}  // namespace tilescope::gui
