// What the library takes from its host: stack, heap and mappings. Sanitizers change all three.
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "files/text.hpp"
#include "test/support/harness.hpp"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SFJIT_SANITIZED
#endif

namespace {

[[maybe_unused]] thread_local std::size_t allocations = 0;

void on_a_small_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (test::is_sanitized ? 1024 : 256) << 10);
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  BOOST_REQUIRE(pthread_create(&thread, &attributes, run, &body) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

struct NoDiskCache {
  NoDiskCache() { setenv("SFJIT_CACHE", "off", 1); }
  ~NoDiskCache() { unsetenv("SFJIT_CACHE"); }
};

}  // namespace

#ifndef SFJIT_SANITIZED
// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): glibc's own entry, which `new` reaches
// too.
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
#endif

BOOST_FIXTURE_TEST_SUITE(runtime_resources, NoDiskCache)

TEST_ON_EACH_BACKEND(large_tiles_run_on_a_small_stack) {
  const sf::Buffer x = test::codes(test::Codes(16384 + 40, 3));
  std::string outcome, recursion;
  on_a_small_stack([&] {
    const char* body =
        "i = sf.arange(0, 16384)\ntiles = [x[i + k] for k in range(40)]\nx[i] = 0\nx[i] = "
        "sum(tiles)";
    outcome = test::error_of([&] { test::kernel("x", body).launch({.backend = backend}, x); });
    recursion = test::error_of(
        [] { test::kernel("", "def g(): [[[[g() for _ in [0]]]]]\ng()").launch({}); });
  });
  BOOST_TEST(outcome == "no error");
  BOOST_TEST(x.data()[16383] == 120);
  CHECK_CONTAINS(recursion, "calls nest");
}

#ifndef SFJIT_SANITIZED
BOOST_AUTO_TEST_CASE(a_warm_launch_allocates_nothing_whatever_the_grid) {
  const sf::Kernel axpy = sf::Module::from_file("examples/axpy.sfk").kernel();
  const sf::Buffer x = test::zeros(1000);
  const std::size_t cold = allocations;
  axpy.launch({}, 0.5, x, x, x, 1000);
  const std::size_t warm = allocations;
  axpy.launch({}, 0.5, x, x, x, sf::arg("n", 1000));
  axpy.launch({.grid = {1000, 20}, .threads = 1}, 0.5, x, x, x, 1000);
  const std::size_t after = allocations;
  BOOST_TEST(warm > cold);
  BOOST_TEST(after == warm);
}

BOOST_AUTO_TEST_CASE(dropped_kernels_leave_nothing_behind) {
  const sf::Buffer x = test::zeros(1);
  const auto churn = [&](int first, int stop) {
    for (int code = first; code < stop; ++code) {
      const sf::LaunchResult result =
          test::kernel("x", fmt::format("def g(): return {}\nx[0] = g() / 32768", code))
              .launch({}, x);
      if (result.cache != sf::CacheOutcome::miss || x.data()[0] != code)
        BOOST_FAIL("kernel " << code << " was not new, or is wrong");
    }
    return std::pair(mallinfo2().uordblks + mallinfo2().hblkhd,
                     std::ranges::count(sfjit::read_file("/proc/self/maps", 1 << 24), '\n'));
  };
  const auto [early_bytes, early_mappings] = churn(0, 100);
  const auto [late_bytes, late_mappings] = churn(100, 2000);
  BOOST_TEST_MESSAGE("heap " << early_bytes << " to " << late_bytes << ", mappings "
                             << early_mappings << " to " << late_mappings);
  BOOST_TEST(late_bytes < early_bytes + (256 << 10));
  BOOST_TEST(late_mappings <= early_mappings + 4);
}

#endif

BOOST_AUTO_TEST_SUITE_END()
