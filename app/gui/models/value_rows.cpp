#include "app/gui/models/value_rows.h"

#include <algorithm>

#include "core/launch_text.h"

namespace tilescope::gui {
namespace {

void put(std::vector<ValueRow>& rows, ValueRow row) {
  const auto found = std::ranges::find(rows, row.name, &ValueRow::name);
  (found != rows.end() ? *found : rows.emplace_back()) = std::move(row);
}

}  // namespace

std::vector<ValueRow> value_rows(const Session& session) {
  std::vector<ValueRow> rows;
  if (const std::optional<Launch>& launch = session.launched_report().launch) {
    for (const auto* values : {&launch->args, &launch->lets, &launch->globals}) {
      for (const NamedValue& named : *values) put(rows, {named.name, as_setting(spell(named.value))});
    }
    if (launch->language == Language::Triton) {
      put(rows, {"num_warps", std::to_string(launch->options.num_warps)});
      put(rows, {"num_stages", std::to_string(launch->options.num_stages)});
    }
  }
  for (const Guess& guess : current_guesses(session))
    put(rows, {guess.name, as_setting(guess.value), ValueRow::Origin::Guessed});
  for (const auto& [name, expression] : session.choices().overrides) {
    put(rows, {name, expression, ValueRow::Origin::Overridden});
  }
  return rows;
}

const std::vector<Guess>& current_guesses(const Session& session) {
  return session.report().guesses.empty() ? session.launched_report().guesses : session.report().guesses;
}

}  // namespace tilescope::gui
