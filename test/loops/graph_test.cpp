#include "loops/graph.hpp"

#include "test/support/harness.hpp"

using namespace sfjit;
using namespace sfjit::loops;

namespace {

struct Leaves {
  Graph graph;
  Expr small = graph.input(Op::argument, 0, {0, 9}), any = graph.input(Op::argument, 1, {});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(loops_graph, Leaves)

BOOST_AUTO_TEST_CASE(equal_nodes_are_one) {
  BOOST_TEST(graph.add(small, any) == graph.add(any, small));
  BOOST_TEST(graph.sub(small, any) != graph.sub(any, small));
}

BOOST_AUTO_TEST_CASE(constants_fold_as_the_language_computes) {
  BOOST_TEST(graph.make(Op::floordiv, graph.constant(-7), 2)->is(-4));
  BOOST_TEST(graph.make(Op::mod, graph.constant(-7), 2)->is(1));
  BOOST_TEST(graph.add(graph.constant(INT64_MAX), 1)->is(INT64_MIN));
}

BOOST_AUTO_TEST_CASE(a_range_decides_a_comparison_and_a_clamp) {
  BOOST_TEST(graph.lt(small, graph.constant(10))->is(1));
  BOOST_TEST(!graph.lt(small, graph.constant(9))->constant());
  BOOST_TEST(graph.clamp(small, 0, 9) == small);
  BOOST_TEST(graph.clamp(small, 0, 8) != small);
}

BOOST_AUTO_TEST_CASE(what_may_wrap_has_no_range) {
  BOOST_TEST((graph.mul(small, 3)->range == Interval{0, 27}));
  BOOST_TEST(!graph.add(any, 1)->cannot_wrap());
  BOOST_TEST(!graph.lt(any, graph.add(any, 1))->constant());
}

BOOST_AUTO_TEST_SUITE_END()
