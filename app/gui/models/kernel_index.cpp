#include "app/gui/models/kernel_index.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/build.h"

namespace tilescope::gui {

constexpr size_t kFilesInBatch = 24;

KernelIndex::KernelIndex(const std::string& worker_program) : worker_(worker_program, "outline") {
  worker_.finished.connect([this](const Report& report) { take(report); });
}

const FileOutline* KernelIndex::find(const std::string& path) const {
  const auto found = known_.find(path);
  return found != known_.end() ? &found->second.outline : nullptr;
}

void KernelIndex::want(const std::vector<FolderEntry>& files) {
  queue_.clear();
  for (const FolderEntry& file : files) {
    if (file.is_folder || !may_hold_kernels(file.path)) continue;
    const auto known = known_.find(file.path);
    const bool is_current = known != known_.end() && known->second.stamp == file.stamp;
    if (!is_current && std::ranges::count(batch_, file) == 0) queue_.push_back(file);
  }
  send_batch();
}

void KernelIndex::send_batch() {
  if (!batch_.empty() || queue_.empty()) return;
  JobRequest request{.kind = JobKind::Outline};
  for (; !queue_.empty() && batch_.size() < (suspects_ > 0 ? 1 : kFilesInBatch); queue_.pop_front()) {
    request.outline.files.push_back(queue_.front().path);
    batch_.push_back(std::move(queue_.front()));
  }
  worker_.submit(std::move(request));
}

void KernelIndex::take(const Report& report) {
  const std::vector<FolderEntry> batch = std::exchange(batch_, {});
  const bool is_answered = report.outline != nullptr && report.outline->files.size() == batch.size();
  if (suspects_ > 0) --suspects_;
  if (!is_answered && batch.size() > 1) {
    suspects_ = batch.size();
    queue_.insert(queue_.begin(), batch.begin(), batch.end());
    return send_batch();
  }
  const Diagnostic* error = first_error(report);
  const std::vector<FileOutline> files =
      is_answered ? report.outline->files
                  : std::vector<FileOutline>{{batch.front().path, {}, error != nullptr ? error->message : "unread"}};
  for (size_t i = 0; i < batch.size(); ++i) known_[batch[i].path] = {batch[i].stamp, files[i]};
  send_batch();
  outlined(files);
}

}  // namespace tilescope::gui
