#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <string>
#include <string_view>

namespace tilescope::toolchain {

/// The address at which raw code is taken to start. No immediate is this large, so it tells a place in the code from
/// one.
constexpr uint64_t kRawCodeBase = 0x7e5a'0000'0000;

/// An nvdisasm that does its half second of set-up before it is given its input.
///
/// Told to read raw instructions, it opens its input, sets up, and opens the input again. A lease on the file holds it
/// at the second open until the code has been written. None of that is documented, so callers must check the answer.
/// The process ends with this object, or with ours.
class HeldNvdisasm {
 public:
  /// `sm` is 90 for sm_90 and sm_90a. Returns at once.
  HeldNvdisasm(const std::string& program, int sm);
  ~HeldNvdisasm();

  /// Whether it has set up, or has failed to.
  bool is_ready() const { return is_ready_; }

  /// What it prints for the code, or nothing if it could not be held or it complained. Call it once. Throws Superseded.
  std::optional<std::string> disassemble(std::string_view code);

 private:
  std::optional<std::string> run(const std::string& program, int sm, std::future<std::string> code);

  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> is_dismissed_ = false;
  std::promise<std::string> code_;
  std::future<std::optional<std::string>> answer_;  ///< Its thread is the child's parent, and so bounds its life.
};

}  // namespace tilescope::toolchain
