#pragma once

#include <memory>
#include <string>

#include "app/gui/models/session.h"

class QLockFile;

namespace tilescope::gui {

/// Keeps a copy of the unsaved edits in <data>/unsaved, and brings back those of windows that were killed.
/// Each window has a journal there, and holds a lock on it for as long as it lives.
class Recovery {
 public:
  explicit Recovery(Session& session);
  ~Recovery();

  /// For when the user has saved or given up every edit.
  void discard();

 private:
  void adopt_orphans();
  /// Whether nothing is left in it that this window does not now hold.
  bool adopt(const std::string& journal, std::vector<std::string>& names);
  void keep();

  Session& session_;
  std::string journal_;
  std::unique_ptr<QLockFile> lock_;
  bool written_ = false;
  bool failed_ = false;
  std::unique_ptr<Background> writer_;
};

}  // namespace tilescope::gui
