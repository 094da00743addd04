// The tracer's memory accesses, predicates and loops.
#include <algorithm>

#include "ir/verifier.hpp"
#include "text/text.hpp"
#include "trace/tracer.hpp"

namespace sfjit::trace {

using ir::DType;
using ir::no_value;
using ir::Opcode;
using ir::ValueId;

Address Tracer::buffer_parameter(std::string name) {
  kernel_.parameters.push_back({std::move(name), ir::ParameterKind::buffer});
  return {serial_, static_cast<std::int32_t>(kernel_.parameters.size() - 1), false, {}};
}

Address Tracer::shared(const sf::Shape& shape) {
  if (loop_depth_ > 0) fail(place_, "sf.shared cannot be declared inside a loop's body");
  shared_shapes_.push_back(checked_shape(shape));
  kernel_.shared.push_back(shared_shapes_.back().lanes());
  ir::check_shared_memory(kernel_, place_);
  return {serial_, static_cast<std::int32_t>(kernel_.shared.size() - 1), true, {}};
}

void Tracer::check_offset(const Term& offset) const {
  if (common_type({&offset, 1}) == DType::integer) return;
  fail(place_, "an offset must be int, not {}",
       is_traced(offset) ? to_string(type_of(offset)) : to_string(offset.literal));
}

Address Tracer::advance(Address pointer, const Term& offset) {
  check_offset(offset);
  pointer.offset = pointer.offset ? index_arithmetic(Opcode::add, *pointer.offset, offset) : offset;
  return pointer;
}

Address Tracer::retreat(const Address& pointer, const Term& offset) {
  check_offset(offset);
  return advance(pointer, is_traced(offset) ? apply(Opcode::neg, {offset})
                                            : index_arithmetic(Opcode::sub, literal(0), offset));
}

Address Tracer::element(const Address& base, std::span<const Term> indices) {
  if (indices.size() == 1) return advance(base, indices[0]);
  if (!base.shared || base.trace != serial_) {
    fail(place_, "a pointer takes one offset, not {}; write p[row * columns + column]",
         indices.size());
  }
  const ir::Shape shape = shared_shapes_[base.memory];
  if (indices.empty() || std::ssize(indices) != shape.rank()) {
    fail(place_, "a shared tile of shape {} takes one offset or one index for each axis, not {}",
         to_string(shape), indices.size());
  }
  for (const Term& index : indices) check_offset(index);
  Term flat = indices[0];
  for (int axis = 1; axis < shape.rank(); ++axis) {
    flat = index_arithmetic(Opcode::mul, flat, literal(shape[axis]));
    flat = index_arithmetic(Opcode::add, flat, indices[axis]);
  }
  return advance(base, flat);
}

Term Tracer::access(const Address& address, bool is_store, const Term& mask, const Term& data) {
  if (address.trace != serial_) {
    fail(place_, "this memory does not belong to the kernel that is being traced");
  }
  const Opcode opcode = address.shared ? (is_store ? Opcode::shared_store : Opcode::shared_load)
                                       : (is_store ? Opcode::store : Opcode::load);
  ir::Op op = build(opcode, std::array{address.offset.value_or(Term{}), mask, data});
  op.immediate = address.memory;
  return append(op);
}

Term Tracer::load(const Address& address, const Term& mask, const Term& other) {
  return access(address, false, mask, other);
}

void Tracer::store(const Address& address, const Term& value, const Term& mask) {
  access(address, true, mask, value);
}

void Tracer::retract(const Term& load) {
  if (resolve(load) != kernel_.size() - 1 || !kernel_.ops.back().is_load()) return;
  kernel_.ops.pop_back();
  expired_.pop_back();
  --listed_ops_;
}

void Tracer::barrier() { append({.opcode = Opcode::barrier}); }

void Tracer::enter_predicate(const Term& mask) {
  ValueId id = operand(mask, DType::boolean);
  if (kernel_[id].type.dtype != DType::boolean) {
    fail(place_, "a predicate must be bool, not {}", to_string(kernel_[id].type));
  }
  if (predicate() != no_value) {
    id = append({.opcode = Opcode::bit_and, .inputs = {predicate(), id, no_value}}).id;
  }
  predicates_.push_back(id);
}

void Tracer::leave_predicate() noexcept {
  if (!predicates_.empty()) predicates_.pop_back();
}

ValueId Tracer::carry_start(const Term& initial) {
  const ValueId id = operand(initial, common_type({&initial, 1}));
  if (predicate() == no_value) return id;
  const ir::Shape own = kernel_[id].type.shape, lanes = kernel_[predicate()].type.shape;
  const auto shape = ir::broadcast(own, lanes);
  if (!shape) {
    fail(place_, "a loop's carry of shape {} cannot broadcast with the predicate's shape {}",
         to_string(own), to_string(lanes));
  }
  return broadcast(id, *shape).id;
}

void Tracer::yield(const Term& carry, const Term& next) {
  const ir::Type start = type_of(carry), end = type_of(next);
  if (start != end) {
    fail(place_, "a loop's carry keeps its type and shape: it starts as {} and the body returns {}",
         to_string(start), to_string(end));
  }
  append({.opcode = Opcode::yield, .inputs = {carry.id, next.id, no_value}});
}

std::vector<Term> Tracer::loop(const Term& lower, const Term& upper, const LoopBody& body,
                               const std::vector<Term>& initial) {
  const Place place = place_;
  const auto control = [&](Opcode opcode, ValueId a, ValueId b = no_value) {
    return append({.opcode = opcode, .inputs = {a, b, no_value}});
  };
  const ValueId from = operand(lower, DType::integer), to = operand(upper, DType::integer);
  std::vector<ValueId> starts;
  starts.reserve(initial.size());
  for (const Term& term : initial) starts.push_back(carry_start(term));

  const Term index = control(Opcode::loop, from, to);
  std::vector<Term> carries;
  carries.reserve(starts.size());
  for (const ValueId start : starts) carries.push_back(control(Opcode::carry, start));

  ++loop_depth_;
  std::vector<Term> next = body(index, carries);
  --loop_depth_;
  place_ = place;
  if (next.size() != carries.size()) {
    fail(place_, "the loop carries {}, but its body returns {}", counted(carries.size(), "value"),
         next.size());
  }
  for (std::size_t at = 0; at < next.size(); ++at) {
    const ir::Type type = type_of(carries[at]);
    if (!is_traced(next[at])) next[at] = broadcast(operand(next[at], type.dtype), type.shape);
  }
  for (std::size_t at = 0; at < next.size(); ++at) yield(carries[at], next[at]);
  control(Opcode::end, index.id);
  std::fill(expired_.begin() + index.id, expired_.end(), true);

  for (Term& carry : carries) carry = control(Opcode::result, carry.id);
  return carries;
}

}  // namespace sfjit::trace
