// Computes `a * b >> s`, for factors of 16 bits, as the high half of a product. A polynomial or a
// gain in fixed point then stays in 16-bit lanes.
//
// Safe because a * b >> s is (a << i) * (b << j) >> (s + i + j), and each factor is shifted only as
// far as it still fits. NEON's product saturates only if both factors are -32768.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// How far a factor can be shifted within 16 bits, or -1 if it does not fit them.
int headroom_of(Expr factor) {
  int shift = -1;
  while (shift < 15 &&
         (factor->range * Interval::of(Wide{1} << (shift + 1))).within(range_of(Element::i16)))
    ++shift;
  return shift;
}

/// Whether it would have to be narrowed first.
bool comes_from_wide_lanes(Expr factor) {
  if (factor->op == Op::convert) return factor->inputs[0]->type.element != Element::i16;
  if (factor->op == Op::bounded) return comes_from_wide_lanes(factor->inputs[0]);
  return factor->op != Op::splat && std::ranges::any_of(factor->operands(), [](Expr operand) {
           return element_for(operand->range) != Element::i16;
         });
}

Expr high_half(Function& function, Expr a, Expr b, int shift) {
  Graph& graph = function.graph;
  const bool doubles = function.target.has(widening_muls);
  const int dropped = doubles ? 15 : 16, missing = std::max(dropped - shift, 0);
  if (headroom_of(a) > headroom_of(b)) std::swap(a, b);
  if (headroom_of(a) < 0 || headroom_of(a) + headroom_of(b) < missing ||
      (comes_from_wide_lanes(a) && comes_from_wide_lanes(b)))
    return nullptr;

  const int most = std::min(missing, headroom_of(b));
  a = graph.make(Op::shl, a, missing - most);
  b = graph.make(Op::shl, b, most);
  if (doubles && a->range.contains(INT16_MIN) && b->range.contains(INT16_MIN)) return nullptr;
  const Expr codes = graph.convert(a, Element::i16);
  const Expr high = graph.make(doubles ? Op::doubling_high_mul : Op::high_mul, codes,
                               graph.convert(b, Element::i16));
  return graph.make(
      Op::shr, graph.convert(graph.bounded(high, (a->range * b->range) >> dropped), Element::i64),
      shift + missing - dropped);
}

}  // namespace

void take_high_halves(Function& function) {
  Rewriter(function.graph, by_data, [&](Expr node, const std::array<Expr, 3>& operands) -> Expr {
    const Expr product = operands[0];
    if (node->op != Op::shr || product->op != Op::mul || node->type.element != Element::i64 ||
        node->type.lanes < fewest_lanes || node->type.lanes > function.target.lanes ||
        element_for(product->range) == Element::i16)
      return nullptr;
    const Expr high = high_half(function, product->inputs[0], product->inputs[1],
                                static_cast<int>(operands[1]->immediate));
    if (high) function.note(node->origin, Path::high_half);
    return high ? function.graph.bounded(high, node->range) : nullptr;
  })(function.body);
}

}  // namespace sfjit::passes
