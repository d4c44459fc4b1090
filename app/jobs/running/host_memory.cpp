#include "app/jobs/running/host_memory.h"

#include <fmt/core.h>

namespace tilescope::jobs {

void require_room_on_host(const Evidence& evidence, bool has_reference) {
  constexpr double kCopies = 4;       // The inputs, the GPU's results, and two interpretations.
  constexpr double kRecordBytes = 8;  // Who wrote each element, and when.
  double needed = kCopies * static_cast<double>(evidence.inputs.used_bytes());
  const Tensor* largest = nullptr;
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    const bool held_as_f64 = has_reference || evidence.roles.at(tensor.name).written;
    const double tables =
        (held_as_f64 ? sizeof(double) : 0) + (evidence.roles.at(tensor.name).written ? kRecordBytes : 0);
    needed += tables * static_cast<double>(tensor.element_count());
    if (largest == nullptr || tensor.element_count() > largest->element_count()) largest = &tensor;
  }
  const auto memory = static_cast<double>(host_memory_bytes());
  if (needed <= memory) return;
  throw InputError("limit",
                   fmt::format("running and checking this launch needs about {} of memory ('{}' is {}), but this "
                               "machine has {}; make it smaller, for example with --set",
                               describe_bytes(needed), largest->name,
                               describe_array(largest->spec.dtype, largest->spec.shape), describe_bytes(memory)),
                   largest->position);
}

bool has_room_for_ties(const Evidence& evidence) {
  constexpr double kBytesInTables = 56;
  double needed = 8 * static_cast<double>(evidence.inputs.used_bytes());
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    if (evidence.roles.at(tensor.name).written) needed += kBytesInTables * static_cast<double>(tensor.element_count());
  }
  return needed <= static_cast<double>(host_memory_bytes());
}

}  // namespace tilescope::jobs
