#pragma once

#include <atomic>
#include <functional>
#include <memory>

class QThreadPool;

namespace tilescope::gui {

/// Does work that would freeze the window on another thread. Only the newest piece of work counts.
class Background {
 public:
  /// What to do with the result, back on the window's thread.
  using Delivery = std::function<void()>;
  /// It must own all that it reads, and may give up once `dropped` is set.
  using Work = std::function<Delivery(const std::atomic<bool>& dropped)>;

  Background();
  ~Background();

  void start(Work work);
  void drop();
  bool busy() const { return dropped_ != nullptr; }

 private:
  std::unique_ptr<QThreadPool> thread_;
  std::shared_ptr<std::atomic<bool>> dropped_;
};

/// Runs `release` on another thread, soon.
void release_later(std::function<void()> release);

/// A shared value that is destroyed on another thread, since freeing a large listing would hold up the window.
template <class Value>
std::shared_ptr<Value> share(Value value) {
  return {new Value(std::move(value)), [](Value* held) { release_later([held] { delete held; }); }};
}

template <class Value>
void discard(Value value) {
  share(std::move(value));
}

}  // namespace tilescope::gui
