#include "profiler/rig.h"

#include <algorithm>

namespace tilescope::profiler {
namespace {

constexpr size_t kLeastFlushBytes = size_t{256} << 20;

}  // namespace

Rig::Rig(std::span<const TimedLaunch> launches, CacheMode mode, const PtxModule* helpers)
    : context_(launches.front().launch->context()),
      mode_(mode),
      helpers_(helpers),
      flush_bytes_(std::max(kLeastFlushBytes, size_t{2} * context_.device().l2_bytes)),
      flush_buffer_(context_.allocate(flush_bytes_)) {
  for (const TimedLaunch& timed : launches) {
    launches_.push_back(timed.launch);
    for (const size_t storage : timed.restored) back_up(timed, storage);
  }
  flush();
  context_.wait();
}

void Rig::back_up(const TimedLaunch& timed, size_t storage) {
  const GpuTensors& memory = timed.launch->memory();
  const size_t bytes = timed.inputs->storages()[storage].size();
  if (bytes == 0 || std::ranges::count(backups_, memory.address_of(storage), &Backup::live) > 0) return;
  memory.upload(*timed.inputs, storage);
  backups_.push_back({&memory, memory.address_of(storage), context_.allocate(bytes), bytes});
  copy(backups_.back().copy, backups_.back().live, bytes);
}

/// Restores what any launch on this memory changes, as the one before may have been another.
void Rig::restore(const GpuLaunch& launch) const {
  for (const Backup& backup : backups_) {
    if (backup.memory == &launch.memory()) copy(backup.live, backup.copy, backup.bytes);
  }
}

void Rig::prepare(const GpuLaunch& launch) const {
  restore(launch);
  if (mode_ == CacheMode::Cold) flush();
}

void Rig::prepare_clean(const GpuLaunch& launch) const {
  if (mode_ != CacheMode::Cold || helpers_ == nullptr) return prepare(launch);
  restore(launch);
  read_through(*helpers_, flush_buffer_, flush_bytes_);
}

void Rig::flush() const {
  context_.require(context_.driver().set_words(flush_buffer_, 0, flush_bytes_ / 4, nullptr), "flush L2");
}

void Rig::copy(cuda::Address to, cuda::Address from, size_t bytes) const {
  context_.require(context_.driver().copy_on_device(to, from, bytes, nullptr), "restore a tensor");
}

}  // namespace tilescope::profiler
