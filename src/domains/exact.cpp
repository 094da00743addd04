#include "domains/exact.hpp"

namespace sfjit::domains {

Exact::Lane Exact::source(ir::ValueId id) const {
  const ir::Op& op = kernel_[id];
  return op.opcode == ir::Opcode::constant ? op.immediate : launch_.arguments[op.immediate].value;
}

void Exact::start_program(std::int64_t index) {
  program_ = index;
  shared_.clear();
  for (const ir::SharedTile& tile : kernel_.shared) shared_.emplace_back(tile.size);
}

void Exact::raise_fault(ir::ValueId id, std::int64_t offset) {
  if (!std::exchange(has_stopped_, true))
    trap_ = ir::Trap{id, program_at(launch_.grid, program_), offset};
}

Exact::Lane Exact::load(Lane offset, Lane other) {
  if (!output_.tally) return other;
  const ir::Op& op = *output_.op;
  const Lane element = op.is_on_buffer()
                           ? loaded_element(kernel_.parameters[op.immediate].element,
                                            launch_.arguments[op.immediate].data, offset)
                       : op.is_shared() ? shared_[op.immediate][offset]
                                        : (*kernel_.tables[op.immediate])[offset];
  return note({element, element, 0}, {});
}

Exact::Lane Exact::store(Lane offset, Lane value) {
  if (!output_.tally) return value;
  const ir::Op& op = *output_.op;
  const ElementType type = kernel_.element_of(op);
  const Interval range = value_range(type);
  const auto element = static_cast<Lane>(std::clamp<Wide>(value, range.low, range.high));
  if (op.is_shared()) {
    shared_[op.immediate][offset] = element;
  } else {
    write_element(type, launch_.arguments[op.immediate].data, offset, element);
  }
  return note({value, element, element != value ? ir::saturated : 0U}, {offset, 1, value});
}

void Exact::count_events(Lane result) {
  for (unsigned rest = output_.events; rest != 0; rest &= rest - 1) {
    Occurrence& occurrence = output_.tally->events[rest & -rest];
    if (occurrence.count++ == 0)
      occurrence = {1, ++first_occurrences_, program_, output_.lane, first_offender_, result};
  }
  has_stopped_ |= (output_.events & fatal_) != 0;
}

Exact run_exactly(const ir::Kernel& kernel, const ir::Invocation& launch, std::int64_t programs,
                  unsigned fatal) {
  Exact exact(kernel, launch, fatal);
  Walker(kernel, launch, exact).run(0, programs);
  return exact;
}

}  // namespace sfjit::domains
