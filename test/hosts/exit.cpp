// Calls that come while the process or a thread is ending.
#include <pthread.h>

#include <cstdlib>
#include <thread>

#include "test/hosts/host.hpp"
#include "test/hosts/mocks.hpp"

namespace {

using namespace host;

/// Uses each static and thread-local: messages, the policy, the handler, LLVM and the pool.
void use_everything() {
  static std::atomic<int> round = 0;
  const std::string name(200 + ++round, 'k');
  const std::string hosts_own(name.size(), '.');
  sfjit_kernel* kernel = nullptr;
  expect(sfjit_kernel_from_source(counter_source().c_str(), "", name.c_str(), &kernel) != SFJIT_OK);
  expect_in(sfjit_error_message(), name);
  expect(hosts_own == std::string(name.size(), '.'));

  int warnings = 0;
  const sf::WarningHandler outer = sf::set_warning_handler([&](const std::string&) { ++warnings; });
  sf::Device().upload({1e-9});
  sf::set_warning_handler(outer);
  expect(warnings == 1);

  for (const sf::Backend backend : {sf::Backend::jit, sf::Backend::portable, sf::Backend::interp})
    count(counter(), round, 1, {.backend = backend});
  const sf::Kernel tiles =
      sf::Module::from_source("@sf.jit\ndef f(x): i = sf.arange(0, 9000); x[8999 - i] = x[i] + 0.5")
          .kernel();
  const sf::Buffer x = sf::Device().alloc({9000});
  tiles.launch({}, x);
  expect(x.data()[0] == 16384);
}

HOST(calls_from_atexit) {
  std::atexit(use_everything);
  use_everything();
}

HOST(calls_from_a_static_destructor) {
  static const std::shared_ptr<void> early(nullptr, [](void*) { use_everything(); });
  use_everything();
}

HOST(the_first_call_comes_at_exit) { std::atexit(use_everything); }

HOST(calls_from_threads_that_are_ending) {
  pthread_key_t key{};
  pthread_key_create(&key, [](void*) { use_everything(); });
  std::thread([&] {
    thread_local const std::shared_ptr<void> early(nullptr, [](void*) { use_everything(); });
    pthread_setspecific(key, &key);
    use_everything();
  }).join();
}

HOST(exits_while_other_threads_compile) {
  static LongCompile compile;
  std::atexit([] {
    compile.release();
    count(counter(), 2);
  });
  std::thread([] { count(counter(), 1); }).detach();
  compile.wait_until_under_way();
}

}  // namespace
