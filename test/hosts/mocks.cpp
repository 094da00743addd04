#include "test/hosts/mocks.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace host {
namespace {

std::atomic<LongCompile*> next_compile = nullptr;

}  // namespace

LongCompile::LongCompile() { next_compile = this; }

void LongCompile::hold() {
  under_way_.count_down();
  released_.wait();
}

}  // namespace host

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): the names are libc's and the
// sanitizers'.
extern "C" {

int mprotect(void* memory, size_t size, int protection) noexcept {
  if ((protection & PROT_EXEC) != 0) {
    if (host::LongCompile* compile = host::next_compile.exchange(nullptr)) compile->hold();
  }
  return static_cast<int>(syscall(SYS_mprotect, memory, size, protection));
}

int sched_getaffinity(pid_t thread, size_t size, cpu_set_t* cores) noexcept {
  CPU_ZERO_S(size, cores);
  for (int core = 0; core < host::claimed_cores; ++core) CPU_SET_S(core, size, cores);
  return host::claimed_cores > 0 || syscall(SYS_sched_getaffinity, thread, size, cores) > 0 ? 0
                                                                                            : -1;
}

[[gnu::weak]] decltype(pthread_create) __interceptor_pthread_create;

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) noexcept {
  if (host::thread_allowance-- <= 0) return EAGAIN;
  auto* const next =
      __interceptor_pthread_create
          ? __interceptor_pthread_create
          : reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return next(thread, attributes, run, argument);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
