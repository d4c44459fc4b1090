#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

// The search for the first toolchain version that changes a kernel. In a bisect report, `variants` are the builds on
// either side of the step that was found, and `comparison` is their diff.

namespace tilescope {

class JsonArchive;

/// Good: like the good end. Bad: changed. Skipped: it could not be installed, compiled or measured.
enum class Outcome { Good, Bad, Skipped };

/// One toolchain that was tried.
struct Trial {
  std::string toolchain;  ///< As `--toolchain` takes it.
  Outcome outcome = Outcome::Skipped;
  std::string detail;      ///< What was measured, "168 registers", or why it was skipped.
  bool installed = false;  ///< The search had to install it.

  bool operator==(const Trial&) const = default;
};

/// Which half of the toolchain made the change. Either: each does alone. Both: only the two together do.
enum class Culprit { Unknown, FrontEnd, Assembler, Either, Both };

struct Bisection {
  std::string on;                     ///< As `BisectOptions::on`.
  std::vector<std::string> versions;  ///< The toolchains from the good end to the bad one, both included.
  std::vector<Trial> trials;          ///< In the order in which they were made.

  /// Both empty if the ends do not differ, or could not be measured.
  std::string last_good;
  std::string first_bad;
  std::vector<std::string> undecided;  ///< Skipped versions between those two: any may be the first to change.

  std::vector<Trial> swaps;  ///< Each front end of the step with the other's ptxas.
  Culprit culprit = Culprit::Unknown;

  std::string conclusion;   ///< One sentence: the step and what it changes, or why there is none.
  std::string attribution;  ///< One sentence: the culprit and the evidence, or why it is unknown.

  bool operator==(const Bisection&) const = default;
};

void transfer(JsonArchive& json, Bisection& bisection);

/// Neighbours, but for skipped versions between them.
struct Step {
  size_t last_good = 0;
  size_t first_bad = 0;

  bool operator==(const Step&) const = default;
};

/// Searches `count` versions, of which the first is known to be good and the last bad. `judge` is asked about no
/// version twice. Those for which `is_cheap` holds, such as installed ones, are tried first.
///
/// A change may be undone and made again, so halving alone could find a later step than the first. Every cheap version
/// before the step is therefore tried too.
Step find_step(size_t count, const std::function<Outcome(size_t)>& judge, const std::function<bool(size_t)>& is_cheap);

/// From the outcomes of the new front end with the old ptxas, and of the old front end with the new ptxas.
Culprit find_culprit(Outcome new_front_end, Outcome new_assembler);

}  // namespace tilescope
