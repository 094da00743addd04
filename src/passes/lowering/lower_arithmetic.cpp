// Elementwise ops in the loop IR. docs/semantics.md gives the rules that these spell out.
#include "analysis/affine.hpp"
#include "passes/lowering/lowering.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using ir::Opcode;

class Lane {
 public:
  Lane(Graph& graph, Expr live) : graph_(graph), live_(live) {}

  LaneResult run(const ir::Op& op, const std::array<Expr, 3>& operands) {
    const auto& [a, b, c] = operands;
    const Expr value =
        op.events() != 0 ? with_events(op.opcode, a, b, c) : exact(op.opcode, a, b, c);
    return {value, std::move(counts_)};
  }

 private:
  Expr with_events(Opcode opcode, Expr a, Expr b, Expr c) {
    switch (opcode) {
      case Opcode::add: return add(a, b);
      case Opcode::sub:
        count(ir::saturated, graph_.make(Op::sub_saturates, a, b));
        return graph_.make(Op::saturating_sub, a, b);
      case Opcode::mul: return mul(a, b);
      case Opcode::fma: return add(mul(a, b), c);
      case Opcode::div: {
        const Expr by_zero = graph_.equals(b, 0), size = graph_.make(Op::abs, b);
        const Expr too_large = graph_.le(size, graph_.make(Op::abs, a));
        count(ir::div0, by_zero);
        count(ir::saturated, graph_.both(too_large, graph_.invert(by_zero)));
        return graph_.make(Op::code_div, a, b);
      }
      case Opcode::sqrt:
        count(ir::invalid, graph_.is_negative(a));
        return graph_.make(Op::code_sqrt, a);
      case Opcode::isqrt:
        count(ir::invalid, graph_.is_negative(a));
        return graph_.make(Op::int_sqrt, a);
      case Opcode::narrow: return from_code(rounded(a, b->immediate));
      default: return from_code(a);
    }
  }

  Expr from_code(Expr a) {
    const Expr code = graph_.clamp(a, -sf::max_code, sf::max_code);
    count(ir::saturated, graph_.make(Op::ne, code, a));
    return code;
  }

  /// `a / 2^shift`, to nearest with ties upward. The half is added first, unless that could wrap or
  /// would need wider lanes.
  Expr rounded(Expr a, std::int64_t shift) {
    if (shift == 0) return a;
    const std::int64_t half = std::int64_t{1} << (shift - 1);
    const Element lanes = std::max(Element::i32, element_for(a->range));
    if ((a->range + Interval::of(half)).within(range_of(lanes)))
      return graph_.make(Op::shr, graph_.add(a, half), shift);
    if (shift == 1) return graph_.sub(a, graph_.make(Op::shr, a, 1));
    return graph_.make(Op::shr, graph_.add(graph_.make(Op::shr, a, shift - 1), 1), 1);
  }

  Expr shift_left(Expr a, Expr count) {
    const Expr shifted = graph_.make(Op::shl_by, a, graph_.clamp(count, 0, 63));
    return graph_.select(graph_.within(count, {0, 63}), shifted, graph_.constant(0));
  }

  Expr shift_right(Expr a, Expr count) {
    const Expr all = graph_.constant(63);
    const Expr held = graph_.select(graph_.is_negative(count), all, graph_.clamp(count, 0, all));
    if (held->constant() && held != all)
      return divide(Op::floordiv, a, graph_.constant(1L << held->immediate));
    return graph_.make(Op::shr_by, a, held);
  }

  Expr exact(Opcode opcode, Expr a, Expr b, Expr c) {
    switch (opcode) {
      case Opcode::add: return graph_.add(a, b);
      case Opcode::sub: return graph_.sub(a, b);
      case Opcode::mul: return graph_.mul(a, b);
      case Opcode::neg: return graph_.negate(a);
      case Opcode::abs: return graph_.make(Op::abs, a);
      case Opcode::maximum: return graph_.max(a, b);
      case Opcode::minimum: return graph_.min(a, b);
      case Opcode::floordiv: return divide(Op::floordiv, a, b);
      case Opcode::mod: return divide(Op::mod, a, b);
      case Opcode::bit_and: return graph_.make(Op::bit_and, a, b);
      case Opcode::bit_or: return graph_.make(Op::bit_or, a, b);
      case Opcode::bit_xor: return graph_.make(Op::bit_xor, a, b);
      case Opcode::bit_not: return graph_.invert(a);
      case Opcode::shl: return shift_left(a, b);
      case Opcode::shr: return shift_right(a, b);
      case Opcode::bit_length: return graph_.make(Op::bit_length, a);
      case Opcode::lt: return graph_.lt(a, b);
      case Opcode::le: return graph_.le(a, b);
      case Opcode::gt: return graph_.lt(b, a);
      case Opcode::ge: return graph_.le(b, a);
      case Opcode::eq: return graph_.make(Op::eq, a, b);
      case Opcode::ne: return graph_.make(Op::ne, a, b);
      case Opcode::where: return graph_.select(a, b, c);
      default: return a;  // to_code
    }
  }

