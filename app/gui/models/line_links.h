#pragma once

#include <string_view>
#include <vector>

#include "core/listing.h"

namespace tilescope::gui {

/// A source line, then the calls through which it was inlined, innermost first. Columns are ignored.
using CallChain = std::vector<SourcePosition>;

/// Empty for a line that no source line produced.
CallChain chain_of(const ListingLine& line);

/// The first of its chain that is in the kernel's own file, as opposed to a library's. Null if the chain is empty.
const SourcePosition* own_source(const ListingLine& line);

/// The indexes of the lines that came from `chain`: from its first line or a helper called there, and, as far as
/// both sides know their callers, through the same calls.
std::vector<int> lines_from(const Listing& listing, const CallChain& chain);

/// The indexes of the SASS instructions that the PTX line of that index became.
std::vector<int> instructions_from(const Listing& sass, int ptx_index);

/// Where `line` of the text `from` is in its edited version `to`, counting from 1; 0 if that cannot be told.
int follow_line(std::string_view from, std::string_view to, int line);

/// The same for many lines at little cost: it knows those before and after the edits, and in between only if no line
/// came or went.
class LineShift {
 public:
  LineShift(std::string_view from, std::string_view to);

  /// Both give 0 if that cannot be told.
  int forward(int line) const { return shifted(line, from_count_, to_count_); }
  int backward(int line) const { return shifted(line, to_count_, from_count_); }
  /// Whether a line of `from` lies among the edits, and these are in more than that one line.
  bool is_doubtful(int line) const;

 private:
  int shifted(int line, int count, int other_count) const;

  int from_count_ = 0;
  int to_count_ = 0;
  int head_ = 0;  ///< How many lines both texts start with, and end with.
  int tail_ = 0;
};

}  // namespace tilescope::gui
