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

void offer_configurations(const python::NamedFunction& kernel, const std::vector<Guess>& guesses,
                          std::vector<Diagnostic>& notes) {
  if (guesses.empty() || std::ranges::count(notes, "configs", &Diagnostic::code) > 0) return;
  try {
    const std::vector<NamedValues> all = all_configurations(kernel.function());
    const auto is_tuned = [&](const Guess& guess) { return all.front().contains(guess.name); };
    if (all.size() < 2 || std::ranges::none_of(guesses, is_tuned)) return;
    notes.push_back({Severity::Note, "configs",
                     fmt::format("guessing from the first of {} autotune configurations; --config N picks another, and "
                                 "--config list shows them",
                                 all.size()),
                     kernel.function().definition->position()});
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): only Python could list them
  }
}

}  // namespace tilescope::frontend
