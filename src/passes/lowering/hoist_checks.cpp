// Takes bounds checks out of the body. Where an access's least and greatest offsets are known
// before the program starts, its check becomes a part of the program's guard. Any other check
// stays, as a quick test with an exact one behind it.
//
// Safe because a footprint holds every live offset. A program whose guard fails runs on the slow
// path from its start, which checks each access in order. A quick test that fails only leads to the
// exact check.
#include "analysis/affine.hpp"
#include "analysis/footprint.hpp"
#include "analysis/live_box.hpp"
#include "loops/reads.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using analysis::Footprint;

class Hoister {
 public:
  explicit Hoister(Function& function) : function_(function), graph_(function.graph) {}

  void run() {
    visit(function_.body);
    for (const auto& [memory, footprint] : hoisted_)
      function_.assume(footprint.fits(graph_, function_.memories[memory].size));
  }

 private:
  void visit(Block& block) {
    Block out;
    for (Statement& statement : block) {
      if (Loop* loop = statement.as<Loop>()) {
        around_.push_back(loop);
        visit(loop->body);
        around_.pop_back();
      }
      if (const Check* check = statement.as<Check>()) {
        if (!hoist(*check)) check_in_place(*check, out);
      } else {
        out.push_back(std::move(statement));
      }
    }
    block = std::move(out);
  }

  bool hoist(const Check& check) {
    const Footprint footprint = analysis::footprint(graph_, check, ~by_launch, around_);
    const Expr fits = footprint.fits(graph_, function_.memories[check.memory].size);
    const bool always_fits = fits->is(1);
    const bool is_likely = footprint.is_tight || analysis::reaches_whole_table(check);
    if (!always_fits && !(is_likely && function_.can_assume(fits))) return false;
    function_.note(check.origin, Path::guarded);
    if (!always_fits && !join(check.memory, footprint))
      hoisted_.emplace_back(check.memory, footprint);
    return true;
  }

  /// Neighbouring accesses, such as a filter's taps, share one test.
  bool join(MemoryId memory, const Footprint& footprint) {
    constexpr std::size_t most_tried = 8;
    const std::size_t tried = std::min(most_tried, hoisted_.size());
    for (auto& [other_memory, other] : std::span(hoisted_).last(tried)) {
      if (other_memory != memory || other.is_reached != footprint.is_reached) continue;
      const auto gap = [&](Expr a, Expr b) -> std::optional<std::int64_t> {
        if (!(a->range - b->range).within({})) return std::nullopt;
        return analysis::constant_difference(graph_, a, b);
      };
      const auto lower = gap(footprint.offsets.low, other.offsets.low),
                 higher = gap(footprint.offsets.high, other.offsets.high);
      constexpr Interval near = Interval::up_to(limits::buffer_elements);
      if (!lower || !higher || !near.contains(*lower) || !near.contains(*higher)) continue;
      if (*lower < 0) other.offsets.low = footprint.offsets.low;
      if (*higher > 0) other.offsets.high = footprint.offsets.high;
      other.is_valid = graph_.both(other.is_valid, footprint.is_valid);
      return true;
    }
    return false;
  }

  void check_in_place(const Check& check, Block& out) {
    if (check.shape.lanes() == 1) return check_one(check, out);
    const Expr fits = quick_test(check, out);
    if (!fits->is(1))
      out.emplace_back(If{graph_.invert(fits), exact_check(check), {}, /*is_rare=*/!fits->is(0)});
  }

  /// With no helper to call, it takes a few bytes of code.
  void check_one(const Check& check, Block& out) {
    function_.note(check.origin, Path::checked_box);
    const Expr offset = pin_reads(function_, check.offset, out),
               size = function_.memories[check.memory].size;
    const Expr is_outside = graph_.either(graph_.is_negative(offset), graph_.le(size, offset));
    const Expr faults = graph_.both(pin_reads(function_, check.mask, out), is_outside);
    out.emplace_back(If{faults, {Call{Helper::trap, {check.op, offset}}}, {}, /*is_rare=*/true});
  }

  Expr quick_test(const Check& check, Block& out) {
    const Expr size = function_.memories[check.memory].size;
    const auto fits = [&](unsigned varies) {
      return analysis::footprint(graph_, check, varies).fits(graph_, size);
    };
    const bool rows_come_from_data = (check.offset->varies & by_read) != 0 &&
                                     analysis::footprint(graph_, check, by_axis(2)).is_tight;
    if (!rows_come_from_data || check.shape.padded()[2] == 1) return fits(by_lane | by_read);

    // A mask that changes from row to row is left out, which can only widen the footprint.
    Check row = check;
    std::vector<Expr> conditions = conjuncts(check.mask);
    std::erase_if(conditions, [](Expr condition) { return (condition->varies & by_read) != 0; });
    row.mask = conjunction(graph_, conditions);
    const Expr row_fits = analysis::footprint(graph_, row, by_axis(2)).fits(graph_, size);
    const ir::Shape rows{check.shape.padded()[0], check.shape.padded()[1], 1};
    if (rows.lanes() == 1) return pin_reads(function_, row_fits, out);
    const MemoryId all = function_.new_tile(1, {0, 1});
    const Expr zero = graph_.constant(0), mark = graph_.select(row_fits, graph_.constant(1), zero);
    append_nest(function_, rows, {Reduce{function_.store(all, zero, mark), Op::min}}, out);
    return graph_.equals(pin_reads(function_, make_read(function_, all, zero), out), 1);
  }

  Block exact_check(const Check& check) {
    const Expr op = check.op, size = function_.memories[check.memory].size;
    const analysis::LiveBox box = analysis::live_box(graph_, conjuncts(check.mask), check.shape);
    if (const auto view = analysis::as_view(graph_, check.memory, check.offset);
        view && box.rest.empty()) {
      function_.note(check.origin, Path::checked_box);
      const View live = box.crop(graph_, *view);
      const std::vector sizes{box.size(graph_, 0), box.size(graph_, 1),
                              graph_.select(box.gate, box.size(graph_, 2), graph_.constant(0))};
      return {Call{
          Helper::check_box,
          {op, size, sizes, live.offset, std::vector(live.strides.begin(), live.strides.end())}}};
    }

    function_.note(check.origin, Path::checked_lanes);
    Block out;
    const auto spilled = [&](Expr value) {
      return function_.view(spill(function_, value, check.shape, out), check.shape);
    };
    const Expr zero = graph_.constant(0);
    Call::Operand live = std::monostate();
    if (!check.mask->is(1)) live = spilled(graph_.select(check.mask, graph_.constant(1), zero));
    const View offsets = spilled(graph_.select(check.mask, check.offset, zero));
    out.emplace_back(Call{Helper::check_offsets,
                          {op, size, graph_.constant(check.shape.lanes()), offsets, live}});
    return out;
  }

  Function& function_;
  Graph& graph_;
  std::vector<const Loop*> around_;
  std::vector<std::pair<MemoryId, Footprint>> hoisted_;
};

}  // namespace

void hoist_checks(Function& function) { Hoister(function).run(); }

}  // namespace sfjit::passes
