// Walks the IR once, and gives each value the cheapest form that holds it.
#include <algorithm>
#include <utility>

#include "analysis/lanes.hpp"
#include "emit/scalar_c.hpp"
#include "emit/vector/access_planner.hpp"
#include "emit/vector/affine_rules.hpp"
#include "emit/vector/fuser.hpp"

namespace sfjit::emit {
namespace {

using ir::Op;
using ir::OpClass;
using ir::Opcode;
using ir::ValueId;

/// Whether the low bits of the result follow from the low bits of the operands alone.
bool is_modular(Opcode opcode) {
  constexpr std::array opcodes{Opcode::add,     Opcode::sub,    Opcode::mul,     Opcode::neg,
                               Opcode::bit_and, Opcode::bit_or, Opcode::bit_xor, Opcode::bit_not,
                               Opcode::shl,     Opcode::where};
  return std::ranges::count(opcodes, opcode) > 0;
}

class Planner {
 public:
  Planner(const ir::Kernel& kernel, Plan& plan)
      : kernel_(kernel),
        plan_(plan),
        scalars_(plan.scalars),
        fuser_(kernel, plan),
        accesses_(kernel, plan, fuser_),
        stepped_(analysis::stepped_carries(kernel)) {}

  void run() {
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      fuser_.current = id;
      if (op.is(OpClass::control)) {
        control(id, op);
      } else if (op.is_store()) {
        accesses_.store(id);
      } else {
        define(id, lower(id, op));
      }
    }
    fuser_.close_all();
  }

 private:
  /// A value of one lane is always a scalar, which loop bounds and carries rely on.
  void define(ValueId id, const Form& form) {
    fuser_.define(id, form);
    if (kernel_[id].lanes() == 1 && !fuser_.scalar(id))
      fuser_.define(id, Affine{fuser_.read(fuser_.view(id))});
  }

  Scalar scalar(ValueId id) const {
    const auto value = fuser_.scalar(id);
    if (!value) throw sf::InternalError("a value of one lane is no scalar");
    return *value;
  }

  Form lower(ValueId id, const Op& op) {
    switch (op.info().op_class) {
      case OpClass::source: return source(op);
      case OpClass::shape: return reshaped(op);
      case OpClass::elementwise: return elementwise(id, op);
      case OpClass::reduction: return reduction(id, op);
      case OpClass::dot: return dot(op);
      default: return accesses_.load(id);
    }
  }

  Affine source(const Op& op) {
    if (op.opcode == Opcode::parameter)
      return {scalars_.fixed(fmt::format("arguments[{}].value", op.immediate))};
    if (op.opcode == Opcode::program_id)
      return {scalars_.expression(fmt::format("cx->program[{}]", op.immediate))};
    return {op.immediate, dense_strides(op.type.shape.padded())};
  }

  Form reshaped(const Op& op) {
    const ValueId input = op.inputs[0];
    const Form& form = fuser_.form(input);
    const bool same_axes = op.opcode == Opcode::reshape &&
                           op.type.shape.padded() == kernel_[input].type.shape.padded();
    if (op.opcode == Opcode::broadcast || same_axes) return form;
    const bool in_register = std::holds_alternative<Register>(form);
    if (auto result = restrided(kernel_, op, in_register ? fuser_.view(input) : form, scalars_))
      return std::move(*result);
    View dense = fuser_.dense_view(input);
    dense.strides = dense_strides(op.type.shape.padded());
    return dense;
  }

  Form elementwise(ValueId id, const Op& op) {
    if (auto form = symbolic_result(kernel_, op, fuser_, scalars_)) {
      const auto* affine = std::get_if<Affine>(&*form);
      fuser_.note(!affine ? Path::corner_mask : affine->is_uniform() ? Path::scalar : Path::affine);
      return std::move(*form);
    }
    const auto is_scalar = [&](ValueId operand) { return fuser_.scalar(operand).has_value(); };
    if (std::ranges::all_of(op.operands(), is_scalar) &&
        (op.events() == 0 || is_scalar(op.predicate))) {
      return Affine{on_scalars(id, op)};
    }
    const Scalar second = fuser_.scalar(op.inputs[1]).value_or(0);
    if (op.is_division() && (!second.is_constant() || second.offset <= 0))
      return general_division(id, op);
    return fused(id, op, second.offset);
  }

