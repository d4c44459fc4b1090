#include "tests/emulator/bulk_copies.h"

#include <algorithm>
#include <cstring>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

constexpr int kAlignment = 128;  ///< Of tensor maps, and of boxes in shared memory.

}  // namespace

void BulkCopies::publish_map(Threads warp, uint64_t map, uint32_t source) {
  const auto is_reading = [&](const Store& store) { return store.map == map && !store.chunks.empty(); };
  if (mbarriers_.is_using(map) || std::ranges::any_of(stores_, is_reading)) {
    throw Error("race: replaces a tensor map while a copy through it is in flight");
  }
  shared_.read(warp, source, {global_.at(map, sizeof(EncodedMap), kAlignment), sizeof(EncodedMap)}, kAlignment);
  maps_[map] = {ordering_.event(warp, true)};
}

void BulkCopies::acquire_map(int thread, uint64_t map) {
  const auto found = maps_.find(map);
  if (found == maps_.end() || !ordering_.precedes(found->second.release, Threads::one(thread))) {
    throw Error("acquires a tensor map that no tensormap.cp_fenceproxy has released before");
  }
  found->second.acquires.push_back(ordering_.event(Threads::one(thread)));
}

EncodedMap BulkCopies::checked_map(int thread, uint64_t map, Corner corner, uint32_t shared) {
  const auto found = maps_.find(map);
  const auto is_before = [&](const Event& acquire) { return ordering_.precedes(acquire, Threads::one(thread)); };
  if (found == maps_.end() || std::ranges::none_of(found->second.acquires, is_before)) {
    throw Error("uses a tensor map that no fence.proxy.tensormap has acquired before");
  }
  if (shared % kAlignment != 0) throw Error("misaligned: a box in shared memory must be at a multiple of 128");
  EncodedMap encoded;
  std::memcpy(&encoded, global_.at(map, sizeof encoded, kAlignment), sizeof encoded);
  encoded.check(corner);
  if (encoded.box_bytes() > 256 << 10) throw Error("out of bounds: the box is larger than any shared memory");
  return encoded;
}

void BulkCopies::load(int thread, uint32_t destination, uint64_t map, Corner corner, uint32_t mbarrier) {
  const EncodedMap encoded = checked_map(thread, map, corner, destination);
  std::vector<std::byte> data(encoded.box_bytes());
  encoded.for_each_piece(corner, destination, [&](uint64_t address, size_t offset, size_t size) {
    std::memcpy(&data[offset], global_.at(address, size, kChunkBytes), size);
  });
  mbarriers_.start_copy(thread, mbarrier, destination, data, map);
}

void BulkCopies::store(int thread, uint64_t map, Corner corner, uint32_t source) {
  const EncodedMap encoded = checked_map(thread, map, corner, source);
  if (std::ranges::min(corner) < 0) throw Error("a bulk store cannot start at a negative coordinate");
  Store& store = stores_.emplace_back(Store{thread, groups_[thread], map});
  for (size_t offset = 0; offset < encoded.box_bytes(); offset += kChunkBytes) store.chunks.push_back(source + offset);
  store.data = shared_.start_async_read(Threads::one(thread), store.chunks);
  encoded.for_each_piece(corner, source, [&](uint64_t address, size_t offset, size_t size) {
    store.pieces.push_back({global_.at(address, size, kChunkBytes), offset, size});
  });
}

void BulkCopies::Store::land() const {
  for (const Piece& piece : pieces) std::memcpy(piece.target, &data[piece.offset], piece.size);
}

void BulkCopies::wait(int thread, int64_t pending, bool only_reading) {
  const auto is_covered = [&](const Store& store) {
    return store.thread == thread && store.group < groups_[thread] - pending;
  };
  for (Store& store : stores_) {
    if (!is_covered(store)) continue;
    shared_.finish_async_read(Threads::one(thread), store.chunks);
    store.chunks.clear();
    if (!only_reading) store.land();
  }
  if (!only_reading) stores_.remove_if(is_covered);
}

void BulkCopies::end_block() {
  for (const Store& store : stores_) {
    if (!store.chunks.empty()) throw Error("the block ends while a bulk store is reading its shared memory");
    store.land();
  }
}

}  // namespace tilescope::emulator
