// sf.fori_loop in the loop IR. A carry becomes a formula of the index if each trip adds the same to
// it, a fold if it only accumulates, and otherwise a scalar carry or a tile.
#include "loops/reads.hpp"
#include "passes/lowering/lowering.hpp"

namespace sfjit::passes {

using namespace loops;
using ir::Opcode;
using ir::ValueId;

// Carries all change in one basic block, where LLVM's time is quadratic. The rest stay in memory.
constexpr std::size_t most_scalar_carries = 64;

ValueId Lowering::loop(ValueId head) {
  const ir::Op& op = kernel_[head];
  ValueId end = head;
  bool stores = false;
  for (; kernel_[end].opcode != Opcode::end || kernel_[end].inputs[0] != head; ++end)
    stores = stores || kernel_[end].is_store();
  if (stores) flush_reads(head, std::nullopt);
  lower_invariants(head, end);

  Loop loop{.begin = input(op, 0), .end = input(op, 1), .origin = origins_[head]};
  loop.index = graph_.new_index(
      {loop.begin->range.low, std::max(loop.begin->range.low, loop.end->range.high - 1)});
  const Expr trips = graph_.select(graph_.lt(loop.begin, loop.end),
                                   graph_.sub(loop.end, loop.begin), graph_.constant(0));
  if (loop.origin != ir::no_value) out_->emplace_back(Charge{costs_.at(loop.origin), trips});

  // Steps are found before any value of the body is known, which is what makes them invariant.
  const std::vector<ValueId> carries = kernel_.carries(head);
  std::map<ValueId, Expr> finals;
  std::map<ValueId, std::optional<Expr>> steps;
  for (const ValueId carry : carries) steps[carry] = induction_step(carry);
  values_[head] = loop.index;

  const auto first_tile = static_cast<MemoryId>(function_.memories.size());
  std::map<ValueId, MemoryId> tiles;
  std::map<ValueId, Expr> scalars;
  for (const ValueId carry : carries) {
    const Expr initial = input(kernel_[carry], 0);
    const ir::Shape& shape = shape_of(carry);
    const Interval range = initial->is_bool() ? Interval{0, 1} : intervals_[carry];
    if (const std::optional<Expr> step = steps[carry]) {
      const Expr done = graph_.sub(loop.index, loop.begin);
      values_[carry] = graph_.add(initial, graph_.mul(done, *step));
      finals[carry] = graph_.add(initial, graph_.mul(trips, *step));
      function_.note(loop.origin, Path::induction);
    } else if (shape.lanes() == 1 && scalars.size() < most_scalar_carries) {
      scalars[carry] = values_[carry] = graph_.new_variable(initial->type, range);
      finals[carry] = graph_.new_variable(initial->type, range);
    } else {
      const MemoryId tile = tiles[carry] = function_.new_tile(shape.lanes(), range);
      function_.memories[tile].holds_codes = kernel_[carry].type.dtype == ir::DType::sf16;
      finals[carry] =
          from_stored(make_read(function_, tile, function_.position(shape)), initial->is_bool());
    }
  }

  Block* const outside = std::exchange(out_, &loop.body);
  for (const auto& [carry, tile] : tiles) define(carry, finals[carry]);
  const auto settled = [&](Expr value, const ir::Shape& shape) {
    value = contract(value, shape);
    return shape.lanes() == 1 ? pin_reads(function_, value, *out_) : value;
  };
  std::map<ValueId, Expr> staged;
  for (ValueId id = head + 1; id < end; ++id) {
    if (kernel_[id].opcode != Opcode::yield) {
      id = lower_op(id);
      continue;
    }
    const ValueId carry = kernel_[id].inputs[0];
    if (steps[carry]) continue;
    const Expr next = input(kernel_[id], 1);
    if (const Expr total = fold_loop(loop, carry, values_[carry], next, first_tile)) {
      finals[carry] = total;
      continue;
    }
    const ir::Shape& shape = shape_of(carry);
    out_ = outside;
    const Expr initial = settled(input(kernel_[carry], 0), shape);
    if (tiles.contains(carry))
      append_nest(function_, shape,
                  {function_.store(tiles[carry], function_.position(shape), to_stored(initial))},
                  *out_);
    out_ = &loop.body;
    if (scalars.contains(carry)) {
      loop.carries.push_back({scalars[carry], initial, settled(next, shape), finals[carry]});
    } else {
      // Yields take effect together, so each goes through a tile of its own first.
      staged[carry] = materialize(to_stored(next), shape);
    }
  }
  for (const auto& [carry, next] : staged) {
    const ir::Shape& shape = shape_of(carry);
    append_nest(function_, shape, {function_.store(tiles[carry], function_.position(shape), next)},
                *out_);
  }
  out_ = outside;

  // With the inner loops' charges outside it, a loop that has become a fold may be left empty.
  std::erase_if(loop.body, [&](const Statement& statement) {
    const Charge* const charge = statement.as<Charge>();
    if (!charge || !charge->times->is_invariant()) return false;
    out_->emplace_back(Charge{charge->each, graph_.mul(charge->times, trips)});
    return true;
  });
  out_->emplace_back(std::move(loop));
  for (const auto& [carry, value] : finals) values_[carry] = value;
  return end;
}

/// Lowers, ahead of a loop, those of its ops that are pure and the same on every trip.
void Lowering::lower_invariants(ValueId head, ValueId end) {
  const auto is_ready = [&](ValueId id) {
    return values_[id] && (values_[id]->varies & by_read) == 0;
  };
  for (ValueId id = head + 1; id < end; ++id) {
    const ir::Op& op = kernel_[id];
    const bool is_pure = op.is(ir::OpClass::source) || op.is(ir::OpClass::shape) ||
                         (op.is(ir::OpClass::elementwise) && op.events() == 0 && !op.is_division());
    if (is_pure && std::ranges::all_of(op.operands(), is_ready) &&
        (op.predicate == ir::no_value || values_[op.predicate]))
      lower_op(id);
  }
}

std::optional<Expr> Lowering::induction_step(ValueId carry) {
  const auto found = accumulators_.find(carry);
  if (found == accumulators_.end()) return std::nullopt;
  Expr step = graph_.constant(0);
  for (const analysis::Addend& addend : found->second) {
    if (!values_[addend.value]) return std::nullopt;
    step = graph_.make(addend.subtracted ? Op::sub : Op::add, step, values_[addend.value]);
  }
  const bool is_pure = ((step->varies | input(kernel_[carry], 0)->varies) & by_read) == 0;
  return is_pure ? std::optional(step) : std::nullopt;
}

}  // namespace sfjit::passes
