#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "compiler/interpreter/libdevice.h"
#include "compiler/interpreter/options.h"
#include "compiler/interpreter/races.h"

namespace tilescope::interpreter {

/// Where a value lives while a program runs: its elements in row-major order.
struct Register {
  std::span<Word> words;
  const ir::Type* type = nullptr;
  Numerics numerics;
  std::span<Word> marks;
  bool marked = false;  ///< Otherwise `marks` holds nothing.

  Mark mark(size_t i) const { return marked ? Mark::of(marks[i]) : Mark(); }
};

/// The words and any marks, but not the numerics.
inline void copy_elements(const Register& from, Register& to) {
  std::ranges::copy(from.words, to.words.begin());
  to.marked = from.marked;
  if (from.marked) std::ranges::copy(from.marks, to.marks.begin());
}

using Registers = std::vector<Register*>;

class Assembly;
struct Step;

struct Routine {
  Registers arguments;
  std::vector<Step> steps;
  Registers yielded;
};

/// An op with its registers. No result shares words with an operand.
struct Step {
  const ir::Op* op = nullptr;
  Registers in;
  Registers out;
  Registers scratch;  ///< A reduction's copies of its operands, or a block access's addresses and mask.
  std::vector<Routine> regions;
  const LibdeviceFunction* function = nullptr;
  std::shared_ptr<Assembly> assembly;
  Site site = 0;
  Sharing sharing = Sharing::Plain;
  Precision precision = Precision::Declared;
  bool feeds_bitcast = false;
  bool makes_offsets = false;  ///< Its result goes into an address, so it matters if it wraps.
  bool masks_by_offset =
      false;               ///< Of an access: its mask tests a product in its address, so a wrap may turn lanes off.
  bool is_stored = false;  ///< Of a load: what it gives goes into a value that overwrites memory.
  bool nudged = false;
  bool in_combiner = false;
};

/// The ops through which a program may learn what others have done: see Sharing::Signal.
std::set<const ir::Op*> find_signals(const ir::Kernel& kernel);

/// A kernel prepared for running, with all the memory that a program needs. Values that are never live together
/// share words, which keeps the working set in the cache.
///
/// In a combiner of plain arithmetic each scalar gets many words, so that one pass combines many pairs.
class Plan {
 public:
  Plan(const ir::Kernel& kernel, const Options& options);

  const Routine& body() const { return body_; }
  /// Plans of one kernel with the same options number their sites alike.
  const ir::Op& op_at(Site site) const { return *sites_[site]; }
  int64_t bytes() const { return total_words_ * static_cast<int64_t>(sizeof(Word)); }

 private:
  struct alignas(64) Line {
    std::array<Word, 8> words;
  };

  Register* allocate(const ir::Type& type, int64_t count);
  Register* define(ir::Value value, int64_t lanes);
  void release(const Register& source);
  Step plan_step(const ir::Op& op, int64_t lanes);
  void plan_checks(Step& step);
  void plan_regions(Step& step);
  void plan_block(const ir::Block& block, int64_t lanes, Routine& routine);
  Routine plan_combiner(const ir::Block& block, int64_t pairs);

  const ir::Kernel& kernel_;
  const Options& options_;
  Routine body_;
  std::deque<Register> registers_;
  Registers register_of_;
  std::set<ir::Value> bitcast_operands_;
  std::set<const ir::Op*> signals_;
  std::vector<bool> offsets_;
  std::vector<bool> stored_;
  std::vector<bool> from_products_;
  std::vector<const ir::Op*> sites_{nullptr};
  const Step* combining_ = nullptr;  ///< The reduction or scan whose combiner is being planned.
  std::vector<std::unique_ptr<Line[]>> blocks_;
  std::map<int64_t, std::vector<Word*>> unused_;  ///< By size.
  int64_t total_words_ = 0;
};

}  // namespace tilescope::interpreter
