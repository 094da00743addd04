// Host threads, the launch's own threads, forks and cancellation.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

#include "files/buffers.hpp"
#include "runtime/launch/cores.hpp"
#include "test/support/harness.hpp"

using test::zeros;

namespace {

/// Big enough to run in parallel.
struct Product {
  sf::Kernel matmul = sf::Module::from_file("tools/bench/kernels.sfk").kernel("matmul");
  sf::Buffer a = sfjit::files::random_buffer({200 * 200}, 1), out = zeros(200 * 200);

  sf::LaunchResult launch(int threads) const {
    const test::Lenient lenient;
    return matmul.launch({.grid = {7, 7}, .threads = threads}, a, a, out, 200, 200, 200, 32, 32,
                         32);
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(runtime_threads)

BOOST_AUTO_TEST_CASE(eight_threads_trace_compile_and_launch_at_once) {
  constexpr int count = 8;
  const char* const body = "i = sf.arange(0, 100)\nx[i] = sf.from_code(i * K + 31337)";
  const sf::Kernel shared = test::kernel("x, K: sf.constexpr", body);
  std::atomic<int> wrong = 0, loads_of_the_common_kernel = 0;
  std::latch start(count), finish(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int id = 0; id < count; ++id) {
    threads.emplace_back([&, id] {
      const sf::Kernel own = test::kernel("x, K: sf.constexpr", body);
      const sf::Buffer x = zeros(100);
      start.arrive_and_wait();
      for (int round = 0; round < 20; ++round) {
        const int factor = round % 4 < 2 ? 1 : 2 + id;
        const sf::LaunchResult result = (round % 2 == 0 ? own : shared).launch({}, x, factor);
        wrong += x.data()[99] != 99 * factor + 31337;
        loads_of_the_common_kernel += factor == 1 && result.cache != sf::CacheOutcome::memory;
      }
      finish.arrive_and_wait();
    });
  }
  threads.clear();
  BOOST_TEST(wrong == 0);
  BOOST_TEST(loads_of_the_common_kernel == 1);
}

BOOST_AUTO_TEST_CASE(a_parallel_launch_gives_the_result_of_running_in_order) {
  const Product serial, parallel, concurrent;
  const sf::LaunchResult one = serial.launch(1);
  std::jthread other([&] { concurrent.launch(2); });
  const sf::LaunchResult two = parallel.launch(2);
  other.join();
  BOOST_TEST((one.threads == 1 && two.threads == 2));
  BOOST_TEST((one.counters == two.counters));
  BOOST_TEST(
      (serial.out.codes() == parallel.out.codes() && serial.out.codes() == concurrent.out.codes()));
}

BOOST_AUTO_TEST_CASE(the_tightest_control_group_limits_the_cores) {
  const test::Workspace root;
  const auto limit_after = [&](const std::string& file, const char* text) {
    std::filesystem::create_directories((root.folder.path() / file).parent_path());
    root.write(file, text);
    return sfjit::runtime::cgroup_cpu_limit(root.folder.path()).value_or(0);
  };
  BOOST_TEST(limit_after("proc/self/cgroup", "0::/pod/app\n") == 0);
  BOOST_TEST(limit_after("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n") == 0);
  BOOST_TEST(limit_after("sys/fs/cgroup/pod/app/cpu.max", "450000 100000\n") == 5);
  BOOST_TEST(limit_after("sys/fs/cgroup/pod/cpu.max", "300000 100000\n") == 3);
  // Version 1, in a container that sees its own group as the root.
  BOOST_TEST(limit_after("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n") == 0);
  BOOST_TEST(limit_after("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n") == 0);
  BOOST_TEST(limit_after("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n") == 1);
}

TEST_ON_EACH_BACKEND(an_endless_launch_can_be_cancelled) {
  const sf::Kernel endless =
      test::kernel("x, n", "x[0] = 0.5\nsf.fori_loop(0, n, lambda t, v: v * v, 0.5)");
  const sf::Buffer x = zeros(1);
  endless.launch({.backend = backend}, x, 1);
  sf::Cancellation cancellation;
  const std::jthread timer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    cancellation.request();
  });
  CHECK_FAILS(
      endless.launch({.backend = backend, .cancellation = &cancellation}, x, 1'000'000'000'000),
      "SFCancelledError");
  CHECK_FAILS(test::kernel("", "while True: pass").launch({.cancellation = &cancellation}),
              "SFCancelledError");
}

// ThreadSanitizer cannot follow a child that starts threads.
#ifndef __SANITIZE_THREAD__
BOOST_AUTO_TEST_CASE(a_forked_child_keeps_working) {
  const Product product;
  const sf::Counters expected = product.launch(2).counters;
  const std::jthread compiling([](const std::stop_token& stop) {
    for (int size = 1; !stop.stop_requested(); ++size)
      test::kernel("x", "x[0] = sf.sum(sf.zeros(" + std::to_string(size) + "))")
          .launch({}, zeros(1));
  });
  for (int child = 0; child < 3; ++child) {
    const pid_t pid = fork();
    if (pid == 0) {
      alarm(60);
      const sf::Buffer x = zeros(1);
      test::kernel("x", "x[0] = 0.5 * sf.sf16(0.125)").launch({}, x);
      _exit(product.launch(2).counters == expected && x.data()[0] == 2048 ? 0 : 1);
    }
    int status = -1;
    waitpid(pid, &status, 0);
    BOOST_TEST(status == 0);
  }
}
#endif

BOOST_AUTO_TEST_CASE(only_long_work_is_announced) {
  static int calls = 0;
  const sf::Cancellation cancellation([]() noexcept { ++calls; });
  const sf::Kernel spin = test::kernel("x, n", "x[0] = sf.fori_loop(0, n, lambda i, v: -v, x[0])");
  const auto is_announced = [&](std::int64_t trips, sf::Backend backend = sf::Backend::jit) {
    calls = 0;
    spin.launch({.backend = backend, .cancellation = &cancellation}, test::zeros(1), trips);
    return calls > 0;
  };
  BOOST_TEST(is_announced(10));
  BOOST_TEST(!is_announced(10));
  BOOST_TEST(is_announced(10'000'000));
  BOOST_TEST(is_announced(10, sf::Backend::interp));
}

BOOST_AUTO_TEST_SUITE_END()
