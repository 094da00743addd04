// Gives each vector of ints the narrowest lanes that serve: 16, 32 or 64 bits.
//
// Safe because a value is narrowed in two cases only. Its range fits the lanes, so that extending
// them gives it back; or its users read only that many low bits, and its op's low bits depend only
// on those of its operands. Any other op works in lanes that hold its operands and its result.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

bool is_wide(Expr node) { return node->is_vector() && node->type.element == Element::i64; }
Element natural(Expr node) { return element_for(node->range); }
bool is_comparison(Op op) { return info(op).family == Family::comparison; }

class Narrower {
 public:
  explicit Narrower(Function& function) : function_(function), graph_(function.graph) {}

  void run() {
    Rewriter(graph_, Rewriter::everywhere,
             std::bind_front(&Narrower::limit_scalar, this))(function_.body);
    std::vector<Expr> nodes;
    for_each_use_within(function_.body, [&](Expr use) {
      walk(
          use, [&](Expr node) { return demands_.contains(node); },
          [&](Expr node) {
            demands_[node] = Element::i16;
            nodes.push_back(node);
          });
      demands_[use] = Element::i64;
    });
    for (const Expr node : std::views::reverse(nodes)) {
      for (const Expr operand : node->operands())
        demands_[operand] = std::max(demands_[operand], working_element(node));
    }
    for (const Expr node : nodes) {
      const Expr narrowed = narrowed_[node] = narrow(node);
      narrowed->inherit_origin(node->origin);
    }
    for_each_use_within(function_.body, [&](Expr& use) { use = as(use, use->type.element); });
    std::vector<Expr> usual;
    collect_usual_uses(function_.body, usual);
    for (const Expr node : nodes_under(usual, ~0U)) {
      if (is_wide(node) && node->op != Op::convert) function_.note(node->origin, Path::wide_lanes);
    }
  }

 private:
  /// What a rare branch computes is no cause of a kernel's being slow.
  static void collect_usual_uses(const Block& block, std::vector<Expr>& uses) {
    for (const Statement& statement : block) {
      std::ranges::copy(uses_of(statement), std::back_inserter(uses));
      if (const Loop* loop = statement.as<Loop>())
        std::ranges::transform(loop->carries, std::back_inserter(uses), &Carry::next);
      const If* const branch = statement.as<If>();
      for (const Block* inner : blocks_of(statement)) {
        if (!branch || !branch->is_rare || inner != &branch->then) collect_usual_uses(*inner, uses);
      }
    }
  }

  /// A scalar that a vector is compared with matters only up to just beyond that vector's range.
  Expr limit_scalar(Expr node, std::array<Expr, 3> operands) {
    const bool is_limit = node->op == Op::min || node->op == Op::max;
    if ((!is_comparison(node->op) && !is_limit) || !is_wide(operands[0])) return nullptr;
    for (const int side : {0, 1}) {
      const Interval around = operands[1 - side]->range + Interval::up_to(1);
      Expr scalar = uniform_value(graph_, operands[side]);
      if (!scalar || element_for(around) >= natural(scalar)) continue;
      if (node->op != Op::min) scalar = graph_.max(scalar, static_cast<std::int64_t>(around.low));
      if (node->op != Op::max) scalar = graph_.min(scalar, static_cast<std::int64_t>(around.high));
      operands[side] = graph_.splat(scalar, operands[side]->type);
    }
    return graph_.remake(node, operands);
  }

  /// The lanes in which a node takes its wide operands.
  Element working_element(Expr node) const {
    const bool computes = node->is_vector() && node->op != Op::convert;
    return std::max(needed_element(node),
                    computes ? function_.target.narrowest(node->type.lanes) : Element::i16);
  }

  Element needed_element(Expr node) const {
    // A rewrite may have left a code with a range that no longer shows it to be one.
    if (takes_codes(node->op)) return Element::i16;
    Element widest = is_wide(node) ? natural(node) : Element::i16;
    if (is_wide(node) && info(node->op).is_ring) return std::min(widest, demands_.at(node));
    // A shift by less than its lanes have is a ring op too.
    if (is_wide(node) && node->op == Op::shl_by && widest == Element::i64 &&
        node->inputs[1]->range.high < bits(Element::i32))
      return std::max(demands_.at(node), Element::i32);
    if (node->op == Op::convert && is_integer(node->type.element)) {
      const Element wanted = is_wide(node) ? demands_.at(node) : node->type.element;
      return is_integer(node->inputs[0]->type.element) ? std::min(wanted, natural(node->inputs[0]))
                                                       : Element::i64;
    }
    if (node->op == Op::floordiv || node->op == Op::mod || node->op == Op::reduce_add)
      return Element::i64;
    if (node->op == Op::convert) widest = Element::i32;
    for (const Expr operand : node->operands()) widest = std::max(widest, natural(operand));
    if (node->op == Op::shr && is_wide(node)) {
      const int read_bits = bits(std::min(natural(node), demands_.at(node))) +
                            static_cast<int>(node->inputs[1]->immediate);
      if (read_bits <= bits(Element::i32)) widest = std::min(widest, Element::i32);
    }
    return widest;
  }

  Expr as(Expr node, Element element) {
    return is_wide(node) ? graph_.convert(narrowed_.at(node), element) : narrowed_.at(node);
  }

  Expr narrow(Expr node) {
    const Element element = working_element(node);
    std::array<Expr, 3> operands{};
    std::ranges::transform(node->operands(), operands.begin(),
                           [&](Expr each) { return as(each, element); });
    const auto& [a, b, unused] = operands;
    if (!is_wide(node))
      return node->op == Op::convert ? graph_.convert(a, node->type.element)
                                     : graph_.remake(node, operands);

    const Type type = node->type.with(element);
    const Expr result = [&] {
      switch (node->op) {
        case Op::constant: return graph_.constant(node->immediate, type);
        case Op::numbers: return graph_.numbers(graph_.pattern_of(node), element);
        case Op::splat: return graph_.splat(a, type);
        case Op::ramp: return graph_.ramp(a, b, type, node->range);
        case Op::convert: return graph_.convert(a, element);
        case Op::bounded: return a;
        case Op::shl:
          return b->immediate < bits(element) ? graph_.make(Op::shl, a, b)
                                              : graph_.constant(0, type);
        case Op::shr:
          return graph_.make(Op::shr, a, std::min<std::int64_t>(b->immediate, bits(element) - 1));
        case Op::shr_by: {
          const Expr count = uniform_value(graph_, b);
          const int most = bits(element) - 1;
          return graph_.make(
              Op::shr_by, a,
              count ? graph_.splat(graph_.min(count, most), type) : graph_.min(b, most));
        }
        default: return graph_.remake(node, operands);
      }
    }();
    // A shift in lanes that dropped its operand's high bits has only its low bits right.
    const Element right = std::min(natural(node), demands_.at(node));
    if (node->op == Op::shr && element < natural(node->inputs[0]))
      return graph_.convert(result, right);
    return element >= natural(node) ? graph_.bounded(result, node->range) : result;
  }

  Function& function_;
  Graph& graph_;
  std::unordered_map<Expr, Element> demands_;  // the low bits that its users read
  std::unordered_map<Expr, Expr> narrowed_;
};

}  // namespace

void narrow_lanes(Function& function) { Narrower(function).run(); }

}  // namespace sfjit::passes
