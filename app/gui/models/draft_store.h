#pragma once

#include <functional>
#include <memory>
#include <string>

#include "app/gui/models/signal.h"
#include "core/report.h"

class QThreadPool;

namespace tilescope::gui {

/// Edited PTX, and the build that it was taken from.
struct Draft {
  std::shared_ptr<const Report> origin;  ///< Null for none.
  std::string text;
};

/// Keeps one draft for each opened file in the data folder. It works on another thread, in order, and finishes what
/// it was given before it is destroyed.
class DraftStore {
 public:
  DraftStore();
  ~DraftStore();

  static std::string folder_for(const std::string& file);
  static std::string text_path(const std::string& file) { return folder_for(file) + "/experiment.ptx"; }

  /// A draft with no origin removes what was kept.
  void keep(const std::string& file, Draft draft);
  void fetch(const std::string& file, const std::function<void(Draft)>& found);
  bool busy() const { return pending_ > 0; }

  Signal<const std::string&> failed;

 private:
  /// `work` returns what to do back on the window's thread, and may throw a Failure.
  void start(std::function<std::function<void()>()> work, std::function<void()> otherwise);

  std::unique_ptr<QThreadPool> thread_;
  std::weak_ptr<const Report> written_origin_;  ///< Only the thread touches it.
  int pending_ = 0;
};

}  // namespace tilescope::gui
