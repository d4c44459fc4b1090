#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.h"

namespace tilescope::python {
struct Node;
class Value;
}  // namespace tilescope::python

namespace tilescope::triton {

class Emitter;

/// One time that a word of the source stood for something: a variable, or the name of what is called.
struct Mention {
  SourcePosition position;
  std::string name;
  std::string part;  ///< Of a tuple: "[1]".
  bool assigned = false;
  bool call = false;
  ir::Loc loc = ir::Loc::Unknown;  ///< Of what it is part of, which lies in the same inlined call.
  std::optional<ir::Value> value;  ///< For a store, what it stores.
  std::string description;         ///< Of anything but a scalar or a tile: "constexpr 64".
};

/// What the words of one kernel's source stood for.
struct Mentions {
  std::vector<Mention> words;
  /// Where the expression or assignment that starts at a location ends.
  std::map<ir::Loc, SourcePosition> ends;
};

/// Listens to every kernel that is lowered on its thread while it lives. Unlike a Probe it adds no op, so the passes
/// make of such a kernel just what they would have made.
class MentionRecorder {
 public:
  MentionRecorder();
  MentionRecorder(const MentionRecorder&) = delete;
  MentionRecorder& operator=(const MentionRecorder&) = delete;
  ~MentionRecorder();

  /// Guessing a launch lowers a kernel many times, and need not keep the last.
  Mentions take(const ir::Kernel& kernel);

  /// Called by Probe::offer.
  static void offer(Emitter& e, const python::Node& node, const python::Value& value, bool assigned);

 private:
  void follow(ir::Kernel& kernel);
  void extend(ir::Loc loc, SourcePosition end);
  void record(Emitter& e, const python::Value& value, Mention mention);

  MentionRecorder* outer_;
  /// By a stamp: the name of a value that each kernel is given and that nothing uses.
  std::map<std::string, Mentions> lowerings_;
  std::string stamp_;
  ir::Value stamped_{};
  std::map<const python::Node*, int> counts_;
  int last_line_ = 0;  ///< Where the last expression ended.
};

}  // namespace tilescope::triton
