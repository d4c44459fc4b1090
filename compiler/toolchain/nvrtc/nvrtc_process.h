#pragma once

#include <string>
#include <string_view>
#include <vector>

// NVRTC's versions share their symbols and the name of their library, and it crashes on some inputs. So each compile
// runs in a new process of our own program, which loads just that one.

namespace tilescope::toolchain {

/// The hidden command of that process.
constexpr std::string_view kNvrtcCommand = "nvrtc-process";

struct NvrtcJob {
  std::string library;
  std::string file;  ///< Quoted includes are looked for beside it.
  std::string text;
  std::vector<std::string> options;
  std::string name_expression;  ///< A kernel to instantiate, or "".
  /// A folder to unpack and search NVRTC's own copy of the CUDA headers in, if it has one; or "".
  std::string header_folder;
  std::vector<std::string> other_headers;  ///< The folders to search if it has none.
};

struct NvrtcResult {
  enum class Status { Compiled, Refused, BadOption, Unusable };

  Status status = Status::Unusable;
  std::string log;  ///< For an unusable library, the reason.
  std::string ptx;
  std::string cubin;
  std::string lowered_name;
  std::vector<int> architectures;  ///< 90 for sm_90.
  bool has_own_headers = false;
};

/// Throws MachineError, naming the toolchain `id`, if the library cannot be used, crashes or hangs.
NvrtcResult run_nvrtc(const NvrtcJob& job, const std::string& id);

/// The process's whole work: a job on stdin, and its result on stdout. Returns the exit status.
int serve_nvrtc();

}  // namespace tilescope::toolchain
