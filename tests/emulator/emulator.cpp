#include "tests/emulator/emulator.h"

#include <fmt/core.h>

#include "tests/emulator/block.h"
#include "tests/emulator/jit.h"

namespace tilescope::emulator {
namespace {

std::vector<uint64_t> bind_parameters(const std::vector<ValueType>& types, const Abi& abi, const TensorSet& tensors,
                                      GlobalMemory& global, int64_t blocks) {
  if (types.size() != abi.size()) {
    throw Error(fmt::format("the kernel takes {} parameters, but its ABI lists {}", types.size(), abi.size()));
  }
  std::vector<uint64_t> values;
  for (const AbiParameter& parameter : abi) {
    const int taken = types[values.size()].bytes();
    const int given = parameter.pointer ? 8 : byte_size(parameter.dtype);
    if (taken != given) {
      throw Error(fmt::format("parameter {} takes {} bytes, but its ABI gives {}", parameter.name, taken, given));
    }
    if (parameter.scratch) {
      const int64_t bytes = parameter.scratch->bytes_per_block * blocks;
      values.push_back(bytes == 0 ? 0 : global.add_scratch(bytes));
    } else {
      values.push_back(parameter.pointer ? GlobalMemory::address_of(tensors.at(parameter.tensor)) : parameter.bits);
    }
    if (values.back() % parameter.divisor != 0) {
      throw Error(fmt::format("parameter {} is not the multiple of {} that its ABI promises", parameter.name,
                              parameter.divisor));
    }
  }
  return values;
}

}  // namespace

void run(const Kernel& kernel, const Abi& abi, const std::array<int64_t, 3>& grid, TensorSet& tensors) {
  if (kernel.threads < kWarpSize || kernel.threads > 1024 || kernel.threads % kWarpSize != 0) {
    throw Error(fmt::format("a block of {} threads is not 1 to 32 whole warps", kernel.threads));
  }
  const HostKernel host(kernel.llvm);
  if (const int required = host.interface().required_threads; required != 0 && required != kernel.threads) {
    throw Error(fmt::format("the kernel requires {} threads, but is launched with {}", required, kernel.threads));
  }
  GlobalMemory global(tensors);
  const std::vector<uint64_t> parameters =
      bind_parameters(host.interface().parameters, abi, tensors, global, grid[0] * grid[1] * grid[2]);

  Block block(kernel, grid, global, [&] { host.run_thread(parameters.data()); });
  for (int64_t z = 0; z < grid[2]; ++z) {
    for (int64_t y = 0; y < grid[1]; ++y) {
      for (int64_t x = 0; x < grid[0]; ++x) block.run({x, y, z});
    }
  }
}

}  // namespace tilescope::emulator
