#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "compiler/interpreter/marks.h"
#include "compiler/interpreter/program_order.h"

namespace tilescope::interpreter {

/// A moment of the run, which belongs to one program. 0 is before the first.
using Stamp = uint32_t;

/// How an access stands to other programs.
enum class Sharing : uint8_t {
  Plain,
  Signal,  ///< A volatile load that decides a branch, or an atomic whose result is used: a program may wait on either.
  Atomic,  ///< Any other atomic.
};

/// The last write to an element: a stamp and two flags.
using WriteRecord = uint32_t;
constexpr Stamp kLastStamp = (Stamp{1} << 30) - 1;
constexpr WriteRecord kAtomicWrite = WriteRecord{1} << 30;
constexpr WriteRecord kDisturbing = WriteRecord{1} << 31;  ///< It matters to a plain load which comes first.

inline Stamp stamp_of(WriteRecord write) { return write & kLastStamp; }

/// What the running program knows of the others, which tells whether the order of two accesses is fixed.
///
/// Programs with signals run one after another, so that knowledge is one number. When a signal shows a program another
/// one's write, all that happened up to that write counts as before it. This errs towards silence.
struct Horizon {
  Stamp start = 0;  ///< Of the running program.
  Stamp now = 0;
  Stamp seen = 0;   ///< The newest write of another program that this one's atomics and volatile loads have met.
  Stamp known = 0;  ///< The same, as of its last signal.

  bool is_own(Stamp stamp) const { return stamp - start <= now - start; }
  bool is_concurrent(Stamp stamp) const { return stamp > known && !is_own(stamp); }

  /// For the read of an atomic or a volatile load, which races with nothing.
  void observe(WriteRecord write, Sharing sharing) {
    if (!is_own(stamp_of(write))) seen = std::max(seen, stamp_of(write));
    if (sharing == Sharing::Signal) known = seen;
  }

  bool disturbs_load(WriteRecord write, bool is_stored) const {
    return (write & (is_stored ? kDisturbing | kAtomicWrite : kDisturbing)) != 0 && is_concurrent(stamp_of(write));
  }

  /// Whether a write that changes the element races with this earlier one.
  bool overwrites(WriteRecord write, bool atomic) const {
    return is_concurrent(stamp_of(write)) && !(atomic && (write & kAtomicWrite) != 0);
  }

  /// A program's atomic does not make its earlier plain store safe, as when program 0 zeroes a sum and adds to it.
  bool keeps(WriteRecord write, Sharing sharing) const {
    return sharing == Sharing::Atomic && (write & kAtomicWrite) == 0 && is_own(stamp_of(write));
  }

  WriteRecord after(WriteRecord write, bool atomic, bool disturbs) const {
    // Storing the same value again does not settle when it arrives.
    const WriteRecord still = stamp_of(write) > known ? write & kDisturbing : 0;
    return now | (atomic ? kAtomicWrite : 0) | (disturbs ? kDisturbing : 0) | still;
  }
};

/// Hands out the stamps of a launch. Without signals a program needs only one, which its id gives, so that threads
/// agree on it.
class Timeline {
 public:
  Timeline(const Grid& grid, bool has_signals) : grid_(grid), has_signals_(has_signals) {}

  void start_program(const ProgramId& id, Horizon& horizon) {
    if (has_signals_) {
      finish_write(horizon);
      programs_.push_back({horizon.now, id});
    } else {
      horizon.now = ((id[2] * grid_[1] + id[1]) * grid_[0] + id[0]) % (kLastStamp - 1) + 1;
    }
    horizon = {horizon.now, horizon.now};
  }

  void finish_write(Horizon& horizon) const {
    if (has_signals_) horizon.now = std::min(horizon.now + 1, kLastStamp - 1);
  }

  ProgramId program_at(Stamp stamp) const {
    if (has_signals_) return std::prev(std::ranges::upper_bound(programs_, stamp, {}, &Program::start))->id;
    const int64_t id = stamp - 1;
    return {id % grid_[0], id / grid_[0] % grid_[1], id / grid_[0] / grid_[1]};
  }

 private:
  struct Program {
    Stamp start;
    ProgramId id;
  };

  Grid grid_;
  bool has_signals_;
  std::vector<Program> programs_;
};

}  // namespace tilescope::interpreter
