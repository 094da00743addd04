// Clamps a scalar, and counts its saturation, behind a branch. In a recurrence that takes the clamp
// out of the chain from one trip to the next. A processor that runs in order saves instructions by
// it anywhere. It costs little while a signal does not clip at random.
//
// Safe because each branch gives what the op or the count did.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// Branches are slow to compile.
constexpr int heaviest_recurrence = 200;

bool is_scalar_recurrence(const Loop& loop) {
  const auto is_scalar = [](const Statement& statement) {
    return is_flat(statement) && std::ranges::none_of(uses_of(statement), &Node::is_vector);
  };
  const auto is_vector = [](const Carry& carry) { return carry.variable->is_vector(); };
  return !loop.carries.empty() && std::ranges::none_of(loop.carries, is_vector) &&
         std::ranges::all_of(loop.body, is_scalar) && weight_of(loop.body) <= heaviest_recurrence;
}

bool is_floor(Expr node) { return node->op == Op::max && node->inputs[1]->is(-sf::max_code); }
bool is_ceiling(Expr node) { return node->op == Op::min && node->inputs[1]->is(sf::max_code); }

class Predictor {
 public:
  explicit Predictor(Function& function)
      : graph_(function.graph), is_in_order_(!function.target.has(out_of_order)) {}

  void run(Block& block) {
    Rewriter(graph_, by_data, std::bind_front(&Predictor::predict, this))(block);
    expand_each<Count>(block, [&](const Count& count, Block& out) {
      if (count.event != ir::saturated || count.amount->is_vector() || count.amount->constant())
        return void(out.emplace_back(count));
      const auto quick = quick_tests_.find(count.amount);
      const bool is_exact = quick == quick_tests_.end();
      const Count once{count.event, is_exact ? graph_.truth(true) : count.amount, count.mask,
                       count.weight, /*is_direct=*/is_in_order_};
      out.emplace_back(If{is_exact ? count.amount : quick->second, {once}, {}, /*is_rare=*/true});
    });
  }

 private:
  struct Clamp {
    Expr exact, is_beyond;
  };

  /// Where instructions count, both ends of a clamp and the test for its count share one branch.
  Expr predict(Expr node, const std::array<Expr, 3>& operands) {
    const auto& [a, b, unused] = operands;
    if (node->is_vector()) return nullptr;
    if (node->op == Op::ne && is_in_order_) {
      for (const auto& [clamped, exact] : {std::pair(a, b), std::pair(b, a)}) {
        const auto found = clamps_.find(clamped);
        if (found != clamps_.end() && found->second.exact == exact) return found->second.is_beyond;
      }
    }
    if (is_floor(node)) return branch(node, {a, graph_.lt(a, b)}, b);
    if (!is_ceiling(node)) return nullptr;
    if (!is_in_order_) return branch(node, {a, graph_.lt(b, a)}, b);
    // Some other floor, such as a rectifier's, makes a saturating instruction of the two.
    if (!is_floor(node->inputs[0]) || !clamps_.contains(a))
      return node->inputs[0]->op == Op::max ? nullptr : branch(node, {a, graph_.lt(b, a)}, b);
    const auto [exact, is_below] = clamps_.at(a);
    const Expr is_beyond = graph_.either(is_below, graph_.lt(b, exact));
    quick_tests_[is_beyond] = is_near_full_scale(exact);
    return branch(node, {exact, is_beyond}, graph_.min(graph_.max(exact, -sf::max_code), b));
  }

  /// Thumb's instructions hold these two constants. LLVM would turn them into two that they do not.
  Expr is_near_full_scale(Expr value) {
    constexpr std::int64_t near = 0x7F00;
    const Expr raised = graph_.make(Op::opaque, graph_.add(value, near));
    return graph_.either(graph_.is_negative(raised), graph_.lt(graph_.constant(2 * near), raised));
  }

  Expr branch(Expr node, const Clamp& clamp, Expr limit) {
    const Expr test =
        quick_tests_.contains(clamp.is_beyond) ? quick_tests_.at(clamp.is_beyond) : clamp.is_beyond;
    const Expr value =
        graph_.bounded(graph_.make(Op::select_rarely, test, limit, clamp.exact), node->range);
    clamps_[value] = clamp;
    return value;
  }

  Graph& graph_;
  const bool is_in_order_;
  std::unordered_map<Expr, Expr> quick_tests_;  // that hold whenever an `is_beyond` does
  std::unordered_map<Expr, Clamp> clamps_;      // by what stands for each now
};

}  // namespace

void predict_clamps(Function& function) {
  if (!function.target.has(out_of_order) && function.version == Version::speculative)
    return Predictor(function).run(function.body);
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    const bool gains = function.target.has(out_of_order) && is_scalar_recurrence(loop);
    Block one{std::move(loop)};
    if (gains) Predictor(function).run(one);
    append(out, std::move(one));
  });
}

}  // namespace sfjit::passes
