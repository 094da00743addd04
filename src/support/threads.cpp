#include "support/threads.hpp"

#include <sched.h>

#include <csignal>

#include "support/float_mode.hpp"

namespace sfjit {

std::optional<pthread_t> start_thread(void* (*run)(void*), void* argument,
                                      std::size_t stack_bytes) {
  // A thread inherits its creator's floating-point mode, signal mask and real-time priority.
  const DefaultFloatMode float_mode;
  sigset_t blocked, hosts;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, own);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  if (const int policy = sched_getscheduler(0); policy == SCHED_FIFO || policy == SCHED_RR) {
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
  }

  pthread_t thread{};
  pthread_sigmask(SIG_BLOCK, &blocked, &hosts);
  const int error = pthread_create(&thread, &attributes, run, argument);
  pthread_sigmask(SIG_SETMASK, &hosts, nullptr);
  pthread_attr_destroy(&attributes);
  return error == 0 ? std::optional(thread) : std::nullopt;
}

}  // namespace sfjit
