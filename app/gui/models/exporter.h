#pragma once

#include <optional>
#include <string>

#include "app/gui/models/background.h"
#include "app/gui/models/session.h"
#include "core/export_result.h"

namespace tilescope::gui {

/// Builds the open kernel as it is on the screen, and has `tilescope export` write it.
class Exporter {
 public:
  struct Choice {
    std::string form;
    std::string name;
    std::string path;
    bool fixed_sizes = false;
    uint64_t seed = 0;
    bool force = false;
  };

  Exporter(Session& session, std::string program);

  void start(Choice choice);
  void cancel();
  bool busy() const { return compiling_ || writer_.busy(); }

  /// The result has no path if the report has an error.
  Signal<const Report&, const ExportResult&> finished;

 private:
  void write(std::optional<Report> built);
  void refuse(const Failure& failure);

  Session& session_;
  std::string program_;
  WorkerClient worker_;
  Background writer_;
  Choice choice_;
  JobRequest request_;
  bool compiling_ = false;
};

}  // namespace tilescope::gui