  Scalar on_scalars(ValueId id, const Op& op) {
    fuser_.note(Path::scalar);
    std::vector<Scalar> operands{scalar(op.inputs[0]), scalar(op.inputs[1]), scalar(op.inputs[2])};
    const std::string pattern = scalar_pattern(op.opcode, op.type.scalar);
    if (op.is_division()) {
      plan_.steps.emplace_back(
          Rarely{scalars_.equal(operands[1], 0), {{"sf_trap", {Scalar(id), Scalar(0)}, true}}});
    }
    if (op.events() == 0) return scalars_.expression(pattern, std::move(operands));
    operands.push_back(scalars_.mul(scalar(op.predicate), op.lanes()));
    const Scalar result = scalars_.variable();
    plan_.steps.emplace_back(Assign{result, pattern, std::move(operands)});
    return result;
  }

  Form fused(ValueId id, const Op& op, std::int64_t constant) {
    // Events count in every lane of the op's shape. Without them, lanes that repeat are skipped.
    Axes sizes = op.events() != 0 ? op.type.shape.padded() : Axes{1, 1, 1};
    for (const ValueId operand : op.operands())
      sizes = larger(sizes, fuser_.varying_sizes(operand));
    const int loop = fuser_.open(sizes);

    Node::Operation operation{op.opcode, {-1, -1, -1}, fuser_.bytes(id), constant, op.events()};
    for (std::size_t at = 0; at < op.operands().size(); ++at) {
      operation.inputs[at] = fuser_.node(loop, op.inputs[at]);
      if (!is_modular(op.opcode))
        operation.work_bytes = std::max(operation.work_bytes, fuser_.bytes(op.inputs[at]));
    }
    if (op.events() != 0 && fuser_.scalar(op.predicate) != 1) {
      operation.live = fuser_.node(loop, op.predicate);
      const auto region = fuser_.region(op.predicate);
      operation.all_live =
          region && !region->negated
              ? covers_all(scalars_, *region, kernel_[op.predicate].type.shape.padded())
              : 0;
    }
    const bool narrow = op.type.scalar == ir::Scalar::integer && operation.work_bytes < 8;
    fuser_.note(op.is_division() ? Path::constant_division
                : narrow         ? Path::narrow_ints
                                 : Path::fused,
                loop);
    return Register{loop, fuser_.add(loop, {op.type.scalar, fuser_.bytes(id), operation})};
  }

  Form general_division(ValueId id, const Op& op) {
    fuser_.note(Path::general_division);
    const Axes sizes =
        larger(fuser_.varying_sizes(op.inputs[0]), fuser_.varying_sizes(op.inputs[1]));
    const View a = fuser_.view(op.inputs[0]), b = fuser_.view(op.inputs[1]);
    const View result = fuser_.new_tile(sizes, fuser_.bytes(id));
    plan_.steps.emplace_back(Call{
        "sf_divide", {Scalar(id), Scalar(op.opcode == Opcode::mod), sizes, result, a, b}, true});
    return result;
  }

  Form reduction(ValueId id, const Op& op) {
    fuser_.note(Path::reduction);
    const ir::Shape& shape = kernel_[op.inputs[0]].type.shape;
    Axes sizes = shape.padded();
    int axis = limits::rank - shape.rank() + static_cast<int>(op.immediate);
    View input;
    if (op.immediate != ir::all_axes) {
      input = fuser_.view(op.inputs[0]);
    } else if (axis = inner_axis(sizes); sizes[axis] == shape.lanes()) {
      input = fuser_.view(op.inputs[0]);
    } else {
      input = fuser_.dense_view(op.inputs[0]);
      sizes = {1, 1, shape.lanes()};
      input.strides = dense_strides(sizes);
      axis = 2;
    }
    // The helper reduces the last axis.
    std::rotate(sizes.begin() + axis, sizes.begin() + axis + 1, sizes.end());
    std::rotate(input.strides.begin() + axis, input.strides.begin() + axis + 1,
                input.strides.end());

    View result = fuser_.new_tile(op.type.shape.padded(), fuser_.bytes(id));
    if (op.events() != 0) {
      const Scalar live = fuser_.mask(op.predicate, ir::no_value).descriptor;
      plan_.steps.emplace_back(
          Call{"sf_sum_codes", {scalars_.expression("cx"), sizes, result.pointer, input, live}});
      return result;
    }
    const char* kind = op.opcode == Opcode::sum   ? "SF_SUM"
                       : op.opcode == Opcode::max ? "SF_MAX"
                                                  : "SF_MIN";
    plan_.steps.emplace_back(Call{"sf_reduce", {scalars_.expression(kind), sizes, result, input}});
    result.raw = input.raw;
    return result;
  }

