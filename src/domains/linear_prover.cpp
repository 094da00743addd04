#include "domains/linear_prover.hpp"

#include <bit>
#include <cmath>

#include "domains/repeated_trips.hpp"

namespace sfjit::domains {
namespace {

using ir::DType;
using ir::Opcode;

/// Those whose bounds are worth finding: where a value may clamp, and where one is rounded, as
/// happens somewhere around each feedback loop. Intervals do for the rest.
bool is_watched(Opcode opcode, DType type) {
  constexpr std::array on_sf16{Opcode::add, Opcode::sub,    Opcode::mul,      Opcode::fma,
                               Opcode::div, Opcode::narrow, Opcode::from_code};
  return type == DType::sf16 ? std::ranges::count(on_sf16, opcode) > 0
                             : opcode == Opcode::shr || opcode == Opcode::floordiv;
}

/// In `2 * y1 - y2 + (rest >> k)`, part of the feedback goes around the rounding. It comes together
/// again in a sum of something rounded and something carried.
bool closes_feedback(const ir::Kernel& kernel, const ir::Op& op) {
  const auto is = [&](int at, auto... opcodes) {
    return ((kernel[op.inputs[at]].opcode == opcodes) || ...);
  };
  const auto joins = [&](int rounded, int other) {
    return is(rounded, Opcode::shr, Opcode::floordiv) &&
           is(other, Opcode::carry, Opcode::add, Opcode::sub, Opcode::mul, Opcode::shl);
  };
  return (op.opcode == Opcode::add || op.opcode == Opcode::sub) && (joins(0, 1) || joins(1, 0));
}

double value_of(const Bounds& known) { return static_cast<double>(known.range.low); }

/// What the op divides by, rounding down, or takes the remainder of. 0 for any other.
double divisor_of(Opcode opcode, const Bounds& b) {
  if (!b.is_known()) return 0;
  const std::int64_t number = b.range.low;
  if (opcode == Opcode::floordiv || opcode == Opcode::mod) return value_of(b);
  if (opcode == Opcode::shr && number >= 0 && number < 64)
    return std::ldexp(1, static_cast<int>(number));
  const bool is_low_bits =
      number > 0 && std::has_single_bit(static_cast<std::uint64_t>(number) + 1);
  return opcode == Opcode::bit_and && is_low_bits ? value_of(b) + 1 : 0;
}

}  // namespace

Node LinearRecord::node_of(const Span& range, Symbol symbol) {
  if (range == Span{0, 0}) return zero_node;
  if ((symbol & node_flag) != 0) {
    if (const auto node = graph.node_named(static_cast<NodeName>(symbol ^ node_flag))) return *node;
  }
  const Span with_zero = range.hull({0, 0});
  const Rule source{.low = static_cast<double>(with_zero.low),
                    .high = static_cast<double>(with_zero.high)};
  if (symbol == 0) return graph.add(source);
  const auto [entry, is_new] = sources_.try_emplace(symbol);
  if (const auto node = is_new ? std::nullopt : graph.node_named(entry->second)) return *node;
  const Node node = graph.add(source);
  entry->second = graph.name_of(node);
  return node;
}

Node LinearRecord::quotient(Node dividend, double divisor) {
  const NodeName name = graph.name_of(dividend);
  Quotient& recent = recent_quotients_[name % recent_quotients_.size()];
  if (recent.dividend == name && recent.divisor == divisor) {
    if (const auto known = graph.node_named(recent.result)) return *known;
  }

  const auto [x, y, number] = graph.nodes[dividend];
  const Rule sum = graph.rules[number];
  const double offset = (sum.low + sum.high) / divisor;
  // In (v + half) >> k, the half centres the error.
  const Node node =
      sum.is_constant && offset > 0 && offset < 1
          ? graph.add({sum.first / divisor, sum.second / divisor, offset - 1, offset}, x, y)
          : graph.add({1 / divisor, 0, -1, 0}, dividend);
  recent = {name, graph.name_of(node), divisor};
  return node;
}

LinearProver::LinearProver(const ir::Kernel& kernel, const ir::Invocation& launch,
                           const Ranges& ranges, std::shared_ptr<BoundedBuffers> buffers,
                           LinearRecord& record, std::vector<OpHistory>& history, Room room)
    : Prover(kernel, launch, ranges, std::move(buffers)),
      record_(record),
      history_(history),
      room_(room) {
  history.resize(kernel.ops.size());
  for (OpHistory& op : history) {
    op.node_of_step.clear();
    op.runs = 0;
    op.steps_in_a_run = 1;
    op.worst = {};
  }
}

void LinearProver::run_loop(const Loop<Bounds>& loop) {
  const int is_doubtful = loop.lower.is_known() && loop.upper.is_known() ? 0 : 1;
  doubtful_loops_ += is_doubtful;
  if (room_.window > 0 && may_record()) {
    run_dropping_repeats(loop);
  } else {
    Prover::run_loop(loop);
  }
  doubtful_loops_ -= is_doubtful;
}

void LinearProver::run_dropping_repeats(const Loop<Bounds>& loop) {
  RepeatedTrips repeats(record_.graph, room_.window);
  std::vector<std::size_t> steps_before;  // by op
  Loop<Bounds> watched = loop;
  watched.trip = [&](const Bounds& index, double done, double trips) {
    steps_before.resize(repeats.is_full() ? history_.size() : 0);
    for (std::size_t op = 0; op < steps_before.size(); ++op)
      steps_before[op] = history_[op].node_of_step.size();
    const bool goes_on = loop.trip(index, done, trips);
    const Node dropped = repeats.end_trip(), end = record_.graph.size();
    for (std::size_t at = 0; dropped > 0 && at < history_.size(); ++at) {
      OpHistory& op = history_[at];
      for (Node& node : std::span(op.node_of_step).subspan(steps_before[at]))
        node -= node >= end ? dropped : 0;
      if (op.worst.symbol >= static_cast<Symbol>(end)) op.worst.symbol -= dropped;
    }
    return goes_on;
  };
  Prover::run_loop(watched);
}

Interval LinearProver::known_bound() {
  OpHistory& op = history_[id_];
  latest_ = {};
  op.is_uncounted = op.is_uncounted || doubtful_loops_ > 0;
  const std::size_t step = op.node_of_step.size();
  if (op.is_uncounted || step >= op.bound_of_step.size() ||
      op.bound_of_step[step] == OpHistory::none)
    return any_value;
  return op.bounds[op.bound_of_step[step]];
}

void LinearProver::note_step(Node node) {
  OpHistory& op = history_[id_];
  // Steps past the graph's end need no room, unless they have bounds to find.
  if (may_record() || op.node_of_step.size() < op.bound_of_step.size())
    op.node_of_step.push_back(node);
  // Of equal ones the last has had longest to build up.
  if (node == zero_node || latest_.excess == 0 || latest_.excess < op.worst.excess) return;
  op.worst = latest_;
  op.worst.symbol = node;
}

Node LinearProver::weighted_sum(double first, const Bounds& x, double second, const Bounds& y,
                                double error) {
  double constant = 0;
  const auto operand = [&](double weight, const Bounds& value) {
    if (!value.is_known()) return record_.node_of(value.range, value.symbol);
    constant += weight * value_of(value);
    return zero_node;
  };
  const Node left = operand(first, x), right = operand(second, y);
  return record_.graph.add({first, second, std::min(constant, 0.0) - error,
                            std::max(constant, 0.0) + error, constant != 0 && error == 0},
                           left, right);
}

std::optional<Node> LinearProver::record_step(Opcode opcode, const Bounds& a, const Bounds& b,
                                              const Bounds& c) {
  const Bounds none = known(0);
  const bool is_sf16 = type_ == DType::sf16;
  const bool has_count = b.is_known() && b.range.within({0, 63});
  switch (opcode) {
    case Opcode::add: return weighted_sum(1, a, 1, b);
    case Opcode::sub: return weighted_sum(1, a, -1, b);
    case Opcode::neg: return weighted_sum(-1, a, 0, none);
    case Opcode::from_code: return weighted_sum(1, a, 0, none);
    case Opcode::mul:
    case Opcode::fma: {
      if (!a.is_known() && !b.is_known()) return std::nullopt;
      // At rest the signal is known too, and is 0.
      const bool is_first_the_factor = !b.is_known() || (a.is_known() && value_of(b) == 0);
      const double factor = value_of(is_first_the_factor ? a : b) / (is_sf16 ? sf16_one : 1);
      return weighted_sum(factor, is_first_the_factor ? b : a, 1, opcode == Opcode::fma ? c : none,
                          is_sf16 ? 1 : 0);
    }
    case Opcode::div:
      if (!b.is_known() || value_of(b) == 0) return std::nullopt;
      return weighted_sum(sf16_one / value_of(b), a, 0, none, 1);
    case Opcode::shl:
      if (!has_count) return std::nullopt;
      return weighted_sum(std::exp2(value_of(b)), a, 0, none);
    case Opcode::narrow: return weighted_sum(std::exp2(-value_of(b)), a, 0, none, 0.5);
    default: break;
  }
  if (opcode == Opcode::bit_and && a.is_known()) return record_step(opcode, b, a, c);
  const double divisor = divisor_of(opcode, b);
  if (divisor == 0 || a.is_known()) return std::nullopt;
  const Node dividend = record_.node_of(a.range, a.symbol),
             quotient = record_.quotient(dividend, divisor);
  if (opcode == Opcode::shr || opcode == Opcode::floordiv) return quotient;
  return record_.graph.add({1, -divisor}, dividend, quotient);
}

/// For `v - (v >> k)`, which decays. Inside a loop that is not linear as a whole, as an envelope's
/// is not, only intervals can show that.
Interval LinearProver::bound_of_leak(Opcode opcode, const Bounds& a, const Bounds& b) {
  if (opcode != Opcode::sub || a.is_known() || b.is_known()) return any_value;
  const Node whole = record_.node_of(a.range, a.symbol), part = record_.node_of(b.range, b.symbol);
  const Rule& rule = record_.graph.rule_of(part);
  const LinearGraph::Entry& entry = record_.graph.nodes[part];
  if (rule.is_delay || entry.x != whole || entry.y != zero_node ||
      !(rule.first > 0 && rule.first < 1))
    return any_value;
  const auto end = [&](std::int64_t value, double error, double outward) {
    const double exact = (1 - rule.first) * static_cast<double>(value) - error;
    return static_cast<Wide>(exact +
                             outward * (1 + 0x1p-50 * std::abs(static_cast<double>(value))));
  };
  return {end(a.range.low, rule.high, -1), end(a.range.high, rule.low, 1)};
}

Bounds LinearProver::step(Opcode opcode, const Bounds& a, const Bounds& b, const Bounds& c) {
  if (type_ == DType::boolean) return Prover::step(opcode, a, b, c);
  const bool watches = is_watched(opcode, type_) || closes_feedback(kernel_, kernel_[id_]);
  const Interval leak = may_record() ? bound_of_leak(opcode, a, b) : any_value;
  const Interval bound = watches ? known_bound().meet(leak) : leak;
  Bounds result = watches || bound != any_value ? tallied_step(opcode, a, b, c, bound)
                                                : Prover::step(opcode, a, b, c);

  // A lane that may be dead clamps and wraps with no hazard.
  const Span inside = type_ == DType::sf16 ? Span{1 - sf::max_code, sf::max_code - 1}
                                           : Span{INT64_MIN + 1, INT64_MAX - 1};
  const bool is_exact = live_->is_true() || result.range.within(inside);
  const auto node =
      !result.is_known() && is_exact && may_record() ? record_step(opcode, a, b, c) : std::nullopt;
  if (node) result.symbol = record_.symbol_of(*node);
  if (watches) note_step(node.value_or(zero_node));
  return result;
}

Bounds LinearProver::store(const Bounds& offset, const Bounds& value) {
  Bounds stored = value;
  if (const Interval narrowed = value.range.wide().meet(known_bound()); !narrowed.empty())
    stored.range = Span::of(narrowed);
  Prover::store(offset, stored);
  note_step(may_record() && !value.is_known() ? record_.node_of(value.range, value.symbol)
                                              : zero_node);

  // What clamps here is a hazard, so the element may keep its node.
  const Span kept = stored.range.clamped(Span::of(value_range(kernel_.element_of(kernel_[id_]))));
  if (kept != stored.range && live_->is_true()) Prover::store(offset, {kept, stored.symbol});
  return value;
}

}  // namespace sfjit::domains
