#include "app/gui/models/draft_store.h"

#include <QCryptographicHash>
#include <QThreadPool>
#include <filesystem>

#include "app/gui/models/background.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::gui {
namespace {

std::string origin_path(const std::string& file) { return DraftStore::folder_for(file) + "/origin.json"; }

}  // namespace

DraftStore::DraftStore() : thread_(std::make_unique<QThreadPool>()) { thread_->setMaxThreadCount(1); }

DraftStore::~DraftStore() { thread_->waitForDone(); }

std::string DraftStore::folder_for(const std::string& file) {
  const QByteArray hash = QCryptographicHash::hash(QByteArray::fromStdString(file), QCryptographicHash::Sha256);
  return paths::data_folder() + "/experiments/" + hash.toHex().left(16).toStdString();
}

void DraftStore::start(std::function<std::function<void()>()> work, std::function<void()> otherwise) {
  ++pending_;
  thread_->start([this, work = std::move(work), otherwise = std::move(otherwise)] {
    std::function<void()> delivery;
    try {
      delivery = work();
    } catch (const Failure& failure) {
      delivery = [this, otherwise, message = std::string(failure.what())] {
        otherwise();
        failed(message);
      };
    }
    const auto deliver = [this, delivery] {
      --pending_;
      delivery();
    };
    QMetaObject::invokeMethod(thread_.get(), deliver, Qt::QueuedConnection);
  });
}

void DraftStore::keep(const std::string& file, Draft draft) {
  const auto write = [this, folder = folder_for(file), text = text_path(file), origin = origin_path(file),
                      draft = std::move(draft)] {
    if (draft.origin == nullptr) {
      std::error_code ignored;
      for (const std::string& path : {text, origin, folder}) std::filesystem::remove(path, ignored);
    } else {
      if (written_origin_.lock() != draft.origin) write_file(origin, report_to_json(*draft.origin));
      write_file(text, draft.text);
    }
    written_origin_ = draft.origin;
    return [] {};
  };
  start(write, [] {});
}

void DraftStore::fetch(const std::string& file, const std::function<void(Draft)>& found) {
  const auto read = [found, text = text_path(file), origin = origin_path(file)] {
    Draft draft;
    if (is_file(text)) {
      try {
        draft = {share(report_from_json(read_file(origin), origin)), read_file(text)};
        if (!draft.origin->launch || !draft.origin->binary || draft.origin->stage("ptx") == nullptr) {
          throw InputError("report", "it holds no build");
        }
      } catch (const Failure& failure) {
        // Set aside, so that the next experiment does not replace it.
        const std::string kept = folder_of(text) + "/recovered.ptx";
        std::error_code ignored;
        std::filesystem::rename(text, kept, ignored);
        throw InputError("report", std::string(failure.what()) + "; the edited PTX is in " + kept);
      }
    }
    return [found, draft] { found(draft); };
  };
  start(read, [found] { found({}); });
}

}  // namespace tilescope::gui
