// Qt's locks are hidden from ThreadSanitizer, so each handover between threads would look like a race. Suppressing
// those would hide real races on the same threads. This states the order that Qt promises instead, and no more.

#include <sanitizer/tsan_interface.h>

#include <QThreadPool>
#include <functional>
#include <utility>

using Slot = QtPrivate::QSlotObjectBase;
using Work = std::function<void()>;

#define START "_ZN11QThreadPool5startESt8functionIFvvEEi"
#define WAIT "_ZN11QThreadPool11waitForDoneEi"
#define DESTROY "_ZN11QThreadPoolD1Ev"
#define INVOKE "_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv"

void wrapped_start(QThreadPool* pool, Work work, int priority) asm("__wrap_" START);
bool real_wait(QThreadPool* pool, int milliseconds) asm("__real_" WAIT);
bool wrapped_wait(QThreadPool* pool, int milliseconds) asm("__wrap_" WAIT);
void real_destroy(QThreadPool* pool) asm("__real_" DESTROY);
void wrapped_destroy(QThreadPool* pool) asm("__wrap_" DESTROY);
bool real_invoke(QObject* receiver, Slot* slot, Qt::ConnectionType type, void* result) asm("__real_" INVOKE);
bool wrapped_invoke(QObject* receiver, Slot* slot, Qt::ConnectionType type, void* result) asm("__wrap_" INVOKE);

namespace {

/// Work follows what came before its start, and on a pool of one thread, the work before it.
class Task : public QRunnable {
 public:
  Task(QThreadPool* pool, Work work) : pool_(pool), is_serial_(pool->maxThreadCount() == 1), work_(std::move(work)) {
    setAutoDelete(false);
  }

  /// Not instrumented, since it begins before the order is stated.
  [[clang::disable_sanitizer_instrumentation]] void run() override {
    __tsan_acquire(this);
    QThreadPool* pool = pool_;
    if (is_serial_) __tsan_acquire(pool);
    work_();
    delete this;
    __tsan_release(pool);
  }

 private:
  QThreadPool* pool_;
  bool is_serial_;
  Work work_;
};

/// A queued call follows what came before it was posted. Either thread may be the one to destroy it afterwards.
class QueuedCall : public Slot {
 public:
  explicit QueuedCall(Slot* call) : Slot(dispatch), call_(call) {}

 private:
  static void dispatch(int operation, Slot* slot, QObject* receiver, void** arguments, bool* /*is_equal*/) {
    __tsan_acquire(slot);
    auto* self = static_cast<QueuedCall*>(slot);
    if (operation == Call) {
      self->call_->call(receiver, arguments);
      __tsan_release(slot);
    }
    if (operation != Destroy) return;
    self->call_->destroyIfLastRef();
    delete self;
  }

  Slot* call_;
};

}  // namespace

void wrapped_start(QThreadPool* pool, Work work, int priority) {
  auto* task = new Task(pool, std::move(work));
  __tsan_release(task);
  pool->start(task, priority);
}

bool wrapped_wait(QThreadPool* pool, int milliseconds) {
  const bool is_done = real_wait(pool, milliseconds);
  if (is_done) __tsan_acquire(pool);
  return is_done;
}

void wrapped_destroy(QThreadPool* pool) {
  wrapped_wait(pool, -1);
  real_destroy(pool);
}

bool wrapped_invoke(QObject* receiver, Slot* slot, Qt::ConnectionType type, void* result) {
  Slot* call = new QueuedCall(slot);
  __tsan_release(call);
  return real_invoke(receiver, call, type, result);
}
