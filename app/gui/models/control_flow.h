#pragma once

#include <string>
#include <vector>

#include "core/listing.h"

namespace tilescope::gui {

/// The blocks, jumps and loops of PTX, SASS or LLVM IR. Lines are indexes into the listing.
struct ControlFlow {
  enum class Way { Next, Taken, Always, Call };

  struct Edge {
    int to = 0;
    Way way = Way::Next;
    bool back = false;  ///< To the head of a loop that it is in.
  };

  struct Block {
    std::string label;
    int first_line = 0;  ///< With its label.
    int first_instruction = 0;
    int last_line = 0;
    int instructions = 0;
    std::vector<Edge> edges;
    bool is_entry = false;      ///< Of a function.
    int depth = 0;              ///< How many loops it is in.
    int loop_instructions = 0;  ///< Of the loop that it is the head of, with inner loops; else 0.
  };

  struct Jump {
    int from = 0;
    int to = 0;
    Way way = Way::Always;
    bool back = false;
    int lane = 0;  ///< For its arrow. Jumps that overlap differ in it, up to the last lane; short ones come first.
  };

  static constexpr int kMostLanes = 6;

  std::vector<Block> blocks;  ///< In the listing's order.
  std::vector<int> order;     ///< Of blocks: one function after another, and each edge but those back leads forward.
  std::vector<Jump> jumps;    ///< By `from`.
  int lanes = 0;

  /// The one that holds the line, or -1.
  int block_at(int line) const;
};

bool has_control_flow(const std::string& stage);

/// Empty for another stage. It takes any text.
ControlFlow read_control_flow(const Listing& listing);

}  // namespace tilescope::gui
