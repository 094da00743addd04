// Reductions, running sums and dots in the loop IR.
#include "analysis/affine.hpp"
#include "analysis/live_box.hpp"
#include "passes/lowering/lowering.hpp"
#include "runtime/builtins/abi.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using ir::Opcode;
using ir::ValueId;

constexpr Interval any_code = Interval::up_to(sf::max_code);

}  // namespace

void Lowering::reduction(ValueId id) {
  const ir::Op& op = kernel_[id];
  const ir::Shape& shape = shape_of(op.inputs[0]);
  const bool finds_index = op.opcode == Opcode::argmax || op.opcode == Opcode::argmin;
  if (shape.lanes() == op.lanes()) {
    if (finds_index) return define(id, graph_.constant(0));
    const ir::Op reshape{Opcode::reshape, op.type, op.inputs};
    return define(id, moved(op, input(op, 0), *ir::moved_axes(kernel_, reshape)));
  }
  // Only a sum that can saturate has an order.
  const Interval partial_sums = input(op, 0)->range * Interval{0, shape.lanes() / op.lanes()};
  if (op.events() != 0 && !partial_sums.within(any_code)) return ordered_sum(id);

  ir::Axes kept{1, 1, 1};
  Expr index = function_.position(shape);
  if (op.immediate != ir::all_axes) {
    const auto axis = limits::rank - shape.rank() + op.immediate;
    kept = shape.padded();
    kept[axis] = 1;
    index = function_.lanes(shape)[axis];
  }
  if (accumulations_.contracts(id)) {
    const unsigned reduced =
        function_.position(shape)->varies & ~function_.position(ir::Shape(kept))->varies;
    return define(id, fold_axes(id, input(op, 0), shape, reduced));
  }
  const Opcode step = ir::step_of(op.opcode);
  const Op combine = step == Opcode::add ? Op::add : step == Opcode::maximum ? Op::max : Op::min;
  Expr reduced = reduce(combine, input(op, 0), shape, ir::Shape(kept), origins_[id]);
  if (finds_index) {
    const Expr last = graph_.constant(shape.lanes() / op.lanes() - 1);
    const Expr candidate = graph_.select(graph_.make(Op::eq, input(op, 0), reduced), index, last);
    reduced = reduce(Op::min, candidate, shape, ir::Shape(kept), origins_[id]);
  }
  define(id, reduced->op == Op::read ? make_read(function_, access_of(reduced).memory,
                                                 function_.position(op.type.shape))
                                     : reduced);
}

Expr Lowering::reduce(Op op, Expr value, const ir::Shape& shape, const ir::Shape& kept,
                      ValueId origin) {
  if (shape.lanes() == 1) return pin_reads(function_, value, *out_);
  Interval range = value->range * Interval::of(op == Op::add ? shape.lanes() / kept.lanes() : 1);
  if (!range.within({})) range = {};
  const MemoryId tile = function_.new_tile(kept.lanes(), range);
  Reduce statement{function_.store(tile, function_.position(kept), value), op};
  statement.origin = origin;
  append_nest(function_, shape, {statement}, *out_);
  const Expr result = make_read(function_, tile, function_.position(kept));
  return kept.lanes() == 1 ? pin_reads(function_, result, *out_) : result;
}

