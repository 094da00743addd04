#include "interp/interpreter.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "interp/arithmetic.hpp"
#include "ir/lifetimes.hpp"
#include "sfjit/number.hpp"

namespace sfjit::interp {
namespace {

using ir::Op;
using ir::OpClass;
using ir::Opcode;
using ir::Shape;
using ir::ValueId;
using Lanes = std::vector<std::int64_t>;

std::int64_t along(const sf::Dim3& dimensions, std::int64_t axis) {
  return std::array{dimensions.x, dimensions.y, dimensions.z}[axis];
}

class Interpreter {
 public:
  Interpreter(const ir::Kernel& kernel, const ir::Invocation& invocation, const Observer& observer)
      : kernel_(kernel),
        invocation_(invocation),
        observer_(observer),
        deaths_(ir::deaths(kernel)),
        values_(kernel.ops.size()),
        yielded_(kernel.ops.size()) {}

  ir::Outcome run() {
    const sf::Dim3& grid = invocation_.grid;
    for (std::int64_t index = 0; index < invocation_.programs() && !stopped(); ++index) {
      program_ = {index % grid.x, index / grid.x % grid.y, index / grid.x / grid.y};
      shared_.clear();
      for (const ir::SharedTile& tile : kernel_.shared) shared_.emplace_back(tile.size);
      ++outcome_.counters.programs;
      run_ops(0, kernel_.size());
    }
    return outcome_;
  }

 private:
  bool stopped() {
    if (invocation_.cancellation && invocation_.cancellation->requested())
      outcome_.cancelled = true;
    return outcome_.trap || outcome_.cancelled;
  }

  void run_ops(ValueId first, ValueId stop) {
    for (ValueId id = first; id < stop && !stopped(); ++id) {
      if (kernel_[id].opcode == Opcode::loop) {
        id = run_loop(id);
      } else {
        values_[id] = execute(id, kernel_[id]);
      }
      for (const ValueId dead : deaths_[id]) values_[dead] = Lanes();
    }
  }

  /// Returns the loop's `end`.
  ValueId run_loop(ValueId loop) {
    const std::vector<ValueId> carries = kernel_.carries(loop);
    const ValueId body = carries.empty() ? loop + 1 : carries.back() + 1;
    ValueId end = body;
    while (kernel_[end].opcode != Opcode::end || kernel_[end].inputs[0] != loop) ++end;

    run_ops(loop + 1, body);
    const std::int64_t upper = input(kernel_[loop], 1)[0];
    for (std::int64_t index = input(kernel_[loop], 0)[0]; index < upper && !stopped(); ++index) {
      values_[loop] = {index};
      run_ops(body, end);
      for (const ValueId carry : carries) values_[carry] = std::move(yielded_[carry]);
    }
    return end;
  }

  Lanes execute(ValueId id, const Op& op) {
    if (op.is(OpClass::elementwise)) return elementwise(id, op);
    if (op.is(OpClass::access)) return access(id, op);
    if (op.opcode == Opcode::cumsum) return scan(id, op);
    if (op.is(OpClass::reduction)) return reduce(id, op);
    Lanes result(op.lanes());
    switch (op.opcode) {
      case Opcode::constant: return {op.immediate};
      case Opcode::parameter: return {invocation_.arguments[op.immediate].value};
      case Opcode::program_id: return {along(program_, op.immediate)};
      case Opcode::num_programs: return {along(invocation_.grid, op.immediate)};
      case Opcode::arange:
        for (std::size_t lane = 0; lane < result.size(); ++lane) {
          result[lane] = static_cast<std::int64_t>(op.immediate + lane);
        }
        return result;
      case Opcode::broadcast: return spread(op.inputs[0], op.type.shape);
      case Opcode::transpose:
        for (std::int64_t lane = 0, rows = op.type.shape[0], columns = op.type.shape[1];
             lane < op.lanes(); ++lane) {
          result[lane] = input(op, 0)[lane % columns * rows + lane / columns];
        }
        return result;
      case Opcode::dot: return dot(id, op);
      case Opcode::barrier: ++outcome_.counters.barriers; return {};
      case Opcode::yield: yielded_[op.inputs[0]] = input(op, 1); return {};
      default: return input(op, 0);  // reshape, carry and result
    }
  }

