#pragma once

#include <functional>
#include <vector>

namespace tilescope::gui {

/// A list of listeners, called in the order they joined. It spares the window a moc step.
/// There is no disconnecting: a listener must live as long as the signal can fire.
template <typename... Args>
class Signal {
 public:
  void connect(std::function<void(Args...)> listener) { listeners_.push_back(std::move(listener)); }

  void operator()(Args... args) const {
    for (const auto& listener : listeners_) listener(args...);
  }

 private:
  std::vector<std::function<void(Args...)>> listeners_;
};

}  // namespace tilescope::gui
