// The builder's loops.
#include <algorithm>

#include "files/text.hpp"
#include "sfjit/errors.hpp"
#include "trace/builder.hpp"

namespace sfjit::trace {

using ir::DType;
using ir::no_value;
using ir::Opcode;
using ir::ValueId;

void refuse_outer_state(const Place& place, std::string_view state) {
  fail(place,
       "the body of this sf.fori_loop reads {} from outside and replaces it. The body is traced "
       "once, so the next trip would not see that. Carry it instead: pass it in 'init', and return "
       "its new value from the body",
       state);
}

Term Builder::carried(const Item& item) const {
  const auto* address = std::get_if<Address>(&item);
  if (!address) return std::get<Term>(item);
  if (address->space != Space::buffer)
    fail(place_,
         "a loop's carry holds values and pointers; its body sees a tile or a table without it");
  return address->offset.value_or(literal(0));
}

void Builder::check_same_buffer(const Item& first, const Item& next) const {
  const auto describe = [&](const Item& item) -> std::string {
    const auto* address = std::get_if<Address>(&item);
    if (address && address->trace != recording_.serial_)
      fail(place_, "this memory does not belong to the kernel that is being traced");
    return address ? fmt::format("a pointer into '{}'", kernel_.parameters[address->memory].name)
                   : "a value";
  };
  if (describe(first) != describe(next)) {
    fail(place_,
         "a loop's carry keeps its kind and buffer: it starts as {} and the body returns {}",
         describe(first), describe(next));
  }
}

ValueId Builder::carry_start(const Term& initial) {
  const ValueId id = operand(initial, common_type({&initial, 1}));
  if (recording_.predicate() == no_value) return id;
  const ir::Shape own = kernel_[id].type.shape, lanes = kernel_[recording_.predicate()].type.shape;
  const auto shape = ir::broadcast(own, lanes);
  if (!shape) {
    fail(place_, "a loop's carry of shape {} cannot broadcast with the predicate's shape {}",
         to_string(own), to_string(lanes));
  }
  return broadcast(id, *shape).id;
}

void Builder::yield(const Term& carry, const Term& next) {
  const ir::Type start = type_of(carry), end = type_of(next);
  if (start != end) {
    fail(place_, "a loop's carry keeps its type and shape: it starts as {} and the body returns {}",
         to_string(start), to_string(end));
  }
  append({.opcode = Opcode::yield, .inputs = {carry.id, next.id, no_value}});
}

std::vector<Item> Builder::loop(const Term& lower, const Term& upper, const LoopBody& body,
                                const std::vector<Item>& initial) {
  const auto control = [&](Opcode opcode, ValueId a, ValueId b = no_value) {
    return append({.opcode = opcode, .inputs = {a, b, no_value}});
  };
  const auto as_items = [&](const std::vector<Term>& terms) {
    std::vector<Item> items = initial;
    for (std::size_t at = 0; at < items.size(); ++at) {
      auto* const address = std::get_if<Address>(&items[at]);
      (address ? address->offset.emplace() : std::get<Term>(items[at])) = terms[at];
    }
    return items;
  };
  const ValueId first_op = kernel_.size();
  const ValueId from = operand(lower, DType::integer), to = operand(upper, DType::integer);
  std::vector<ValueId> starts;
  starts.reserve(initial.size());
  for (const Item& item : initial) starts.push_back(carry_start(carried(item)));

  const Term index = control(Opcode::loop, from, to);
  std::vector<Term> carries;
  carries.reserve(starts.size());
  for (const ValueId start : starts) carries.push_back(control(Opcode::carry, start));

  ++recording_.loop_depth_;
  const std::vector<Item> returned = body(index, as_items(carries));
  --recording_.loop_depth_;
  if (returned.size() != carries.size()) {
    fail(place_, "the loop carries {}, but its body returns {}", counted(carries.size(), "value"),
         returned.size());
  }
  std::vector<Term> next;
  for (std::size_t at = 0; at < returned.size(); ++at) {
    next.push_back(carried(returned[at]));
    check_same_buffer(initial[at], returned[at]);
    const ir::Type type = type_of(carries[at]);
    if (!is_traced(next[at])) next[at] = broadcast(operand(next[at], type.dtype), type.shape);
  }
  for (std::size_t at = 0; at < next.size(); ++at) yield(carries[at], next[at]);
  control(Opcode::end, index.id);
  std::fill(recording_.expired_.begin() + index.id, recording_.expired_.end(), true);

  for (Term& carry : carries) carry = control(Opcode::result, carry.id);
  recording_.last_loop_ = first_op;
  return as_items(carries);
}

bool Builder::retraces_alike(const Term& lower, const Term& upper, const LoopBody& body,
                             const std::vector<Item>& initial) {
  const Recording::Rehearsal rehearsal(recording_);
  try {
    loop(lower, upper, body, initial);
  } catch (const sf::CompileError&) {
    return false;  // as for a value that the first trip left behind
  }
  return rehearsal.repeats_loop();
}

}  // namespace sfjit::trace
