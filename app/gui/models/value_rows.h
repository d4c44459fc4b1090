#pragma once

#include <string>
#include <vector>

#include "app/gui/models/field_text.h"
#include "app/gui/models/launch_values.h"
#include "app/gui/models/session.h"

namespace tilescope::gui {

/// A line of the launch form.
struct ValueRow {
  enum class Kind { Section, Field, Configuration, Message };
  enum class Origin { Given, Default, Guessed, Overridden, InUse };

  Kind kind = Kind::Field;
  std::string label;  ///< With the kind, it tells the row from its siblings.
  TomlPath path;      ///< Of a field, or of the table that a section adds to.
  FieldType type = FieldType::Value;
  std::string text;
  std::string hint;  ///< Follows the text: what it evaluates to, or what an empty field means.
  std::vector<std::string> suggestions;
  Origin origin = Origin::Given;
  bool editable = false;
  size_t number = 0;      ///< Of a configuration, from 0.
  Diagnostic diagnostic;  ///< Of a message.
  std::vector<ValueRow> children;

  bool operator==(const ValueRow&) const = default;
};

/// A diagnostic, and the value that it is about. With no path, it is about the launch as a whole.
struct ValueProblem {
  TomlPath path;
  Diagnostic diagnostic;
};

/// The sections that the language has, each problem under its field. None is editable yet.
std::vector<ValueRow> value_rows(const LaunchValues& values, const std::vector<ValueProblem>& problems);

/// The guesses behind the newest compile that made any or needed none.
const std::vector<Guess>& current_guesses(const Session& session);

}  // namespace tilescope::gui
