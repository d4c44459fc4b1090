// Real listings, edited at random by code that shares nothing with the readers. DIFF_LISTINGS names another folder of
// them, and DIFF_MUTATIONS says how many edits each gets.

#include <dirent.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "core/diff/listing_diff.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope {
namespace {

using Random = std::mt19937;

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

std::string folder() { return setting("DIFF_LISTINGS", "tests/core/diff/listings") + "/"; }

std::vector<std::string> listing_files() {
  std::vector<std::string> files;
  DIR* directory = opendir(folder().c_str());
  while (const dirent* entry = directory == nullptr ? nullptr : readdir(directory)) {
    const std::string name = entry->d_name;
    for (const char* stage : {".tile", ".layout", ".ttir", ".ttgir", ".tileir", ".llvm", ".ptx", ".sass"}) {
      if (name.ends_with(stage)) files.push_back(name);
    }
  }
  if (directory != nullptr) closedir(directory);
  std::ranges::sort(files);
  return files;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

Listing load(const std::string& file) {
  Listing listing{file.substr(file.rfind('.') + 1)};
  const std::string text = read_file(folder() + file);
  uint32_t address = 0;
  for (const std::string_view line : split_lines(text)) {
    listing.lines.push_back({std::string(line)});
    if (listing.name == "sass" && line.ends_with(';'))
      listing.lines.back().address = std::exchange(address, address + 16);
  }
  return listing;
}

/// A value, register, alias or label in a line.
struct Name {
  size_t at = 0;
  std::string text;

  /// "%rd" of "%rd12".
  std::string stem() const { return text.substr(0, text.find_last_not_of("0123456789") + 1); }
  bool is_numbered() const { return stem().size() < text.size(); }
  int number() const { return std::stoi(text.substr(stem().size())); }
};

bool is_any_of(const std::string& text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool is_value(const std::string& stage, const Name& name) {
  if (stage == "sass") return name.is_numbered() && is_any_of(name.stem(), {"R", "UR", "P", "UP"});
  if (stage == "ptx") return name.is_numbered() && is_any_of(name.stem(), {"%r", "%rd", "%rs", "%f", "%fd", "%p"});
  return name.text.size() > 1 && name.text.front() == '%';
}

bool is_other_name(const std::string& stage, const Name& name) {
  if (stage == "sass" || stage == "ptx") return name.text.starts_with(".L_x_") || name.text.starts_with("$L__BB");
  return name.text.size() > 1 && contains("#^", name.text.substr(0, 1)) && !contains(name.text, ".");
}

std::vector<Name> names_in(const std::string& stage, const std::string& line) {
  const bool is_assembly = stage == "sass" || stage == "ptx";
  const std::string inner = stage == "sass" ? "_" : is_assembly ? "_.$" : "_.$-";
  std::vector<Name> names;
  for (size_t at = 0; at < line.size() && line.compare(at, 2, "//") != 0 && (is_assembly || line[at] != ';');) {
    size_t end = at + 1;
    if (line[at] == '"') end = std::min(line.find('"', end), line.size()) + 1;
    const bool starts_word = std::isalnum(line[at]) != 0 || contains("%#^$._", line.substr(at, 1));
    while (starts_word && end < line.size() &&
           (std::isalnum(line[end]) != 0 || inner.find(line[end]) != std::string::npos))
      ++end;
    const Name name{at, line.substr(at, end - at)};
    // In "%5#1", "#1" is one of the results of %5.
    const bool is_slot = line[at] == '#' && !names.empty() && names.back().at + names.back().text.size() == at;
    if (!is_slot && (is_value(stage, name) || is_other_name(stage, name))) names.push_back(name);
    at = end;
  }
  return names;
}

/// The values that a plain instruction reads.
std::vector<Name> operands_in(const std::string& stage, const std::string& line) {
  const bool is_assembly = stage == "sass" || stage == "ptx";
  const std::string_view text = trim(line);
  if (text.empty() || text.ends_with('{') || contains("^.#", text.substr(0, 1))) return {};
  const size_t equals = line.find(" = ");
  if (!is_assembly && text.starts_with('%') && equals == std::string::npos) return {};
  size_t start = text.starts_with('%') ? equals : 0;
  if (is_assembly)
    start = contains(line, "[") && line.find('[') < line.find(',')
                ? 0
                : line.find(',', contains(line, "},") ? line.find("},") : 0);
  std::vector<Name> names = names_in(stage, line);
  std::erase_if(names, [&](const Name& name) { return name.at < start || !is_value(stage, name); });
  if (stage != "sass" || names.empty()) return names;
  // Further results: the register after a leading predicate, and the predicates that come before any register.
  const std::string first = line.substr(0, line.find(','));
  const bool leads_with_predicate = contains(first.substr(first.rfind(' ')), "P");
  if (leads_with_predicate && line.find(',', start + 1) > names[0].at && names[0].at > start)
    names.erase(names.begin());
  const size_t last_data = line.rfind('R');
  std::erase_if(names, [&](const Name& name) { return name.stem().ends_with('P') && name.at < last_data; });
  return names;
}

void put(std::string& line, const Name& place, const std::string& text) {
  line.replace(place.at, place.text.size(), text);
}

/// Gives everything another name. Registers of SASS move in the aligned groups that wide operands need.
Listing renamed(Listing listing, Random& random) {
  const std::string& stage = listing.name;
  const auto mentions = [&](std::string_view part) {
    return std::ranges::any_of(listing.lines, [&](const ListingLine& line) { return contains(line.text, part); });
  };
  std::vector<int> quads(62);
  std::iota(quads.begin(), quads.end(), 0);
  std::ranges::shuffle(quads, random);
  const bool has_long_groups = mentions("GMMA") || mentions("TM.");
  const int predicate_shift = mentions("PR,") ? 0 : 1 + random() % 6;
  const int scramble = 1 + random() % 1000;
  const auto new_name = [&](const Name& name) {
    if (stage != "sass" && stage != "ptx")
      return name.text.substr(0, 1) + (stage == "llvm" && name.text[0] == '#' ? "9" : "v") + name.text.substr(1);
    const int old = name.number();
    const std::string stem = name.stem();
    if (stem == "R")
      return stem +
             std::to_string(has_long_groups || old >= 248 ? old + 4 * (old < 248) : quads[old / 4] * 4 + old % 4);
    if (stem == "P" || stem == "UP") return stem + std::to_string((old + predicate_shift) % 7);
    return stem + std::to_string(stem == "UR" ? old + 8 : old ^ scramble);
  };
  bool has_entry_label = false;
  for (ListingLine& line : listing.lines) {
    const std::vector<Name> names = names_in(stage, line.text);
    for (auto name = names.rbegin(); name != names.rend(); ++name) put(line.text, *name, new_name(*name));
    const std::string head = line.text.substr(0, line.text.find(' '));
    if (stage == "llvm" && head.ends_with(':')) line.text.insert(0, "v");
    has_entry_label |= head == "entry:";
  }
  if (stage != "llvm" || has_entry_label) return listing;
  // The entry block has no label, so its number must stay, and so must those of the parameters that it counts.
  const auto header =
      std::ranges::find_if(listing.lines, [](const ListingLine& line) { return line.text.starts_with("define"); });
  const int parameters = std::ranges::count(header->text, '%');
  for (ListingLine& line : listing.lines) {
    const std::vector<Name> names = names_in(stage, line.text);
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      if (name->stem() == "%v" && name->is_numbered() && name->number() <= parameters)
        put(line.text, *name, "%" + name->text.substr(2));
    }
  }
  return listing;
}

/// What a line that may change places touches; nothing for one that may not. It errs on the side of too much.
std::set<std::string> footprint(const std::string& stage, const std::string& line) {
  const bool is_assembly = stage == "sass" || stage == "ptx";
  const std::string_view text = trim(line);
  if (is_assembly ? !text.ends_with(';') || text.starts_with('.')
                  : !text.starts_with('%') || !contains(text, " = ") || text.ends_with('{'))
    return {};
  for (const char* fixed : {"bra", "ret;", ".cc", "addc", "subc", "madc", ".reg", "BRA", "EXIT", "CALL", "RET", "PR,",
                            "GMMA", "TM.", "UTMA", " phi "}) {
    if (contains(text, fixed)) return {};
  }
  std::set<std::string> touched;
  for (const Name& name : names_in(stage, line)) {
    if (!is_value(stage, name)) continue;
    const bool is_data = stage == "sass" && name.stem().ends_with('R');
    touched.insert(is_data ? name.stem() + std::to_string(name.number() / 4) : name.text);
  }
  return touched;
}

/// Exchanges neighbours that share no value. Addresses stay where they were.
Listing reordered(Listing listing, Random& random) {
  std::vector<std::set<std::string>> touched;
  for (const ListingLine& line : listing.lines) touched.push_back(footprint(listing.name, line.text));
  for (size_t turn = 0; turn < 6 * listing.lines.size(); ++turn) {
    const size_t at = random() % (listing.lines.size() - 1);
    if (touched[at].empty() || touched[at + 1].empty()) continue;
    if (std::ranges::any_of(touched[at], [&](const std::string& name) { return touched[at + 1].contains(name); }))
      continue;
    std::swap(listing.lines[at].text, listing.lines[at + 1].text);
    std::swap(touched[at], touched[at + 1]);
  }
  return listing;
}

struct Mutation {
  int line = 0;
  std::string text;
};

bool are_exchangeable(const std::string& stage, const Name& first, const Name& second) {
  return first.text != second.text && ((stage != "sass" && stage != "ptx") || first.stem() == second.stem());
}

/// Every exchange of two operands of one line.
std::vector<Mutation> all_swaps(const Listing& listing) {
  std::vector<Mutation> swaps;
  for (int line = 0; line < listing.lines.size(); ++line) {
    const std::vector<Name> names = operands_in(listing.name, listing.lines[line].text);
    for (size_t second = 1; second < names.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        if (!are_exchangeable(listing.name, names[first], names[second])) continue;
        swaps.push_back({line, listing.lines[line].text});
        put(swaps.back().text, names[second], names[first].text);
        put(swaps.back().text, names[first], names[second].text);
      }
    }
  }
  return swaps;
}

/// Each operand replaced by a value that one of the next lines reads.
std::vector<Mutation> all_replacements(const Listing& listing) {
  std::vector<Mutation> replacements;
  std::vector<Name> later;
  for (int line = listing.lines.size() - 1; line >= 0; --line) {
    const std::vector<Name> names = operands_in(listing.name, listing.lines[line].text);
    for (const Name& name : names) {
      const auto other = std::find_if(later.rbegin(), later.rend(),
                                      [&](const Name& it) { return are_exchangeable(listing.name, name, it); });
      if (other == later.rend()) continue;
      replacements.push_back({line, listing.lines[line].text});
      put(replacements.back().text, name, other->text);
    }
    later.insert(later.end(), names.begin(), names.end());
  }
  return replacements;
}

Listing mutated(Listing listing, const Mutation& mutation) {
  listing.lines[mutation.line].text = mutation.text;
  return listing;
}

std::string first_difference(const Listing& left, const ListingDiff& diff) {
  for (const DiffRow& row : diff.rows) {
    if (row.is_difference() && row.kind != RowKind::Moved && row.left != kNoLine) return left.lines[row.left].text;
  }
  return "";
}

class RealListing : public testing::TestWithParam<std::string> {
 protected:
  std::vector<Mutation> sample(std::vector<Mutation> mutations, size_t share) {
    EXPECT_FALSE(mutations.empty());
    std::ranges::shuffle(mutations, generator);
    mutations.resize(std::min(mutations.size(), std::stoul(setting("DIFF_MUTATIONS", "120")) / share));
    RecordProperty("mutations", mutations.size());
    return mutations;
  }

