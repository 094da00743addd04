// Runs a recurrence whose carries no range bounds, such as a resonator's, in 32-bit lanes for as
// long as they stay small. A second loop takes any trips that are left, in 64-bit lanes.
//
// Safe because each trip of the first loop begins by testing that the carries lie within a bound,
// under which their next values fit 32 bits.
#include "loops/walk.hpp"
#include "passes/arithmetic/speculation.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// A carry of so many bits times a code fits 32 bits. One of up to `most_bits` is multiplied in two
/// parts by split_sums.
constexpr int code_bits = 15, most_bits = 30;
constexpr std::size_t most_nodes = 300;

bool is_unbounded(const Carry& carry) {
  return carry.variable->is_vector() && carry.variable->type.element == Element::i64;
}

class Narrower {
 public:
  Narrower(Function& function, const Loop& loop)
      : function_(function), graph_(function.graph), loop_(loop) {}

  /// The bits of the carries' magnitudes to speculate on, if that is likely to hold and to pay.
  std::optional<int> bits() {
    const auto first = std::ranges::find_if(loop_.carries, is_unbounded);
    if (loop_.kind != Loop::Kind::trips || first == loop_.carries.end() ||
        !std::ranges::all_of(loop_.body, is_flat) || !multiplies())
      return std::nullopt;
    // What one trip can add to carries of 0 shows the scale at which they are kept.
    const Wide input = reach(0);
    if (input <= Wide{1} << code_bits && reach(Wide{1} << (code_bits + 1)) <= INT32_MAX)
      return code_bits + 1;
    const bool has_fast_wide_lanes = function_.target.has(wide_muls) &&
                                     function_.target.registers_for(first->variable->type) <= 1;
    for (int bits = most_bits; !has_fast_wide_lanes && Wide{1} << bits > input && bits > code_bits;
         --bits) {
      if (reach(Wide{1} << bits) <= INT32_MAX) return bits;
    }
    return std::nullopt;
  }

  void write(int bits, Block& out) {
    Loop narrow = std::move(*clone(function_, {loop_})[0].as<Loop>()), wide = loop_;
    const std::int64_t limit = (std::int64_t{1} << bits) - 1;
    const Interval bound = Interval::up_to(limit);
    Rewriter within(graph_, by_data);
    std::vector<Expr> tested;
    for (Carry& carry : narrow.carries) {
      if (!is_unbounded(carry)) continue;
      const Expr own = graph_.new_variable(carry.variable->type.with(Element::i32), {});
      within.replace(std::exchange(carry.variable, own),
                     graph_.bounded(graph_.convert(own, Element::i64), bound));
      carry.initial =
          graph_.convert(graph_.clamp(carry.initial, INT32_MIN, INT32_MAX), Element::i32);
      carry.next = graph_.convert(carry.next, Element::i32);
      carry.result = graph_.new_variable(own->type, {});
      tested.push_back(own);
    }
    Block both{std::move(narrow)};
    within(both);
    Loop& first = *both[0].as<Loop>();
    add_break(graph_, first, 0, any_beyond(graph_, tested, graph_.constant(limit)));
    wide.begin = first.carries.back().result;
    for (std::size_t at = 0; at < wide.carries.size(); ++at) {
      Expr& initial = wide.carries[at].initial;
      Expr left = first.carries[at].result;
      // If no trip ran, the first values may not have fitted.
      if (is_unbounded(wide.carries[at])) {
        const Expr is_untouched =
            graph_.widen(graph_.make(Op::eq, wide.begin, loop_.begin), initial->type.lanes);
        left = graph_.select(is_untouched, initial, graph_.convert(left, Element::i64));
      }
      initial = left;
    }
    append(out, std::move(both));
    out.emplace_back(std::move(wide));
    function_.note(loop_.origin, Path::narrow_recurrence);
  }

 private:
  bool multiplies() const {
    std::vector<Expr> nexts;
    std::ranges::transform(loop_.carries, std::back_inserter(nexts), &Carry::next);
    for (const Statement& statement : loop_.body)
      std::ranges::copy(uses_of(statement), std::back_inserter(nexts));
    const std::vector<Expr> nodes = nodes_under(nexts, by_data);
    return nodes.size() <= most_nodes && std::ranges::any_of(nodes, [](Expr node) {
             return node->op == Op::mul && node->is_vector() && !node->cannot_wrap();
           });
  }

  /// The greatest magnitude of a next value, from carries of at most a magnitude.
  Wide reach(Wide magnitude) {
    Rewriter within(graph_, by_data);
    for (const Carry& carry : loop_.carries | std::views::filter(is_unbounded))
      within.replace(carry.variable,
                     graph_.new_variable(carry.variable->type, Interval::up_to(magnitude)));
    Wide most = 0;
    for (const Carry& carry : loop_.carries | std::views::filter(is_unbounded))
      most = std::max(most, within(carry.next)->range.magnitude());
    return most;
  }

  Function& function_;
  Graph& graph_;
  const Loop& loop_;
};

}  // namespace

void narrow_recurrences(Function& function) {
  if (function.version == Version::checked) return;
  expand_each<Loop>(function.body, [&](Loop loop, Block& out) {
    Narrower narrower(function, loop);
    if (const std::optional<int> bits = narrower.bits()) return narrower.write(*bits, out);
    out.emplace_back(std::move(loop));
  });
}

}  // namespace sfjit::passes