  Expr add(Expr a, Expr b) {
    count(ir::saturated, graph_.make(Op::add_saturates, a, b));
    return graph_.make(Op::saturating_add, a, b);
  }

  Expr mul(Expr a, Expr b) {
    count(ir::underflow, graph_.make(Op::mul_underflows, a, b));
    return graph_.make(Op::truncating_mul, a, b);
  }

  Expr divide(Op op, Expr a, Expr b) {
    const bool is_index = (a->varies & by_lane) != 0 && (a->varies & by_read) == 0;
    if (is_index && b->constant() > 0) return analysis::divide_terms(graph_, op, a, b->immediate);
    return graph_.make(op, a, b);
  }

  void count(ir::EventBit event, Expr happens) {
    if (!happens->is(0) && !live_->is(0)) counts_.emplace_back(Count{event, happens, live_});
  }

  Graph& graph_;
  Expr live_;
  Block counts_;
};

}  // namespace

LaneResult lower_lane(Graph& graph, const ir::Op& op, const std::array<Expr, 3>& operands,
                      Expr live) {
  return Lane(graph, live).run(op, operands);
}

std::vector<Interval> assumed_parameters(const ir::Kernel& kernel, Version version) {
  // Sizes fit 32 bits. A rate, whose product with an index is divided again, may be in Q32.
  constexpr Interval any_size = Interval::up_to(INT32_MAX),
                     any_rate = Interval::up_to(Wide{1} << 34);
  const std::vector<bool> is_data = analysis::data_values(kernel);
  std::vector<bool> is_index(kernel.ops.size()), is_divided(kernel.ops.size());
  std::vector<Interval> ranges;
  for (const ir::Parameter& parameter : kernel.parameters) {
    const bool is_code = parameter.kind == ir::ParameterKind::sf16;
    ranges.push_back(is_code ? Interval::up_to(sf::max_code) : Interval{});
  }
  for (std::size_t at = 0; kernel.facts && at < ranges.size(); ++at)
    ranges[at] = kernel.facts->arguments[at].value;
  if (version == Version::checked || kernel.facts) return ranges;
  // The second sweep follows the carries that the first has marked.
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (ir::ValueId id = kernel.size() - 1; id >= 0; --id) {
      const ir::Op& op = kernel[id];
      if (op.predicate != ir::no_value) is_index[op.predicate] = true;
      if (op.is(ir::OpClass::access) || op.opcode == Opcode::loop)
        is_index[op.inputs[0]] = is_index[op.inputs[1]] = true;
      if (op.opcode == Opcode::yield && is_index[op.inputs[0]]) is_index[op.inputs[1]] = true;
      if (!is_index[id] || (is_data[id] && op.opcode != Opcode::bit_and)) continue;
      for (const ir::ValueId operand : op.operands()) is_index[operand] = true;
      const bool divides =
          op.is_division() || op.opcode == Opcode::shr || op.opcode == Opcode::bit_and;
      if (divides && op.type.dtype == ir::DType::integer && kernel[op.inputs[0]].is_listed())
        is_divided[op.inputs[0]] = true;
      for (const ir::ValueId operand : op.operands()) {
        const bool may_be_rate = op.opcode == Opcode::mul || kernel[operand].is_listed();
        if (is_divided[id] && may_be_rate) is_divided[operand] = true;
      }
      if (op.opcode == Opcode::parameter)
        ranges[op.immediate] = is_divided[id] ? any_rate : any_size;
    }
  }
  return ranges;
}

}  // namespace sfjit::passes
