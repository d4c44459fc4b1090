#pragma once

// Libraries of kernels ask about their surroundings as they are imported. The answers are those of Linux with an
// NVIDIA GPU of the target's kind, and with the Triton that builds the kernel: unless one is named, that whose rules
// the embedded compiler follows.

#include <optional>
#include <string>
#include <string_view>

#include "compiler/python/value.h"

namespace tilescope::python {

/// For every module loaded along with this one, before any is evaluated. `sm` is 90 for sm_90.
void set_target(Module& module, int sm);

/// While one lives, this thread's probes of Triton are answered from the installed package in `folder`, if not "".
class ProbedTriton {
 public:
  explicit ProbedTriton(std::string folder);
  ~ProbedTriton();
  ProbedTriton(const ProbedTriton&) = delete;
  ProbedTriton& operator=(const ProbedTriton&) = delete;

 private:
  std::string before_;
};

/// Whether importing `module` surely fails under the ProbedTriton.
bool triton_lacks_module(const std::string& module);

/// Such as `torch.version.hip`.
std::optional<Value> find_probed_constant(std::string_view package, std::string_view name);

/// Whether `answer_probe` knows this function.
bool is_probe(std::string_view name);

/// Fails with `unknown-value` where the answer depends on more than is known.
Value answer_probe(std::string_view name, const Arguments& arguments, const Module& caller);

/// `hasattr` of a library, where that is known.
std::optional<bool> library_has(const External& library, std::string_view name);

}  // namespace tilescope::python
