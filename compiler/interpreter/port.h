#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "compiler/interpreter/memory.h"
#include "compiler/interpreter/numerics.h"

namespace tilescope::interpreter {

struct Access {
  Addresses addresses;
  Site site = 0;
  Sharing sharing = Sharing::Plain;
  /// For a write: false if a load that sees a stale value does no harm, as before an atomic maximum.
  bool disturbs = true;
  bool is_stored = false;  ///< For a load: as in Step. Any stale value then does harm.
};

/// The values that an access moves.
struct Cargo {
  Word* values;
  Word* marks;
  bool marked = false;  ///< Otherwise `marks` holds nothing.
  Numerics numerics;
};

/// An access that races with an earlier one of another program.
struct Race {
  Word address;
  ProgramId other_program;
  Site other;
  bool other_writes;
};

/// One thread's way to memory: it moves the data, keeps the side tables, and finds races.
class Port {
 public:
  Port(Memory& memory, Timeline& timeline, Precision precision);

  Memory& memory() const { return memory_; }

  /// Whether other ports are at work too. A race is then only a sign that the programs must take turns.
  void set_shared(bool shared) { shared_ = shared; }
  /// From now on, keeps what `undo` needs to put the tensors back as they were.
  void keep_journal() { journal_.emplace(); }
  void undo();

  void start_program(const ProgramId& id) { timeline_.start_program(id, horizon_); }
  /// The first race since the last call.
  std::optional<Race> take_race() { return std::exchange(race_, std::nullopt); }

  /// Skipped elements are zero. Merges in the numerics of the stores whose values it reads.
  std::optional<Fault> load(const Access& access, Cargo& cargo);
  std::optional<Fault> store(const Access& access, const Cargo& cargo);
  /// Whether the last access skipped none of its elements.
  bool was_whole() const { return whole_; }
  /// Counts one more atomic addition to the element of the last access, and gives their number so far.
  int64_t count_addition(DType dtype);

  /// Whether that load or atomic has met an element of a blank buffer that nothing had written.
  bool has_read_blank(Site site) const { return blank_readers_.contains(site); }

  /// The worst of all that this port has stored there.
  const Numerics& numerics_of(size_t buffer) const { return by_buffer_[buffer]; }

 private:
  struct Overwritten {
    void* place;
    uint64_t bits;
    size_t bytes;
  };

  std::optional<Fault> find_runs(const Addresses& addresses);
  template <typename Visitor>
  void with_lock(const Run& run, int shift, const Visitor& visit);
  void record_load(const Access& access, const Run& run, int shift);
  void load_side_tables(const Access& access, const Run& run, Cargo& cargo) const;
  void mark_blanks(const Access& access, const Run& run, Cargo& cargo);
  template <typename Bits>
  void write(const Access& access, const Run& run);
  void record_contested_store(const Access& access, const Run& run, int64_t i, bool changes);
  void store_side_tables(const Access& access, const Run& run, const Cargo& cargo);
  Site writer_of(const Access& access, const Run& run, int64_t i) const;
  void note_race(Word address, Stamp stamp, Site site, bool other_writes);

  Memory& memory_;
  Timeline& timeline_;
  Precision precision_;
  bool shared_ = false;
  Horizon horizon_;
  std::optional<Race> race_;
  /// By address: a plain store that an atomic of the same program followed.
  std::unordered_map<Word, Site> covered_stores_;
  std::set<Site> blank_readers_;
  std::vector<Numerics> by_site_;  ///< Of each store's latest values.
  std::vector<Numerics> by_buffer_;
  std::optional<std::vector<Overwritten>> journal_;

  std::vector<Run> runs_;
  bool whole_ = false;
  std::vector<Word> bits_;
};

}  // namespace tilescope::interpreter
