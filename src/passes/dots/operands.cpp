#include "passes/dots/operands.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;
using namespace contractions;

Expr without_bounds(Expr value) {
  while (value->op == Op::bounded) value = value->inputs[0];
  return value;
}

bool is_contiguous(Graph& graph, const Space& space, Expr offset, std::span<const int> run) {
  const auto follows_run = [&](Expr node) { return (space.axes_of(node) & set_of(run)) != 0; };
  const analysis::Affine form = analysis::decompose(graph, offset, follows_run);
  std::int64_t stride = 1;
  for (const int axis : std::views::reverse(run)) {
    const Expr own = form.coefficient_of(space[axis].index);
    if (!own || !own->is(stride)) return false;
    stride *= space[axis].extent;
  }
  return form.terms.size() == run.size();
}

/// Visits the nodes that change along some axes, but none below a read.
template <class Visit>
void for_each_down_to_reads(const Space& space, Expr root, AxisSet axes,
                            std::unordered_set<Expr>& seen, Visit visit) {
  const auto is_done = [&](Expr node) {
    if ((space.axes_of(node) & axes) == 0 || seen.contains(node)) return true;
    if (node->op == Op::read && seen.insert(node).second) visit(node);
    return node->op == Op::read;
  };
  walk(root, is_done, [&](Expr node) {
    seen.insert(node);
    visit(node);
  });
}

}  // namespace

AxisSet set_of(std::span<const int> axes) {
  AxisSet set = 0;
  for (const int axis : axes) set |= only(axis);
  return set;
}

Expr canonicalized(Expr value) {
  value = without_bounds(value);
  if (value->op != Op::max || !value->inputs[1]->is(-sf::max_code)) return nullptr;
  const Expr read = without_bounds(value->inputs[0]);
  return read->op == Op::read ? read : nullptr;
}

Expr plain_read_in(const Function& function, Expr value) {
  const Expr read = canonicalized(value) ? canonicalized(value) : without_bounds(value);
  if (read->op != Op::read) return nullptr;
  const Access access = access_of(read);
  const bool is_plain = access.mask->is(1) && (access.offset->varies & by_read) == 0;
  return is_plain && function.memories[access.memory].element == Element::i16 ? read : nullptr;
}

AxisSet adjacent_axes(Function& function, const Space& space, Expr value) {
  const Expr read = plain_read_in(function, value);
  for (int axis = 0; read && axis < space.outputs(); ++axis) {
    if (is_contiguous(function.graph, space, read->inputs[0], std::array{axis})) return only(axis);
  }
  return 0;
}

bool serves_dots(Function& function, const Space& space, Expr value, std::span<const int> run) {
  bool serves = true;
  std::unordered_set<Expr> seen;
  for_each_down_to_reads(space, value, set_of(run), seen, [&](Expr node) {
    if (node->op == Op::read) {
      const Access access = access_of(node);
      serves = serves && access.mask->is(1) &&
               function.memories[access.memory].element == Element::i16 &&
               is_contiguous(function.graph, space, access.offset, run);
    } else if (function.target.has(predicates)) {
      const Family family = info(node->op).family;
      const bool is_slow =
          node->op == Op::floordiv || node->op == Op::mod || node->op == Op::int_sqrt;
      serves = serves && (family == Family::integer || family == Family::comparison) && !is_slow &&
               element_for(node->range) == Element::i16;
    } else {
      serves = serves && (node->op == Op::bounded || canonicalized(node));
    }
  });
  return serves;
}

bool divides(const Space& space, Expr value) {
  return std::ranges::any_of(nodes_under({&value, 1}, by_trip), [&](Expr node) {
    return (node->op == Op::floordiv || node->op == Op::mod) && !node->inputs[1]->constant() &&
           space.axes_of(node) != 0;
  });
}

double cost_of_use(Function& function, const Space& space, Expr value, std::optional<int> along) {
  constexpr double division = 12, gather = 3;
  double cost = 0;
  std::unordered_set<Expr> seen;
  for (std::vector pending{value}; !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    for_each_down_to_reads(space, next, space.all(), seen, [&](Expr node) {
      const bool is_vector = along && contains(space.axes_of(node), *along);
      if (node->op == Op::floordiv || node->op == Op::mod) {
        cost += division;
      } else if (node->op == Op::min || node->op == Op::max || node->op == Op::select) {
        cost += is_vector || canonicalized(node) ? 1 : 3;
      } else if (node->op != Op::read) {
        cost += node->op != Op::bounded && !node->is_leaf() ? 1 : 0;
      } else {
        const auto& [offset, mask, other] = node->inputs;
        cost += is_vector && !is_contiguous(function.graph, space, offset, std::array{*along})
                    ? gather
                    : 1;
        cost += mask->is(1) ? 0 : 2;
        pending.insert(pending.end(), {mask, other});
        // A pointer that steps takes care of the affine part.
        for (const auto& term : analysis::decompose(function.graph, offset, by_trip).terms) {
          if ((space.axes_of(term.atom) & space.summed_axes()) != 0) pending.push_back(term.atom);
        }
      }
    });
  }
  return cost;
}

Expr as_table(Function& function, const Space& space, Expr value, const KnownOperand& known,
              std::span<const int> run) {
  Graph& graph = function.graph;
  std::vector<int> axes;
  for (int axis = 0; axis < space.rank(); ++axis) {
    if (contains(space.axes_of(value) & ~set_of(run), axis)) axes.push_back(axis);
  }
  axes.insert(axes.end(), run.begin(), run.end());

  Expr position = known.variant();
  for (const int axis : axes)
    position = graph.add(graph.mul(position, space[axis].extent), space[axis].index);
  std::vector<std::int64_t> entries(known.variants() * space.points(set_of(axes)));
  for (std::int64_t at = 0; at < std::ssize(entries); ++at) {
    Point point{};
    std::int64_t rest = at;
    for (const int axis : std::views::reverse(axes)) {
      point[axis] = static_cast<int>(rest % space[axis].extent);
      rest /= space[axis].extent;
    }
    entries[at] = known.at(rest, point);
  }
  return make_read(function, function.new_table(entries), position);
}

}  // namespace sfjit::passes::dots
