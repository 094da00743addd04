#include "domains/slice.hpp"

#include <map>

#include "ir/regions.hpp"

namespace sfjit::domains {
namespace {

using ir::Opcode;
using ir::ValueId;

constexpr std::int64_t all = Section::all;

/// The lanes of an operand that these lanes of the op's result read, before it is broadcast.
Section read_by(const ir::Kernel& kernel, const ir::Op& op, std::size_t operand,
                const Section& lanes) {
  if (op.opcode == Opcode::dot && operand == 0) return {{all, lanes.indices[1], all}};
  if (op.opcode == Opcode::dot && operand == 1) return {{all, all, lanes.indices[2]}};
  if (op.is(ir::OpClass::reduction)) return {};
  if (op.opcode != Opcode::reshape && op.opcode != Opcode::transpose) return lanes;
  Section moved;
  if (const auto targets = moved_axes(kernel, op)) {
    for (int axis = 0; axis < limits::rank; ++axis)
      moved.indices[axis] = lanes.indices[(*targets)[axis]];
  }
  return moved;
}

class Slicer {
 public:
  Slicer(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments)
      : kernel_(kernel),
        arguments_(arguments),
        regions_(kernel, arguments),
        slice_(kernel.ops.size()),
        yielded_(kernel.ops.size()) {
    for (ValueId id = 0; id < kernel.size(); ++id) {
      const ir::Op& op = kernel[id];
      if (op.is_store()) stores_.emplace(memory_of(op), id);
      if (op.opcode == Opcode::yield) yielded_[op.inputs[0]] = op.inputs[1];
      if (op.opcode == Opcode::loop) need(id, {});
    }
  }

  Slice run(ValueId output, const Section& lanes) && {
    for (need(output, lanes); !pending_.empty();) {
      const ValueId id = pending_.back();
      pending_.pop_back();
      const ir::Op& op = kernel_[id];
      const Section wanted = *slice_[id];
      for (std::size_t at = 0; at < op.operands().size(); ++at)
        need(op.inputs[at], read_by(kernel_, op, at, wanted));
      if (op.predicate != ir::no_value) {
        const bool is_by_lane = op.is(ir::OpClass::elementwise) || op.is(ir::OpClass::access);
        need(op.predicate, is_by_lane ? wanted : Section());
      }
      if (op.opcode == Opcode::carry) need(yielded_[id], wanted);
      if (!op.is_load()) continue;
      while (const auto store = stores_.extract(memory_of(op))) need(store.mapped(), {});
    }
    return std::move(slice_);
  }

 private:
  using Memory = std::pair<ir::Immediate, std::int64_t>;

  Memory memory_of(const ir::Op& access) const {
    if (!access.is_on_buffer()) return {access.info().immediate, access.immediate};
    const ir::RawArgument& buffer = arguments_[access.immediate];
    return {ir::Immediate::buffer, has_elements(buffer) ? regions_.find(buffer.data).region : -1};
  }

  void need(ValueId id, Section lanes) {
    for (int axis = 0; axis < limits::rank; ++axis) {
      const bool is_broadcast = kernel_[id].type.shape.padded()[axis] == 1;
      if (is_broadcast || (slice_[id] && slice_[id]->indices[axis] != lanes.indices[axis]))
        lanes.indices[axis] = all;
    }
    if (std::exchange(slice_[id], lanes) != lanes) pending_.push_back(id);
  }

  const ir::Kernel& kernel_;
  const std::span<const ir::RawArgument> arguments_;
  const ir::Regions regions_;
  Slice slice_;
  std::vector<ValueId> yielded_, pending_;
  std::multimap<Memory, ValueId> stores_;  // that no load in the slice has needed yet
};

}  // namespace

Section Section::of_lane(const ir::Shape& shape, std::int64_t lane) {
  Section one;
  for (int axis = limits::rank - 1; axis >= 0; lane /= shape.padded()[axis--])
    one.indices[axis] = lane % shape.padded()[axis];
  return one;
}

bool Section::has(const ir::Shape& shape, std::int64_t lane) const {
  if (*this == Section()) return true;
  // Most lanes are not in it, and the last axis mostly tells.
  const std::int64_t columns = shape.padded().back();
  if (indices.back() != all && indices.back() != (lane < columns ? lane : lane % columns))
    return false;
  const auto matches = [](std::int64_t own, std::int64_t index) {
    return own == all || own == index;
  };
  return std::ranges::equal(indices, of_lane(shape, lane).indices, matches);
}

Slice slice_to(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments, ValueId output,
               const Section& lanes) {
  return Slicer(kernel, arguments).run(output, lanes);
}

}  // namespace sfjit::domains
