#include "compiler/toolchain/version.h"

#include <algorithm>
#include <cctype>
#include <limits>

#include "core/take_integer.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

bool is_separator(char c) { return c == '.' || c == '-' || c == '_'; }

std::optional<int64_t> take_digits(std::string_view& text) {
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  return take_integer<int64_t>(text);
}

/// Reads a suffix such as ".dev3", "rc1" or "-post", in any of its spellings, and gives its number.
std::optional<int64_t> take_suffix(std::string_view& text, std::initializer_list<std::string_view> spellings) {
  std::string_view rest = text.substr(!text.empty() && is_separator(text.front()) ? 1 : 0);
  for (const std::string_view spelling : spellings) {
    if (!rest.starts_with(spelling)) continue;
    rest.remove_prefix(spelling.size());
    if (rest.size() > 1 && is_separator(rest[0]) && is_digit(rest[1])) rest.remove_prefix(1);
    const int64_t number = take_digits(rest).value_or(0);
    text = rest;
    return number;
  }
  return std::nullopt;
}

std::optional<std::vector<std::string>> split_local(std::string_view text) {
  std::vector<std::string> segments(1);
  for (const char c : text) {
    if (is_separator(c)) {
      segments.emplace_back();
    } else if (is_digit(c) || (c >= 'a' && c <= 'z')) {
      segments.back() += c;
    } else {
      return std::nullopt;
    }
  }
  if (std::ranges::any_of(segments, &std::string::empty)) return std::nullopt;
  return segments;
}

/// Numbers go by value, and after words.
std::weak_ordering compare_segments(std::string_view a, std::string_view b) {
  const bool is_number = std::ranges::all_of(a, is_digit);
  if (const auto order = is_number <=> std::ranges::all_of(b, is_digit); order != 0) return order;
  if (is_number) {
    a.remove_prefix(std::min(a.find_first_not_of('0'), a.size()));
    b.remove_prefix(std::min(b.find_first_not_of('0'), b.size()));
    if (a.size() != b.size()) return a.size() <=> b.size();
  }
  return a <=> b;
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  version.text_ = text;
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  std::string_view rest = lower;
  if (rest.starts_with('v')) rest.remove_prefix(1);

  std::optional<int64_t> number = take_digits(rest);
  if (number && rest.starts_with('!')) {
    version.epoch_ = *number;
    rest.remove_prefix(1);
    number = take_digits(rest);
  }
  while (true) {
    if (!number) return std::nullopt;
    version.release_.push_back(*number);
    if (rest.size() < 2 || rest[0] != '.' || !is_digit(rest[1])) break;
    rest.remove_prefix(1);
    number = take_digits(rest);
  }

  if (const auto alpha = take_suffix(rest, {"alpha", "a"})) {
    version.pre_ = {0, *alpha};
  } else if (const auto beta = take_suffix(rest, {"beta", "b"})) {
    version.pre_ = {1, *beta};
  } else if (const auto candidate = take_suffix(rest, {"rc", "c", "preview", "pre"})) {
    version.pre_ = {2, *candidate};
  }
  if (rest.size() > 1 && rest[0] == '-' && is_digit(rest[1])) {
    rest.remove_prefix(1);
    version.post_ = take_digits(rest);
  } else {
    version.post_ = take_suffix(rest, {"post", "rev", "r"});
  }
  version.dev_ = take_suffix(rest, {"dev"});
  if (rest.empty()) return version;

  auto local = rest.starts_with('+') ? split_local(rest.substr(1)) : std::nullopt;
  if (!local) return std::nullopt;
  version.local_ = std::move(*local);
  return version;
}

bool Version::matches(const Version& prefix) const {
  if (!prefix.local_.empty()) return *this == prefix;
  const bool has_suffix = prefix.is_prerelease() || prefix.post_;
  for (size_t i = 0; i < std::max(prefix.release_.size(), has_suffix ? release_.size() : 0); ++i) {
    if (number(i) != prefix.number(i)) return false;
  }
  return epoch_ == prefix.epoch_ && (!has_suffix || compare_suffixes(prefix) == 0);
}

std::weak_ordering Version::compare_suffixes(const Version& other) const {
  const auto key = [](const Version& version) {
    // A development build of a final release comes before that release's alphas.
    const std::pair<int, int64_t> no_pre{version.dev_ && !version.post_ ? -1 : 3, 0};
    return std::pair(version.pre_.value_or(no_pre),
                     std::pair(version.post_.value_or(-1), version.dev_.value_or(std::numeric_limits<int64_t>::max())));
  };
  return key(*this) <=> key(other);
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  if (epoch_ != other.epoch_) return epoch_ <=> other.epoch_;
  for (size_t i = 0; i < std::max(release_.size(), other.release_.size()); ++i) {
    if (number(i) != other.number(i)) return number(i) <=> other.number(i);
  }
  if (const auto order = compare_suffixes(other); order != 0) return order;
  return std::lexicographical_compare_three_way(local_.begin(), local_.end(), other.local_.begin(), other.local_.end(),
                                                compare_segments);
}

std::weak_ordering compare_versions(std::string_view a, std::string_view b) {
  const std::optional<Version> first = Version::parse(a);
  const std::optional<Version> second = Version::parse(b);
  if (!first && !second) return a <=> b;
  return first <=> second;
}

bool version_matches(std::string_view version, std::string_view prefix) {
  if (prefix.empty() || version == prefix) return true;
  const std::optional<Version> whole = Version::parse(version);
  const std::optional<Version> start = Version::parse(prefix);
  return whole && start && whole->matches(*start);
}

}  // namespace tilescope::toolchain
