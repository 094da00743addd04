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

struct Factor {
  Expr value;
  std::optional<View> view{};      // if the helper can read it in place
  std::vector<Expr> conditions{};  // it is 0 unless they hold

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
    const bool slides = b_.view && extent(n_) >= fewest_outputs &&
                        absolute(b_.view->strides[k_]->range) == Interval::of(1) &&
                        b_.view->strides[n_]->range.within({1, builtins::longest_hop});
    const bool hops = slides && !b_.view->strides[n_]->is(1);
    if (a_.value->is(1))
      return slides && !hops && !is_short ? std::optional(Helper::window_sum) : std::nullopt;
    const bool is_deep = sum_.depth ? a_.view && b_.view : extent(k_) >= least_depth;
    if (!is_deep || a_.changes_along(n_) || !a_.changes_along(k_)) return std::nullopt;
    if (slides && (hops || !is_short)) return Helper::sliding_dot;
    if (!b_.changes_along(m_) && extent(m_) >= fewest_rows && extent(n_) >= fewest_columns)
      return Helper::int_dot;
    return std::nullopt;
  }

  Sums call(Helper helper, Block& out) {
    std::vector<Expr> conditions = a_.conditions;
    conditions.insert(conditions.end(), b_.conditions.begin(), b_.conditions.end());
    const analysis::LiveBox box = analysis::live_box(graph_, conditions, sum_.shape);
    const auto in_order = [&](View view) {
      view = box.crop(graph_, view);
      view.strides = {view.strides[m_], view.strides[n_], view.strides[k_]};
      return view;
    };

    const ir::Shape kept = without(by_axis(k_));
    const Sums sums = new_sums(helper, kept);
    if (const Expr is_whole = box.is_whole(graph_, sum_.shape); !is_whole->is(1)) {
      const Expr zero = graph_.constant(0);
      out.emplace_back(
          If{graph_.invert(is_whole),
             {function_.fill(sums.wide, kept, zero), function_.fill(sums.narrow, kept, zero)}});
    }
    const Expr rows =
        graph_.select(box.is_nonempty(graph_), box.size(graph_, m_), graph_.constant(0));
    const Expr depth = sum_.depth ? sum_.depth : box.size(graph_, k_);
    Call call{helper,
              {std::vector{rows, box.size(graph_, n_), depth},
               in_order(function_.view(sums.wide, kept, true)),
               in_order(function_.view(sums.narrow, kept, true))},
              sums.are_narrow->constant() ? nullptr : sums.are_narrow};
    if (helper != Helper::window_sum) call.arguments.emplace_back(in_order(view_of(a_, out)));
    call.arguments.emplace_back(in_order(view_of(b_, out)));
    if (helper == Helper::int_dot)
      call.arguments.emplace_back(
          function_.workspace(builtins::IntDotWorkspace{extent(m_), extent(n_)}.bytes));
    if (helper == Helper::sliding_dot)
      call.arguments.emplace_back(
          function_.workspace(builtins::SlidingDotWorkspace{extent(n_)}.bytes));
    out.emplace_back(std::move(call));
    return sums;
  }

 private:
  std::int64_t extent(int axis) const { return sum_.shape.padded()[axis]; }

  Sums new_sums(Helper helper, const ir::Shape& shape) {
    constexpr Interval narrow = Interval::up_to(SF_NARROW_SUM);
    const Interval range =
        sum_.depth ? Interval{} : a_.value->range * b_.value->range * Interval{0, extent(k_)};
    const bool is_always_narrow = helper == Helper::window_sum && !sum_.depth;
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
    const bool limits_depth = sum_.depth && (access.mask->varies & by_axis(k_)) != 0;
    if (!view || limits_depth || function_.memories[access.memory].element != Element::i16 ||
        !analysis::live_box(graph_, conditions, sum_.shape).rest.empty())
      return {value};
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

std::optional<Sums> call_int_dot(Function& function, const SumOfProducts& sum, ir::ValueId origin,
                                 Block& out) {
  // The helpers read -32768 as -32767.
  const auto is_code = [](Expr factor) {
    return factor->range.within(Interval::up_to(sf::max_code));
  };
  if (!std::ranges::all_of(sum.factors, is_code)) return std::nullopt;
  Caller caller(function, sum);
  const std::optional<Helper> helper = caller.helper();
  if (!helper) return std::nullopt;
  function.note(origin, helper == Helper::int_dot       ? Path::int_dot
                        : helper == Helper::sliding_dot ? Path::sliding_dot
                                                        : Path::window_sum);
  return caller.call(*helper, out);
}

}  // namespace sfjit::passes
