#include "emit/vector/affine_rules.hpp"

namespace sfjit::emit {
namespace {

using ir::Opcode;

Affine scaled(Scalars& scalars, Affine a, const Scalar& factor) {
  a.base = scalars.mul(a.base, factor);
  for (Scalar& stride : a.strides) stride = scalars.mul(stride, factor);
  return a;
}

Affine combined(Scalars& scalars, Scalar (Scalars::*operation)(const Scalar&, const Scalar&),
                Affine a, const Affine& b) {
  a.base = (scalars.*operation)(a.base, b.base);
  for (int axis = 0; axis < limits::rank; ++axis)
    a.strides[axis] = (scalars.*operation)(a.strides[axis], b.strides[axis]);
  return a;
}

std::optional<Form> on_ints(Scalars& scalars, Opcode opcode, const Affine& a, const Affine& b) {
  if (ir::is_comparison(opcode) && a.is_uniform() && b.is_uniform()) return std::nullopt;
  Region equal{1, {{a, b, false}, {b, a, false}}};
  switch (opcode) {
    case Opcode::add: return combined(scalars, &Scalars::add, a, b);
    case Opcode::sub: return combined(scalars, &Scalars::sub, a, b);
    case Opcode::neg: return combined(scalars, &Scalars::sub, {0}, a);
    case Opcode::bit_not: return combined(scalars, &Scalars::sub, {-1}, a);
    case Opcode::shl:
      return scaled(scalars, a, static_cast<std::int64_t>(std::uint64_t{1} << b.base.offset));
    case Opcode::mul:
      if (b.is_uniform()) return scaled(scalars, a, b.base);
      if (a.is_uniform()) return scaled(scalars, b, a.base);
      return std::nullopt;
    case Opcode::lt:
    case Opcode::le: return Region{1, {{a, b, opcode == Opcode::lt}}};
    case Opcode::gt:
    case Opcode::ge: return Region{1, {{b, a, opcode == Opcode::gt}}};
    case Opcode::eq: return equal;
    case Opcode::ne: return complement(equal);
    default: return std::nullopt;
  }
}

std::optional<Form> on_bools(Scalars& scalars, Opcode opcode, const Region& a, const Region& b) {
  if (a.conditions.empty() && b.conditions.empty()) return std::nullopt;
  if (opcode == Opcode::bit_not) return complement(a);
  if (opcode == Opcode::bit_and) return intersection(scalars, a, b);
  if (opcode != Opcode::bit_or) return std::nullopt;
  const auto neither = intersection(scalars, complement(a), complement(b));
  return neither ? std::optional<Form>(complement(*neither)) : std::nullopt;
}

/// The strides after a reshape that splits or joins axes: possible if the lanes are evenly spaced.
bool respace(Scalars& scalars, Strides& strides, const Axes& from, const Axes& to) {
  const Scalar step = strides[inner_axis(from)];
  if (strides != scaled(scalars, {0, dense_strides(from)}, step).strides) return false;
  strides = scaled(scalars, {0, dense_strides(to)}, step).strides;
  return true;
}

}  // namespace

std::optional<Form> symbolic_result(const ir::Kernel& kernel, const ir::Op& op, const Fuser& fuser,
                                    Scalars& scalars) {
  if (op.opcode == Opcode::where) return std::nullopt;
  const ir::ValueId first = op.inputs[0], second = op.operands().back();
  const ir::Scalar type = kernel[first].type.scalar;
  if (type == ir::Scalar::boolean) {
    const auto a = fuser.region(first), b = fuser.region(second);
    return a && b ? on_bools(scalars, op.opcode, *a, *b) : std::nullopt;
  }
  const auto *a = std::get_if<Affine>(&fuser.form(first)),
             *b = std::get_if<Affine>(&fuser.form(second));
  return type == ir::Scalar::integer && a && b ? on_ints(scalars, op.opcode, *a, *b) : std::nullopt;
}

std::optional<Form> restrided(const ir::Kernel& kernel, const ir::Op& op, Form form,
                              Scalars& scalars) {
  const Axes &from = kernel[op.inputs[0]].type.shape.padded(), &to = op.type.shape.padded();
  const auto targets = ir::moved_axes(kernel, op);
  const auto change = [&](Strides& strides) {
    if (!targets) return respace(scalars, strides, from, to);
    Strides moved{};
    for (int axis = 0; axis < limits::rank; ++axis) {
      if (from[axis] > 1) moved[(*targets)[axis]] = strides[axis];
    }
    strides = moved;
    return true;
  };
  bool possible = true;
  if (auto* affine = std::get_if<Affine>(&form)) {
    possible = change(affine->strides);
  } else if (auto* view = std::get_if<View>(&form)) {
    // A view of a buffer has room only for the vectors of the rows that it was loaded with.
    possible = (targets || !view->origin) && change(view->strides);
  } else {
    for (Condition& condition : std::get<Region>(form).conditions) {
      possible = possible && change(condition.less.strides) && change(condition.more.strides);
    }
  }
  return possible ? std::optional(std::move(form)) : std::nullopt;
}

}  // namespace sfjit::emit
