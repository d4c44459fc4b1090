#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "compiler/interpreter/program_order.h"

namespace tilescope::interpreter {

/// One access of the kernel, counted from 1.
using Site = uint16_t;

/// A moment of the run. It rises with each program, and 0 is before the first.
using Stamp = uint32_t;

/// How an access stands to other programs.
enum class Sharing : uint8_t {
  Plain,
  Signal,  ///< A volatile load, or an atomic whose result is used: a program may wait on either.
  Atomic,  ///< Any other atomic.
};

/// The last write to an element.
struct [[gnu::packed]] WriteRecord {
  Stamp stamp : 30;
  uint32_t atomic : 1;
  uint32_t disturbs : 1;  ///< It matters to a plain load whether it comes before or after.
  Site site;
};

/// The oldest load of an element that no later one is known to follow.
struct [[gnu::packed]] ReadRecord {
  Stamp stamp;
  Site site;
};

/// Finds accesses of two programs to one element whose order matters and is not fixed.
///
/// Programs run one after another, so what a program knows of the others is one number. When a signal shows it another
/// program's write, all that happened up to that write counts as before it. This errs towards silence.
class RaceDetector {
 public:
  /// Without signals in the kernel, a program needs only one stamp.
  explicit RaceDetector(bool has_signals) : has_signals_(has_signals) {}

  void start_program(const ProgramId& id) {
    advance();
    start_ = now_;
    seen_ = known_ = 0;
    programs_.push_back({start_, id});
  }

  void finish_write() {
    if (has_signals_) advance();
  }

  const ProgramId& program_at(Stamp stamp) const {
    return std::prev(std::ranges::upper_bound(programs_, stamp, {}, &Program::start))->id;
  }

  /// For the read of an atomic or a volatile load, which races with nothing.
  void observe(WriteRecord write, Sharing sharing) {
    if (write.stamp < start_) seen_ = std::max<Stamp>(seen_, write.stamp);
    if (sharing == Sharing::Signal) known_ = seen_;
  }

  /// Records a plain load, and tells whether it races with `write`.
  bool load(WriteRecord write, ReadRecord& read, Site site) const {
    if (!is_concurrent(read.stamp)) read = {now_, site};
    return write.disturbs != 0 && is_concurrent(write.stamp);
  }

  /// Whether a write that changes the element races with this earlier access.
  bool overwrites(WriteRecord write, bool atomic) const {
    return is_concurrent(write.stamp) && !(atomic && write.atomic != 0);
  }
  bool overwrites(ReadRecord read) const { return is_concurrent(read.stamp); }

  void store(WriteRecord& write, Sharing sharing, bool disturbs, Site site) const {
    // A program's atomic does not make its earlier plain store safe, as when program 0 zeroes a sum and adds to it.
    if (sharing == Sharing::Atomic && write.atomic == 0 && write.stamp >= start_) return;
    // Storing the same value again does not settle when it arrives.
    const bool still_disturbs = write.disturbs != 0 && write.stamp > known_;
    write = {now_, sharing != Sharing::Plain ? 1U : 0U, disturbs || still_disturbs ? 1U : 0U, site};
  }

 private:
  static constexpr Stamp kLastStamp = (Stamp{1} << 30) - 1;

  struct Program {
    Stamp start;
    ProgramId id;
  };

  void advance() { now_ = std::min(now_ + 1, kLastStamp); }
  bool is_concurrent(Stamp stamp) const { return stamp > known_ && stamp < start_; }

  bool has_signals_;
  Stamp now_ = 0;
  Stamp start_ = 0;  ///< Of the running program.
  Stamp seen_ = 0;   ///< The newest write of another program that this one's atomics and volatile loads have met.
  Stamp known_ = 0;  ///< The same, as of its last signal.
  std::vector<Program> programs_;
};

}  // namespace tilescope::interpreter
