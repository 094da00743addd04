#include "analysis/affine.hpp"

#include "loops/folding.hpp"
#include "loops/reads.hpp"
#include "support/wrapping.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;

class Decomposer {
 public:
  Decomposer(Graph& graph, const std::function<bool(Expr)>& varies, std::span<const Expr> whole)
      : graph_(graph), varies_(varies), whole_(whole), form_{graph.constant(0), {}} {}

  Affine run(Expr value) {
    collect(value, graph_.constant(1));
    std::erase_if(form_.terms, [](const Affine::Term& term) { return term.coefficient->is(0); });
    // With the constant outermost, bases that differ only in it share the rest.
    form_.base = graph_.add(form_.base, constant_);
    return std::move(form_);
  }

 private:
  void collect(Expr value, Expr scale) {
    if (!varies_(value)) return add_to_base(graph_.mul(value, scale));
    const auto& [a, b, unused] = value->inputs;
    const bool can_open = --budget_ >= 0 && std::ranges::find(whole_, value) == whole_.end();
    if (can_open && (value->op == Op::add || value->op == Op::sub)) {
      collect(a, scale);
      collect(b, value->op == Op::add ? scale : graph_.negate(scale));
    } else if (can_open && value->op == Op::mul && varies_(a) != varies_(b)) {
      collect(varies_(a) ? a : b, graph_.mul(scale, varies_(a) ? b : a));
    } else if (can_open && value->op == Op::shl) {
      collect(a, graph_.make(Op::shl, scale, b));
    } else if (const auto term = std::ranges::find(form_.terms, value, &Affine::Term::atom);
               term != form_.terms.end()) {
      term->coefficient = graph_.add(term->coefficient, scale);
    } else {
      form_.terms.push_back({value, scale});
    }
  }

  void add_to_base(Expr part) {
    if (part->constant()) {
      constant_ = wrapping_add(constant_, part->immediate);
    } else {
      form_.base = graph_.add(form_.base, part);
    }
  }

  Graph& graph_;
  const std::function<bool(Expr)>& varies_;
  std::span<const Expr> whole_;
  Affine form_;
  std::int64_t constant_ = 0;
  int budget_ = 128;  // of nodes to open: a graph that shares them can stand for a huge tree
};

constexpr unsigned in_any_way = ~0U;

}  // namespace

Expr Affine::coefficient_of(Expr atom) const {
  const auto term = std::ranges::find(terms, atom, &Term::atom);
  return term == terms.end() ? nullptr : term->coefficient;
}

Expr Affine::sum(Graph& graph) const {
  Expr total = base;
  for (const Term& term : terms) total = graph.add(total, graph.mul(term.atom, term.coefficient));
  return total;
}

Affine decompose(Graph& graph, Expr value, const std::function<bool(Expr)>& varies,
                 std::span<const Expr> whole) {
  return Decomposer(graph, varies, whole).run(value);
}

Affine decompose(Graph& graph, Expr value, unsigned varies, std::span<const Expr> whole) {
  return decompose(graph, value, [=](Expr node) { return (node->varies & varies) != 0; }, whole);
}

Interval difference(Graph& graph, Expr a, Expr b) {
  return decompose(graph, graph.sub(a, b), in_any_way).sum(graph)->range;
}

std::optional<std::int64_t> constant_difference(Graph& graph, Expr a, Expr b) {
  const Interval gap = difference(graph, a, b);
  return gap.is_point() ? std::optional(static_cast<std::int64_t>(gap.low)) : std::nullopt;
}

std::optional<View> as_view(Graph& graph, MemoryId memory, Expr offset) {
  const Affine form = decompose(graph, offset, by_lane | by_read);
  View view{memory, form.base, {graph.constant(0), graph.constant(0), graph.constant(0)}};
  for (const auto& [atom, coefficient] : form.terms) {
    if (atom->op != Op::lane) return std::nullopt;
    view.strides[atom->immediate] = coefficient;
  }
  return view;
}

std::optional<View> view_in_place(Function& function, Expr value) {
  const Expr read = without_canonicalizing(value);
  if (read->op != Op::read) return std::nullopt;
  const Access access = access_of(read);
  if (!access.mask->is(1) || function.memories[access.memory].element != Element::i16)
    return std::nullopt;
  const std::optional<View> view = as_view(function.graph, access.memory, access.offset);
  if (view) function.note(access.origin, Path::in_place);
  return view;
}

bool depend_on_sum(std::span<const Expr> values, Expr outer, std::int64_t ratio, Expr inner) {
  // How a node changes when `outer` rises by 1 and `inner` falls by `ratio`, which must be 0.
  std::unordered_map<Expr, std::int64_t> drifts{{outer, 1}, {inner, -ratio}};
  const auto drift = [&](Expr node) { return drifts.contains(node) ? drifts.at(node) : 0; };
  for (const Expr node : nodes_under(values, outer->varies | inner->varies)) {
    const auto& [a, b, unused] = node->inputs;
    if (node->op == Op::add || node->op == Op::sub) {
      drifts[node] = *evaluate(node->op, drift(a), drift(b), 0);
    } else if ((node->op == Op::mul || node->op == Op::shl) && b->constant()) {
      drifts[node] = *evaluate(node->op, drift(a), b->immediate, 0);
    } else if (std::ranges::any_of(node->operands(), drift)) {
      return false;
    }
  }
  return std::ranges::none_of(values, drift);
}

