#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "app/gui/models/background.h"
#include "app/gui/models/folder_listing.h"
#include "app/gui/models/signal.h"

class QTimer;

namespace tilescope::gui {

/// Lists some folders, and again whenever they change.
class FolderWatch {
 public:
  FolderWatch();
  ~FolderWatch();

  /// It reads nothing unless it is active.
  void set_active(bool active);
  void watch(const std::string& folder);
  /// Also the folders under it.
  void forget(const std::string& folder);
  /// Whether some folder has yet to be listed for the first time.
  bool busy() const;

  Signal<const std::string&, const FolderListing&> listed;

 private:
  void scan();

  std::map<std::string, std::optional<FolderListing>> folders_;
  bool active_ = false;
  std::unique_ptr<QTimer> next_scan_;
  Background scanner_;
};

}  // namespace tilescope::gui