void Lowering::ordered_sum(ValueId id) {
  const ir::Op& op = kernel_[id];
  ir::Shape shape = shape_of(op.inputs[0]);
  Expr value = input(op, 0);
  auto reduced = static_cast<int>(limits::rank - shape.rank() + op.immediate);
  if (op.immediate == ir::all_axes) {
    value = reshaped(value, shape, {shape.lanes()});
    shape = {shape.lanes()};
    reduced = 2;
  }
  // The helper sums along the last axis.
  View view = view_of(value, shape);
  ir::Axes sizes = shape.padded();
  std::rotate(sizes.begin() + reduced, sizes.begin() + reduced + 1, sizes.end());
  std::rotate(view.strides.begin() + reduced, view.strides.begin() + reduced + 1,
              view.strides.end());
  if (sizes[1] == 1) {
    std::swap(sizes[0], sizes[1]);
    std::swap(view.strides[0], view.strides[1]);
  }
  const MemoryId tile = function_.new_tile(op.lanes(), any_code);
  const Expr counts = any_lane(op.predicate);
  out_->emplace_back(
      Call{Helper::sum,
           {function_.sizes(sizes), function_.view(tile, op.type.shape, true), view, counts}});
  function_.note(origins_[id], sizes[1] < 8 ? Path::ordered_sum : Path::row_sums);
  define(id, make_read(function_, tile, function_.position(op.type.shape)));
}

void Lowering::scan(ValueId id) {
  const ir::Op& op = kernel_[id];
  const ir::Shape& shape = op.type.shape;
  const ir::Axes sizes = ir::reduction_axes(shape, op.immediate);
  const Expr terms = input(op, 0), position = function_.position(shape);
  Interval range = terms->range * Interval{1, sizes[1]};
  const bool saturates = op.events() != 0 && !range.within(any_code);
  if (saturates || !range.within({})) range = saturates ? any_code : Interval{};

  // The helper works in place.
  const MemoryId tile = function_.new_tile(op.lanes(), range);
  append_nest(function_, shape, {function_.store(tile, position, terms)}, *out_);
  const Expr counts = saturates ? any_lane(op.predicate) : graph_.truth(false);
  out_->emplace_back(Call{Helper::scan,
                          {function_.sizes(sizes), function_.view(tile, shape, /*is_written=*/true),
                           graph_.truth(saturates), counts}});
  function_.note(origins_[id], Path::scan);
  define(id, make_read(function_, tile, position));
}

void Lowering::dot(ValueId id) {
  const ir::Op& op = kernel_[id];
  const ir::Shape& shape = op.type.shape;
  const ir::Axes mnk{shape[0], shape[1], shape_of(op.inputs[0])[1]};
  std::array<View, 3> views;
  for (int at = 0; at < 3; ++at) views[at] = view_of(input(op, at), shape_of(op.inputs[at]));

  Call::Operand live = std::monostate();
  Expr counts = graph_.truth(true);
  if (op.predicate != ir::no_value && shape_of(op.predicate).broadcasts_to(shape)) {
    const Expr marks = graph_.select(predicate(op), graph_.constant(-1), graph_.constant(0));
    live = function_.view(spill(function_, marks, shape, *out_), shape);
  } else {
    counts = any_lane(op.predicate);
  }
  const MemoryId tile = function_.new_tile(op.lanes(), any_code);
  // Only the helpers that shuffle pack their operands.
  const std::int64_t packed =
      function_.target.has(shuffles) ? builtins::DotWorkspace{mnk[0], mnk[2]}.bytes : 0;
  out_->emplace_back(
      Call{Helper::dot,
           {function_.sizes(mnk), function_.view(tile, shape, /*is_written=*/true), views[0],
            views[1], views[2], live, counts, function_.workspace(packed)}});
  function_.note(origins_[id], Path::dot);
  define(id, make_read(function_, tile, function_.position(shape)));
}

View Lowering::view_of(Expr value, const ir::Shape& shape) {
  if (const std::optional<View> view = analysis::view_in_place(function_, value)) return *view;
  return spilled(value, shape);
}

Expr Lowering::any_lane(ValueId predicate) {
  if (predicate == ir::no_value) return graph_.truth(true);
  const Expr mask = values_[predicate];
  const analysis::LiveBox box = analysis::live_box(graph_, conjuncts(mask), shape_of(predicate));
  if (box.rest.empty()) return box.is_nonempty(graph_);
  return from_stored(reduce(Op::max, to_stored(mask), shape_of(predicate), {}), true);
}

}  // namespace sfjit::passes
