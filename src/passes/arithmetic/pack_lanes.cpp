// Narrows two registers of 32-bit lanes to one of 16 with a saturating pack, as after a wide sum,
// and applies the limits on the way there to the narrow lanes.
//
// Safe because a pack clamps to -32768..32767, which changes no value that fits and commutes with
// any limit that does. A lane is beyond the codes just where it or its negation packs to -32768. An
// unmasked count adds up all its lanes, in any order.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Packer {
 public:
  explicit Packer(Function& function) : graph_(function.graph), lanes_(function.target.lanes) {}

  Expr rewrite(Expr node, const std::array<Expr, 3>& operands) {
    if (node->op != Op::convert || node->type.element != Element::i16) return nullptr;
    const Expr wide = operands[0];
    if (wide->type != Type{Element::i32, lanes_} || !wide->range.within(range_of(Element::i16)) ||
        (wide->varies & by_data) == 0)
      return nullptr;
    const Expr codes = packed_within_limits(wide);
    // x86 packs within each 128 bits. That undoes the order in which products are paired.
    Graph::Pattern in_order(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      const int half = lane / (lanes_ / 2), at = lane % (lanes_ / 2);
      in_order[lane] = lane_in_half(half, at);
    }
    return graph_.bounded(graph_.shuffle(codes, codes, in_order), wide->range);
  }

  void rewrite(Count& count) {
    const Op test = count.amount->op;
    if ((test != Op::ne && test != Op::eq) || !count.mask->is(1)) return;
    const Expr wide = count.amount->inputs[0];
    if (unclamped(count.amount->inputs[1]) != wide) return;
    const Expr plain = packed(wide), least = graph_.min(plain, packed(graph_.negate(wide)));
    const Expr beyond = graph_.constant(INT16_MIN, least->type);
    count.amount = test == Op::ne ? graph_.make(Op::eq, least, beyond) : graph_.lt(beyond, least);
  }

 private:
  Expr unclamped(Expr value) const {
    if (value->type != Type{Element::i32, lanes_}) return nullptr;
    if (value->op != Op::min || !value->inputs[1]->is(sf::max_code)) return nullptr;
    const Expr floor = value->inputs[0];
    return floor->op == Op::max && floor->inputs[1]->is(-sf::max_code) ? floor->inputs[0] : nullptr;
  }

  Expr packed_within_limits(Expr wide) {
    const auto& [value, limit, unused] = wide->inputs;
    if (wide->op == Op::bounded) return packed_within_limits(value);
    const bool is_limited = (wide->op == Op::min || wide->op == Op::max) && limit->constant() &&
                            limit->range.within(range_of(Element::i16));
    return is_limited ? graph_.make(wide->op, packed_within_limits(value), limit->immediate)
                      : packed(wide);
  }

  Expr packed(Expr wide) {
    while (wide->op == Op::bounded) wide = wide->inputs[0];
    const auto half = [&](int first) {
      Graph::Pattern pattern(lanes_ / 2);
      std::iota(pattern.begin(), pattern.end(), first);
      return graph_.shuffle(wide, wide, pattern);
    };
    const Expr low = half(0);
    return graph_.make(Op::saturating_pack, low, half(lanes_ / 2));
  }

  Graph& graph_;
  int lanes_;
};

}  // namespace

void pack_lanes(Function& function) {
  Packer packer(function);
  Rewriter(function.graph, by_data, [&](Expr node, const std::array<Expr, 3>& operands) {
    return packer.rewrite(node, operands);
  })(function.body);
  for_each<Count>(function.body, [&](Count& count) { packer.rewrite(count); });
}

}  // namespace sfjit::passes