  Form dot(const Op& op) {
    fuser_.note(Path::dot);
    const Axes sizes{op.type.shape[0], op.type.shape[1], kernel_[op.inputs[0]].type.shape[1]};
    const View a = fuser_.view(op.inputs[0]), b = fuser_.view(op.inputs[1]),
               start = fuser_.view(op.inputs[2]);
    const Scalar live = fuser_.mask(op.predicate, ir::no_value).descriptor;
    const bool by_lane = op.predicate != ir::no_value &&
                         kernel_[op.predicate].type.shape.broadcasts_to(op.type.shape);
    const View result = fuser_.new_tile(op.type.shape.padded(), 2);
    const std::int64_t width = plan_.vector_lanes;
    // In codes, as runtime/helpers/dot.cpp lays it out: for b, for a, for each row and each output.
    const std::int64_t workspace =
        (5 * width + 1) * sizes[2] + 3 * (sizes[0] * sizes[2] + width) + 2 * sizes[0] + op.lanes();
    plan_.steps.emplace_back(Call{"sf_dot",
                                  {scalars_.expression("cx"), sizes, result.pointer, a, b, start,
                                   live, Scalar(by_lane), scalars_.tile(workspace, 2)}});
    return result;
  }

  void control(ValueId id, const Op& op) {
    switch (op.opcode) {
      case Opcode::loop: return begin_trips(id, op);
      case Opcode::yield: return yield(op.inputs[0], op.inputs[1]);
      case Opcode::result: return fuser_.define(id, fuser_.form(op.inputs[0]));
      case Opcode::end:
        fuser_.leave_body();
        plan_.steps.emplace_back(std::exchange(ending_, {}));
        return;
      default: return;
    }
  }

  void begin_trips(ValueId id, const Op& op) {
    BeginTrips begin{id, scalars_.variable(), scalar(op.inputs[0]), scalar(op.inputs[1]), {}};
    fuser_.define(id, Affine{begin.index});
    for (const ValueId carry : kernel_.carries(id)) {
      // A constant may stand between the loop and its carry.
      if (const ValueId start = kernel_[carry].inputs[0]; start > id)
        define(start, source(kernel_[start]));
      fuser_.current = carry;
      fuser_.define(carry, start_carry(carry, begin.starts));
    }
    fuser_.enter_body();
    plan_.steps.emplace_back(std::move(begin));
  }

  /// A carried tile has two blocks of scratch, which swap roles after each trip.
  Form start_carry(ValueId carry, std::vector<Move>& starts) {
    const Op& op = kernel_[carry];
    const auto* start = std::get_if<Affine>(&fuser_.form(op.inputs[0]));
    if (start && (op.lanes() == 1 || stepped_.contains(carry))) {
      fuser_.note(op.lanes() == 1 ? Path::scalar_carry : Path::affine_carry);
      starts.push_back({scalars_.variable(), start->base});
      return Affine{starts.back().variable, start->strides};
    }
    fuser_.note(Path::tile_carry);
    const Axes& sizes = op.type.shape.padded();
    View current = fuser_.new_tile(sizes, fuser_.bytes(carry)),
         next = fuser_.new_tile(sizes, current.bytes);
    fuser_.write(op.inputs[0], current, sizes);
    const std::vector blocks{current.pointer, next.pointer};
    for (View* view : {&current, &next}) {
      starts.push_back({scalars_.pointer_variable(blocks), view->pointer});
      view->pointer = starts.back().variable;
    }
    next_tiles_[carry] = next;
    return current;
  }

  void yield(ValueId carry, ValueId value) {
    if (const auto* affine = std::get_if<Affine>(&fuser_.form(carry))) {
      return ending_.moves.push_back({affine->base, std::get<Affine>(fuser_.form(value)).base});
    }
    const Scalar current = std::get<View>(fuser_.form(carry)).pointer;
    const View& next = next_tiles_.at(carry);
    fuser_.write(value, next, kernel_[carry].type.shape.padded());
    ending_.moves.insert(ending_.moves.end(), {{current, next.pointer}, {next.pointer, current}});
  }

  const ir::Kernel& kernel_;
  Plan& plan_;
  Scalars& scalars_;
  Fuser fuser_;
  AccessPlanner accesses_;
  std::map<ValueId, std::vector<analysis::Step>> stepped_;
  std::map<ValueId, View> next_tiles_;
  EndTrips ending_;
};

}  // namespace

Plan plan(const ir::Kernel& kernel, int vector_lanes) {
  Plan result{vector_lanes};
  Planner(kernel, result).run();
  return result;
}

}  // namespace sfjit::emit
