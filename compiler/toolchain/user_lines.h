#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/report.h"

namespace tilescope::toolchain {

/// Code inlined from a toolchain's own library, such as Triton's `sum` or a CUDA header, belongs to the user's line
/// that called it.
class UserLines {
 public:
  explicit UserLines(const std::vector<SourceText>& sources);

  /// Notes who calls each library line, for later stages that have lost their callers, as older Tritons' PTX has.
  void learn(const Listing& listing);

  /// Drops the places outside the user's files. A line left with none takes, of the known callers of its library line,
  /// the one nearest to the line before; or else that line's place. Does nothing if no line is the user's.
  void apply(Listing& listing) const;

 private:
  using LibraryLine = std::pair<std::string, int>;

  std::vector<SourcePosition> user_places(const ListingLine& line) const;

  std::set<std::string> files_;
  std::map<LibraryLine, std::vector<std::vector<SourcePosition>>> callers_;
};

}  // namespace tilescope::toolchain
