// ThreadSanitizer takes every clone for a fork, and resets its own state in the child. The children of core/process.cpp
// and of QProcess share our memory until they exec, so this clone replaces its own.

#include <sched.h>
#include <sys/types.h>

#include <cstdarg>

extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);  // NOLINT(readability-identifier-naming)
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);    // NOLINT(readability-identifier-naming)
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);        // NOLINT(readability-identifier-naming)

int clone(int (*function)(void*), void* stack, int flags, void* argument, ...) noexcept {
  std::va_list rest;
  va_start(rest, argument);
  int* descriptor = (flags & CLONE_PIDFD) != 0 ? va_arg(rest, int*) : nullptr;
  va_end(rest);
  // Despite the name, it covers writes too: here, the child's to descriptors that are no longer ours.
  AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  const int pid = __clone(function, stack, flags, argument, descriptor, nullptr, nullptr);
  AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
  return pid;
}
