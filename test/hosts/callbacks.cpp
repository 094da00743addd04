// The host's code, which the library must call under no lock of its own.
#include <barrier>
#include <mutex>
#include <thread>

#include "test/hosts/host.hpp"

namespace {

using namespace host;

using Callback = std::function<void()>;

/// One thread's callback waits for a mutex, and its holder makes the same call.
void check_with_a_mutex(const std::function<Callback(Callback)>& make_call) {
  std::recursive_mutex mutex;
  std::atomic_flag is_called;
  const Callback call = make_call([&] {
    is_called.test_and_set();
    is_called.notify_one();
    const std::scoped_lock lock(mutex);
  });
  std::unique_lock lock(mutex);
  const std::jthread other(call);
  is_called.wait(false);
  call();
  lock.unlock();
}

sf::Kernel tuned(const sf::Kernel& kernel) { return kernel.autotune({{{"K", 1}}, {{"K", 2}}}, {}); }

HOST(threads_share_a_mutex_with_a_warning_handler) {
  check_with_a_mutex([](const Callback& callback) {
    sf::set_warning_handler([callback](const std::string&) { callback(); });
    return [kernel = sf::Module::from_source("@sf.jit\ndef f(x): x[0] = 1e-9").kernel()] {
      kernel.launch({}, sf::Device().alloc({1}));
    };
  });
}

HOST(threads_share_a_mutex_with_a_kernels_body) {
  check_with_a_mutex([](const Callback& callback) {
    return [kernel = sf::jit("f", {}, [callback](int) { callback(); })] { kernel.launch({}, 1); };
  });
}

HOST(threads_share_a_mutex_with_a_grid_function) {
  check_with_a_mutex([](const Callback& callback) {
    const auto grid = [callback](const sf::Config&) {
      callback();
      return sf::Dim3(1);
    };
    return [grid, kernel = tuned(counter())] {
      kernel.launch({.grid = grid}, sf::Device().alloc({2}));
    };
  });
}

HOST(threads_launch_each_others_kernels_from_a_warning_handler) {
  const char* const source = "@sf.jit\ndef f(x): x[0] = 1e-9; x[1] = 0.5";
  const std::array kernels{sf::Module::from_source(source).kernel(),
                           sf::Module::from_source(source).kernel()};
  const auto launch = [&](int which) {
    const sf::Buffer x = sf::Device().alloc({2});
    kernels.at(which).launch({}, x);
    expect(x.data()[1] == 16384);
  };
  static thread_local int own = 0;
  std::barrier both_warn(2);
  sf::set_warning_handler([&](const std::string&) {
    both_warn.arrive_and_wait();
    launch(1 - own);
  });
  const std::jthread other([&] { launch(own = 1); });
  launch(0);
}

HOST(a_handler_replaces_itself) {
  int calls = 0;
  sf::set_warning_handler([&](const std::string&) {
    sf::set_warning_handler([&](const std::string&) { calls += 10; });
    ++calls;
  });
  sf::Device().upload({1e-9});
  sf::Device().upload({1e-9});
  expect(calls == 11);
}

}  // namespace
