#pragma once

#include <optional>
#include <string>

#include "compiler/ir/kernel.h"

namespace tilescope::python {
struct Node;
class Value;
}  // namespace tilescope::python

namespace tilescope::triton {

class Emitter;

/// Asks what the name at one place in the source holds. While a probe lives, a kernel that is lowered on its thread
/// gets a marker op wherever that name is read or assigned, or, if it names what is called, wherever the call ends.
/// Markers follow inlining, unrolling and control flow as any op does, which a search by name could not.
///
/// Such a kernel is for the interpreter only.
class Probe {
 public:
  explicit Probe(SourcePosition place);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  /// Whether any name on the place's line was lowered.
  bool reached_line() const { return reached_line_; }
  /// Whether the place lies in the combining function of a reduction or scan, which takes no markers.
  bool in_combiner() const { return in_combiner_; }

  enum class Use { Read, Assigned };
  /// For the front ends, after each name, parameter and call. The marker is placed at the emitter's location.
  static void offer(Emitter& e, const python::Node& node, const python::Value& value, Use use);

 private:
  bool covers(const python::Node& node) const;

  SourcePosition place_;
  Probe* outer_;
  bool reached_line_ = false;
  bool in_combiner_ = false;
};

/// The marker's one operand is the value. A call's marker has the location of the ops that the call made.
struct Marker {
  std::string part;      ///< Of a tuple, block pointer or the like: "[1]", ".offsets[0]". Else "".
  std::string constant;  ///< The value as Python writes it, if it is known at compile time. Else "".
  bool assigned = false;
  bool call = false;
};

std::optional<Marker> marker_of(const ir::Op& op);

/// A function or a module, of which there is nothing to show.
bool is_code(const python::Value& value);

}  // namespace tilescope::triton
