#include "compiler/frontend/configurations.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/launch_text.h"
#include "core/text.h"

namespace tilescope::frontend {
namespace {

constexpr std::string_view kSetting = "@config=";

/// Leaves out what is meant for another vendor's compiler.
std::vector<std::string> settings_of(const NamedValues& configuration, const python::Function& kernel) {
  std::vector<std::string> settings;
  for (const auto& [name, entry] : configuration) {
    const bool is_known = std::ranges::count(kernel.definition->parameters, name, &python::ast::Parameter::name) > 0 ||
                          std::ranges::count(option_names(Language::Triton), name) > 0;
    if (is_known) settings.push_back(name + "=" + as_setting(spell(entry.value)));
  }
  return settings;
}

}  // namespace

std::vector<std::string> expand_configuration(std::vector<std::string> settings, const python::NamedFunction& kernel,
                                              std::vector<Diagnostic>& notes) {
  std::optional<std::string> choice;
  for (const std::string& setting : settings) {
    if (setting.starts_with(kSetting)) choice = setting.substr(kSetting.size());
  }
  if (!choice) return settings;
  std::erase_if(settings, [](const std::string& setting) { return setting.starts_with(kSetting); });
  const std::vector<NamedValues> all = all_configurations(kernel.function());
  const SourcePosition position = kernel.function().definition->position();
  if (all.empty()) {
    throw InputError("usage", kernel.name + " has no configurations of @triton.autotune; leave out --config", position);
  }
  std::string list = fmt::format("the configurations of {}, for --config N:", kernel.name);
  for (size_t i = 0; i < all.size(); ++i) {
    std::vector<std::string> own = settings_of(all[i], kernel.function());
    list += fmt::format("\n{:>3}  {}", i + 1, join(own, " "));
    if (*choice != std::to_string(i + 1)) continue;
    own.insert(own.end(), settings.begin(), settings.end());
    return own;
  }
  if (*choice != "list") throw InputError("usage", fmt::format("'{}' is not one of {}", *choice, list), position);
  notes.push_back({Severity::Note, "configs", list, position});
  return settings;
}

std::vector<std::vector<std::string>> list_configurations(const python::NamedFunction& kernel) {
  std::vector<std::vector<std::string>> listed;
  try {
    for (const NamedValues& configuration : all_configurations(kernel.function())) {
      listed.push_back(settings_of(configuration, kernel.function()));
    }
  } catch (const InputError&) {
    return {};
  }
  return listed;
}

void offer_configurations(const python::NamedFunction& kernel, Findings& findings) {
  const std::vector<std::vector<std::string>>& all = findings.configurations;
  if (all.size() < 2 || std::ranges::count(findings.diagnostics, "configs", &Diagnostic::code) > 0) return;
  const auto is_guessed = [&](const std::string& setting) {
    return std::ranges::count(findings.guesses, setting.substr(0, setting.find('=')), &Guess::name) > 0;
  };
  if (std::ranges::none_of(all.front(), is_guessed)) return;
  findings.diagnostics.push_back(
      {Severity::Note, "configs",
       fmt::format("guessing from the first of {} autotune configurations; --config N picks another, and "
                   "--config list shows them",
                   all.size()),
       kernel.function().definition->position()});
}

}  // namespace tilescope::frontend
