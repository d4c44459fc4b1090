#include "profiler/poisoned_run.h"

#include <algorithm>
#include <array>

#include "core/parallel.h"

namespace tilescope::profiler {
namespace {

/// The first is a NaN in every floating dtype, so it spreads if the kernel reads it.
constexpr std::array<uint64_t, 2> kPoisons{UINT64_MAX, 0x5A5A5A5A5A5A5A5A};

uint64_t poison_for(const Tensor& tensor, size_t round) {
  return kPoisons[round] >> (64 - 8 * byte_size(tensor.spec.dtype));
}

/// Marks the elements that no longer hold `poison`.
void mark_written(const TensorSet& tensors, const Tensor& tensor, uint64_t poison, Mask& written) {
  written.resize(tensor.element_count());
  for_each_piece(tensor.element_count(), kPieceElements, [&](int64_t first, int64_t size) {
    std::array<uint64_t, kPieceElements> bits;
    tensors.read_bits(tensor, first, {bits.data(), static_cast<size_t>(size)});
    for (int64_t i = 0; i < size; ++i) written[first + i] |= static_cast<uint8_t>(bits[i] != poison);
  });
}

void restore_unwritten(TensorSet& tensors, const TensorSet& inputs, const Tensor& tensor, const Mask& written) {
  tensors.generate(tensor, [&](int64_t first, std::span<uint64_t> bits) {
    std::array<uint64_t, kPieceElements> before;
    inputs.read_bits(tensor, first, {before.data(), bits.size()});
    tensors.read_bits(tensor, first, bits);
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = written[first + i] != 0 ? bits[i] : before[i];
  });
}

}  // namespace

uint64_t first_poison(const Tensor& tensor) { return poison_for(tensor, 0); }

GpuOutputs run_poisoned(GpuLaunch& launch, const TensorSet& inputs, const std::vector<std::string>& poisoned,
                        const std::function<void()>& before_launch, const std::function<void()>& after_launch) {
  GpuOutputs outputs;
  const auto run_round = [&](size_t round) {
    TensorSet tensors = inputs;
    for (const std::string& name : poisoned) {
      const uint64_t poison = poison_for(inputs.at(name), round);
      tensors.generate(inputs.at(name), [&](int64_t, std::span<uint64_t> bits) { std::ranges::fill(bits, poison); });
    }
    launch.memory().upload(tensors);
    before_launch();
    launch.enqueue();
    launch.context().wait();
    after_launch();
    launch.memory().download(tensors);
    for (const std::string& name : poisoned) {
      mark_written(tensors, inputs.at(name), poison_for(inputs.at(name), round), outputs.written[name]);
    }
    return tensors;
  };
  const auto has_gaps = [](const auto& entry) { return std::ranges::find(entry.second, 0) != entry.second.end(); };

  outputs.tensors = run_round(0);
  if (std::ranges::none_of(outputs.written, has_gaps)) return outputs;
  run_round(1);
  for (const auto& [name, written] : outputs.written)
    restore_unwritten(outputs.tensors, inputs, inputs.at(name), written);
  return outputs;
}

}  // namespace tilescope::profiler