  const Lanes& input(const Op& op, int at) const { return values_[op.inputs[at]]; }

  /// A value broadcast to a shape. No value at all is true everywhere.
  Lanes spread(ValueId id, const Shape& shape) const {
    Lanes result(shape.lanes(), 1);
    if (id == ir::no_value) return result;
    const ir::Axes strides = kernel_[id].type.shape.strides();
    auto lane = result.begin();
    for (std::int64_t i = 0; i < shape.padded()[0]; ++i) {
      for (std::int64_t j = 0; j < shape.padded()[1]; ++j) {
        for (std::int64_t k = 0; k < shape.padded()[2]; ++k) {
          *lane++ = values_[id][i * strides[0] + j * strides[1] + k * strides[2]];
        }
      }
    }
    return result;
  }

  std::array<Lanes, 3> spread_operands(const Op& op) const {
    const Shape& shape = op.type.shape;
    return {spread(op.inputs[0], shape), spread(op.inputs[1], shape), spread(op.inputs[2], shape)};
  }

  /// Which outputs count their events.
  Lanes live_outputs(const Op& op) const {
    const bool by_lane = op.predicate == ir::no_value ||
                         (!op.is(OpClass::reduction) &&
                          kernel_[op.predicate].type.shape.broadcasts_to(op.type.shape));
    if (by_lane) return spread(op.predicate, op.type.shape);
    Lanes live(op.lanes(), std::ranges::max(values_[op.predicate]));
    return live;
  }

  void report(ValueId id, std::int64_t lane, std::int64_t result, unsigned events) {
    for (const sf::Event event : sf::all_events) {
      if (events & ir::bit_of(event)) ++(outcome_.counters.*counter_of(event).member);
    }
    if (observer_) observer_({id, lane, result});
  }

  Lanes trap(ValueId id, std::int64_t offset) {
    outcome_.trap = ir::Trap{id, program_, offset};
    return {};
  }

  Lanes elementwise(ValueId id, const Op& op) {
    const auto [a, b, c] = spread_operands(op);
    if (op.is_division() && std::ranges::count(b, 0) > 0) return trap(id, 0);
    const Lanes live = live_outputs(op);
    Lanes result(op.lanes());
    for (std::int64_t lane = 0; lane < std::ssize(result); ++lane) {
      unsigned events = 0;
      result[lane] = evaluate(op.opcode, op.type.dtype, a[lane], b[lane], c[lane], events);
      if (live[lane]) report(id, lane, result[lane], events);
    }
    outcome_.counters.lane_ops += result.size();
    return result;
  }

  std::int64_t read(const Op& load, std::int64_t offset) const {
    if (load.opcode == Opcode::table_load) return (*kernel_.tables[load.immediate])[offset];
    if (load.is_shared()) return shared_[load.immediate][offset];
    return read_element(kernel_.element_of(load), invocation_.arguments[load.immediate].data,
                        offset);
  }

  void write(const Op& store, std::int64_t offset, std::int64_t value) {
    if (store.is_shared()) return void(shared_[store.immediate][offset] = value);
    write_element(kernel_.element_of(store), invocation_.arguments[store.immediate].data, offset,
                  value);
  }

