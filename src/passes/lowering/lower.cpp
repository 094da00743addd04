// Turns SF IR into the loop IR. Each value becomes a function of its lanes. An op on data gets a
// nest and a tile of its own, and later passes take away what is not needed.
//
// Safe because statements keep the order of the ops, and each runs to its end before the next. Two
// kinds of value get no nest, and are computed wherever they are used: one that depends on indices
// and scalars alone, which is pure; and a load with a few cheap ops on it, which is copied to a
// tile before any store that could change it. An access is checked at its own place in either case.
#include "analysis/affine.hpp"
#include "analysis/counters.hpp"
#include "analysis/interval.hpp"
#include "ir/lifetimes.hpp"
#include "passes/lowering/lowering.hpp"
#include "sfjit/number.hpp"
#include "support/wrapping.hpp"

namespace sfjit::passes {

using namespace loops;
using ir::OpClass;
using ir::Opcode;
using ir::ValueId;

namespace {

/// An op on a load, or a few on a row and a column whose result fills a whole tile.
bool is_cheaper_than_a_tile(Expr value, bool has_events) {
  const std::vector<Expr> nodes = nodes_under({&value, 1}, by_read);
  const bool is_outer = std::ranges::none_of(nodes, [&](Expr node) {
    return node->op == Op::read && (node->varies & by_lane) == (value->varies & by_lane);
  });
  return nodes.size() <= (is_outer ? 8 : has_events ? 0 : 3);
}

}  // namespace

Lowering::Lowering(const ir::Kernel& original, const Rerolled& rerolled, Function& function)
    : kernel_(rerolled.kernel),
      origins_(rerolled.origins),
      fault_ops_(rerolled.fault_ops),
      own_tables_(rerolled.own_tables),
      function_(function),
      graph_(function.graph),
      parameters_(assumed_parameters(kernel_, function.version)),
      intervals_(analysis::static_intervals(kernel_, parameters_)),
      last_uses_(ir::last_uses(kernel_)),
      accumulators_(analysis::accumulators(kernel_)),
      accumulations_(kernel_),
      costs_(analysis::region_costs(original)),
      out_(&function.body),
      values_(kernel_.ops.size()) {}

void Lowering::run() {
  out_->emplace_back(Charge{costs_.at(ir::no_value), graph_.constant(1)});
  declare_memories();
  for (ValueId id = 0; id < kernel_.size(); ++id) id = lower_op(id);
}

void Lowering::declare_memories() {
  const auto declare = [&](const Memory& memory) {
    function_.memories.push_back(memory);
    return static_cast<MemoryId>(function_.memories.size() - 1);
  };
  for (std::int64_t at = 0; at < std::ssize(kernel_.parameters); ++at) {
    const ir::ParameterKind kind = kernel_.parameters[at].kind;
    const ir::ArgumentFacts* const facts = kernel_.facts ? &kernel_.facts->arguments[at] : nullptr;
    buffers_.push_back(-1);
    if (kind == ir::ParameterKind::buffer) {
      const Interval sizes = facts ? facts->value : Interval{0, limits::buffer_elements};
      const Expr size = sizes.is_point() ? graph_.constant(static_cast<std::int64_t>(sizes.low))
                                         : graph_.input(Op::argument, at, sizes);
      const ElementType type = kernel_.parameters[at].element;
      const Element element = element_for(value_range(type));
      // A memory's range decides its type. Each load gets a bound that is tighter than that.
      Interval range = range_of(element).meet(facts ? facts->elements : Interval());
      if (element_for(range) != element) range = range_of(element);
      buffers_[at] = declare(
          {Memory::Kind::buffer, element, size, range, false, at, type, facts && facts->is_alone});
      if (facts) function_.memories.back().contents = facts->contents;
    } else if (kind == ir::ParameterKind::integer && !facts && parameters_[at] != Interval{}) {
      function_.argument_assumptions.push_back(
          graph_.within(graph_.input(Op::argument, at, {}), parameters_[at]));
    }
  }
  for (const auto& table : kernel_.tables) {
    tables_.push_back(
        declare({Memory::Kind::table, element_for(table->range()), graph_.constant(table->size()),
                 table->range(), false, std::ssize(tables_)}));
    function_.memories.back().contents = table;
    function_.memories.back().is_in_code = std::ssize(tables_) > own_tables_;
  }
  for (const auto& [size, type] : kernel_.shared) {
    shared_.push_back(declare({Memory::Kind::shared, element_for(value_range(type)),
                               graph_.constant(size), value_range(type)}));
    const Store clear =
        function_.store(shared_.back(), function_.position({size}), graph_.constant(0));
    append_nest(function_, {size}, {clear}, *out_);
  }
}

ValueId Lowering::lower_op(ValueId id) {
  const ir::Op& op = kernel_[id];
  if (values_[id]) return id;  // it was taken out of its loop
  switch (op.info().op_class) {
    case OpClass::source: values_[id] = source(op); break;
    case OpClass::shape:
      if (op.opcode == Opcode::broadcast) {
        define(id, input(op, 0));
      } else if (const auto targets = ir::moved_axes(kernel_, op)) {
        define(id, moved(op, input(op, 0), *targets));
      } else {
        define(id, reshaped(input(op, 0), shape_of(op.inputs[0]), op.type.shape));
      }
      break;
    case OpClass::elementwise: elementwise(id); break;
    case OpClass::reduction: op.opcode == Opcode::cumsum ? scan(id) : reduction(id); break;
    case OpClass::dot: op.events() != 0 ? dot(id) : int_dot(id); break;
    case OpClass::access: access(id); break;
    case OpClass::control:
      if (op.opcode == Opcode::loop) return loop(id);
      if (op.opcode == Opcode::result) define(id, input(op, 0));
  }
  return id;
}

Expr Lowering::source(const ir::Op& op) {
  switch (op.opcode) {
    case Opcode::constant:
      return graph_.constant(op.immediate, op.type.dtype == ir::DType::boolean ? boolean : Type{});
    case Opcode::parameter:
      return graph_.input(Op::argument, op.immediate, parameters_[op.immediate]);
    case Opcode::program_id: return function_.program(op.immediate);
    case Opcode::num_programs: return graph_.input(Op::grid, op.immediate, {1, limits::grid_axis});
    default: return graph_.add(graph_.lane(2, op.lanes()), op.immediate);
  }
}

Expr Lowering::moved(const ir::Op& op, Expr value, const std::array<int, 3>& targets) {
  const std::array<Expr, 3> from = function_.lanes(shape_of(op.inputs[0])),
                            to = function_.lanes(op.type.shape);
  Rewriter rename(graph_, by_lane);
  for (int axis = 0; axis < limits::rank; ++axis) rename.replace(from[axis], to[targets[axis]]);
  return rename(value);
}

Expr Lowering::reshaped(Expr value, const ir::Shape& from, const ir::Shape& to) {
  const std::array<Expr, 3> lanes = function_.lanes(from);
  const ir::Axes strides = from.strides();
  const Expr last = lanes[std::ranges::find(strides, 1) - strides.begin()];
  bool follows_position = true;
  for (int axis = 0; axis < limits::rank; ++axis) {
    follows_position = follows_position &&
                       (strides[axis] <= 1 ||
                        analysis::depend_on_sum({&value, 1}, lanes[axis], strides[axis], last));
  }
  if (!follows_position && (value->varies & by_read) != 0) {
    value = materialize(value, from);
    follows_position = true;
  }
  const Expr position = function_.position(to);
  Rewriter rename(graph_, by_lane);
  for (int axis = 0; axis < limits::rank; ++axis) {
    if (strides[axis] == 0) continue;
    if (follows_position) {
      rename.replace(lanes[axis], lanes[axis] == last ? position : graph_.constant(0));
      continue;
    }
    const Expr steps = analysis::divide_terms(graph_, Op::floordiv, position, strides[axis]);
    rename.replace(lanes[axis],
                   analysis::divide_terms(graph_, Op::mod, steps, from.padded()[axis]));
  }
  return rename(value);
}

void Lowering::elementwise(ValueId id) {
  const ir::Op& op = kernel_[id];
  if (op.is_division()) check_divisor(id);
  std::array<Expr, 3> operands{};
  std::ranges::transform(op.operands(), operands.begin(), [&](ValueId at) { return values_[at]; });
  auto [value, counts] = lower_lane(graph_, op, operands, predicate(op));
  value->inherit_origin(origins_[id]);

  // A mask keeps its parts, so that those which limit indices can still be read.
  const bool is_term =
      (value->varies & by_fold) != 0 || (counts.empty() && accumulations_.feeds_sums(id));
  const bool stays_lazy = is_term || is_cheaper_than_a_tile(value, !counts.empty()) ||
                          (value->varies & by_read) == 0 || op.opcode == Opcode::to_code ||
                          (op.opcode == Opcode::bit_and && value->is_bool());
  if (stays_lazy) {
    append_nest(function_, op.type.shape, std::move(counts), *out_);
    define(id, value);
  } else {
    values_[id] = materialize(value, op.type.shape, std::move(counts));
  }
}

void Lowering::check_divisor(ValueId id) {
  const ValueId divisor = kernel_[id].inputs[1];
  Expr is_zero = graph_.equals(values_[divisor], 0);
  if (const Expr is_legal = graph_.invert(is_zero); function_.can_assume(is_legal))
    return function_.assume(is_legal);
  if ((is_zero->varies & (by_lane | by_read)) != 0)
    is_zero = from_stored(reduce(Op::max, to_stored(is_zero), shape_of(divisor), {}), true);
  const Call trap{Helper::trap, {fault_op(id), graph_.constant(0)}};
  out_->emplace_back(If{is_zero, {trap}, {}, /*is_rare=*/true});
}

void Lowering::define(ValueId id, Expr value) {
  if ((value->varies & by_fold) != 0 && !stays_folded(id, value)) {
    value = contract(value, shape_of(id));
    if (!is_cheaper_than_a_tile(value, false)) value = materialize(value, shape_of(id));
  }
  // A larger value would cost too much to compute again at each use, or to compile as one term.
  const bool is_term = (value->varies & by_fold) != 0 || accumulations_.feeds_sums(id);
  const std::size_t most_nodes = is_term ? 400 : 48;
  const auto nodes = [](Expr root) { return nodes_under({&root, 1}, by_lane | by_read); };
  const auto is_large = [&](Expr root) { return nodes(root).size() > most_nodes; };
  if (is_large(value) && !value->is_bool() && !is_term)
    value = analysis::decompose(graph_, value, by_lane | by_read).sum(graph_);
  if (is_large(value)) value = materialize(value, shape_of(id));
  if (kernel_[id].lanes() == 1 && !is_term) value = pin_reads(function_, value, *out_);
  values_[id] = value;

  const auto reads_memory = [&](Expr node) {
    return node->op == Op::read && function_.memories[access_of(node).memory].is_writable();
  };
  if (std::ranges::any_of(nodes(value), reads_memory)) unread_.push_back(id);
}

Expr Lowering::materialize(Expr value, const ir::Shape& shape, Block first) {
  const Expr stored = to_stored(contract(value, shape)), position = function_.position(shape);
  const MemoryId tile = function_.new_tile(shape.lanes(), stored->range);
  first.emplace_back(function_.store(tile, position, stored));
  append_nest(function_, shape, std::move(first), *out_);
  return from_stored(make_read(function_, tile, position), value->is_bool());
}

void Lowering::flush_reads(ValueId now, std::optional<MemoryId> stored) {
  const auto is_overwritten = [&](Expr node) {
    if (node->op != Op::read) return false;
    const MemoryId memory = access_of(node).memory;
    return stored ? function_.may_alias(memory, *stored) : function_.memories[memory].is_writable();
  };
  std::erase_if(unread_, [&](ValueId id) {
    if (last_uses_[id] < now) return true;
    if (std::ranges::none_of(nodes_under({&values_[id], 1}, by_read), is_overwritten)) return false;
    values_[id] = materialize(values_[id], shape_of(id));
    return true;
  });
}

Expr Lowering::to_stored(Expr value) {
  return value->is_bool() ? graph_.select(value, graph_.constant(1), graph_.constant(0)) : value;
}

Expr Lowering::from_stored(Expr stored, bool is_bool) {
  return is_bool ? graph_.make(Op::ne, stored, 0) : stored;
}

void lower(const ir::Kernel& original, const Rerolled& rerolled, Function& function) {
  for (const ValueId op : rerolled.repeated) function.note(op, Path::rerolled);
  for (int axis = 0; original.facts && axis < limits::rank; ++axis)
    function.largest_grid[axis] = static_cast<std::int64_t>(original.facts->grid[axis].high);
  Lowering(original, rerolled, function).run();
}

}  // namespace sfjit::passes
