// Each rule of a proof, against every pair of operands within small ranges near the edges.
#include "domains/prover.hpp"
#include "test/support/harness.hpp"
#include "tools/fuzz/random.hpp"

namespace {

using namespace sfjit;
using domains::Bounds;
using domains::Span;
using ir::DType;
using ir::Opcode;

Span near_an_edge(fuzz::Random& random, DType type) {
  const Interval limits = type == DType::sf16 ? value_range(ElementType::sf16) : Interval();
  const Wide centre = random.percent(40)    ? random.pick({0, 0, 3, -5, 63})
                      : type == DType::sf16 ? random.edge_code()
                                            : random.edge_int();
  return Span::of(
      Interval{centre - random.between(0, 3), centre + random.between(0, 3)}.meet(limits));
}

/// The first way in which the rule is wrong for these operands.
std::string mistake(Opcode opcode, DType type, const Bounds& a, const Bounds& b, const Bounds& c) {
  const bool is_test = type == DType::boolean;
  const Bounds test = is_test ? decide(opcode, a, b, c) : Bounds();
  const domains::Estimate bounds =
      is_test ? domains::Estimate{test.range.wide()} : estimate(opcode, type, a, b, c);
  if (const auto quick = quick_estimate(opcode, type, a, b, c);
      quick && quick->wide() != bounds.unbounded)
    return "the quick rule differs";
  for (Wide x = a.range.low; x <= a.range.high; ++x) {
    for (Wide y = b.range.low; y <= b.range.high; ++y) {
      const bool divides_by_zero = y == 0 && ir::Op{opcode}.is_division();
      if (divides_by_zero || (are_same(a, b) && x != y)) continue;
      const domains::Step step = domains::exact_step(opcode, type, static_cast<std::int64_t>(x),
                                                     static_cast<std::int64_t>(y), c.range.high);
      const bool is_foreseen = (step.events & (ir::div0 | ir::invalid) & ~bounds.hazards) == 0;
      if (!bounds.unbounded.contains(step.unbounded) || !is_foreseen ||
          !given(test, step.result != 0, a).wide().contains(x) ||
          !given(test, step.result != 0, b).wide().contains(y))
        return fmt::format("{} and {} give {}", x, y, step.unbounded);
    }
  }
  return "";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(domains_bounds)

BOOST_AUTO_TEST_CASE(every_elementwise_rule_holds_all_results) {
  fuzz::Random random(1, 0);
  for (const ir::OpInfo& op : ir::op_table) {
    if (op.op_class != ir::OpClass::elementwise || op.opcode == Opcode::where) continue;
    for (int trial = 0; trial < 2000; ++trial) {
      const DType variable =
          op.types.starts_with('s') && trial % 2 == 0 ? DType::sf16 : DType::integer;
      const auto type_at = [&](std::size_t at) {
        return op.signature[at] == 'T' ? variable : ir::dtype_of(op.signature[at]);
      };
      std::array<Bounds, 3> operands{Bounds::known(1), Bounds::known(1), Bounds::known(1)};
      for (std::size_t at = 0; at < op.arity(); ++at) {
        const Span range = near_an_edge(random, type_at(at));
        operands[at] = {range, range.is_point() ? 0 : at + 1};
      }
      if (op.arity() > 1 && random.percent(10)) operands[1] = operands[0];
      if (op.opcode == Opcode::narrow) operands[1] = Bounds::known(random.between(0, 63));
      const auto& [a, b, c] = operands;
      if (ir::Op{op.opcode}.is_division() && b.range == Span{0, 0}) continue;
      BOOST_REQUIRE_MESSAGE(
          mistake(op.opcode, type_at(op.arity() + 1), a, b, c).empty(),
          op.name << ": " << mistake(op.opcode, type_at(op.arity() + 1), a, b, c));
    }
  }
}

BOOST_AUTO_TEST_CASE(memory_gives_the_hull_of_any_stretch) {
  fuzz::Random random(2, 0);
  for (const std::int64_t size : {1, 2, 7, 64, 100}) {
    std::vector<domains::BoundedMemory::Cell> cells(size);
    domains::BoundedMemory memory(cells);
    for (int trial = 0; trial < 500; ++trial) {
      const std::int64_t at = random.between(0, size - 1), value = random.between(-99, 99);
      memory.write(at, cells[at] = {{value, value + 1}});
      const std::int64_t first = random.between(0, size - 1),
                         last = random.between(first, size - 1);
      Span hull = cells[first].range;
      for (std::int64_t each = first; each <= last; ++each) hull = hull.hull(cells[each].range);
      BOOST_REQUIRE(memory.read({first, last}).range == hull);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
