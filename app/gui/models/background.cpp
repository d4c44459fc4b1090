#include "app/gui/models/background.h"

#include <QThreadPool>
#include <utility>

namespace tilescope::gui {

Background::Background() : thread_(std::make_unique<QThreadPool>()) { thread_->setMaxThreadCount(1); }

Background::~Background() {
  drop();
  thread_->waitForDone();
}

void Background::start(Work work) {
  drop();
  dropped_ = std::make_shared<std::atomic<bool>>(false);
  thread_->start([this, dropped = dropped_, work = std::move(work)] {
    if (*dropped) return;
    const auto deliver = [this, dropped, delivery = work(*dropped)] {
      if (*dropped) return;
      dropped_.reset();
      delivery();
    };
    QMetaObject::invokeMethod(thread_.get(), deliver, Qt::QueuedConnection);
  });
}

void Background::drop() {
  if (dropped_ != nullptr) *std::exchange(dropped_, nullptr) = true;
}

void release_later(std::function<void()> release) {
  QThreadPool* pool = QThreadPool::globalInstance();
  pool != nullptr ? pool->start(std::move(release)) : release();
}

}  // namespace tilescope::gui
