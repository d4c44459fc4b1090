#include "compiler/interpreter/port.h"

#include <cstring>

#include "compiler/interpreter/simd.h"
#include "core/with_bits.h"

namespace tilescope::interpreter {
namespace {

/// The stamp of an element that several threads' programs have loaded. It is no program's own.
constexpr Stamp kSeveralReaders = kLastStamp;

template <typename Bits>
void read_bits(const Buffer& buffer, const Run& run, Word* values) {
  const Bits* data = reinterpret_cast<const Bits*>(buffer.storage->data()) + run.element;
  vectorised([data, out = values + run.first, count = run.count, step = run.step] {
    if (step == 1) {
      for (int64_t i = 0; i < count; ++i) out[i] = data[i];
    } else {
      for (int64_t i = 0; i < count; ++i) out[i] = data[i * step];
    }
  });
}

/// Whether another program, in no fixed order with this one, has left its stamp on any element of the run.
bool is_contested(const Stamp* table, const Run& run, Horizon horizon) {
  if (table == nullptr) return false;
  return vectorised([stamps = table + run.element, count = run.count, step = run.step, horizon] {
    uint32_t contested = 0;
    for (int64_t i = 0; i < count; ++i) contested |= horizon.is_concurrent(stamp_of(stamps[i * step])) ? 1 : 0;
    return contested != 0;
  });
}

template <typename Entry>
void fill_run(Entry* table, const Run& run, Entry entry) {
  vectorised([entries = table + run.element, count = run.count, step = run.step, entry] {
    for (int64_t i = 0; i < count; ++i) entries[i * step] = entry;
  });
}

void scatter_run(Word* table, const Run& run, const Word* words) {
  if (run.step == 1) return static_cast<void>(std::copy_n(words + run.first, run.count, table + run.element));
  for (int64_t i = 0; i < run.count; ++i) table[run.element + i * run.step] = words[run.first + i];
}

/// Where an element of the run starts in a table by slot.
int64_t slot_of(const Buffer& buffer, const Run& run, int64_t i, int shift) {
  return ((run.element + i * run.step) << shift) >> buffer.slot_shift;
}

}  // namespace

Port::Port(Memory& memory, Timeline& timeline, Precision precision)
    : memory_(memory), timeline_(timeline), precision_(precision), by_buffer_(memory.buffer_count()) {}

void Port::undo() {
  for (; journal_ && !journal_->empty(); journal_->pop_back()) {
    std::memcpy(journal_->back().place, &journal_->back().bits, journal_->back().bytes);
  }
}

std::optional<Fault> Port::find_runs(const Addresses& addresses) {
  const std::optional<Fault> fault = memory_.find_runs(addresses, runs_);
  int64_t covered = 0;
  for (const Run& run : runs_) covered += run.count;
  whole_ = covered == std::ssize(addresses.words);
  return fault;
}

/// Calls `visit` on the pieces of a run, each while no other thread can touch it.
template <typename Visitor>
void Port::with_lock(const Run& run, int shift, const Visitor& visit) {
  if (!shared_) return visit(run);
  const int stripe_shift = Memory::kStripeShift - shift;
  for (Run rest = run; rest.count > 0;) {
    const int64_t stripe = rest.element >> stripe_shift;
    const int64_t edge = rest.step < 0 ? stripe << stripe_shift : ((stripe + 1) << stripe_shift) - 1;
    Run piece = rest;
    if (rest.step != 0) piece.count = std::min(rest.count, (edge - rest.element) / rest.step + 1);
    const std::scoped_lock lock(memory_.lock_of(run.buffer, stripe));
    visit(piece);
    rest = {rest.first + piece.count, rest.count - piece.count, run.buffer, rest.element + piece.count * run.step,
            run.step};
  }
}

void Port::note_race(Word address, Stamp stamp, Site site, bool other_writes) {
  if (!race_) race_ = Race{address, shared_ ? ProgramId{} : timeline_.program_at(stamp), site, other_writes};
}

Site Port::writer_of(const Access& access, const Run& run, int64_t i) const {
  const Buffer& buffer = memory_.buffer(run.buffer);
  const int shift = log2_bytes(access.addresses.dtype);
  const auto covered = covered_stores_.find(access.addresses.words[run.first + i]);
  const bool is_plain = (buffer.writes[shift].get()[run.element + i * run.step] & kAtomicWrite) == 0;
  return is_plain && covered != covered_stores_.end() ? covered->second
                                                      : buffer.writers.get()[slot_of(buffer, run, i, shift)];
}

void Port::record_load(const Access& access, const Run& run, int shift) {
  Buffer& buffer = memory_.buffer(run.buffer);
  const WriteRecord* writes = buffer.writes[shift].get();
  if (access.sharing != Sharing::Plain) {
    for (int64_t i = 0; i < run.count; ++i) {
      horizon_.observe(writes != nullptr ? writes[run.element + i * run.step] : 0, access.sharing);
    }
    return;
  }
  if (access.is_stored && !shared_) buffer.has_stored_loads = true;
  Stamp* reads = buffer.reads[shift].make(*buffer.storage, shift);
  Site* readers = buffer.readers[shift].make(*buffer.storage, shift);
  if (!is_contested(writes, run, horizon_) && !is_contested(reads, run, horizon_)) {
    fill_run(reads, run, horizon_.now);
    return fill_run(readers, run, access.site);
  }
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t element = run.element + i * run.step;
    if (!horizon_.is_concurrent(reads[element])) {
      reads[element] = horizon_.now;
      readers[element] = access.site;
    } else if (shared_) {
      reads[element] = kSeveralReaders;  // The other reader may yet write it.
    }
    if (writes != nullptr && !race_ && horizon_.disturbs_load(writes[element], access.is_stored)) {
      note_race(access.addresses.words[run.first + i], stamp_of(writes[element]), writer_of(access, run, i), true);
    }
  }
}

