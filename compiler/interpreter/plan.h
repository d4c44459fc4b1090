#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "compiler/interpreter/libdevice.h"
#include "compiler/interpreter/memory.h"
#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// Where a value lives while a program runs: its elements in row-major order.
struct Register {
  std::span<Word> words;
  const ir::Type* type = nullptr;
  Numerics numerics;
};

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
  bool feeds_bitcast = false;
};

/// The ops through which a program may learn what others have done: see Sharing::Signal.
std::set<const ir::Op*> find_signals(const ir::Kernel& kernel);

/// A kernel prepared for running, with all the memory that a program needs. Values that are never live together
/// share words, which keeps the working set in the cache.
///
/// In a combiner of plain arithmetic each scalar gets many words, so that one pass combines many pairs.
class Plan {
 public:
  Plan(const ir::Kernel& kernel, Memory& memory);

  const Routine& body() const { return body_; }

 private:
  Register* allocate(const ir::Type& type, int64_t count);
  Register* define(ir::Value value, int64_t lanes);
  void release(const Register& source);
  Step plan_step(const ir::Op& op, int64_t lanes);
  void plan_regions(Step& step);
  void plan_block(const ir::Block& block, int64_t lanes, Routine& routine);
  Routine plan_combiner(const ir::Block& block, int64_t pairs);

  const ir::Kernel& kernel_;
  Memory& memory_;
  Routine body_;
  std::deque<Register> registers_;
  Registers register_of_;
  std::set<ir::Value> bitcast_operands_;
  std::set<const ir::Op*> signals_;
  std::vector<std::vector<Word>> blocks_;
  std::map<int64_t, std::vector<Word*>> unused_;  ///< By size.
  int64_t total_words_ = 0;
};

}  // namespace tilescope::interpreter
