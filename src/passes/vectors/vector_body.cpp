#include "passes/vectors/vector_body.hpp"

#include "analysis/affine.hpp"

namespace sfjit::passes {

using namespace loops;

namespace {

Expr live_lanes(Graph& graph, const Strip& strip) {
  const Type type{Element::i64, strip.lanes};
  const Expr iota = graph.ramp(graph.constant(0), graph.constant(1), type, {0, strip.lanes - 1});
  return graph.lt(iota, graph.splat(strip.count, type));
}

}  // namespace

Rewriter::Rule widening(Graph& graph, int lanes) {
  return [&graph, lanes](Expr node, std::array<Expr, 3> operands) -> Expr {
    const auto used = std::span(operands).first(node->operands().size());
    if (std::ranges::none_of(used, &Node::is_vector)) return nullptr;
    for (Expr& operand : used) operand = graph.widen(operand, lanes);
    return graph.remake(node, operands);
  };
}

VectorBody::VectorBody(Function& function, const analysis::Varying& varying, const Facts& facts,
                       const Strip& strip)
    : function_(function),
      graph_(function.graph),
      varying_(varying),
      facts_(facts),
      strip_(strip),
      live_(live_lanes(graph_, strip)),
      rewrite_(graph_, by_trip | by_data, widening(graph_, strip.lanes)) {
  const Interval lanes =
      varying.index()->range.meet(strip.start->range + Interval{0, strip.lanes - 1});
  rewrite_.replace(varying.index(), graph_.ramp(strip.start, graph_.constant(1),
                                                {Element::i64, strip.lanes}, lanes));
}

Block VectorBody::convert(const Block& body) {
  Block out;
  Block* const outside = std::exchange(out_, &out);
  for (auto at = body.begin(); at != body.end(); ++at) {
    if (const Load* each = at->as<Load>()) {
      rewrite_.replace(each->result, load(*each, body));
    } else if (const Count* count = at->as<Count>()) {
      out.emplace_back(
          Count{count->event, vector(count->amount), graph_.both(vector(count->mask), live_)});
    } else if (const Loop* loop = at->as<Loop>()) {
      loaded_.clear();
      out.emplace_back(inner_loop(*loop));
      loaded_.clear();
    } else {
      store(at, body.end());
      loaded_.clear();
    }
  }
  out_ = outside;
  return out;
}

Loop VectorBody::inner_loop(const Loop& loop) {
  Loop copy{loop.kind, graph_.new_index(loop.index->range), rewrite_(loop.begin),
            rewrite_(loop.end)};
  copy.step = loop.step;
  copy.origin = loop.origin;
  rewrite_.replace(loop.index, copy.index);
  for (const Carry& carry : loop.carries) {
    // An int is likely to be multiplied or added to, so it is kept wide enough for that.
    Element element =
        std::max(element_for(carry.variable->range), function_.target.narrowest(strip_.lanes));
    if (function_.target.has(shuffles) && !carry.is_code && carry.op != Op::min &&
        carry.op != Op::max)
      element = std::max(element, Element::i32);
    const auto widened = [&](Expr scalar) {
      const Expr variable = graph_.new_variable({element, strip_.lanes}, scalar->range);
      rewrite_.replace(scalar, graph_.convert(variable, Element::i64));
      return variable;
    };
    copy.carries.push_back({widened(carry.variable), graph_.convert(vector(carry.initial), element),
                            nullptr, widened(carry.result)});
  }
  const bool was_in_loop = std::exchange(is_in_loop_, true);
  copy.body = convert(loop.body);
  is_in_loop_ = was_in_loop;
  for (std::size_t at = 0; at < loop.carries.size(); ++at) {
    Carry& carry = copy.carries[at];
    carry.next = graph_.convert(vector(loop.carries[at].next), carry.variable->type.element);
  }
  return copy;
}

std::optional<VectorBody::Footprint> VectorBody::footprint(Expr offset) {
  const auto lanes = static_cast<std::int64_t>(strip_.count->range.high);
  const analysis::Progression steps = analysis::progression(graph_, offset, varying_);
  if (const auto stride = steps.short_stride()) {
    Footprint footprint{graph_.add(rewrite_(steps.base), graph_.mul(strip_.start, *stride)), {}};
    for (std::int64_t lane = 0; lane < lanes; ++lane) footprint.distances.push_back(lane * *stride);
    return footprint;
  }
  auto pattern = strip_.is_aligned ? analysis::lane_pattern(graph_, offset, varying_, strip_.lanes)
                                   : std::nullopt;
  if (!pattern && strip_.start->constant())
    pattern = analysis::lane_pattern_at(graph_, offset, varying_, strip_.start->immediate, lanes);
  if (!pattern) return std::nullopt;
  pattern->distances.resize(std::min(lanes, std::ssize(pattern->distances)));
  const Expr simplified = analysis::decompose(graph_, offset, std::cref(varying_)).sum(graph_);
  const Expr first = substitute(graph_, simplified, varying_.index(),
                                pattern->repeats ? graph_.constant(0) : strip_.start);
  return Footprint{rewrite_(first), std::move(pattern->distances)};
}

bool VectorBody::rely_on(const analysis::Progression& steps) {
  const Expr holds = conjunction(graph_, steps.assumptions);
  if (!function_.can_assume(holds)) return false;
  function_.assume(holds);
  return true;
}

std::optional<Access> VectorBody::lane_by_lane(const Access& access,
                                               const analysis::Progression& steps) {
  if (steps.kind != analysis::Progression::Kind::affine || varying_(access.mask) ||
      (strip_.count->range.high > fewest_lanes && !is_in_loop_))
    return std::nullopt;
  function_.note(access.origin, Path::lane_by_lane);
  const Expr stride = rewrite_(steps.stride), skipped = graph_.mul(strip_.start, stride);
  return Access{.memory = access.memory,
                .offset = graph_.add(rewrite_(steps.base), skipped),
                .mask = rewrite_(access.mask),
                .count = static_cast<int>(strip_.count->range.high),
                .stride = stride,
                .last = strip_.count->constant() ? nullptr : graph_.sub(strip_.count, 1)};
}

Expr VectorBody::lane_offsets(const Access& access) {
  const Expr offsets = vector(access.offset), mask = graph_.both(vector(access.mask), live_);
  return graph_.convert(graph_.select(mask, offsets, graph_.constant(-1, offsets->type)),
                        Element::i32);
}

}  // namespace sfjit::passes
