#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::toolchain {

/// A version as Python packages have them (PEP 440), which covers NVIDIA's too. The order is
/// 3.4.0.dev1 < 3.4.0rc1 < 3.4 = 3.4.0 < 3.4.0+dedb7bd < 3.4.0.post1 < 3.10.
class Version {
 public:
  static std::optional<Version> parse(std::string_view text);

  /// As it was written.
  const std::string& text() const { return text_; }
  /// A number of the release, counting from 0; 0 where it has none.
  int64_t number(size_t index) const { return index < release_.size() ? release_[index] : 0; }
  /// An alpha, a beta, a release candidate or a development build.
  bool is_prerelease() const { return pre_ || dev_; }

  /// Whether `prefix` names this version, by whole components: "3.1" names 3.1.0 and 3.1.0+abc, but not 3.10.0.
  /// A prefix with a suffix of its own, such as "3.4.0rc1", names that version and its local builds.
  bool matches(const Version& prefix) const;

  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return (*this <=> other) == 0; }

 private:
  std::weak_ordering compare_suffixes(const Version& other) const;

  std::string text_;
  int64_t epoch_ = 0;
  std::vector<int64_t> release_;
  std::optional<std::pair<int, int64_t>> pre_;  ///< 0 for alpha, 1 for beta, 2 for a candidate; then its number.
  std::optional<int64_t> post_;
  std::optional<int64_t> dev_;
  std::vector<std::string> local_;
};

/// Orders any two texts: what is no version comes before every version.
std::weak_ordering compare_versions(std::string_view a, std::string_view b);

/// `Version::matches` on texts. An empty prefix matches all, and a text that is no version only itself.
bool version_matches(std::string_view version, std::string_view prefix);

}  // namespace tilescope::toolchain
