// Accesses, reductions and dots in the loop IR.
#include "analysis/affine.hpp"
#include "analysis/live_box.hpp"
#include "passes/lowering.hpp"
#include "runtime/builtins/abi.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using ir::Opcode;
using ir::ValueId;

constexpr Interval any_code = Interval::up_to(sf::max_code);

/// The shape without the axes along which a value does not change.
ir::Shape own_shape(Expr value, const ir::Shape& shape) {
  ir::Axes sizes = shape.padded();
  for (int axis = 0; axis < limits::rank; ++axis) {
    if ((value->varies & by_axis(axis)) == 0) sizes[axis] = 1;
  }
  return ir::Shape(sizes);
}

/// Whether an offset depends on data that changes along a row.
bool is_lookup(Expr offset, const ir::Shape& shape) {
  const ir::Axes strides = shape.strides();
  const auto last = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
  return shape.lanes() > 1 &&
         std::ranges::any_of(nodes_under({&offset, 1}, by_read), [&](Expr node) {
           return node->op == Op::read && (node->varies & by_axis(last)) != 0;
         });
}

}  // namespace

void Lowering::access(ValueId id) {
  const ir::Op& op = kernel_[id];
  const MemoryId memory = (op.is_shared() ? shared_ : buffers_)[op.immediate];
  if (op.is_store()) flush_reads(id, memory);
  const Expr offset = analysis::without_remainders(graph_, input(op, 0));
  const Check check{{memory, offset, graph_.both(input(op, 1), predicate(op)), origins_[id]},
                    op.type.shape,
                    fault_op(id)};
  const Expr data = input(op, 2);
  if (check.mask->is(0)) return op.is_load() ? define(id, data) : void();

  // Dead lanes look up element 0, so that the helper needs no mask.
  const Expr has_element =
      graph_.either(graph_.truth(check.mask->is(1)),
                    graph_.lt(graph_.constant(0), function_.memories[memory].size));
  if (op.is_load() && is_lookup(check.offset, check.shape) && function_.can_assume(has_element)) {
    function_.assume(has_element);
    return define(id, look_up(check, data));
  }
  out_->emplace_back(check);
  if (op.is_store()) return append_nest(function_, check.shape, {Store{check, data}}, *out_);
  // Borrowed memory may hold -32768.
  define(id, graph_.max(make_read(function_, check, data), -sf::max_code));
}

Expr Lowering::look_up(const Check& access, Expr other) {
  const Memory memory = function_.memories[access.memory];
  const Expr offsets = graph_.select(access.mask, access.offset, graph_.constant(0));
  const ir::Shape shape = own_shape(offsets, access.shape);
  const View from = function_.view(spill(function_, offsets, shape, *out_), shape);
  const MemoryId tile = function_.new_tile(shape.lanes(), memory.range);
  out_->emplace_back(Call{
      Helper::gather,
      {access.op, function_.view(access.memory, {}), memory.size, graph_.constant(shape.lanes()),
       from, function_.view(tile, shape, /*is_written=*/true)}});
  function_.note(access.origin, Path::lookup);
  const Expr found =
      graph_.max(make_read(function_, tile, function_.position(shape)), -sf::max_code);
  return graph_.select(access.mask, found, other);
}

void Lowering::reduction(ValueId id) {
  const ir::Op& op = kernel_[id];
  const ir::Shape& shape = shape_of(op.inputs[0]);
  if (shape.lanes() == op.lanes()) {
    const ir::Op reshape{Opcode::reshape, op.type, op.inputs};
    return define(id, moved(op, input(op, 0), *ir::moved_axes(kernel_, reshape)));
  }
  // Only a sum that can saturate has an order.
  const Interval partial_sums = input(op, 0)->range * Interval{0, shape.lanes() / op.lanes()};
  if (op.events() != 0 && !partial_sums.within(any_code)) return ordered_sum(id);

  ir::Axes kept{1, 1, 1};
  if (op.immediate != ir::all_axes) {
    kept = shape.padded();
    kept[limits::rank - shape.rank() + op.immediate] = 1;
  }
  const Op combine = op.opcode == Opcode::sum   ? Op::add
                     : op.opcode == Opcode::max ? Op::max
                                                : Op::min;
  const Expr reduced = reduce(combine, input(op, 0), shape, ir::Shape(kept), origins_[id]);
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
  out_->emplace_back(Call{
      Helper::dot,
      {function_.sizes(mnk), function_.view(tile, shape, /*is_written=*/true), views[0], views[1],
       views[2], live, counts, function_.workspace(builtins::DotWorkspace{mnk[0], mnk[2]}.bytes)}});
  function_.note(origins_[id], Path::dot);
  define(id, make_read(function_, tile, function_.position(shape)));
}

View Lowering::view_of(Expr value, const ir::Shape& shape) {
  if (const std::optional<View> view = analysis::view_in_place(function_, value)) return *view;
  const ir::Shape own = own_shape(value, shape);
  return function_.view(spill(function_, value, own, *out_), own);
}

Expr Lowering::any_lane(ValueId predicate) {
  if (predicate == ir::no_value) return graph_.truth(true);
  const Expr mask = values_[predicate];
  const analysis::LiveBox box = analysis::live_box(graph_, conjuncts(mask), shape_of(predicate));
  if (box.rest.empty()) return box.is_nonempty(graph_);
  return from_stored(reduce(Op::max, to_stored(mask), shape_of(predicate), {}), true);
}

}  // namespace sfjit::passes
