#include "compiler/layout/shared_access.h"

#include <algorithm>

namespace tilescope::layout {
namespace {

int count_conflicts(const Columns& phase, int element_bytes) {
  Columns words;
  Columns banks;
  for (Bits offset : phase) {
    words.push_back(offset * element_bytes / kWordBytes);
    banks.push_back(words.back() % (kBankRowBytes / kWordBytes));
  }
  // Threads that read one word share it; different words of one bank take turns.
  return 1 << (rank(words) - rank(banks));
}

/// Whether no columns but the `count` that are exactly 1, 2, 4... touch the low `count` bits of the offset.
bool keeps_runs_whole(const Layout& offsets, int count) {
  const Columns all = concatenate(offsets.registers, offsets.threads());
  return std::ranges::count_if(all, [&](Bits column) { return (column & (bit(count) - 1)) != 0; }) == count;
}

/// The register bits that step through offsets 1, 2, 4..., as far as there are any and at most `limit` of them.
Columns consecutive_registers(const Layout& offsets, int limit) {
  Columns found;
  for (int i = 0; i < limit; ++i) {
    const auto match = std::ranges::find(offsets.registers, bit(i));
    if (match == offsets.registers.end()) break;
    found.push_back(bit(match - offsets.registers.begin()));
  }
  return found;
}

void estimate(SharedAccess& access, int phases, int element_bytes) {
  access.conflicts = count_conflicts(access.phase, element_bytes);
  const int64_t instructions = access.address.register_count() >> access.data.size();
  access.cost = instructions * (1 + phases * access.conflicts);
}

/// ldmatrix and stmatrix move up to four matrices of eight 16-byte rows; lane 8m + r passes the address of row r of
/// matrix m.
std::optional<SharedAccess> plan_matrix_access(const Layout& offsets, int element_bytes) {
  if (element_bytes > kWordBytes) return std::nullopt;
  const int packed = log2_exact(kWordBytes / element_bytes);
  if (!keeps_runs_whole(offsets, packed + 2)) return std::nullopt;

  SharedAccess access{.data = consecutive_registers(offsets, packed), .address = offsets};
  if (access.data.size() == packed && slice(offsets.lanes, 0, 2) == Columns{bit(packed), bit(packed + 1)}) {
    access.kind = SharedAccess::Kind::Matrix;
    access.phase = slice(offsets.lanes, 2, kLaneBits);
  } else if (element_bytes == 2 && !offsets.registers.empty() && slice(offsets.lanes, 2, 5) == Columns{1, 2, 4}) {
    access.kind = SharedAccess::Kind::TransposedMatrix;
    access.data = {1};
    access.phase = {offsets.registers[0], offsets.lanes[0], offsets.lanes[1]};
  } else {
    return std::nullopt;
  }
  access.address.lanes = access.phase;
  for (size_t i = 0; i < offsets.registers.size() && access.address.lanes.size() < kLaneBits; ++i) {
    if (contains(access.data, bit(i))) continue;
    access.data.push_back(bit(i));
    access.address.lanes.push_back(offsets.registers[i]);
  }
  access.address.lanes.resize(kLaneBits);
  estimate(access, 1 << (access.data.size() - packed), element_bytes);
  return access;
}

}  // namespace

SharedAccess plan_vector_access(const Layout& held, const Layout& shared, int element_bytes, int max_bytes) {
  SharedAccess access{.address = to_offsets(held, shared)};
  access.data = consecutive_registers(access.address, log2_exact(max_bytes / element_bytes));
  while (!keeps_runs_whole(access.address, access.data.size())) access.data.pop_back();
  const int phases = std::max((element_bytes << access.data.size()) / kWordBytes, 1);
  access.phase = slice(access.address.lanes, 0, kLaneBits - log2_exact(phases));
  estimate(access, phases, element_bytes);
  return access;
}

SharedAccess plan_store(const Layout& held, const Layout& shared, int element_bytes, bool with_stmatrix) {
  // stmatrix is ldmatrix backwards.
  return with_stmatrix && ignored_inputs(held.lanes) == 0 ? plan_load(held, shared, element_bytes)
                                                          : plan_vector_access(held, shared, element_bytes);
}

SharedAccess plan_load(const Layout& held, const Layout& shared, int element_bytes) {
  SharedAccess vectors = plan_vector_access(held, shared, element_bytes);
  std::optional<SharedAccess> matrices = plan_matrix_access(vectors.address, element_bytes);
  return matrices && matrices->cost < vectors.cost ? *matrices : vectors;
}

}  // namespace tilescope::layout
