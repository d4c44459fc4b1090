#pragma once

#include <functional>
#include <memory>
#include <string>

#include "app/jobs/remote/received_files.h"

namespace tilescope::jobs {

class ScanPool;

/// Answers the questions of link_messages.h, other than those that cannot wait for a job to end.
class FarSide {
 public:
  /// `send` takes whole lines, from any thread.
  explicit FarSide(std::function<void(const std::string&)> send);
  ~FarSide();

  void answer(const LinkLine& question);

 private:
  std::string answer_to(const LinkLine& question);

  std::function<void(const std::string&)> send_;
  ReceivedFiles files_;
  std::unique_ptr<ScanPool> scans_;
};

}  // namespace tilescope::jobs
