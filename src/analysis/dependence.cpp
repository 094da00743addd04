#include "analysis/dependence.hpp"

#include <numeric>

#include "analysis/affine.hpp"
#include "analysis/live_box.hpp"
#include "loops/reads.hpp"
#include "loops/walk.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

void collect(const Statement& statement, bool is_in_loop, std::vector<Reference>& found) {
  if (const Access* access = access_of(statement))
    found.push_back({*access, !statement.as<Load>(), is_in_loop});
  if (statement.as<Contraction>()) {
    for (const Expr read : reads_under(uses_of(statement)))
      found.push_back({access_of(read), false, true, /*is_contracted=*/true});
  }
  for (const Block* block : blocks_of(statement)) {
    for (const Statement& inner : *block) collect(inner, is_in_loop || statement.as<Loop>(), found);
  }
}

/// Offsets from a base: a sum of terms, each of which is a multiple of its step.
struct Lattice {
  struct Term {
    Interval range;
    std::int64_t step;
  };

  Expr base;
  std::vector<Term> terms{};

  /// The range of the terms that are no multiples of a modulus. Only 0 is a multiple of 0.
  Interval rest(std::int64_t modulus) const {
    Interval sum = Interval::of(0);
    for (const auto& [range, step] : terms) {
      if (modulus == 0 || step % modulus != 0) sum = sum + range;
    }
    return sum;
  }
};

/// A number that a value is a multiple of, as a row's pitch is of a pixel's channels.
std::int64_t known_factor(Expr value) {
  if (value->constant()) return value->immediate;
  const bool is_multiple =
      value->op == Op::mul && value->inputs[1]->constant() && value->cannot_wrap();
  return is_multiple ? value->inputs[1]->immediate : 1;
}

std::optional<Lattice> lattice_of(Graph& graph, const Access& access, const ir::Shape& shape,
                                  unsigned varies) {
  // Sums of a few such terms cannot wrap.
  constexpr Interval moderate = Interval::up_to(Wide{1} << 56);
  const Affine form = decompose(graph, access.offset, varies);
  const LiveBox box = live_box(graph, conjuncts(access.mask), shape);
  Lattice lattice{form.base};
  for (const auto& [atom, coefficient] : form.terms) {
    const Interval own =
        atom->op == Op::lane ? box.indices(static_cast<int>(atom->immediate)) : atom->range;
    if (!coefficient->range.within(moderate) || !(own * coefficient->range).within(moderate))
      return std::nullopt;
    lattice.terms.push_back({own * coefficient->range, known_factor(coefficient)});
  }
  return lattice;
}

bool are_disjoint(Graph& graph, const Reference& a, const Reference& b, const ir::Shape& shape) {
  const unsigned varies = a.is_in_loop || b.is_in_loop ? by_lane | by_trip | by_data : by_lane;
  const auto first = lattice_of(graph, a.access, shape, varies),
             second = lattice_of(graph, b.access, shape, varies);
  const auto gap =
      first && second ? constant_difference(graph, second->base, first->base) : std::nullopt;
  if (!gap || !Interval::up_to(INT32_MAX).contains(*gap)) return false;
  // Two offsets differ if they do modulo some number: the step of all their terms, or of one.
  std::set<std::int64_t> moduli{0};
  std::int64_t common = 0;
  for (const Lattice* lattice : {&*first, &*second}) {
    for (const Lattice::Term& term : lattice->terms) {
      moduli.insert(std::abs(term.step));
      common = std::gcd(common, term.step);
    }
  }
  moduli.insert(common);
  return std::ranges::any_of(moduli, [&](std::int64_t modulus) {
    const Interval apart = second->rest(modulus) + Interval::of(*gap) - first->rest(modulus);
    if (modulus == 0) return !apart.contains(0);
    const Wide past_a_multiple = (apart.low % modulus + modulus) % modulus;
    return past_a_multiple > 0 && past_a_multiple + apart.width() < modulus;
  });
}

/// For patterns that are known while compiling, by trying every lane.
bool meet_only_within_lanes(Graph& graph, Expr a, Expr b, const ir::Shape& shape) {
  const auto first = lane_table(graph, a, shape), second = lane_table(graph, b, shape);
  const auto gap =
      first && second ? constant_difference(graph, second->base, first->base) : std::nullopt;
  if (!gap || !Interval::up_to(INT32_MAX).contains(*gap)) return false;
  constexpr std::int64_t several = -1;
  std::unordered_map<std::int64_t, std::int64_t> lane_at;
  for (std::int64_t lane = 0; lane < shape.lanes(); ++lane) {
    const auto [entry, is_new] = lane_at.try_emplace(first->values[lane], lane);
    if (!is_new) entry->second = several;
  }
  for (std::int64_t lane = 0; lane < shape.lanes(); ++lane) {
    const auto entry = lane_at.find(second->values[lane] + *gap);
    if (entry != lane_at.end() && entry->second != lane) return false;
  }
  return true;
}

/// Whether, along a single row, each lane loads only what it or a later lane will store.
bool reads_ahead(Graph& graph, const Reference& load, const Reference& store,
                 const ir::Shape& shape) {
  if (load.writes || store.is_in_loop || shape.lanes() != shape.padded()[2]) return false;
  const std::optional<View> view = as_view(graph, store.access.memory, store.access.offset);
  const Interval ahead{0, limits::buffer_elements};
  return view && view->strides[2]->range.within(ahead) && !view->strides[2]->range.contains(0) &&
         difference(graph, load.access.offset, store.access.offset).within(ahead);
}