  void expect_marked(const Mutation& mutation) {
    const ListingDiff diff = diff_listings(original, mutated(original, mutation));
    const auto row = std::ranges::find(diff.rows, mutation.line, &DiffRow::right);
    EXPECT_TRUE(row->kind == RowKind::Changed && !row->right_spans.empty() && diff.counts.likeness == Likeness::Changed)
        << original.lines[mutation.line].text << "\n"
        << mutation.text;
  }

  const Listing original = load(GetParam());
  Random generator{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

TEST_P(RealListing, ASwappedOperandIsAlwaysMarked) {
  for (const Mutation& swap : sample(all_swaps(original), 1)) expect_marked(swap);
}

TEST_P(RealListing, AReplacedOperandIsAlwaysMarked) {
  for (const Mutation& replacement : sample(all_replacements(original), 2)) expect_marked(replacement);
}

TEST_P(RealListing, OtherNamesAreTheSameCode) {
  EXPECT_EQ(diff_listings(original, original).counts.likeness, Likeness::Identical);
  const Listing other = renamed(original, generator);
  const ListingDiff diff = diff_listings(original, other);
  EXPECT_EQ(diff.counts.likeness, Likeness::Renamed) << first_difference(original, diff);
  EXPECT_GT(diff.counts.renamed_lines, diff.counts.total_lines / 2);
  EXPECT_TRUE(have_same_code(original, other));
}

TEST_P(RealListing, AnotherOrderChangesNothing) {
  for (int turn = 0; turn < 4; ++turn) {
    const Listing other = renamed(reordered(original, generator), generator);
    const ListingDiff diff = diff_listings(original, other);
    EXPECT_EQ(diff.counts.likeness, Likeness::Reordered)
        << counts_text(diff.counts) << first_difference(original, diff);
    EXPECT_FALSE(have_same_code(original, other));
  }
}

TEST_P(RealListing, ASwapIsFoundAmongOtherNamesAndAnotherOrder) {
  const Listing other = renamed(reordered(original, generator), generator);
  for (const Mutation& swap : sample(all_swaps(original), 2)) {
    const ListingDiff diff = diff_listings(mutated(original, swap), other);
    const auto row = std::ranges::find(diff.rows, swap.line, &DiffRow::left);
    EXPECT_EQ(row->kind, RowKind::Changed) << swap.text << counts_text(diff.counts);
    EXPECT_EQ(diff.counts.changed_lines, 2) << swap.text;
  }
}

INSTANTIATE_TEST_SUITE_P(, RealListing, testing::ValuesIn(listing_files()), [](const auto& file) {
  std::string name = file.param;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
});

}  // namespace
}  // namespace tilescope
