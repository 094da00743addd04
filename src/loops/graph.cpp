#include "loops/graph.hpp"

#include <boost/container_hash/hash.hpp>
#include <set>

#include "loops/folding.hpp"

namespace sfjit::loops {
namespace {

Element twice_as_wide(Element element) {
  return element == Element::i16 ? Element::i32 : Element::i64;
}

Type result_type(Op op, Expr a, Expr b) {
  switch (op) {
    case Op::lt:
    case Op::le:
    case Op::eq:
    case Op::ne:
    case Op::add_saturates:
    case Op::sub_saturates:
    case Op::mul_underflows: return a->type.with(Element::boolean);
    case Op::select:
    case Op::select_rarely: return b->type;
    case Op::any: return boolean;
    case Op::reduce_add:
    case Op::reduce_min:
    case Op::reduce_max:
    case Op::half: return {};
    case Op::pair: return {Element::i16, 2};
    case Op::saturating_pack: return {Element::i16, 2 * a->type.lanes};
    case Op::widening_mul: return a->type.with(twice_as_wide(a->type.element));
    case Op::pair_dot: return {twice_as_wide(a->type.element), a->type.lanes / 2};
    default: return a->type;
  }
}

/// A range as a type holds it.
Interval wrapped(const Interval& range, Type type) {
  const Interval whole = range_of(type.element);
  return range.within(whole) && type.element < Element::f32 ? range : whole;
}

}  // namespace

std::size_t Graph::Structure::operator()(Expr node) const {
  std::size_t hash = boost::hash_range(node->inputs.begin(), node->inputs.end());
  boost::hash_combine(hash, node->op);
  boost::hash_combine(hash, node->immediate);
  boost::hash_combine(hash, static_cast<std::int64_t>(node->range.high));
  return hash;
}

bool Graph::Structure::operator()(Expr a, Expr b) const {
  return a->op == b->op && a->type == b->type && a->inputs == b->inputs &&
         a->immediate == b->immediate && a->range == b->range;
}

Expr Graph::intern(Node node) {
  const bool is_defined_elsewhere = node.op == Op::index || node.op == Op::variable;
  if (node.range.is_point() && node.op != Op::constant && !is_defined_elsewhere)
    return constant(static_cast<std::int64_t>(node.range.low), node.type);
  if (const auto found = shared_.find(&node); found != shared_.end()) return *found;
  node.id = static_cast<int>(nodes_.size());
  for (const Expr operand : node.operands()) node.varies |= operand->varies;
  return *shared_.insert(&nodes_.emplace_back(node)).first;
}

Expr Graph::constant(std::int64_t value, Type type) {
  if (type.element == Element::i16) value = static_cast<std::int16_t>(value);
  if (type.element == Element::i32) value = static_cast<std::int32_t>(value);
  return intern({.type = type, .immediate = value, .range = wrapped(Interval::of(value), type)});
}

Expr Graph::input(Op op, std::int64_t number, const Interval& range) {
  return intern({.op = op, .immediate = number, .range = range, .varies = by_launch});
}

Expr Graph::lane(int axis, std::int64_t extent) {
  return intern(
      {.op = Op::lane, .immediate = axis, .range = {0, extent - 1}, .varies = by_axis(axis)});
}

Expr Graph::new_index(const Interval& range) {
  return intern({.op = Op::index, .immediate = variables_++, .range = range, .varies = by_trip});
}

Expr Graph::new_variable(Type type, const Interval& range, unsigned varies) {
  return intern({.op = Op::variable,
                 .type = type,
                 .immediate = variables_++,
                 .range = wrapped(range, type),
                 .varies = varies | by_data});
}

Expr Graph::make(Op op, Expr a, Expr b, Expr c) {
  if (is_commutative(op) && should_swap(a, b)) std::swap(a, b);
  Node node{.op = op, .type = result_type(op, a, b), .inputs = {a, b, c}};
  node.range = wrapped(exact_range(node), node.type);
  if (!node.range.is_point()) {
    if (const Expr simpler = simplified(*this, node)) return simpler;
  }
  return intern(node);
}

Expr Graph::without_wrapping(Op op, Expr a, Expr b) {
  const bool fits = a && b && exact_range({.op = op, .inputs = {a, b}}).within({});
  return fits ? make(op, a, b) : nullptr;
}

Expr Graph::remake(Expr node, const std::array<Expr, 3>& operands) {
  if (operands == node->inputs) return node;
  const auto& [a, b, c] = operands;
  switch (node->op) {
    case Op::read: return read(node->immediate, node->range, a, b, c);
    case Op::fold: return fold(static_cast<Op>(node->immediate), a, b, c, node->range);
    case Op::bounded: return bounded(a, node->range);
    case Op::splat: return splat(a, node->type);
    case Op::ramp: return ramp(a, b, node->type, node->range);
    case Op::convert: return convert(a, node->type.element);
    case Op::reinterpret: return reinterpret(a, node->type.element);
    case Op::shuffle: return shuffle(a, b, pattern_of(node));
    default: return make(node->op, a, b, c);
  }
}

Expr Graph::within(Expr a, const Interval& range) {
  return both(le(constant(static_cast<std::int64_t>(range.low), a->type), a),
              le(a, constant(static_cast<std::int64_t>(range.high), a->type)));
}

Expr Graph::read(std::int64_t site, const Interval& range, Expr offset, Expr mask, Expr other) {
  if (mask->is(0)) return other;
  if (mask->is(1)) other = constant(0);
  return intern({.op = Op::read,
                 .inputs = {offset, mask, other},
                 .immediate = site,
                 .range = mask->is(1) ? range : range.hull(other->range),
                 .varies = by_read});
}

Expr Graph::fold(Op op, Expr term, Expr index, Expr count, const Interval& range) {
  return intern({.op = Op::fold,
                 .inputs = {term, index, count},
                 .immediate = static_cast<std::int64_t>(op),
                 .range = wrapped(range, {}),
                 .varies = by_read | by_fold});
}

Expr Graph::bounded(Expr a, const Interval& range) {
  const Interval tighter = a->range.meet(range);
  if (tighter == a->range || tighter.empty()) return a;
  return intern({.op = Op::bounded, .type = a->type, .inputs = {a}, .range = tighter});
}

Expr Graph::splat(Expr scalar, Type type) {
  if (const auto value = scalar->constant()) return constant(*value, type);
  return intern(
      {.op = Op::splat, .type = type, .inputs = {scalar}, .range = wrapped(scalar->range, type)});
}

Expr Graph::ramp(Expr base, Expr stride, Type type, const Interval& range) {
  if (stride->is(0)) return splat(base, type);
  return intern(
      {.op = Op::ramp, .type = type, .inputs = {base, stride}, .range = wrapped(range, type)});
}

Expr Graph::convert(Expr a, Element element) {
  if (a->type.element == element) return a;
  const Type type = a->type.with(element);
  if (const Expr scalar = uniform_value(*this, a);
      scalar && is_integer(a->type.element) && a->range == scalar->range)
    return splat(scalar, type);
  if (a->op == Op::convert && is_integer(a->type.element) && is_integer(element)) {
    const Expr source = a->inputs[0];
    const bool kept_enough = source->range == a->range || bits(element) < bits(a->type.element);
    if (is_integer(source->type.element) && kept_enough) return convert(source, element);
  }
  return intern({.op = Op::convert, .type = type, .inputs = {a}, .range = wrapped(a->range, type)});
}

Expr Graph::reinterpret(Expr a, Element element) {
  const Type type{element, a->type.lanes * bits(a->type.element) / bits(element)};
  return intern({.op = Op::reinterpret, .type = type, .inputs = {a}, .range = range_of(element)});
}

Expr Graph::shuffle(Expr a, Expr b, const Pattern& pattern) {
  const int lanes = static_cast<int>(pattern.size());
  bool keeps_a = lanes == a->type.lanes;
  for (int lane = 0; lane < lanes; ++lane)
    keeps_a = keeps_a && (pattern[lane] == lane || pattern[lane] < 0);
  if (keeps_a) return a;
  return intern({.op = Op::shuffle,
                 .type = {a->type.element, lanes},
                 .inputs = {a, b},
                 .immediate = number_of(pattern),
                 .range = a->range.hull(b->range)});
}

Expr Graph::numbers(const Pattern& lanes, Element element) {
  const Type type{element, static_cast<int>(lanes.size())};
  const auto [least, most] = std::ranges::minmax(lanes);
  return intern({.op = Op::numbers,
                 .type = type,
                 .immediate = number_of(lanes),
                 .range = wrapped({least, most}, type)});
}

std::int64_t Graph::number_of(const Pattern& pattern) {
  const auto [entry, is_new] = pattern_numbers_.try_emplace(pattern, patterns_.size());
  if (is_new) patterns_.push_back(&entry->first);
  return entry->second;
}

Expr uniform_value(Graph& graph, Expr vector) {
  if (vector->op == Op::splat) return vector->inputs[0];
  if (vector->op != Op::constant) return nullptr;
  return graph.constant(vector->immediate, vector->is_bool() ? boolean : Type{});
}

std::vector<Expr> conjuncts(Expr mask) {
  // A longer chain is left partly unexpanded.
  constexpr int most_expansions = 32;
  std::set<Expr, ById> found;
  std::vector pending{mask};
  for (int expansions = 0; !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    if (next->op == Op::bit_and && expansions++ < most_expansions) {
      pending.insert(pending.end(), {next->inputs[0], next->inputs[1]});
    } else if (!next->is(1)) {
      found.insert(next);
    }
  }
  return {found.begin(), found.end()};
}

Expr conjunction(Graph& graph, std::span<const Expr> conditions) {
  Expr all = graph.truth(true);
  for (const Expr condition : conditions) all = graph.both(all, condition);
  return all;
}

}  // namespace sfjit::loops