void Port::load_side_tables(const Access& access, const Run& run, Cargo& cargo) const {
  const Buffer& buffer = memory_.buffer(run.buffer);
  const Site* writers = buffer.writers.get();
  if (writers == nullptr) return;
  const DType dtype = access.addresses.dtype;
  const Codec& codec = codec_of(dtype);
  const int shift = log2_bytes(dtype);
  const Word* unrounded = may_be_unrounded(dtype) ? buffer.unrounded[shift].get() : nullptr;
  const Word* marks = buffer.marks[shift].get();
  Site merged = 0;
  for (int64_t i = 0; i < run.count; ++i) {
    const Site writer = writers[slot_of(buffer, run, i, shift)];
    if (writer == 0) continue;
    const int64_t element = run.element + i * run.step;
    Word& value = cargo.values[run.first + i];
    if (unrounded != nullptr && codec.nearest(unrounded[element]) == value) value = unrounded[element];
    if (std::exchange(merged, writer) != writer && writer < by_site_.size()) cargo.numerics.merge(by_site_[writer]);
    if (marks == nullptr || marks[element] == 0) continue;
    if (!std::exchange(cargo.marked, true)) fill_words({cargo.marks, access.addresses.words.size()}, 0);
    cargo.marks[run.first + i] = marks[element];
  }
}

void Port::mark_blanks(const Access& access, const Run& run, Cargo& cargo) {
  const Buffer& buffer = memory_.buffer(run.buffer);
  const Site* writers = buffer.writers.get();
  for (int64_t i = 0; buffer.blank && i < run.count; ++i) {
    if (writers != nullptr && writers[slot_of(buffer, run, i, log2_bytes(access.addresses.dtype))] != 0) continue;
    if (!std::exchange(cargo.marked, true)) fill_words({cargo.marks, access.addresses.words.size()}, 0);
    cargo.marks[run.first + i] = Mark{access.site}.word();
    blank_readers_.insert(access.site);
  }
}

std::optional<Fault> Port::load(const Access& access, Cargo& cargo) {
  const DType dtype = access.addresses.dtype;
  const int shift = log2_bytes(dtype);
  const std::span<Word> values(cargo.values, access.addresses.words.size());
  const std::optional<Fault> fault = find_runs(access.addresses);
  if (!whole_) fill_words(values, 0);
  bool recorded = false;
  with_bits(dtype, [&]<typename Bits>(Bits) {
    for (const Run& run : runs_) {
      const Buffer& buffer = memory_.buffer(run.buffer);
      if (!buffer.may_be_written) {
        read_bits<Bits>(buffer, run, cargo.values);
        continue;
      }
      recorded = true;
      with_lock(run, shift, [&](const Run& piece) {
        read_bits<Bits>(buffer, piece, cargo.values);
        record_load(access, piece, shift);
      });
    }
  });
  codec_of(dtype).decode(values);
  for (size_t i = 0; recorded && i < runs_.size(); ++i) {
    with_lock(runs_[i], shift, [&](const Run& piece) {
      load_side_tables(access, piece, cargo);
      mark_blanks(access, piece, cargo);
    });
  }
  return fault;
}

