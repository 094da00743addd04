// What may happen while a compile goes on and on.
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "test/hosts/host.hpp"
#include "test/hosts/mocks.hpp"

namespace {

using namespace host;

bool waits_for_a_lock(pid_t thread) {
  long call = -1;
  std::ifstream(fmt::format("/proc/self/task/{}/syscall", thread)) >> call;
  return call == SYS_futex;
}

HOST(a_fork_stalls_no_warm_launch_of_other_threads) {
  if (const char* emulator = std::getenv("SFJIT_EMULATOR"); emulator && *emulator)
    skip("/proc shows the emulator's system calls, and not the program's");
  sf::set_warning_handler([](const std::string&) {});
  const auto launch_warm = [kernel = counter()] {
    count(kernel, 1);
    launch_in_parallel(2);
    sf::Device().upload({1e-9});
  };
  launch_warm();
  LongCompile compile;
  const std::jthread compiling([] { count(counter(), 2); });
  compile.wait_until_under_way();

  std::atomic<pid_t> forking_thread = 0;
  const std::jthread forking([&] {
    forking_thread = gettid();
    const pid_t child = fork();
    if (child == 0) _exit(0);
    int status = -1;
    expect(waitpid(child, &status, 0) == child && status == 0);
  });
  while (!waits_for_a_lock(forking_thread)) std::this_thread::yield();
  launch_warm();
  compile.release();
}

HOST(other_threads_cancel_a_compile) {
  const sf::Kernel kernel = counter();
  static LongCompile compile;
  sf::Cancellation cancellation;
  const std::jthread cancelling([&] {
    compile.wait_until_under_way();
    cancellation.request();
  });
  expect_in(error_of([&] { count(kernel, 1, 1, {.cancellation = &cancellation}); }),
            "SFCancelledError: the compile was cancelled");
  compile.release();
  count(kernel, 1);
}

}  // namespace
