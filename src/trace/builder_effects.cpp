// The builder's memory accesses and predicates.
#include <algorithm>

#include "ir/verifier.hpp"
#include "trace/builder.hpp"

namespace sfjit::trace {

using ir::DType;
using ir::no_value;
using ir::Opcode;
using ir::ValueId;

namespace {

Opcode load_of(Space space) {
  constexpr std::array loads{Opcode::load, Opcode::shared_load, Opcode::table_load};
  return loads[static_cast<std::size_t>(space)];
}

}  // namespace

void refuse_jump(const Place& place, std::string_view jump) {
  fail(place,
       "this '{}' would skip code for every lane, since a predicate masks ops and not control "
       "flow. {}",
       jump.substr(0, jump.find(' ')),
       jump == "break"
           ? "Keep a mask of the lanes that go on, as in 'going = going & ~mask', and put the "
             "loop's body under 'with sf.predicate(going):'"
       : jump == "return VALUE"
           ? "Compute both results, and choose between them: 'return sf.where(mask, a, b)'"
           : "Put the code that follows under the opposite mask: 'with sf.predicate(~mask):'");
}

Address Builder::buffer_parameter(std::string name, ElementType element) {
  kernel_.parameters.push_back({std::move(name), ir::ParameterKind::buffer, element});
  const auto index = static_cast<std::int32_t>(kernel_.parameters.size() - 1);
  return {recording_.serial_, index, Space::buffer, {}};
}

Address Builder::shared(const sf::Shape& shape, ElementType element) {
  if (recording_.loop_depth_ > 0) fail(place_, "sf.shared cannot be declared inside a loop's body");
  recording_.shared_shapes_.push_back(checked_shape(shape));
  kernel_.shared.push_back({recording_.shared_shapes_.back().lanes(), element});
  ir::check_shared_memory(kernel_, place_);
  const auto index = static_cast<std::int32_t>(kernel_.shared.size() - 1);
  return {recording_.serial_, index, Space::shared, {}};
}

Address Builder::table(const TableLiteral& constants) {
  const auto [known, is_first_use] = recording_.tables_by_identity_.try_emplace(constants.entries);
  if (is_first_use) {
    const auto [equal, is_new] = recording_.tables_by_value_.try_emplace(
        *constants.entries, static_cast<std::int32_t>(kernel_.tables.size()));
    if (is_new) kernel_.tables.push_back(constants.entries);
    known->second = equal->second;
    std::ranges::for_each(constants.events, recording_.on_literal_);
  }
  return {recording_.serial_, known->second, Space::table, {}};
}

Term Builder::look_up(const TableLiteral& results, const Term& value) {
  if (is_traced(value) && type_of(value).dtype != DType::sf16) {
    fail(place_, "a tabulated function takes sf16, not {}; index an sf.table with an int",
         to_string(type_of(value)));
  }
  const Address base = table(results);
  const Term code = apply(Opcode::to_code, {value});
  return load(advance(base, apply(Opcode::add, {code, literal(sf::max_code)})));
}

void Builder::check_offset(const Term& offset) const {
  if (common_type({&offset, 1}) == DType::integer) return;
  fail(place_, "an offset must be int, not {}",
       is_traced(offset) ? to_string(type_of(offset)) : to_string(offset.literal));
}

Address Builder::advance(Address pointer, const Term& offset) {
  check_offset(offset);
  pointer.offset = pointer.offset ? index_arithmetic(Opcode::add, *pointer.offset, offset) : offset;
  return pointer;
}

Address Builder::pointer(const Item& item) const {
  const auto* address = std::get_if<Address>(&item);
  if (!address) {
    fail(place_, "expected a pointer, such as x + offsets, not {}",
         is_traced(std::get<Term>(item)) ? "a traced value" : "a number");
  }
  if (address->space != Space::buffer) {
    fail(place_, "a {} is no pointer: index it as t[k], and mask it with sf.predicate",
         address->space == Space::shared ? "shared tile" : "table");
  }
  return *address;
}

Address Builder::pointer_arithmetic(Opcode opcode, const Item& a, const Item& b) {
  const bool is_left = std::holds_alternative<Address>(a);
  const Address base = pointer(is_left ? a : b);
  const auto* offset = std::get_if<Term>(is_left ? &b : &a);
  if (!offset || (opcode != Opcode::add && (opcode != Opcode::sub || !is_left))) {
    fail(place_,
         "{} cannot take {}; add an offset to a pointer, or read it with p[offset] or sf.load",
         ir::info(opcode).spelling, offset ? "a pointer here" : "two pointers");
  }
  if (opcode == Opcode::add) return advance(base, *offset);
  check_offset(*offset);
  return advance(base, is_traced(*offset) ? apply(Opcode::neg, {*offset})
                                          : index_arithmetic(Opcode::sub, literal(0), *offset));
}

Address Builder::element(const Address& base, std::span<const Term> indices) {
  if (indices.size() == 1) return advance(base, indices[0]);
  if (base.space != Space::shared || base.trace != recording_.serial_) {
    fail(place_, "a {} takes one offset, not {}; write p[row * columns + column]",
         base.space == Space::table ? "table" : "pointer", indices.size());
  }
  const ir::Shape shape = recording_.shared_shapes_[base.memory];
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

ElementType Builder::element_type(const Address& address) const {
  if (address.trace != recording_.serial_)
    fail(place_, "this memory does not belong to the kernel that is being traced");
  return kernel_.element_of({.opcode = load_of(address.space), .immediate = address.memory});
}

Term Builder::access(const Address& address, bool is_store, const Term& mask, const Term& data) {
  const ElementType element = element_type(address);
  if (is_store && address.space == Space::table)
    fail(place_, "a table cannot be stored to; sf.shared gives memory that can");
  const Opcode opcode = !is_store                        ? load_of(address.space)
                        : address.space == Space::shared ? Opcode::shared_store
                                                         : Opcode::store;
  ir::Op op =
      build(opcode, std::array{address.offset.value_or(Term{}), mask, data}, ir::dtype_of(element));
  op.immediate = address.memory;
  return append(op);
}

Term Builder::load(const Address& address, const Term& mask, const Term& other) {
  return access(address, false, mask, other);
}

void Builder::store(const Address& address, const Term& value, const Term& mask) {
  access(address, true, mask, value);
}

void Builder::retract(const Term& load) {
  if (resolve(load) != kernel_.size() - 1 || !kernel_.ops.back().is_load()) return;
  kernel_.ops.pop_back();
  recording_.expired_.pop_back();
  --recording_.listed_ops_;
}

void Builder::barrier() { append({.opcode = Opcode::barrier}); }

bool Builder::enter_predicate(const Term& mask) {
  ValueId id = mask_operand(mask);
  if (kernel_[id].type.dtype != DType::boolean) {
    fail(place_, "a predicate must be bool, not {}", to_string(kernel_[id].type));
  }
  if (recording_.predicate() != no_value) {
    id = append({.opcode = Opcode::bit_and, .inputs = {recording_.predicate(), id, no_value}}).id;
  }
  recording_.enter_predicate(id, place_);
  return !is_traced(mask) && integer_value(mask.literal) != 0;
}

}  // namespace sfjit::trace
