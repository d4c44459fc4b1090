#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/tools.h"
#include "core/diagnostic.h"

// Finds NVIDIA's compute-sanitizer, and reads what it prints (CUDA 11.8 to 13).

namespace tilescope::toolchain {

/// Looks where tools.h says. Its release is a year and two numbers. Throws MachineError, with the cure.
Tool find_sanitizer();

struct SanitizerFrame {
  std::optional<uint32_t> offset;  ///< Of the instruction.
  std::string file;                ///< A path, only a file's name, or "" for code with no line table.
  int line = 0;
};

struct SanitizerAccess {
  std::string kind;                    ///< In a race: "write" or "read".
  std::string thread;                  ///< "(18,0,0)", or "".
  std::vector<SanitizerFrame> frames;  ///< The instruction, then its callers.
};

/// One thing that the kernel did wrong.
struct SanitizerRecord {
  Severity severity = Severity::Error;
  std::string title;   ///< "Invalid __global__ read of size 4 bytes".
  std::string detail;  ///< "Access to 0x7f00 is out of bounds", or "".
  std::string block;   ///< "(3,0,0)", or "".
  std::optional<uint64_t> address;
  std::vector<SanitizerAccess> accesses;  ///< One, or for a race at least two.
};

struct SanitizerLog {
  std::vector<SanitizerRecord> records;
  std::vector<std::string> problems;  ///< What it says of itself, such as that it cannot attach to the GPU.
  std::optional<int> total;           ///< The count in its closing summary.
};

SanitizerLog read_sanitizer_log(std::string_view text);

}  // namespace tilescope::toolchain
