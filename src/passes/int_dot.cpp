#include "passes/int_dot.hpp"

#include "analysis/affine.hpp"
#include "analysis/live_box.hpp"
#include "runtime/builtins/abi.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// Smaller products are not worth their packing.
constexpr std::int64_t fewest_rows = 4, fewest_columns = 8, fewest_outputs = 32, least_depth = 4;
// A window that is no longer is summed in the loop that uses it.
constexpr std::int64_t short_window = 16;

/// The sums lie in `narrow` if they all fit 32 bits with room to spare, and otherwise in `wide`.
struct Sums {
  MemoryId wide, narrow;
  Expr are_narrow;
};

struct Factor {
  Expr value;
  std::optional<View> view{};      // if the helper can read it in place
  std::vector<Expr> conditions{};  // it is 0 unless they hold

  bool fits_16_bits() const { return value->range.within(range_of(Element::i16)); }
  bool changes_along(int axis) const {
    return view ? !view->strides[axis]->is(0) : (value->varies & by_axis(axis)) != 0;
  }
};

class Caller {
 public:
  Caller(Function& function, const SumOfProducts& sum)
      : function_(function),
        graph_(function.graph),
        sum_(sum),
        k_(sum.summed_axis),
        m_(k_ == 0 ? 1 : 0),
        n_(k_ == 2 ? 1 : 2),
        a_(factor(sum.factors[0])),
        b_(factor(sum.factors[1])) {
    if (extent(n_) == 1) std::swap(m_, n_);
    if (a_.changes_along(n_)) std::swap(a_, b_);
  }

  std::optional<Helper> helper() const {
    const bool is_short = !sum_.depth && extent(k_) <= short_window;
    const bool slides = !has_wide_factor() && b_.view && extent(n_) >= fewest_outputs &&
                        absolute(b_.view->strides[k_]->range) == Interval::of(1) &&
                        b_.view->strides[n_]->range.within({1, builtins::longest_hop});
    const bool hops = slides && !b_.view->strides[n_]->is(1);
    if (a_.value->is(1))
      return slides && !hops && !is_short ? std::optional(Helper::window_sum) : std::nullopt;
    const bool is_deep = sum_.depth ? a_.view && b_.view : extent(k_) >= least_depth;
    if (!is_deep || a_.changes_along(n_) || !a_.changes_along(k_)) return std::nullopt;
    if (slides && (hops || !is_short)) return Helper::sliding_dot;
    if (b_.changes_along(m_) || (has_wide_factor() && !sum_.is_dot)) return std::nullopt;
    if (extent(m_) >= fewest_rows && extent(n_) >= (sum_.is_dot ? fewest_rows : fewest_columns))
      return Helper::int_dot;
    // Where the other factor's steps are adjacent, a plain reduction pairs them as they lie.
    const bool has_adjacent_columns = b_.view ? b_.view->strides[n_]->is(1) : n_ > k_;
    if (sum_.is_dot && has_adjacent_columns && !has_wide_factor() && extent(n_) >= fewest_columns)
      return Helper::int_dot;
    return std::nullopt;
  }

  bool has_wide_factor() const { return !a_.fits_16_bits() || !b_.fits_16_bits(); }