bool is_function_of_sum(Graph& graph, Expr value, Expr outer, std::int64_t ratio, Expr inner) {
  Expr drift = graph.constant(0);
  for (const auto& [atom, coefficient] :
       decompose(graph, value, outer->varies | inner->varies).terms) {
    if (atom == outer || atom == inner) {
      drift = graph.add(drift, graph.mul(coefficient, atom == outer ? 1 : -ratio));
    } else if (!depend_on_sum({&atom, 1}, outer, ratio, inner)) {
      return false;
    }
  }
  return constant_difference(graph, drift, graph.constant(0)) == 0;
}

Expr divide_terms(Graph& graph, Op op, Expr a, std::int64_t divisor) {
  const Affine form = decompose(graph, a, in_any_way);
  const std::int64_t constant = form.base->constant().value_or(0);
  Affine quotient{graph.constant(floor_div(constant, divisor)), {}};
  Affine rest{graph.constant(floor_mod(constant, divisor)), {}};
  for (const auto& [atom, coefficient] : form.terms) {
    if (coefficient->immediate % divisor == 0) {
      quotient.terms.push_back({atom, graph.constant(coefficient->immediate / divisor)});
    } else {
      rest.terms.push_back({atom, coefficient});
    }
  }
  const Expr whole = quotient.sum(graph), part = rest.sum(graph);
  if (quotient.terms.empty() || !graph.add(graph.mul(whole, divisor), part)->cannot_wrap())
    return graph.make(op, a, divisor);
  const Expr divided = graph.make(op, part, divisor);
  return op == Op::mod ? divided : graph.add(whole, divided);
}

std::int64_t constant_divisor(Expr node) {
  const std::int64_t by = node->inputs[1] ? node->inputs[1]->constant().value_or(0) : 0;
  if (by <= 0 || by > INT32_MAX) return 0;
  if (node->op == Op::shr) return by < bits(Element::i32) ? std::int64_t{1} << by : 0;
  if (node->op == Op::bit_and)
    return std::has_single_bit(static_cast<std::uint64_t>(by + 1)) ? by + 1 : 0;
  return node->op == Op::floordiv || node->op == Op::mod ? by : 0;
}

Expr without_remainders(Graph& graph, Expr offset) {
  Affine form = decompose(graph, offset, by_lane);
  bool is_changed = false;
  for (Affine::Term& term : form.terms) {
    const auto& [a, divisor, unused] = term.atom->inputs;
    if (term.atom->op != Op::mod || (divisor->varies & by_lane) != 0) continue;
    const Expr quotient = graph.make(Op::floordiv, a, divisor);
    if (!form.coefficient_of(quotient)) continue;
    term.atom = graph.sub(a, graph.mul(quotient, divisor));
    is_changed = true;
  }
  if (!is_changed) return offset;
  form = decompose(graph, form.sum(graph), by_lane);
  for (Affine::Term& term : form.terms)
    term.coefficient = decompose(graph, term.coefficient, in_any_way).sum(graph);
  return form.sum(graph);
}

std::optional<LaneTable> lane_table(Graph& graph, Expr offset, const ir::Shape& shape,
                                    const std::function<bool(Expr)>& varies) {
  Affine form = decompose(graph, offset, varies);
  LaneTable table{std::exchange(form.base, graph.constant(0)), {}};
  const Expr pattern = form.sum(graph);
  if ((pattern->varies & ~by_lane) != 0) return std::nullopt;

  std::unordered_map<Expr, std::vector<std::int64_t>> columns;
  const auto column = [&](Expr node) -> const std::vector<std::int64_t>& {
    // What is not there yet is a constant, or no operand at all.
    return columns.try_emplace(node, shape.lanes(), node ? node->immediate : 0).first->second;
  };
  for (const Expr node : nodes_under({&pattern, 1}, by_lane)) {
    std::vector<std::int64_t> values(shape.lanes());
    if (node->op == Op::lane) {
      if (!varies(node)) return std::nullopt;
      const std::int64_t stride = shape.strides()[node->immediate];
      for (std::int64_t lane = 0; lane < shape.lanes(); ++lane)
        values[lane] = lane / stride % shape.padded()[node->immediate];
    } else {
      if (!evaluate(node->op, 0, 0, 0)) return std::nullopt;
      const auto &a = column(node->inputs[0]), &b = column(node->inputs[1]),
                 &c = column(node->inputs[2]);
      for (std::size_t lane = 0; lane < values.size(); ++lane)
        values[lane] = *evaluate(node->op, a[lane], b[lane], c[lane]);
    }
    columns[node] = std::move(values);
  }
  table.values = column(pattern);
  const auto is_huge = [](std::int64_t value) {
    return !Interval::up_to(limits::buffer_elements).contains(value);
  };
  if (std::ranges::any_of(table.values, is_huge)) return std::nullopt;
  return table;
}

std::optional<LaneTable> lane_table(Graph& graph, Expr offset, const ir::Shape& shape) {
  return lane_table(graph, offset, shape,
                    [](Expr node) { return (node->varies & (by_lane | by_read)) != 0; });
}

}  // namespace sfjit::analysis
