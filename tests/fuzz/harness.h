#pragma once

#include <string_view>

#include "core/diagnostic.h"

namespace tilescope::fuzz {

/// Each fuzzer defines this. It returns if the input was read or refused. Any exception is a finding.
void try_input(std::string_view input);

/// Whether `read` got to its end, rather than refusing its input in the way that a user should see.
template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const InputError& error) {
    check(!error.diagnostic().code.empty() && !error.diagnostic().message.empty(), "a refusal says nothing");
    return false;
  }
}

/// Removes the text up to the first `separator`, or all of it, and returns that without the separator.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace tilescope::fuzz
