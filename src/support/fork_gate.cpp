#include "support/fork_gate.hpp"

#include <pthread.h>

#include <mutex>

namespace sfjit {
namespace {

// It prefers the writer, or busy threads could keep a fork waiting for ever.
pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
thread_local int passes = 0;

void close_gate() { pthread_rwlock_wrlock(&gate); }
void open_in_parent() { pthread_rwlock_unlock(&gate); }

/// The lock records its owner, and the child's thread has another id, so the lock is made anew.
/// The unlock is for tools that track locks.
void open_in_child() {
  pthread_rwlock_unlock(&gate);
  const pthread_rwlock_t fresh = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  gate = fresh;
}

}  // namespace

ForkGate::Pass::Pass() {
  static std::once_flag registered;
  std::call_once(registered, [] { pthread_atfork(close_gate, open_in_parent, open_in_child); });
  if (passes++ == 0) pthread_rwlock_rdlock(&gate);
}

ForkGate::Pass::~Pass() {
  if (--passes == 0) pthread_rwlock_unlock(&gate);
}

}  // namespace sfjit
