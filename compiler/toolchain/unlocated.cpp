#include "compiler/toolchain/unlocated.h"

#include <cctype>
#include <unordered_map>

#include "core/text.h"

namespace tilescope::toolchain {
namespace {

std::string_view take_value_name(std::string_view& text) {
  const size_t start = std::min(text.find('%'), text.size());
  size_t end = std::min(start + 1, text.size());
  while (end < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[end])) || text[end] == '_' || text[end] == '.')) {
    ++end;
  }
  const std::string_view name = text.substr(start, end - start);
  text.remove_prefix(end);
  return name;
}

/// In both languages a result comes first, and an instruction that starts with '@' or names memory first has none.
std::string_view defined_value(std::string_view text) {
  const std::string_view lead = text.substr(0, text.find('%'));
  return lead.find_first_of("@[;/:(") == std::string_view::npos ? take_value_name(text) : std::string_view();
}

void copy_source(const ListingLine& from, ListingLine& to) {
  to.source = from.source;
  to.callers = from.callers;
}

}  // namespace

void locate_remaining(std::span<ListingLine> function) {
  std::unordered_map<std::string_view, const ListingLine*> first_use;
  const ListingLine* next = nullptr;
  for (size_t i = function.size(); i-- > 0;) {
    ListingLine& line = function[i];
    if (trim(line.text).empty()) continue;
    if (line.source.line == 0) {
      const auto user = first_use.find(defined_value(line.text));
      if (const ListingLine* model = user != first_use.end() ? user->second : next) copy_source(*model, line);
    }
    if (line.source.line == 0) continue;
    next = &line;
    for (std::string_view rest = line.text; !rest.empty();) {
      if (const std::string_view name = take_value_name(rest); !name.empty()) first_use[name] = &line;
    }
  }
  const ListingLine* previous = nullptr;
  for (ListingLine& line : function) {
    if (line.source.line == 0 && previous != nullptr && !trim(line.text).empty()) copy_source(*previous, line);
    if (line.source.line != 0) previous = &line;
  }
}

}  // namespace tilescope::toolchain
