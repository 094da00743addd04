// Keeps a sum in 32-bit lanes that would need 64, where only its high bits are read: the high and
// the low parts of its terms are added up apart.
//
// Safe because each term is its high part times 2^k plus its low part, and both sums fit 32 bits.
#include "analysis/sums.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

bool fits_32_bits(const Interval& range) { return range.within(range_of(Element::i32)); }

class Splitter {
 public:
  Splitter(Graph& graph, std::int64_t shift) : graph_(graph), shift_(shift) {}

  /// `sum >> shift`, or null.
  Expr shifted(Expr sum) {
    std::optional<Parts> parts = split_beside_one(sum);
    if (!parts) parts = split(sum);
    if (!parts || !fits_32_bits(parts->high->range) || !fits_32_bits(parts->low->range))
      return nullptr;
    return graph_.add(parts->high, graph_.make(Op::shr, parts->low, shift_));
  }

 private:
  struct Parts {
    Expr high, low;
  };

  /// One term may go whole into the low sum, as a dot does that has room for a bias's low part.
  std::optional<Parts> split_beside_one(Expr sum) {
    std::vector<analysis::Term> terms = analysis::terms_of(sum, &Node::cannot_wrap);
    const Interval others = Interval::up_to(Wide{std::ssize(terms)} << shift_);
    const auto whole = std::ranges::max_element(terms, {}, [&](const analysis::Term& term) {
      return fits_32_bits(term.value->range + others) ? term.value->range.magnitude() : -1;
    });
    const analysis::Term kept = *whole;
    terms.erase(whole);
    const std::optional<Parts> rest =
        terms.empty() ? std::nullopt : split(analysis::sum_of(graph_, terms));
    if (!rest) return std::nullopt;
    const Expr low = graph_.make(kept.is_subtracted ? Op::sub : Op::add, rest->low, kept.value);
    return fits_32_bits(low->range) ? std::optional(Parts{rest->high, low}) : std::nullopt;
  }

  std::optional<Parts> split(Expr value) {
    const auto cut = [&](Expr whole) {
      return Parts{graph_.make(Op::shr, whole, shift_),
                   graph_.make(Op::bit_and, whole, (std::int64_t{1} << shift_) - 1)};
    };
    if (const Expr scalar = uniform_value(graph_, value)) {
      const auto [high, low] = cut(scalar);
      return Parts{graph_.splat(high, value->type), graph_.splat(low, value->type)};
    }
    const auto& [first, second, unused] = value->inputs;
    if (value->op == Op::shl && second->immediate >= shift_ && value->cannot_wrap())
      return Parts{graph_.make(Op::shl, first, second->immediate - shift_),
                   graph_.constant(0, value->type)};
    const bool is_rounded = value->op == Op::add && second->constant() && value->cannot_wrap();
    if (fits_32_bits(value->range) && !(is_rounded && first->op == Op::shl)) return cut(value);
    if (--budget_ < 0 || !value->cannot_wrap()) return std::nullopt;
    if (value->op == Op::bounded) return split(first);
    if (value->op == Op::mul) {
      const bool is_first_wider = first->range.magnitude() >= second->range.magnitude();
      const Expr wide = is_first_wider ? first : second, narrow = is_first_wider ? second : first;
      const std::optional<Parts> parts = fits_32_bits(wide->range) ? split(wide) : std::nullopt;
      if (!parts) return std::nullopt;
      return Parts{graph_.mul(parts->high, narrow), graph_.mul(parts->low, narrow)};
    }
    if (value->op != Op::add && value->op != Op::sub && value->op != Op::shuffle)
      return std::nullopt;
    const std::optional<Parts> a = split(first), b = a && second != first ? split(second) : a;
    if (!b) return std::nullopt;
    return Parts{graph_.remake(value, {a->high, b->high}), graph_.remake(value, {a->low, b->low})};
  }

  Graph& graph_;
  std::int64_t shift_;
  int budget_ = 256;  // of nodes to open
};

/// Whether a term is shifted up by 16, as a split contraction's high half is.
bool has_high_half(Expr sum) {
  return std::ranges::any_of(analysis::terms_of(sum, &Node::cannot_wrap), [](const auto& term) {
    return term.value->op == Op::shl && term.value->inputs[1]->is(16);
  });
}

/// `sum >> shift` without 64-bit lanes, or null.
Expr shifted_narrowly(Graph& graph, Expr sum, std::int64_t shift) {
  if (fits_32_bits(sum->range)) return graph.make(Op::shr, sum, shift);
  // A limit, such as a rectifier's, can as well be applied after the rounding and the shift.
  const bool is_rounded = sum->op == Op::add && sum->inputs[1]->constant() && sum->cannot_wrap();
  const Expr limited = is_rounded ? sum->inputs[0] : sum,
             half = is_rounded ? sum->inputs[1] : graph.constant(0, sum->type);
  if ((limited->op == Op::min || limited->op == Op::max) && limited->inputs[1]->constant()) {
    const Expr inner = graph.without_wrapping(Op::add, limited->inputs[0], half),
               limit = graph.without_wrapping(Op::add, limited->inputs[1], half);
    const Expr shifted = inner && limit ? shifted_narrowly(graph, inner, shift) : nullptr;
    return shifted ? graph.make(limited->op, shifted, graph.make(Op::shr, limit, shift)) : nullptr;
  }
  // Unless the sum is cut already, a low part of 15 bits is best: it multiplies as a code.
  for (const std::int64_t wanted : {has_high_half(sum) ? 16 : 15, 15, 16, 20, 14, 12}) {
    const std::int64_t first = std::min(shift, wanted);
    if (const Expr high = Splitter(graph, first).shifted(sum))
      return graph.make(Op::shr, high, shift - first);
  }
  return nullptr;
}

}  // namespace

void split_sums(Function& function) {
  Graph& graph = function.graph;
  Rewriter(graph, by_data, [&](Expr node, const std::array<Expr, 3>& operands) -> Expr {
    const auto& [sum, count, unused] = operands;
    if (node->op != Op::shr || !node->is_vector() || fits_32_bits(sum->range)) return nullptr;
    const Expr narrow = shifted_narrowly(graph, sum, count->immediate);
    if (narrow) function.note(node->origin, Path::split_sum);
    return narrow ? graph.bounded(narrow, node->range) : nullptr;
  })(function.body);
}

}  // namespace sfjit::passes