  Lanes access(ValueId id, const Op& op) {
    auto [offsets, mask, data] = spread_operands(op);
    const Lanes live = live_outputs(op);
    const std::int64_t size = ir::memory_size(kernel_, op, invocation_);
    for (std::int64_t lane = 0; lane < std::ssize(data); ++lane) {
      mask[lane] &= live[lane];
      const bool outside = offsets[lane] < 0 || offsets[lane] >= size;
      if (mask[lane] && outside) return trap(id, offsets[lane]);
    }
    // A store of an int is clamped to its type, and so is the -32768 that a load of sf16 may find.
    const Interval range = value_range(kernel_.element_of(op));
    for (std::int64_t lane = 0; lane < std::ssize(data); ++lane) {
      if (!mask[lane]) continue;
      const std::int64_t given = op.is_store() ? data[lane] : read(op, offsets[lane]);
      data[lane] = static_cast<std::int64_t>(std::clamp<Wide>(given, range.low, range.high));
      if (op.is_store()) write(op, offsets[lane], data[lane]);
      const bool saturates = op.is_store() && data[lane] != given;
      report(id, lane, data[lane], saturates ? ir::saturated : 0);
    }
    outcome_.counters.lane_ops += data.size();
    if (op.opcode == Opcode::load) ++outcome_.counters.loads;
    if (op.opcode == Opcode::store) ++outcome_.counters.stores;
    return std::move(data);
  }

  Lanes reduce(ValueId id, const Op& op) {
    const auto [outer, length, inner] =
        ir::reduction_axes(kernel_[op.inputs[0]].type.shape, op.immediate);
    const Opcode step = ir::step_of(op.opcode);
    const bool finds_index = op.opcode == Opcode::argmax || op.opcode == Opcode::argmin;
    const Lanes live = live_outputs(op);
    Lanes result(outer * inner);
    for (std::int64_t lane = 0; lane < std::ssize(result); ++lane) {
      const std::int64_t* first = &input(op, 0)[lane / inner * length * inner + lane % inner];
      std::int64_t value = op.opcode == Opcode::sum ? 0 : *first;
      unsigned events = 0;
      for (std::int64_t k = 0; k < length; ++k)
        value = evaluate(step, op.type.dtype, value, first[k * inner], 0, events);
      result[lane] = finds_index ? 0 : value;
      while (finds_index && first[result[lane] * inner] != value) ++result[lane];
      if (live[lane]) report(id, lane, result[lane], events);
    }
    outcome_.counters.lane_ops += input(op, 0).size();
    return result;
  }

  Lanes scan(ValueId id, const Op& op) {
    const auto [outer, length, inner] = ir::reduction_axes(op.type.shape, op.immediate);
    const Lanes &terms = input(op, 0), live = live_outputs(op);
    Lanes result(terms.size());
    for (std::int64_t lane = 0; lane < std::ssize(result); ++lane) {
      const std::int64_t before = lane / inner % length == 0 ? 0 : result[lane - inner];
      unsigned events = 0;
      result[lane] = evaluate(Opcode::add, op.type.dtype, before, terms[lane], 0, events);
      if (live[lane]) report(id, lane, result[lane], events);
    }
    outcome_.counters.lane_ops += terms.size();
    return result;
  }

  Lanes dot(ValueId id, const Op& op) {
    const Lanes &a = input(op, 0), &b = input(op, 1), live = live_outputs(op);
    const std::int64_t depth = kernel_[op.inputs[0]].type.shape[1], columns = op.type.shape[1];
    Lanes result = spread(op.inputs[2], op.type.shape);
    for (std::int64_t lane = 0; lane < std::ssize(result); ++lane) {
      const std::int64_t row = lane / columns, column = lane % columns;
      unsigned events = 0;
      for (std::int64_t k = 0; k < depth; ++k) {
        result[lane] = evaluate(Opcode::fma, op.type.dtype, a[row * depth + k],
                                b[k * columns + column], result[lane], events);
      }
      if (live[lane]) report(id, lane, result[lane], events);
    }
    outcome_.counters.macs += result.size() * depth;
    return result;
  }

  const ir::Kernel& kernel_;
  const ir::Invocation& invocation_;
  const Observer& observer_;
  const std::vector<std::vector<ValueId>> deaths_;
  std::vector<Lanes> values_, yielded_;
  std::vector<Lanes> shared_;
  sf::Dim3 program_;
  ir::Outcome outcome_;
};

}  // namespace

ir::Outcome run(const ir::Kernel& kernel, const ir::Invocation& invocation,
                const Observer& observer) {
  return Interpreter(kernel, invocation, observer).run();
}

}  // namespace sfjit::interp
