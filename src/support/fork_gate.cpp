#include "support/fork_gate.hpp"

#include <pthread.h>

#include <utility>

namespace sfjit {
namespace {

// They prefer the writer, or busy threads could keep a fork waiting for ever.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t long_gate = open_gate, short_gate = open_gate;

thread_local int long_depth = 0;
std::uint64_t generation = 0;

void close_gates() {
  pthread_rwlock_wrlock(&long_gate);
  pthread_rwlock_wrlock(&short_gate);
}

void open_gates() {
  pthread_rwlock_unlock(&short_gate);
  pthread_rwlock_unlock(&long_gate);
}

/// A lock records its owner, and the child's thread has another id, so the locks are made anew.
/// The unlocking is for tools that track locks.
void open_gates_in_child() {
  open_gates();
  long_gate = short_gate = open_gate;
  ++generation;
}

/// Handlers that are registered early close last. So the host's own handlers can take a mutex that
/// another of its threads holds during a launch.
[[gnu::constructor]] void register_handlers() {
  pthread_atfork(close_gates, open_gates, open_gates_in_child);
}

}  // namespace

ShortLock::ShortLock(std::mutex& mutex) : mutex_(mutex) {
  pthread_rwlock_rdlock(&short_gate);
  mutex_.lock();
}

ShortLock::~ShortLock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&short_gate);
}

LongWork::LongWork() {
  if (long_depth++ == 0) pthread_rwlock_rdlock(&long_gate);
}

LongWork::~LongWork() {
  if (--long_depth == 0) pthread_rwlock_unlock(&long_gate);
}

int LongWork::suspend() {
  if (long_depth > 0) pthread_rwlock_unlock(&long_gate);
  return std::exchange(long_depth, 0);
}

void LongWork::resume(int depth) {
  if (depth > 0) pthread_rwlock_rdlock(&long_gate);
  long_depth = depth;
}

std::uint64_t fork_generation() { return generation; }

}  // namespace sfjit
