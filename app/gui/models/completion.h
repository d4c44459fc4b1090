#pragma once

// What may be typed at the caret of a Python text, and what the call round it takes. Offsets count bytes.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::gui {

struct Completion {
  std::string text;    ///< What is inserted: "load", "mask=".
  std::string detail;  ///< Its parameters in brackets, or its kind: "local".
  std::string description;
};

struct Completions {
  size_t start = 0;  ///< Of the word at the caret.
  bool after_dot = false;
  /// False where a new name is being made up, as after `def`.
  bool is_expected = true;
  std::vector<Completion> items;  ///< Whatever has been typed of the word; the nearest scope first.
};

/// None in a comment or a string.
Completions completions_at(std::string_view text, size_t caret);

/// Those that start with `typed`, then those that do but for case, and if `loosely` those that hold it further on.
std::vector<const Completion*> matching(const std::vector<Completion>& items, std::string_view typed, bool loosely);

struct CallHelp {
  size_t start = 0;  ///< Of the name that is called.
  std::string name;
  std::vector<std::string> parameters;
  int current = -1;  ///< The parameter that the argument at the caret is for, if any.
  std::string description;
};

/// For the innermost call round the caret whose function is known.
std::optional<CallHelp> call_at(std::string_view text, size_t caret);

}  // namespace tilescope::gui
