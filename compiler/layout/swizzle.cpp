#include "compiler/layout/swizzle.h"

#include <algorithm>
#include <limits>

#include "compiler/layout/shared_access.h"
#include "core/diagnostic.h"

namespace tilescope::layout {
namespace {

/// Appends the columns of `more` that are new, until `columns` has `limit` of them.
void extend(Columns& columns, const Columns& more, size_t limit = std::numeric_limits<size_t>::max()) {
  for (Bits column : more) {
    if (columns.size() < limit && column != 0 && !contains(columns, column)) columns.push_back(column);
  }
}

class SwizzleSearch {
 public:
  SwizzleSearch(const Layout& writer, const std::vector<Layout>& readers, int element_bytes, int copy_run,
                bool with_stmatrix)
      : writer_(writer),
        readers_(readers),
        element_bytes_(element_bytes),
        copy_run_(copy_run),
        with_stmatrix_(with_stmatrix),
        tile_(unit_columns(support(writer.registers) | support(writer.threads()))) {}

  Layout best() const {
    Layout chosen;
    int64_t least = std::numeric_limits<int64_t>::max();
    for (const Columns& run : candidate_runs()) {
      Layout shared = swizzled(run);
      const SharedAccess store = plan_store(shared);
      if (copy_run_ != 0 && !std::ranges::equal(store.data, unit_columns(copy_run_ - 1))) continue;
      int64_t cost = store.cost;
      for (const Layout& reader : readers_) cost += plan_load(reader, shared, element_bytes_).cost;
      if (cost < least) {
        least = cost;
        chosen = std::move(shared);
      }
    }
    check(least != std::numeric_limits<int64_t>::max(), "no shared layout suits an asynchronous copy");
    return chosen;
  }

 private:
  SharedAccess plan_store(const Layout& shared) const {
    return copy_run_ != 0 ? plan_vector_access(writer_, shared, element_bytes_, copy_run_ * element_bytes_)
                          : layout::plan_store(writer_, shared, element_bytes_, with_stmatrix_);
  }

  size_t bits_in(int bytes) const { return log2_exact(std::max(bytes / element_bytes_, 1)); }

  /// The index bits that some access would like to find at neighbouring offsets.
  std::vector<Columns> candidate_runs() const {
    std::vector<Columns> longest;
    const auto add_matrix_rows = [&](const Layout& held) {
      longest.push_back(concatenate(slice(held.registers, 0, bits_in(kWordBytes)), slice(held.lanes, 0, 2)));
      longest.push_back(slice(held.lanes, 2, kLaneBits));
    };
    if (with_stmatrix_) add_matrix_rows(writer_);
    longest.push_back(writer_.registers);
    for (const Layout& reader : readers_) {
      Columns common = writer_.registers;
      std::erase_if(common, [&](Bits column) { return !contains(reader.registers, column); });
      longest.push_back(common);
      longest.push_back(reader.registers);
      add_matrix_rows(reader);
    }
    std::vector<Columns> runs;
    for (const Columns& wanted : longest) {
      for (int length = static_cast<int>(bits_in(kWidestAccessBytes)); length >= 0; --length) {
        Columns run;
        extend(run, wanted, length);
        extend(run, concatenate(writer_.lanes, tile_), bits_in(kWordBytes));
        if (std::ranges::count(runs, run) == 0) runs.push_back(run);
      }
    }
    return runs;
  }

  /// After `run`, the writer's phase fills a row of banks. Each bit of a reader's phase that lies outside that row
  /// also flips a bit of the row which that reader's phase leaves alone.
  Layout swizzled(const Columns& run) const {
    Layout plain{.offsets = run};
    extend(plain.offsets, tile_);
    const auto phase_of = [&](const SharedAccess& access) {
      Columns phase;
      for (Bits offset : access.phase) phase.push_back(multiply(plain.offsets, offset));
      return phase;
    };

    Layout shared{.offsets = run};
    extend(shared.offsets, concatenate(phase_of(plan_store(plain)), tile_), bits_in(kBankRowBytes));
    const Columns row = slice(shared.offsets, run.size(), shared.offsets.size());
    const size_t outside = shared.offsets.size();
    extend(shared.offsets, tile_);
    for (const Layout& reader : readers_) {
      const Columns phase = phase_of(plan_load(reader, plain, element_bytes_));
      Columns unused = row;
      std::erase_if(unused, [&](Bits column) { return contains(phase, column); });
      for (size_t i = outside, next = 0; i < shared.offsets.size() && next < unused.size(); ++i) {
        if (contains(phase, shared.offsets[i])) shared.offsets[i] ^= unused[next++];
      }
    }
    return shared;
  }

  const Layout& writer_;
  const std::vector<Layout>& readers_;
  int element_bytes_;
  int copy_run_;
  bool with_stmatrix_;
  Columns tile_;
};

}  // namespace

Layout choose_shared_layout(const Layout& writer, const std::vector<Layout>& readers, int element_bytes, int copy_run,
                            bool with_stmatrix) {
  return SwizzleSearch(writer, readers, element_bytes, copy_run, with_stmatrix).best();
}

}  // namespace tilescope::layout
