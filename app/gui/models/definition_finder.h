#pragma once

#include <optional>
#include <string>

#include "app/gui/models/session.h"

namespace tilescope::gui {

/// Asks a worker of its own where a name is defined, in the texts on the screen. The session's notices say why not.
class DefinitionFinder {
 public:
  DefinitionFinder(Session& session, const std::string& worker_program);

  /// The answer is dropped if anything is edited meanwhile.
  void find(const SourcePosition& name);
  bool busy() const { return asked_at_.has_value(); }
  void cancel();

  Signal<const SourcePosition&> found;  ///< Line 0 stands for a whole file.

 private:
  void take(const Report& report);

  Session& session_;
  WorkerClient worker_;
  std::optional<uint64_t> asked_at_;  ///< The session's revision.
};

}  // namespace tilescope::gui
