// Gives a loop over vectors a second version in 32-bit lanes, where it takes sums whose weights are
// known before it starts. A filter's weights seldom add up to more than 2.
//
// Safe because that version runs only if the magnitudes of each sum's terms add up to what fits.
#include "analysis/sums.hpp"
#include "passes/passes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr Interval narrow = Interval::up_to(INT32_MAX);

class Bounder {
 public:
  /// For a loop, and the statements that use what it carries.
  Bounder(Function& function, Block block)
      : function_(function),
        graph_(function.graph),
        block_(std::move(block)),
        condition_(graph_.truth(true)) {
    const Loop& loop = *block_[0].as<Loop>();
    inside_.insert(loop.index);
    for (const Carry& carry : loop.carries) inside_.insert(carry.variable);
    for_each_statement(block_, [&](const Statement& statement) {
      for (const Expr each : definitions_of(statement)) inside_.insert(each);
    });
  }

  Block run() {
    Block bounded = block_;
    analysis::rewrite_sums(graph_, bounded, std::bind_front(&Bounder::bound, this));
    if (condition_->is(1)) return std::move(block_);
    return {If{condition_, clone(function_, std::move(bounded)), std::move(block_)}};
  }

 private:
  Expr bound(Expr sum) {
    if (!sum->is_vector() || sum->range.within(narrow)) return sum;
    Expr total = graph_.constant(0);
    for (const analysis::Term& term : analysis::terms_of(sum, [](Expr) { return true; }))
      total = graph_.without_wrapping(Op::add, total, magnitude(term.value));
    if (!total) return sum;
    const Expr fits = graph_.le(total, graph_.constant(INT32_MAX));
    if (fits->constant()) return sum;
    condition_ = graph_.both(condition_, fits);
    function_.note(sum->origin, Path::bounded_weights);
    return graph_.bounded(sum, narrow);
  }

  /// Null if it may be too large for an int.
  Expr magnitude(Expr term) {
    if (term->op != Op::mul) return magnitude_of_factor(term);
    const Expr first = magnitude_of_factor(term->inputs[0]);
    return graph_.without_wrapping(Op::mul, first, magnitude_of_factor(term->inputs[1]));
  }

  Expr magnitude_of_factor(Expr factor) {
    if (factor->range.contains(INT64_MIN)) return nullptr;
    const auto is_inside = [&](Expr node) { return inside_.contains(node); };
    if (std::ranges::none_of(nodes_under({&factor, 1}, by_trip | by_data), is_inside)) {
      if (const Expr scalar = uniform_value(graph_, factor)) return graph_.make(Op::abs, scalar);
      if ((factor->varies & by_data) != 0 && factor->range.within(Interval::up_to(sf::max_code)))
        return graph_.make(Op::reduce_max,
                           graph_.make(Op::abs, graph_.convert(factor, Element::i16)));
    }
    return graph_.constant(static_cast<std::int64_t>(factor->range.magnitude()));
  }

  Function& function_;
  Graph& graph_;
  Block block_;
  std::unordered_set<Expr> inside_;
  Expr condition_;
};

bool is_copyable(const Statement& statement) { return is_flat(statement) && !statement.as<Call>(); }

/// `may_take_rest` says that nothing outside the block uses its values.
void bound_in(Function& function, Block& block, bool may_take_rest) {
  constexpr std::ptrdiff_t longest_rest = 16;
  Block out;
  for (auto at = block.begin(); at != block.end();) {
    const Loop* const loop = at->as<Loop>();
    const bool has_carries = loop && !loop->carries.empty();
    if (!loop || !loop->is_at_edge) {
      for (Block* inner : blocks_of(*at)) bound_in(function, *inner, !has_carries);
    }
    // An If cannot pass on a carry, so it has to hold all that follows.
    const auto end = has_carries ? block.end() : at + 1;
    const bool can_copy = !has_carries || (may_take_rest && end - at <= longest_rest &&
                                           std::all_of(at + 1, end, is_copyable));
    if (loop && !loop->is_at_edge && loop->kind != Loop::Kind::programs && can_copy &&
        std::ranges::all_of(loop->body, is_copyable)) {
      append(out,
             Bounder(function, {std::make_move_iterator(at), std::make_move_iterator(end)}).run());
      at = end;
    } else {
      out.push_back(std::move(*at++));
    }
  }
  block = std::move(out);
}

}  // namespace

void bound_sums(Function& function) {
  if (function.version == Version::speculative) bound_in(function, function.body, true);
}

}  // namespace sfjit::passes
