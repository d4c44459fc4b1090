#include "app/gui/models/instruction_notes.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

using Meanings = std::map<std::string, std::string, std::less<>>;

struct Entry {
  std::string meaning;
  Meanings modifiers;
};

/// The format is at the top of resources/notes/ptx.txt.
class Notes {
 public:
  explicit Notes(const std::string& name) {
    std::string text;
    try {
      text = read_file(paths::resources() + "/notes/" + name);
    } catch (const Failure&) {
      return;  // Listings are of use without them.
    }
    std::vector<std::string> current;
    for (const std::string_view line : split_lines(text)) {
      const size_t equals = line.find(" = ");
      if (line.starts_with("//") || equals == std::string_view::npos) continue;
      const std::string meaning(trim(line.substr(equals + 3)));
      const std::vector<std::string> names = words_of(line.substr(0, equals));
      if (!line.starts_with(' ')) current = names;
      for (const std::string& owner : current) {
        Entry& entry = entries_[owner];
        if (!line.starts_with(' ') && meaning != "...") entry.meaning = meaning;
        for (size_t i = 0; line.starts_with(' ') && i < names.size(); ++i) entry.modifiers[names[i]] = meaning;
      }
    }
  }

  InstructionNote on(std::string_view word) const {
    // The longest name that the word starts with, as "cp.async.bulk" is not "cp.async".
    std::string_view name = word;
    while (!name.empty() && find(entries_, name) == nullptr)
      name = name.substr(0, std::max<ptrdiff_t>(0, static_cast<ptrdiff_t>(name.rfind('.'))));
    if (name.empty() || name == "*") return {};
    const Entry& entry = *find(entries_, name);
    const Entry* common = find(entries_, "*");
    InstructionNote note{std::string(word), entry.meaning};
    for (std::string_view rest = word.substr(name.size()); !rest.empty();) {
      const std::string_view modifier = rest.substr(0, rest.find('.', 1));
      rest.remove_prefix(modifier.size());
      const std::string* meaning = find(entry.modifiers, modifier);
      if (meaning == nullptr && common != nullptr) meaning = find(common->modifiers, modifier);
      if (std::ranges::count(note.modifiers, modifier, &std::pair<std::string, std::string>::first) > 0) continue;
      note.modifiers.emplace_back(modifier, meaning != nullptr ? *meaning : "");
    }
    return note;
  }

 private:
  static std::vector<std::string> words_of(std::string_view text) {
    std::vector<std::string> words;
    for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
      words.emplace_back(text.substr(0, text.find(' ')));
    }
    return words;
  }

  /// As it is spelled, or else with a "#" for each number.
  template <class Value>
  static const Value* find(const std::map<std::string, Value, std::less<>>& table, std::string_view name) {
    std::string pattern;
    for (const char c : name) {
      if (!is_digit(c) || !pattern.ends_with('#')) pattern += is_digit(c) ? '#' : c;
    }
    auto found = table.find(name);
    if (found == table.end()) found = table.find(pattern);
    return found != table.end() ? &found->second : nullptr;
  }

  std::map<std::string, Entry, std::less<>> entries_;
};

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("._:%$").find(c) != std::string_view::npos;
}

}  // namespace

std::string InstructionNote::text() const {
  if (empty()) return {};
  std::vector<std::string> lines{word, meaning};
  for (const auto& [modifier, said] : modifiers) {
    if (!said.empty()) lines.push_back(modifier + ": " + said);
  }
  return join(lines, "\n");
}

InstructionNote note_on_word(Syntax syntax, std::string_view word) {
  if (syntax == Syntax::Ptx) {
    static const Notes ptx("ptx.txt");
    return ptx.on(word);
  }
  if (syntax != Syntax::Sass) return {};
  static const Notes sass("sass.txt");
  return sass.on(word);
}

InstructionNote note_at(Syntax syntax, std::string_view line, size_t offset) {
  line = line.substr(0, line.find("//"));
  if (offset >= line.size() || !is_in_word(line[offset])) return {};
  size_t begin = offset;
  size_t end = offset;
  while (begin > 0 && is_in_word(line[begin - 1])) --begin;
  while (end < line.size() && is_in_word(line[end])) ++end;
  return note_on_word(syntax, line.substr(begin, end - begin));
}

InstructionNote note_near(Syntax syntax, std::string_view line, size_t offset) {
  InstructionNote note = note_at(syntax, line, offset);
  for (size_t at = 0; note.empty() && at < line.size(); ++at) {
    // A guard comes before the opcode.
    if (at == 0 || (!is_in_word(line[at - 1]) && line[at - 1] != '@' && line[at - 1] != '!')) {
      note = note_at(syntax, line, at);
    }
  }
  return note;
}

}  // namespace tilescope::gui
