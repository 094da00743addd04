// The library's own threads, in a host that has rules for threads.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "test/hosts/host.hpp"
#include "test/hosts/mocks.hpp"

namespace {

using namespace host;

cpu_set_t affinity_of(pid_t thread) {
  cpu_set_t cores;
  expect(sched_getaffinity(thread, sizeof cores, &cores) == 0);
  return cores;
}

HOST(only_some_threads_can_start) {
  claimed_cores = 8;
  launch_in_parallel(1);
  thread_allowance = 1;
  expect(launch_in_parallel(4) == 2);
  thread_allowance = 8;
  expect(launch_in_parallel(4) > 2 || launch_in_parallel() == 2);  // a cgroup may allow no more
}

HOST(no_threads_can_start) {
  thread_allowance = 0;
  expect(launch_in_parallel(2) == 1);
}

HOST(the_librarys_threads_leave_signals_to_sigwait) {
  expect(launch_in_parallel(2) == 2);
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGTERM);
  int received = 0;
  expect(sigwait(&wanted, &received) == 0 && received == SIGTERM);
}

HOST(a_pinned_caller_pins_no_later_threads) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    expect(sched_setaffinity(0, sizeof one, &one) == 0);
    expect(launch_in_parallel() == 1 && launch_in_parallel(2) == 2);
  }).join();

  const cpu_set_t own = affinity_of(0);
  const auto is_as_free = [&](const std::filesystem::directory_entry& task) {
    const cpu_set_t its = affinity_of(std::stoi(task.path().filename()));
    return CPU_EQUAL(&its, &own);
  };
  // A helper moves when it gets to the launch, which may be over by then.
  do {
    expect(launch_in_parallel(2) == 2);
  } while (
      !std::ranges::all_of(std::filesystem::directory_iterator("/proc/self/task"), is_as_free));
}

HOST(the_environment_sets_the_threads) {
  setenv("SFJIT_THREADS", "3", 1);
  expect(launch_in_parallel() == 3 && launch_in_parallel(2) == 2 && launch_in_parallel(4) == 3);
}

HOST(the_environment_is_wrong) {
  setenv("SFJIT_THREADS", "all", 1);
  expect_in(error_of([] { count(counter(), 1); }),
            "SFLaunchError: SFJIT_THREADS=all should be a number from 1 to 1024");
}

}  // namespace
