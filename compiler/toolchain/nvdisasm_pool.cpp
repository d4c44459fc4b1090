#include "compiler/toolchain/nvdisasm_pool.h"

#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "compiler/cache/cache.h"
#include "compiler/toolchain/held_nvdisasm.h"
#include "core/diagnostic.h"
#include "core/paths.h"
#include "core/superseded.h"

namespace tilescope::toolchain {
namespace {

/// The releases whose raw output is known to give the listing that they print for a cubin.
constexpr int kOldestRelease = 12;
constexpr int kNewestRelease = 13;
/// After this many in a row, it is the program or the system that is unfit, and not one input.
constexpr int kMostFailures = 2;

class Pool {
 public:
  void expect(int sm, const std::function<Tool()>& find) {
    const std::scoped_lock lock(mutex_);
    if (sm != sm_) choose(find(), sm);
    fill(1);
  }

  std::optional<std::string> disassemble(const Tool& nvdisasm, int sm, std::string_view code,
                                         const std::function<bool(std::string_view)>& is_right) {
    const std::scoped_lock lock(mutex_);
    choose(nvdisasm, sm);
    fill(1);
    if (held_.empty()) return std::nullopt;
    // Edits that come faster than one can set up are served by two in turn.
    if (is_restocked_ && !held_.front()->is_ready()) spares_ = 2;
    while (!held_.front()->is_ready()) {
      stop_if_superseded();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    const std::unique_ptr<HeldNvdisasm> taken = std::move(held_.front());
    held_.pop_front();
    std::optional<std::string> answer = taken->disassemble(code);
    if (answer && !is_right(*answer)) answer.reset();
    failures_ = answer ? 0 : failures_ + 1;
    return answer;
  }

  void restock() {
    const std::scoped_lock lock(mutex_);
    is_restocked_ = is_restocked_ || held_.empty();
    fill(spares_);
  }

 private:
  void choose(const Tool& nvdisasm, int sm) {
    std::string stamp = cache::stamp_of(nvdisasm.path);
    if (nvdisasm.path == program_ && stamp == stamp_ && sm == sm_) return;
    held_.clear();
    program_ = nvdisasm.path;
    stamp_ = std::move(stamp);
    sm_ = sm;
    is_restocked_ = false;
    const bool is_known = nvdisasm.release[0] >= kOldestRelease && nvdisasm.release[0] <= kNewestRelease;
    failures_ = is_known && paths::environment("TILESCOPE_PLAIN_NVDISASM") != "1" ? 0 : kMostFailures;
  }

  void fill(size_t count) {
    while (!program_.empty() && failures_ < kMostFailures && held_.size() < count) {
      held_.push_back(std::make_unique<HeldNvdisasm>(program_, sm_));
    }
  }

  std::mutex mutex_;
  std::string program_;
  std::string stamp_;
  int sm_ = 0;
  int failures_ = 0;
  size_t spares_ = 1;
  bool is_restocked_ = false;
  std::deque<std::unique_ptr<HeldNvdisasm>> held_;
};

Pool& pool() {
  static Pool shared;
  return shared;
}

}  // namespace

void expect_disassembly(int sm, const std::function<Tool()>& find) {
  try {
    pool().expect(sm, find);
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): the earlier stages need no nvdisasm.
  }
}

std::optional<std::string> disassemble_raw(const Tool& nvdisasm, int sm, std::string_view code,
                                           const std::function<bool(std::string_view)>& is_right) {
  return pool().disassemble(nvdisasm, sm, code, is_right);
}

void restock_nvdisasms() { pool().restock(); }

}  // namespace tilescope::toolchain
