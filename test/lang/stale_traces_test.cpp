// A launch gives what a fresh trace would.
#include "test/support/harness.hpp"

BOOST_FIXTURE_TEST_SUITE(lang_stale_traces, test::Workspace)

BOOST_AUTO_TEST_CASE(after_another_kernel_has_changed_a_list) {
  const sf::Module module = sf::Module::from_source(R"(LEVELS = [0.5]
@sf.jit
def fill(x): x[0] = LEVELS[-1]
@sf.jit
def lower(): LEVELS.append(LEVELS[-1] / 2)
)");
  const sf::Buffer x = test::zeros(1);
  module.kernel("fill").launch({}, x);
  for (int launch = 0; launch < 2; ++launch) module.kernel("lower").launch({});
  module.kernel("fill").launch({}, x);
  CHECK_CODES(x, 8192);
}

BOOST_AUTO_TEST_CASE(in_the_repl_after_a_closure_or_a_buffer_has_changed) {
  write("script", R"(x, taps = sf.alloc(1), sf.upload([0.5])
def sweep():
    @sf.jit
    def fill(x): x[0] = level
    for level in [0.5, 0.25]:
        fill[1](x)
        print("closure", x[0])

sweep()
@sf.jit
def first_tap(x): x[0] = taps.values[0]

first_tap[1](x)
taps[0] = 0.125
first_tap[1](x)
print("buffer", x[0])
)");
  const std::string output = run("sfjit-repl < script").output;
  CHECK_CONTAINS(output, "closure 0.25");
  CHECK_CONTAINS(output, "buffer 0.125");
}

BOOST_AUTO_TEST_CASE(a_bool_constexpr_stays_a_bool) {
  const std::string source =
      "@sf.jit\ndef f(x, A: sf.constexpr = True): x[0] = 0.5 if A is True else 0.25\n";
  const sf::Kernel plain = sf::Module::from_source(source).kernel(),
                   tuned =
                       sf::Module::from_source("@sf.autotune([{'A': True}])\n" + source).kernel();
  const sf::Buffer x = test::zeros(4);
  plain.launch({}, x, 1);
  plain.launch({}, x.slice(1, 2), true);
  plain.launch({}, x.slice(2, 3));
  tuned.launch({}, x.slice(3, 4));
  CHECK_CODES(x, 8192, 16384, 16384, 16384);
  write("k.sfk", source);
  CHECK_CONTAINS(run("sfjit run k.sfk --grid 1 x=zeros:1 A=True").output, "[0.5]");
}

BOOST_AUTO_TEST_SUITE_END()
