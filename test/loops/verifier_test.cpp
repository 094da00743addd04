#include "loops/verifier.hpp"

#include "test/support/harness.hpp"

using namespace sfjit::loops;

namespace {

/// A function with a tile, a load from it, and no statements yet.
struct Empty {
  Function function{target_named("sse2"), Version::checked};
  Graph& graph = function.graph;
  MemoryId tile = function.new_tile(16, range_of(Element::i16));
  Expr zero = graph.constant(0), value = graph.new_variable({}, range_of(Element::i16));
  Load load{{tile, zero, graph.truth(true)}, value, zero};
  Store store = function.store(tile, zero, value);

  std::string verdict(Block body) {
    function.body = std::move(body);
    return test::error_of([&] { verify(function, "some_pass"); });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(loops_verifier, Empty)

BOOST_AUTO_TEST_CASE(a_value_is_defined_once_and_before_its_uses) {
  BOOST_TEST(verdict({load, store}) == "no error");
  CHECK_CONTAINS(verdict({store, load}),
                 "the loop IR is broken after some_pass: a value is used where it is not defined");
  CHECK_CONTAINS(verdict({load, load}), "defined twice");
}

BOOST_AUTO_TEST_CASE(a_value_does_not_leave_its_branch) {
  const Expr condition = graph.is_negative(graph.input(Op::argument, 0, {}));
  BOOST_TEST(verdict({If{condition, {load, store}}}) == "no error");
  CHECK_CONTAINS(verdict({If{condition, {load}}, store}), "not defined");
  CHECK_CONTAINS(verdict({If{zero, {load, store}}}), "a condition is no scalar bool");
}

BOOST_AUTO_TEST_CASE(an_access_moves_what_its_memory_holds) {
  const auto stored = [&](Element element) {
    return verdict({function.store(tile, zero, graph.constant(1, {element, 8}))});
  };
  BOOST_TEST(stored(Element::i16) == "no error");
  CHECK_CONTAINS(stored(Element::i32), "another type than its memory holds");
}

BOOST_AUTO_TEST_CASE(a_carry_keeps_its_type) {
  Loop loop{Loop::Kind::trips, graph.new_index({0, 3}), zero, graph.constant(4)};
  loop.carries.push_back({value, zero, graph.truth(true), graph.new_variable({}, {})});
  CHECK_CONTAINS(verdict({loop}), "a carry changes its type");
}

BOOST_AUTO_TEST_CASE(the_checked_version_has_no_way_out) {
  CHECK_CONTAINS(verdict({Guard{graph.truth(true)}}), "the checked version has a guard");
}

BOOST_AUTO_TEST_SUITE_END()
