#include "analysis/progression.hpp"

#include "analysis/affine.hpp"
#include "loops/walk.hpp"

namespace sfjit::analysis {
namespace {

using namespace loops;
using Kind = Progression::Kind;

/// Sums of a few such values cannot wrap.
constexpr Interval moderate = Interval::up_to(Wide{1} << 60);

void assume_moderate(Graph& graph, Expr value, Progression& steps) {
  steps.assumptions.push_back(graph.within(value, moderate));
}

/// Whether a value steps by 1, and then what it is at index 0.
bool find_start(Graph& graph, Expr value, const Varying& varying, Progression& steps) {
  const Affine form = decompose(graph, value, std::cref(varying));
  const Expr step = form.coefficient_of(varying.index());
  steps.start = form.base;
  assume_moderate(graph, form.base, steps);
  return form.terms.size() == 1 && step && step->is(1);
}

Progression clamped(Graph& graph, Expr base, Expr value, const Varying& varying) {
  // From the outermost limit inwards: clamp(max(v, limit), low, high) is a clamp of v again.
  Progression steps{.kind = Kind::clamped, .base = base};
  steps.high = graph.constant(static_cast<std::int64_t>(2 * moderate.high));
  steps.low = graph.negate(steps.high);
  while (value->op == Op::min || value->op == Op::max) {
    const bool is_first = varying(value->inputs[0]);
    const Expr limit = value->inputs[is_first ? 1 : 0];
    if (varying(limit)) return {};
    assume_moderate(graph, limit, steps);
    (value->op == Op::max ? steps.low : steps.high) = graph.clamp(limit, steps.low, steps.high);
    value = value->inputs[is_first ? 0 : 1];
  }
  return find_start(graph, value, varying, steps) ? steps : Progression();
}

Progression wrapped(Graph& graph, Expr base, Expr value, const Varying& varying) {
  Expr period = value->inputs[1];
  if (value->op == Op::bit_and) {
    const auto mask = static_cast<std::uint64_t>(period->constant().value_or(-1));
    if (!std::has_single_bit(mask + 1)) return {};
    period = graph.add(period, 1);
  }
  if (varying(period)) return {};
  Progression steps{.kind = Kind::wrapped,
                    .base = base,
                    .period = period,
                    .assumptions = {graph.lt(graph.constant(0), period)}};
  assume_moderate(graph, period, steps);
  return find_start(graph, value->inputs[0], varying, steps) ? steps : Progression();
}

/// The part of an offset that varies, for `count` indices from `start` on.
std::optional<LaneTable> table_of(Graph& graph, Expr offset, const Varying& varying,
                                  std::int64_t start, std::int64_t count) {
  Affine form = decompose(graph, offset, std::cref(varying));
  form.base = graph.constant(0);
  const Expr own =
      substitute(graph, form.sum(graph), varying.index(), graph.add(graph.lane(2, count), start));
  return (own->varies & ~by_axis(2)) == 0 ? lane_table(graph, own, {count}) : std::nullopt;
}

}  // namespace

Varying::Varying(const Block& body, Expr index) : index_(index), known_{{index, true}} {
  for_each_statement(body, [&](const Statement& statement) {
    if (const Load* load = statement.as<Load>())
      known_[load->result] = std::ranges::any_of(uses_of(statement), std::cref(*this));
    if (const Loop* loop = statement.as<Loop>()) {
      for (const Carry& carry : loop->carries) known_[carry.variable] = known_[carry.result] = true;
    }
  });
}

bool Varying::operator()(Expr node) const {
  const auto is_fixed = [&](Expr each) { return (each->varies & (index_->varies | by_data)) == 0; };
  const auto varies = [&](Expr each) { return !is_fixed(each) && known_.at(each); };
  walk(
      node, [&](Expr each) { return is_fixed(each) || known_.contains(each); },
      [&](Expr each) { known_[each] = std::ranges::any_of(each->operands(), varies); });
  return varies(node);
}

std::optional<std::int64_t> Progression::short_stride() const {
  if (kind != Kind::affine || !stride->range.within(Interval::up_to(longest_short_stride)))
    return std::nullopt;
  return stride->constant();
}

Progression progression(Graph& graph, Expr offset, const Varying& varying) {
  const Affine form = decompose(graph, offset, std::cref(varying));
  if (form.terms.empty()) return {.kind = Kind::uniform, .base = form.base};
  if (form.terms.size() > 1) return {};
  const auto& [atom, coefficient] = form.terms[0];
  if (atom == varying.index()) return {Kind::affine, form.base, coefficient};
  if (!coefficient->is(1)) return {};
  if (atom->op == Op::min || atom->op == Op::max) return clamped(graph, form.base, atom, varying);
  if (atom->op == Op::mod || atom->op == Op::bit_and)
    return wrapped(graph, form.base, atom, varying);
  return {};
}

std::optional<LanePattern> lane_pattern(Graph& graph, Expr offset, const Varying& varying,
                                        int lanes) {
  const auto extent = static_cast<std::int64_t>(varying.index()->range.high + 1);
  const std::optional<LaneTable> table = table_of(graph, offset, varying, 0, extent);
  if (!table) return std::nullopt;

  LanePattern pattern{{}, true};
  for (std::int64_t at = 0; at < extent; ++at) {
    const std::int64_t first = table->values[at - at % lanes], distance = table->values[at] - first;
    if (at < lanes) pattern.distances.push_back(distance);
    if (distance != pattern.distances[at % lanes]) return std::nullopt;
    pattern.repeats = pattern.repeats && first == table->values[0];
  }
  return pattern;
}

std::optional<LanePattern> lane_pattern_at(Graph& graph, Expr offset, const Varying& varying,
                                           std::int64_t start, std::int64_t count) {
  const std::optional<LaneTable> table = table_of(graph, offset, varying, start, count);
  if (!table) return std::nullopt;
  LanePattern pattern;
  for (const std::int64_t value : table->values)
    pattern.distances.push_back(value - table->values[0]);
  return pattern;
}

}  // namespace sfjit::analysis