void Port::record_contested_store(const Access& access, const Run& run, int64_t i, bool changes) {
  const Buffer& buffer = memory_.buffer(run.buffer);
  const int shift = log2_bytes(access.addresses.dtype);
  const int64_t element = run.element + i * run.step;
  const Word address = access.addresses.words[run.first + i];
  const bool atomic = access.sharing != Sharing::Plain;
  const bool disturbs = changes && (access.disturbs || buffer.has_stored_loads);
  WriteRecord& write = buffer.writes[shift].get()[element];
  const Stamp* reads = buffer.reads[shift].get();
  if (changes && !race_ && horizon_.overwrites(write, atomic)) {
    note_race(address, stamp_of(write), writer_of(access, run, i), true);
  }
  if (disturbs && reads != nullptr && horizon_.is_concurrent(reads[element])) {
    note_race(address, reads[element], shared_ ? 0 : buffer.readers[shift].get()[element], false);
  }
  if (horizon_.keeps(write, access.sharing)) {
    covered_stores_.try_emplace(address, buffer.writers.get()[slot_of(buffer, run, i, shift)]);
  } else {
    write = horizon_.after(write, atomic, disturbs);
  }
}

template <typename Bits>
void Port::write(const Access& access, const Run& run) {
  constexpr int kShift = std::countr_zero(sizeof(Bits));
  Buffer& buffer = memory_.buffer(run.buffer);
  Bits* data = reinterpret_cast<Bits*>(buffer.storage->data()) + run.element;
  const Word* bits = bits_.data() + run.first;
  Site* writers = buffer.writers.make(*buffer.storage, buffer.slot_shift);
  WriteRecord* writes = buffer.writes[kShift].make(*buffer.storage, kShift);
  for (int64_t i = 0; journal_ && i < run.count; ++i) {
    journal_->push_back({&data[i * run.step], data[i * run.step], sizeof(Bits)});
  }
  if (access.sharing == Sharing::Plain && kShift == buffer.slot_shift && !is_contested(writes, run, horizon_) &&
      !is_contested(buffer.reads[kShift].get(), run, horizon_)) {
    vectorised([=, records = writes + run.element, count = run.count, step = run.step, horizon = horizon_] {
      for (int64_t i = 0; i < count; ++i) {
        records[i * step] = horizon.after(records[i * step], false, data[i * step] != static_cast<Bits>(bits[i]));
        data[i * step] = static_cast<Bits>(bits[i]);
      }
    });
    return fill_run(writers, run, access.site);
  }
  for (int64_t i = 0; i < run.count; ++i) {
    record_contested_store(access, run, i, std::exchange(data[i * run.step], bits[i]) != static_cast<Bits>(bits[i]));
    std::fill_n(writers + slot_of(buffer, run, i, kShift), std::max<size_t>(1, sizeof(Bits) >> buffer.slot_shift),
                access.site);
  }
}

void Port::store_side_tables(const Access& access, const Run& run, const Cargo& cargo) {
  Buffer& buffer = memory_.buffer(run.buffer);
  const int shift = log2_bytes(access.addresses.dtype);
  if (precision_ == Precision::Float64 && may_be_unrounded(access.addresses.dtype)) {
    scatter_run(buffer.unrounded[shift].make(*buffer.storage, shift), run, cargo.values);
  }
  // Most marks are on lanes that the store masks off.
  if (cargo.marked && std::ranges::any_of(std::span(cargo.marks + run.first, run.count), std::identity())) {
    scatter_run(buffer.marks[shift].make(*buffer.storage, shift), run, cargo.marks);
  } else if (Word* marks = buffer.marks[shift].get()) {
    fill_run(marks, run, Word{0});
  }
}

std::optional<Fault> Port::store(const Access& access, const Cargo& cargo) {
  const DType dtype = access.addresses.dtype;
  const size_t count = access.addresses.words.size();
  const std::optional<Fault> fault = find_runs(access.addresses);
  if (bits_.size() < count) bits_.resize(count);
  codec_of(dtype).encode_nearest(cargo.values, {bits_.data(), count});
  if (by_site_.size() <= access.site) by_site_.resize(access.site + 1);
  by_site_[access.site] = cargo.numerics;
  with_bits(dtype, [&]<typename Bits>(Bits) {
    size_t merged = SIZE_MAX;
    for (const Run& run : runs_) {
      if (std::exchange(merged, run.buffer) != run.buffer) by_buffer_[run.buffer].merge(cargo.numerics);
      if (bool& expected = memory_.buffer(run.buffer).may_be_written; !expected) {
        // No parameter leads here, so other threads read it unlocked.
        if (shared_) return note_race(0, 0, 0, false);
        expected = true;
      }
      with_lock(run, log2_bytes(dtype), [&](const Run& piece) {
        write<Bits>(access, piece);
        store_side_tables(access, piece, cargo);
      });
    }
  });
  timeline_.finish_write(horizon_);
  return fault;
}

int64_t Port::count_addition(DType dtype) {
  Buffer& buffer = memory_.buffer(runs_.front().buffer);
  return ++buffer.additions.make(*buffer.storage, buffer.slot_shift)[slot_of(buffer, runs_[0], 0, log2_bytes(dtype))];
}

}  // namespace tilescope::interpreter
