// Where lanes cannot move within a register, a loop takes as many as its widest value leaves room
// for. This only foresees what narrow_lanes will do: a wrong guess is slow, and no more.
#include "passes/vectors/choose_lanes.hpp"

#include "analysis/affine.hpp"
#include "analysis/sums.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// Finds the widest lanes that a body needs. 64 bits stand for all that only scalars can do.
class WidthFinder {
 public:
  WidthFinder(Function& function, const Loop& loop, const analysis::Varying& varying)
      : function_(function), graph_(function.graph), varying_(varying) {
    for_each_statement(loop.body, [&](const Statement& statement) { take(statement); });
    for (const Carry& carry : loop.carries) {
      if (carry.op != Op::add) need_whole(carry.variable);
      for (const Expr factor : carry.op == Op::add ? factors_of(graph_, carry.operand)
                                                   : std::array{carry.operand, carry.operand})
        need_whole(factor);
    }
    while (!demands_.empty()) {
      const auto [node, demand] = *demands_.rbegin();
      demands_.erase(node);
      take(node, demand);
    }
  }

  Element widest() const { return widest_; }

 private:
  static Element natural(Expr value) { return element_for(value->range); }

  void widen(Element element) { widest_ = std::max(widest_, element); }

  /// Some user reads this many of its low bits.
  void need(Expr value, Element demand) {
    if (varying_(value)) demands_[value] = std::max(demands_[value], demand);
  }
  void need_whole(Expr value) {
    widen(natural(value));
    need(value, natural(value));
  }

  void take(const Statement& statement) {
    if (const Count* count = statement.as<Count>()) {
      need_whole(count->amount);
      need_whole(count->mask);
    } else if (const Loop* loop = statement.as<Loop>()) {
      for (const Carry& carry : loop->carries) {
        widen(natural(carry.variable));
        for (const Expr value : {carry.initial, carry.next}) need(value, natural(carry.variable));
      }
    } else {
      take(*access_of(statement), statement.as<Load>(), statement.as<Store>());
    }
  }

  void take(const Access& access, const Load* load, const Store* store) {
    const Element element = function_.memories[access.memory].element;
    need_whole(access.mask);
    if (store) need(store->value, element);
    if (load && load->other) need(load->other, natural(load->result));
    if (load && !varying_(access.offset)) return;
    widen(element);
    const analysis::Progression steps = analysis::progression(graph_, access.offset, varying_);
    if (steps.kind == analysis::Progression::Kind::affine) {
      const Interval reach = steps.stride->range * Interval::of(function_.target.lanes - 1);
      if (reach.magnitude() > UINT16_MAX) widen(Element::i32);
      return;
    }
    const Expr distance = distances_in(graph_, access.offset, varying_).each;
    const Element lanes = distance->range.within({0, UINT16_MAX}) ? Element::i16 : Element::i32;
    widen(lanes);
    need(distance, lanes);
  }

  void take(Expr node, Element demand) {
    const auto& [a, b, unused] = node->inputs;
    const bool divides = node->op == Op::floordiv || node->op == Op::mod;
    if ((divides && b->constant() <= 0) || node->op == Op::code_div || node->op == Op::code_sqrt ||
        node->op == Op::int_sqrt)
      widen(Element::i64);
    if (node->op == Op::shr && takes_high_bits(node)) return;
    if (info(node->op).is_ring || node->is_leaf()) {
      const Element element = std::min(natural(node), demand);
      widen(element);
      for (const Expr operand : node->operands()) need(operand, element);
      return;
    }
    widen(natural(node));
    // A scalar that a vector is compared with is first limited to the vector's range.
    const bool compares = info(node->op).family == Family::comparison;
    for (const Expr operand : node->operands()) {
      if (!compares || varying_(operand)) need_whole(operand);
    }
  }

  /// Whether take_high_halves or split_sums will do it in lanes that its operand does not fit.
  bool takes_high_bits(Expr shift) {
    const auto& [value, count, unused] = shift->inputs;
    if (value->op == Op::mul && count->immediate >= 15 && natural(shift) == Element::i16 &&
        std::ranges::all_of(value->operands(),
                            [](Expr factor) { return natural(factor) == Element::i16; })) {
      for (const Expr factor : value->operands()) need_whole(factor);
      return true;
    }
    if (natural(value) < Element::i64 || natural(shift) == Element::i64) return false;
    widen(Element::i32);
    for (const analysis::Term& term : analysis::terms_of(value, &Node::cannot_wrap)) {
      if (varying_(term.value)) need_whole(term.value);
    }
    return true;
  }

  Function& function_;
  Graph& graph_;
  const analysis::Varying& varying_;
  std::map<Expr, Element, ById> demands_;  // of the nodes that are still to be taken
  Element widest_ = Element::i16;
};

}  // namespace

int choose_lanes(Function& function, const Loop& loop, const analysis::Varying& varying) {
  const Target& target = function.target;
  const Wide extent = function.graph.max(function.graph.sub(loop.end, loop.begin), 0)->range.high;
  if (target.has(shuffles)) return target.lanes_for(static_cast<std::int64_t>(extent));
  // The checked version is to be small rather than fast.
  if (!target.has(predicates) || function.version == Version::checked) return 1;
  const Element widest = WidthFinder(function, loop, varying).widest();
  return widest == Element::i64 ? 1 : target.lanes * bits(Element::i16) / bits(widest);
}

Distances distances_in(Graph& graph, Expr offset, const analysis::Varying& varying) {
  analysis::Affine form = analysis::decompose(graph, offset, std::cref(varying));
  const Expr base = std::exchange(form.base, graph.constant(0)), each = form.sum(graph);
  const auto least =
      static_cast<std::int64_t>(each->range.width() <= UINT16_MAX ? each->range.low : 0);
  return {graph.add(base, least), graph.sub(each, least)};
}

std::array<Expr, 2> factors_of(Graph& graph, Expr term) {
  if (term->op == Op::mul) return {term->inputs[0], term->inputs[1]};
  return {term, graph.constant(1)};
}

}  // namespace sfjit::passes
