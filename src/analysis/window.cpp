#include "analysis/window.hpp"

#include "analysis/affine.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

constexpr std::int64_t widest_window = 4;  // in vectors

class Climber {
 public:
  Climber(Graph& graph, const Varying& varying, int lanes)
      : condition(graph.truth(true)), graph_(graph), varying_(varying), lanes_(lanes) {}

  /// The most by which a value that never falls can rise within a vector, or null.
  Expr rise(Expr value) {
    if (!varying_(value)) return graph_.constant(0);
    if (value == varying_.index()) return graph_.constant(lanes_ - 1);
    if (--budget_ < 0 || value->is_leaf() || !value->cannot_wrap()) return nullptr;
    return rise_of_op(value);
  }

  Expr condition;

 private:
  Expr rise_of_op(Expr value) {
    auto [a, b, unused] = value->inputs;
    if (value->op == Op::mul && varying_(b)) std::swap(a, b);
    const Expr first = rise(a);
    if (!first || !b) return value->op == Op::bounded ? first : nullptr;
    if (value->op == Op::add || value->op == Op::min || value->op == Op::max) {
      return graph_.without_wrapping(value->op == Op::add ? Op::add : Op::max, first, rise(b));
    }
    if (varying_(b)) return nullptr;
    const auto rounding_up = [&](Expr divisor) {
      return graph_.negate(graph_.make(value->op, graph_.negate(first), divisor));
    };
    switch (value->op) {
      case Op::sub: return first;
      case Op::mul: return graph_.without_wrapping(Op::mul, first, at_least(b, 0));
      case Op::shl: return graph_.without_wrapping(Op::shl, first, b);
      case Op::shr: return rounding_up(b);
      case Op::floordiv: return rounding_up(at_least(b, 1));
      default: return nullptr;
    }
  }

  Expr at_least(Expr value, std::int64_t least) {
    condition = graph_.both(condition, graph_.le(graph_.constant(least), value));
    return graph_.max(value, least);
  }

  Graph& graph_;
  const Varying& varying_;
  int lanes_;
  int budget_ = 32;  // of nodes
};

}  // namespace

std::optional<Window> window_of(Function& function, Expr offset, const Varying& varying,
                                int lanes) {
  if (!function.target.has(byte_permutes)) return std::nullopt;
  Graph& graph = function.graph;
  const Affine form = decompose(graph, offset, std::cref(varying));
  Climber climber(graph, varying, lanes);
  Expr first = form.base, reach = graph.constant(0);
  for (const auto& [atom, coefficient] : form.terms) {
    const Expr term = graph.mul(atom, coefficient), rise = climber.rise(term);
    if (rise && rise->range.high < term->range.width()) {
      first = graph.add(first, term);
      reach = graph.without_wrapping(Op::add, reach, rise);
    } else if (term->range.width() < widest_window * lanes) {
      first = graph.add(first, static_cast<std::int64_t>(term->range.low));
      reach = graph.without_wrapping(
          Op::add, reach, graph.constant(static_cast<std::int64_t>(term->range.width())));
    } else {
      return std::nullopt;
    }
  }
  if (!reach) return std::nullopt;
  // A rate that is not known while compiling pays for the whole window, which is dear without
  // AVX-512.
  const std::int64_t vectors = function.target.has(masks) ? widest_window : widest_window / 2;
  Window window{first, vectors * lanes, climber.condition};
  if (reach->range.high < widest_window * lanes) {
    window.size = static_cast<std::int64_t>(reach->range.high) + 1;
  } else {
    // With a column as well as a row, an offset seldom rises as slowly as a window would need.
    if (form.terms.size() > 1) return std::nullopt;
    window.condition = graph.both(window.condition, graph.lt(reach, graph.constant(window.size)));
  }
  if (!window.condition->is_invariant() || window.condition->is(0)) return std::nullopt;
  return window;
}

}  // namespace sfjit::analysis