  MemoryId call(Helper helper, Block& out) {
    std::vector<Expr> conditions = a_.conditions;
    conditions.insert(conditions.end(), b_.conditions.begin(), b_.conditions.end());
    analysis::LiveBox box = analysis::live_box(graph_, conditions, sum_.shape);
    if (sum_.depth) box.end[k_] = graph_.min(box.end[k_], sum_.depth);
    const auto in_order = [&](View view) {
      view = box.crop(graph_, view);
      view.strides = {view.strides[m_], view.strides[n_], view.strides[k_]};
      return view;
    };

    const ir::Shape kept = without(by_axis(k_));
    const Sums sums = new_sums(helper, kept);
    if (const Expr is_whole = covers_all_sums(box); !is_whole->is(1)) {
      const Expr zero = graph_.constant(0);
      out.emplace_back(
          If{graph_.invert(is_whole),
             {function_.fill(sums.wide, kept, zero), function_.fill(sums.narrow, kept, zero)}});
    }
    const Expr rows =
        graph_.select(box.is_nonempty(graph_), box.size(graph_, m_), graph_.constant(0));

    Call call{helper,
              {std::vector{rows, box.size(graph_, n_), box.size(graph_, k_)},
               in_order(function_.view(sums.wide, kept, true)),
               in_order(function_.view(sums.narrow, kept, true))},
              sums.are_narrow->constant() ? nullptr : sums.are_narrow};
    const auto pass = [&](const Factor& factor) {
      call.arguments.emplace_back(in_order(view_of(factor, out)));
      call.arguments.emplace_back(
          graph_.constant(static_cast<std::int64_t>(factor.value->range.low)));
    };
    if (helper != Helper::window_sum) pass(a_);
    pass(b_);
    if (helper == Helper::int_dot) {
      const builtins::IntDotWorkspace layout{extent(m_), extent(n_), has_wide_factor()};
      call.arguments.emplace_back(function_.workspace(layout.bytes));
      // Until keep_packings, it keeps nothing.
      call.arguments.insert(call.arguments.end(), {std::monostate(), function_.sizes({0, 0, 0})});
    }
    if (helper == Helper::sliding_dot)
      call.arguments.emplace_back(
          function_.workspace(builtins::SlidingDotWorkspace{extent(n_)}.bytes));
    out.emplace_back(std::move(call));
    return sums.wide;
  }

 private:
  std::int64_t extent(int axis) const { return sum_.shape.padded()[axis]; }

  Expr covers_all_sums(analysis::LiveBox box) {
    const Expr has_terms = graph_.lt(box.begin[k_], box.end[k_]);
    box.begin[k_] = graph_.constant(0);
    box.end[k_] = graph_.constant(extent(k_));
    return graph_.both(has_terms, box.is_whole(graph_, sum_.shape));
  }

  Sums new_sums(Helper helper, const ir::Shape& shape) {
    constexpr Interval narrow = Interval::up_to(SF_NARROW_SUM);
    const auto or_any = [](const Interval& exact) { return exact.within({}) ? exact : Interval{}; };
    const Interval range =
        or_any(or_any(a_.value->range * b_.value->range) * Interval{0, extent(k_)});
    const bool is_always_narrow =
        helper == Helper::window_sum && extent(k_) <= SF_NARROW_SUM / -INT16_MIN;
    // The helpers write 64 and 32 bits, however small the sums are.
    return {function_.new_tile(shape.lanes(), range.hull(Interval::of(INT32_MAX + 1L))),
            function_.new_tile(shape.lanes(), range.meet(narrow).hull(Interval::of(INT16_MAX + 1))),
            is_always_narrow ? graph_.truth(true) : graph_.new_variable(boolean, {0, 1})};
  }

  ir::Shape without(unsigned axes) const {
    ir::Axes sizes = sum_.shape.padded();
    for (int axis = 0; axis < limits::rank; ++axis) {
      if ((axes & by_axis(axis)) != 0) sizes[axis] = 1;
    }
    return ir::Shape(sizes);
  }

  Factor factor(Expr value) {
    const Expr read = without_canonicalizing(value);
    if (read->op != Op::read || !read->inputs[2]->is(0)) return {value};
    const Access access = access_of(read);
    const std::vector<Expr> conditions = conjuncts(access.mask);
    const std::optional<View> view = analysis::as_view(graph_, access.memory, access.offset);
    if (!view || !analysis::live_box(graph_, conditions, sum_.shape).rest.empty()) return {value};
    return {value, view, conditions};
  }

  View view_of(const Factor& factor, Block& out) {
    if (factor.view) return *factor.view;
    const ir::Shape own = without(~factor.value->varies);
    return function_.view(spill(function_, factor.value, own, out), own);
  }

  Function& function_;
  Graph& graph_;
  const SumOfProducts& sum_;
  int k_, m_, n_;
  Factor a_, b_;  // only the second may change from column to column
};

}  // namespace

std::optional<MemoryId> call_int_dot(Function& function, const SumOfProducts& sum,
                                     ir::ValueId origin, Block& out) {
  Caller caller(function, sum);
  const std::optional<Helper> helper = caller.helper();
  if (!helper) return std::nullopt;
  function.note(origin, caller.has_wide_factor()        ? Path::wide_dot
                        : helper == Helper::int_dot     ? Path::int_dot
                        : helper == Helper::sliding_dot ? Path::sliding_dot
                                                        : Path::window_sum);
  return caller.call(*helper, out);
}

}  // namespace sfjit::passes