/// That two stores to whole rows lie apart, where an argument gives the distance between them. A
/// kernel seldom means such stores to overlap.
Expr are_separate_rows(Graph& graph, const Reference& first, const Reference& second,
                       const ir::Shape& shape) {
  const auto is_row = [&](const Reference& each) {
    const std::optional<View> view = as_view(graph, 0, each.access.offset);
    return each.writes && !each.is_in_loop && each.access.mask->is(1) && view &&
           view->strides[2]->is(1) && shape.lanes() == shape.padded()[2];
  };
  if (!is_row(first) || !is_row(second)) return graph.truth(false);
  const Expr gap =
      decompose(graph, graph.sub(first.access.offset, second.access.offset), ~0U).sum(graph);
  return gap->is_invariant() ? graph.invert(graph.within(gap, Interval::up_to(shape.lanes() - 1)))
                             : graph.truth(false);
}

/// As `can_interleave`, for accesses whose offsets count from one address.
Expr can_interleave_in_place(Graph& graph, const Reference& first, const Reference& second,
                             const ir::Shape& shape) {
  const Expr a = first.access.offset, b = second.access.offset;
  if (are_disjoint(graph, first, second, shape) || reads_ahead(graph, first, second, shape))
    return graph.truth(true);
  if (constant_difference(graph, a, b) == 0) {
    std::vector<Expr> common;
    std::ranges::set_intersection(conjuncts(first.access.mask), conjuncts(second.access.mask),
                                  std::back_inserter(common), ById());
    return distinct_offsets(graph, a, common, shape);
  }
  const bool are_affine = as_view(graph, 0, a) && as_view(graph, 0, b);
  if (are_affine) return are_separate_rows(graph, first, second, shape);
  return graph.truth(meet_only_within_lanes(graph, a, b, shape));
}

Expr start_of(Function& function, MemoryId buffer) {
  return function.graph.input(Op::address, function.memories[buffer].place, {0, Wide{1} << 62});
}

}  // namespace

Expr are_apart(Function& function, MemoryId a, MemoryId b) {
  Graph& graph = function.graph;
  if (function.memories[a].is_alone || function.memories[b].is_alone) return graph.truth(true);
  const auto ends_before = [&](MemoryId low, MemoryId high) {
    const Memory& memory = function.memories[low];
    const Expr bytes = graph.mul(memory.size, bits(memory.element) / 8);
    const Expr end = graph.add(start_of(function, low), bytes);
    return graph.le(end, start_of(function, high));
  };
  const Expr ordered = ends_before(a, b);
  return graph.either(ordered, ends_before(b, a));
}

std::vector<Reference> references(const Statement& statement) {
  std::vector<Reference> found;
  collect(statement, false, found);
  return found;
}

Expr distinct_offsets(Graph& graph, Expr offset, std::span<const Expr> conditions,
                      const ir::Shape& shape) {
  const std::optional<View> view = as_view(graph, 0, offset);
  if (!view) return graph.truth(meet_only_within_lanes(graph, offset, offset, shape));

  // Each stride must outweigh all the smaller ones together, as digits do.
  std::array axes{2, 1, 0};
  std::ranges::sort(
      axes, {}, [&](int axis) { return std::pair(view->strides[axis]->range.magnitude(), -axis); });
  const LiveBox box = live_box(graph, conditions, shape);
  Expr holds = graph.truth(true), reach = graph.constant(0);
  for (const int axis : axes) {
    const Wide most_steps = box.indices(axis).width();
    if (most_steps <= 0) continue;
    const Expr size = box.size(graph, axis), stride = graph.make(Op::abs, view->strides[axis]);
    const Expr steps = size->is_invariant() ? graph.max(graph.sub(size, 1), 0)
                                            : graph.constant(static_cast<std::int64_t>(most_steps));
    const Expr outweighs =
        graph.both(graph.lt(reach, stride), graph.le(stride, graph.constant(INT32_MAX)));
    holds = graph.both(
        holds, outweighs->constant() ? outweighs : graph.either(outweighs, graph.equals(steps, 0)));
    reach = graph.add(reach, graph.mul(stride, steps));
  }
  return holds->is_invariant() ? holds : graph.truth(false);
}

Expr can_interleave(Function& function, const Reference& first, const Reference& second,
                    const ir::Shape& shape) {
  Graph& graph = function.graph;
  const MemoryId a = first.access.memory, b = second.access.memory;
  if (!function.may_alias(a, b) || (!first.writes && !second.writes)) return graph.truth(true);
  const Expr in_place = first.is_contracted || second.is_contracted
                            ? graph.truth(false)
                            : can_interleave_in_place(graph, first, second, shape);
  if (a == b) return in_place;

  const Expr apart = are_apart(function, a, b);
  const Expr are_one = graph.make(Op::eq, start_of(function, a), start_of(function, b));
  return graph.either(apart, graph.both(are_one, in_place));
}

Expr can_reorder(Function& function, const Nest& nest) {
  Graph& graph = function.graph;
  Expr holds = graph.truth(!nest.is_lockstep);
  for_each<Store>(nest.body, [&](const Store& store) {
    if (!function.memories[store.memory].is_tile() && !nest.has_distinct_stores)
      holds = graph.both(holds,
                         distinct_offsets(graph, store.offset, conjuncts(store.mask), nest.shape));
  });
  return holds;
}

bool is_reorderable(Function& function, const Nest& nest) {
  return can_reorder(function, nest)->is(1);
}

Expr is_never_stored(Function& function, MemoryId memory) {
  Graph& graph = function.graph;
  Expr holds = graph.truth(!function.memories[memory].is_in_scratch());
  for (const MemoryId other : function.stored) {
    if (function.may_alias(memory, other))
      holds = graph.both(holds,
                         other == memory ? graph.truth(false) : are_apart(function, memory, other));
  }
  return holds;
}

}  // namespace sfjit::analysis
