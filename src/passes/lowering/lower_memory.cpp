// Loads and stores in the loop IR.
#include "analysis/affine.hpp"
#include "analysis/footprint.hpp"
#include "passes/lowering/lowering.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using ir::ValueId;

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

bool is_in_bounds(const Function& function, const Check& check) {
  return check.offset->range.within({0, function.memories[check.memory].size->range.low - 1});
}

/// The helper does not repay its call for a few lanes, nor for a table that fits in registers. It
/// overlaps the waits for memory, and so gains nothing on a processor that runs in order.
bool is_inline_lookup(const Function& function, const Check& check) {
  constexpr std::int64_t few_lanes = 64, few_entries = 128;
  if (!function.target.has(out_of_order))
    return analysis::reaches_whole_table(check) || is_in_bounds(function, check);
  return analysis::reaches_whole_table(check) &&
         (check.shape.lanes() <= few_lanes || check.offset->range.width() < few_entries);
}

}  // namespace

void Lowering::access(ValueId id) {
  const ir::Op& op = kernel_[id];
  const MemoryId memory = memory_of(op);
  if (op.is_store()) flush_reads(id, memory);
  if (op.opcode == ir::Opcode::store) function_.stored.insert(memory);
  const Expr offset = analysis::without_remainders(graph_, input(op, 0));
  const Check check{{memory, offset, graph_.both(input(op, 1), predicate(op)), origins_[id]},
                    op.type.shape,
                    fault_op(id)};
  const Expr data = input(op, 2);
  if (check.mask->is(0)) return op.is_load() ? define(id, data) : void();

  if (op.is_store()) return store(check, data, kernel_.element_of(op));

  const Expr size = function_.memories[memory].size;
  if (op.opcode == ir::Opcode::table_load && offset->constant() &&
      Interval{0, size->immediate - 1}.contains(offset->immediate)) {
    const std::int64_t entry = (*kernel_.tables[op.immediate])[offset->immediate];
    return define(id, graph_.select(check.mask, graph_.constant(entry), data));
  }

  const auto as_loaded = [&](Expr found) {
    if (op.is_on_buffer() && kernel_.facts)
      found =
          graph_.bounded(found, kernel_.facts->arguments[op.immediate].elements.hull(data->range));
    // Borrowed memory may hold -32768.
    return op.type.dtype == ir::DType::sf16 ? graph_.max(found, -sf::max_code) : found;
  };
  // Dead lanes look up element 0, so that the helper needs no mask.
  const Expr has_element =
      graph_.either(graph_.truth(check.mask->is(1)), graph_.lt(graph_.constant(0), size));
  if (is_lookup(offset, check.shape) && !is_inline_lookup(function_, check) &&
      function_.can_assume(has_element)) {
    function_.assume(has_element);
    return define(id, graph_.select(check.mask, as_loaded(look_up(check)), data));
  }
  out_->emplace_back(check);
  define(id, as_loaded(make_read(function_, check, data)));
}

MemoryId Lowering::memory_of(const ir::Op& access) const {
  return (access.is_on_buffer() ? buffers_
          : access.is_shared()  ? shared_
                                : tables_)[access.immediate];
}

void Lowering::store(const Check& access, Expr value, ElementType element) {
  const Interval range = value_range(element);
  Expr held = element == ElementType::sf16
                  ? value
                  : graph_.clamp(value, static_cast<std::int64_t>(range.low),
                                 static_cast<std::int64_t>(range.high));
  Block body;
  if (held != value)
    body.emplace_back(Count{ir::saturated, graph_.make(Op::ne, held, value), access.mask});
  // The checked version keeps a tile across the check, which takes less room once it is clamped.
  const auto is_in_tile = [&](Expr read) {
    return function_.memories[access_of(read).memory].is_tile();
  };
  if (function_.version == Version::checked && held != value &&
      std::ranges::any_of(reads_under({&value, 1}), is_in_tile))
    held = materialize(held, access.shape, std::exchange(body, {}));
  body.emplace_back(Store{access, held});
  out_->emplace_back(access);
  append_nest(function_, access.shape, std::move(body), *out_);
}

Expr Lowering::look_up(const Check& access) {
  const Memory memory = function_.memories[access.memory];
  const Interval& reach = access.offset->range;
  const bool is_safe = is_in_bounds(function_, access) && reach.high <= UINT16_MAX;
  // Offsets that need no check count from the middle of a large table, and so fit 16 bits.
  const std::int64_t middle =
      is_safe ? static_cast<std::int64_t>(std::max<Wide>(reach.high - INT16_MAX, 0)) : 0;
  const Expr offsets = is_safe ? graph_.sub(access.offset, middle)
                               : graph_.select(access.mask, access.offset, graph_.constant(0));
  const ir::Shape shape = own_shape(offsets, access.shape);
  const View indices = spilled(offsets, shape);

  // The helpers copy elements as they are, so the tile has the memory's type.
  const MemoryId tile = function_.new_tile(shape.lanes(), memory.range);
  const View whole = function_.view(access.memory, {}),
             found = function_.view(tile, shape, /*is_written=*/true);
  const Expr count = graph_.constant(shape.lanes());
  out_->emplace_back(
      is_safe ? Call{Helper::look_up,
                     {whole, memory.size, graph_.constant(middle), count, indices, found}}
              : Call{Helper::gather, {access.op, whole, memory.size, count, indices, found}});
  function_.note(access.origin, is_safe ? Path::table_lookup : Path::lookup);
  return make_read(function_, tile, function_.position(shape));
}

View Lowering::spilled(Expr value, const ir::Shape& shape) {
  const ir::Shape own = own_shape(value, shape);
  return function_.view(spill(function_, value, own, *out_), own);
}

}  // namespace sfjit::passes
