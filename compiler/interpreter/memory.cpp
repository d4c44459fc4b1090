#include "compiler/interpreter/memory.h"

#include <fmt/core.h>

#include <cstring>

#include "core/element_bits.h"

namespace tilescope::interpreter {
namespace {

/// Not a power of two, so that an offset with one wild bit never lands inside another tensor.
constexpr Word kWindowBytes = (Word{1} << 50) + (Word{1} << 41);
constexpr size_t kMostWindows = 4096;

int log2_bytes(DType dtype) { return std::countr_zero(static_cast<unsigned>(byte_size(dtype))); }
bool may_be_unrounded(DType dtype) { return is_float(dtype) && dtype != DType::F64; }

template <typename Entry>
const Entry* entries(const std::optional<Storage>& table) {
  return table ? reinterpret_cast<const Entry*>(table->data()) : nullptr;
}

/// A table with an entry for each 2^shift bytes of `storage`, which is as sparse as it is.
template <typename Entry>
Entry* make_entries(std::optional<Storage>& table, const Storage& storage, int shift) {
  if (!table) {
    const size_t size = ((storage.size() >> shift) + 1) * sizeof(Entry);
    table.emplace(size, std::vector<ByteRange>(storage.used().size() == 1 ? 1 : 0, {0, size}));
  }
  return reinterpret_cast<Entry*>(table->data());
}

[[gnu::always_inline]] inline Word read_element(const Codec& codec, uint64_t bits, const Word* unrounded,
                                                uint64_t slot) {
  const Word stored = codec.decode(bits);
  return unrounded != nullptr && codec.nearest(unrounded[slot]) == stored ? unrounded[slot] : stored;
}

/// Calls `visit(i, slot)` for `count` consecutive elements.
template <typename Visitor>
void for_each_slot(const Tensor& tensor, int64_t first, int64_t count, const Visitor& visit) {
  check(first >= 0 && first + count <= tensor.element_count(), "a read goes past the end of a tensor");
  const bool contiguous = tensor.is_contiguous();
  for (int64_t i = 0; i < count; ++i) visit(i, contiguous ? tensor.spec.offset + first + i : tensor.slot_of(first + i));
}

/// A role on a tensor that is not passed says that the kernel reaches it through its views.
Extent reach_of(const Tensor& tensor, const TensorSet& tensors, const Abi& abi) {
  const std::string& owner = tensor.spec.view_of;
  const bool shared =
      !owner.empty() && tensors.at(owner).spec.role && std::ranges::count(abi, owner, &AbiParameter::tensor) == 0;
  return shared ? Extent(tensors.storages()[tensor.storage].size()) : Extent(tensor.spec);
}

}  // namespace

Memory::Memory(TensorSet& tensors, const Abi& abi, Precision precision)
    : precision_(precision), buffers_(tensors.storages().size()) {
  const auto add_window = [this](Extent extent, const Tensor& tensor) {
    if (windows_.size() == kMostWindows) {
      throw InputError("limit", fmt::format("the interpreter takes at most {} tensors", kMostWindows), tensor.position);
    }
    const Word base = (windows_.size() + 1) * kWindowBytes + kWindowBytes / 2;
    buffers_[tensor.storage].whole_window = windows_.size();
    windows_.push_back({base, std::move(extent), &tensor, tensor.storage});
  };
  std::vector<int> views(buffers_.size());
  for (const Tensor& tensor : tensors.tensors()) {
    Buffer& buffer = buffers_[tensor.storage];
    buffer.storage = &tensors.storages()[tensor.storage];
    buffer.slot_shift = std::min(buffer.slot_shift, log2_bytes(tensor.spec.dtype));
    ++views[tensor.storage];
    add_window(reach_of(tensor, tensors, abi), tensor);
  }
  for (const Tensor& tensor : tensors.tensors()) {
    if (tensor.spec.view_of.empty() && views[tensor.storage] > 1) {
      add_window(Extent(buffers_[tensor.storage].storage->size()), tensor);
    }
  }
}

const Memory::Window* Memory::window_of(Word address) const {
  const Word index = address / kWindowBytes - 1;
  return index < windows_.size() ? &windows_[index] : nullptr;
}

Word Memory::address_of(const Tensor& tensor) const {
  const auto window = std::ranges::find(windows_, tensor.name, [](const Window& each) { return each.tensor->name; });
  return window->base + tensor.spec.offset * byte_size(tensor.spec.dtype);
}

Word Memory::to_integer(Word address) const {
  const Window* window = window_of(address);
  return window == nullptr ? address : address - window->base + windows_[buffers_[window->buffer].whole_window].base;
}

Site Memory::add_site(ir::Loc loc) {
  if (sites_.size() <= UINT16_MAX) sites_.push_back({loc});
  return static_cast<Site>(sites_.size() - 1);
}

void Memory::find_races(std::span<const Tensor* const> written, bool has_signals) {
  races_.emplace(has_signals);
  for (const Tensor* tensor : written) buffers_[tensor->storage].records_loads = true;
}

void Memory::start_program(const ProgramId& id) {
  if (races_) races_->start_program(id);
}

void Memory::note_race(Word address, Stamp stamp, Site site, bool other_writes) {
  if (races_ && !race_) race_ = Race{address, races_->program_at(stamp), sites_[site].loc, other_writes};
}

/// `open(buffer index)` gives a visitor, which is called with (element, byte) for a stretch of valid elements.
template <typename Bits, typename Open>
std::optional<Fault> Memory::for_each_element(const Access& access, const Open& open) const {
  const Word* mask = access.mask;
  const std::span<const Word> addresses = access.addresses;
  const auto valid = [](const Window& window, Word address) {
    return address % sizeof(Bits) == 0 && window.extent.contains(address - window.base, sizeof(Bits));
  };
  std::optional<Fault> fault;
  for (int64_t i = 0; i < std::ssize(addresses);) {
    if (mask != nullptr && mask[i] == 0) {
      ++i;
    } else if (const Window* window = window_of(addresses[i]); window != nullptr && valid(*window, addresses[i])) {
      auto visit = open(window->buffer);
      for (; i < std::ssize(addresses); ++i) {
        if (mask != nullptr && mask[i] == 0) continue;
        if (!valid(*window, addresses[i])) break;
        visit(i, addresses[i] - window->base);
      }
    } else {
      const bool inside = window != nullptr && window->extent.contains(addresses[i] - window->base, sizeof(Bits));
      if (!fault) fault = Fault{i, addresses[i], inside};
      ++i;
    }
  }
  return fault;
}

template <typename Bits>
void Memory::record_loads(const Access& access) {
  if (!races_) return;
  constexpr int kShift = std::countr_zero(sizeof(Bits));
  for_each_element<Bits>(access, [&](size_t index) {
    Buffer& buffer = buffers_[index];
    const auto* writes = make_entries<WriteRecord>(buffer.writes[kShift], *buffer.storage, kShift);
    auto* reads = make_entries<ReadRecord>(buffer.reads[kShift], *buffer.storage, kShift);
    return [&, writes, reads, &races = *races_](int64_t i, uint64_t byte) {
      const WriteRecord write = writes[byte >> kShift];
      if (access.sharing != Sharing::Plain) {
        races.observe(write, access.sharing);
      } else if (races.load(write, reads[byte >> kShift], access.site)) {
        note_race(access.addresses[i], write.stamp, write.site, true);
      }
    };
  });
}

std::optional<Fault> Memory::load(const Access& access, Word* values, Numerics& numerics) {
  const Codec codec = codec_of(access.dtype);
  return with_bits(access.dtype, [&]<typename Bits>(Bits) {
    bool recorded = false;
    const std::optional<Fault> fault = for_each_element<Bits>(access, [&](size_t index) {
      const Buffer& buffer = buffers_[index];
      recorded |= buffer.records_loads || (races_ && buffer.writers);
      const std::byte* data = buffer.storage->data();
      const Site* writers = entries<Site>(buffer.writers);
      const Word* unrounded =
          may_be_unrounded(access.dtype) ? entries<Word>(buffer.unrounded[log2_bytes(access.dtype)]) : nullptr;
      return [&, values, data, writers, unrounded, merged = Site{0}](int64_t i, uint64_t byte) mutable {
        Bits bits;
        std::memcpy(&bits, data + byte, sizeof bits);
        values[i] = read_element(codec, bits, unrounded, byte / sizeof bits);
        if (writers == nullptr || writers[byte >> buffer.slot_shift] == merged) return;
        merged = writers[byte >> buffer.slot_shift];
        numerics.merge(sites_[merged].latest);
      };
    });
    if (recorded) record_loads<Bits>(access);
    return fault;
  });
}

[[gnu::always_inline]] inline void Memory::record_store(const Access& access, int64_t i, bool changes,
                                                        WriteRecord& write, ReadRecord read) {
  const bool atomic = access.sharing != Sharing::Plain;
  const bool disturbs = changes && access.disturbs;
  if (!races_) return;
  if (races_->overwrites(write, atomic) && changes) note_race(access.addresses[i], write.stamp, write.site, true);
  if (races_->overwrites(read) && disturbs) note_race(access.addresses[i], read.stamp, read.site, false);
  races_->store(write, access.sharing, disturbs, access.site);
}

std::optional<Fault> Memory::store(const Access& access, const Word* values, const Numerics& numerics) {
  const Site site = access.site;
  const Codec codec = codec_of(access.dtype);
  const bool keeps_unrounded = precision_ == Precision::Float64 && may_be_unrounded(access.dtype);
  sites_[site].latest = numerics;
  const std::optional<Fault> fault = with_bits(access.dtype, [&]<typename Bits>(Bits) {
    return for_each_element<Bits>(access, [&](size_t index) {
      Buffer& buffer = buffers_[index];
      buffer.numerics.merge(numerics);
      std::byte* data = buffer.storage->data();
      const int shift = buffer.slot_shift;
      const int log2_width = log2_bytes(access.dtype);
      Site* writers = make_entries<Site>(buffer.writers, *buffer.storage, shift);
      Word* unrounded =
          keeps_unrounded ? make_entries<Word>(buffer.unrounded[log2_width], *buffer.storage, log2_width) : nullptr;
      WriteRecord* writes =
          races_ ? make_entries<WriteRecord>(buffer.writes[log2_width], *buffer.storage, log2_width) : nullptr;
      const ReadRecord* reads = entries<ReadRecord>(buffer.reads[log2_width]);
      return [=, this, &access, &codec](int64_t i, uint64_t byte) {
        const auto bits = static_cast<Bits>(codec.encode(unrounded != nullptr ? codec.nearest(values[i]) : values[i]));
        if (writes != nullptr) {
          const uint64_t element = byte / sizeof bits;
          record_store(access, i, std::memcmp(data + byte, &bits, sizeof bits) != 0, writes[element],
                       reads != nullptr ? reads[element] : ReadRecord{});
        }
        std::memcpy(data + byte, &bits, sizeof bits);
        if (unrounded != nullptr) unrounded[byte / sizeof bits] = values[i];
        writers[byte >> shift] = site;
        for (size_t slot = 1; slot < sizeof bits >> shift; ++slot) writers[(byte >> shift) + slot] = site;
      };
    });
  });
  if (races_) races_->finish_write();
  return fault;
}

int64_t Memory::count_addition(Word address) {
  const Window& window = *window_of(address);
  Buffer& buffer = buffers_[window.buffer];
  auto* counts = make_entries<uint32_t>(buffer.additions, *buffer.storage, buffer.slot_shift);
  return ++counts[(address - window.base) >> buffer.slot_shift];
}

std::string Memory::describe(Word address) const {
  const Window* window = window_of(address);
  if (window == nullptr) return fmt::format("address {:#x}, which is far from every tensor", address);
  const Tensor& tensor = *window->tensor;
  const int width = byte_size(tensor.spec.dtype);
  const int64_t bytes = as_signed(address - window->base) - tensor.spec.offset * width;
  std::string text = bytes % width == 0 ? fmt::format("element {}", bytes / width) : fmt::format("byte {}", bytes);
  text += fmt::format(" of '{}', which is {}", tensor.name, describe_array(tensor.spec.dtype, tensor.spec.shape));
  if (tensor.is_contiguous()) return text;
  for (size_t axis = 0; axis < tensor.spec.strides.size(); ++axis) {
    text += (axis == 0 ? " with strides [" : ", ") + std::to_string(tensor.spec.strides[axis]);
  }
  const uint64_t byte = address - window->base;
  return text + (window->extent.surrounds(byte) && !window->extent.contains(byte, 1) ? "] that skip it" : "]");
}

void Memory::read_values(const Tensor& tensor, int64_t first, std::span<double> values) const {
  const DType dtype = tensor.spec.dtype;
  const Buffer& buffer = buffers_[tensor.storage];
  const Codec& codec = codec_of(dtype);
  const Word* unrounded = may_be_unrounded(dtype) ? entries<Word>(buffer.unrounded[log2_bytes(dtype)]) : nullptr;
  with_bits(dtype, [&]<typename Bits>(Bits) {
    for_each_slot(tensor, first, std::ssize(values), [&](int64_t i, int64_t slot) {
      Bits bits;
      std::memcpy(&bits, buffer.storage->data() + slot * sizeof bits, sizeof bits);
      values[i] = is_float(dtype) ? as_real(read_element(codec, bits, unrounded, slot)) : element_value(dtype, bits);
    });
  });
}

void Memory::read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const {
  const Buffer& buffer = buffers_[tensor.storage];
  const Site* writers = entries<Site>(buffer.writers);
  const int shift = log2_bytes(tensor.spec.dtype) - buffer.slot_shift;
  for_each_slot(tensor, first, std::ssize(written), [&](int64_t i, int64_t slot) {
    written[i] = static_cast<uint8_t>(writers != nullptr && writers[slot << shift] != 0);
  });
}

std::optional<ir::Loc> Memory::writer_of(const Tensor& tensor, int64_t index) const {
  const Buffer& buffer = buffers_[tensor.storage];
  const Site* writers = entries<Site>(buffer.writers);
  if (writers == nullptr) return std::nullopt;
  const Site site = writers[tensor.slot_of(index) << (log2_bytes(tensor.spec.dtype) - buffer.slot_shift)];
  return site == 0 ? std::nullopt : std::optional(sites_[site].loc);
}

}  // namespace tilescope::interpreter
