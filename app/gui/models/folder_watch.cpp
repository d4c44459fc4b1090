#include "app/gui/models/folder_watch.h"

#include <QTimer>
#include <algorithm>
#include <utility>

namespace tilescope::gui {
namespace {

/// Polling works on network drives too, and sees a file that is rewritten in place.
constexpr int kPollMs = 1500;
/// More rows than this in one folder would take too long to show.
constexpr size_t kMostEntries = 5000;

}  // namespace

FolderWatch::FolderWatch() : next_scan_(std::make_unique<QTimer>()) {
  next_scan_->setSingleShot(true);
  next_scan_->callOnTimeout([this] { scan(); });
}

FolderWatch::~FolderWatch() = default;

void FolderWatch::set_active(bool active) {
  if (std::exchange(active_, active) != active) next_scan_->start(0);
}

void FolderWatch::watch(const std::string& folder) {
  if (folders_.try_emplace(folder).second) next_scan_->start(0);
}

void FolderWatch::forget(const std::string& folder) {
  std::erase_if(folders_, [&](const auto& each) { return each.first == folder || lies_under(each.first, folder); });
}

bool FolderWatch::busy() const {
  return active_ && std::ranges::any_of(folders_, [](const auto& each) { return !each.second; });
}

void FolderWatch::scan() {
  if (!active_) return;
  const bool only_new = busy();
  std::map<std::string, FolderListing> wanted;
  for (const auto& [folder, listing] : folders_) {
    if (!only_new || !listing) wanted[folder] = {};
  }
  scanner_.start([this, wanted](const std::atomic<bool>& dropped) -> Background::Delivery {
    auto found = std::make_shared<std::map<std::string, FolderListing>>(wanted);
    for (auto& [folder, listing] : *found) {
      if (!dropped) listing = list_folder(folder, kMostEntries);
    }
    return [this, found] {
      for (const auto& [folder, listing] : *found) {
        const auto known = folders_.find(folder);
        if (known == folders_.end() || known->second == listing) continue;
        known->second = listing;
        listed(folder, listing);
      }
      next_scan_->start(busy() ? 0 : kPollMs);
    };
  });
}

}  // namespace tilescope::gui
