// Offsets and masks: affine, nearly affine and arbitrary.
#include "tools/fuzz/draft.hpp"

namespace sfjit::fuzz {
namespace {

using ir::DType;

/// The tile's lanes, column by column.
Term transposed_lane(Draft& d) {
  Term flat = d.indices.back();
  for (std::size_t axis = d.indices.size() - 1; axis-- > 0;) {
    flat = d.op(Opcode::add,
                {d.op(Opcode::mul, {flat, literal(d.layout.tile[axis])}), d.indices[axis]});
  }
  return flat;
}

Term tile_start(Draft& d, const Term& program) {
  return d.op(Opcode::mul, {program, literal(d.layout.lanes())});
}

/// Offsets that no two programs share, or that they nearly do not.
Term own_offset(Draft& d) {
  switch (d.random.between(0, 11)) {
    case 0: return d.op(Opcode::add, {tile_start(d, d.program), transposed_lane(d)});
    case 1:
      return d.op(Opcode::add, {tile_start(d, d.program),
                                d.op(Opcode::sub, {literal(d.layout.lanes() - 1), d.lane})});
    case 2: {
      const Term two = literal(2), quotient = d.op(Opcode::floordiv, {d.program, two});
      const Term whole =
          d.op(Opcode::add, {d.op(Opcode::mul, {quotient, literal(d.random.pick({2, 2, 1}))}),
                             d.op(Opcode::mod, {d.program, two})});
      return d.op(Opcode::add, {tile_start(d, whole), d.lane});
    }
    case 3:
      return d.op(
          Opcode::add,
          {d.op(Opcode::mul, {d.program, literal(d.layout.lanes() - d.random.between(0, 1))}),
           d.lane});
    default: return d.own;
  }
}

/// Offsets that stay below the grid's lanes.
Term bounded_offset(Draft& d) {
  switch (d.random.between(0, 9)) {
    case 0: return d.lane;
    case 1: return d.random.pick(d.indices);
    case 2: return d.random.percent(50) ? d.program : literal(0);
    case 3: return d.op(Opcode::floordiv, {d.own, literal(d.random.between(2, 5))});
    case 4: return d.op(Opcode::mod, {d.value(DType::integer), literal(d.layout.lanes())});
    case 5:
      return d.op(Opcode::mul,
                  {d.indices.front(),
                   literal(d.layout.lanes() / (d.layout.tile.empty() ? 1 : d.layout.tile[0]))});
    case 6:
      return d.op(Opcode::mod,
                  {d.op(Opcode::to_code, {d.value(DType::sf16)}), literal(d.layout.lanes())});
    case 7: {
      // The product wraps to 0.
      const Term far = d.op(Opcode::mul, {d.op(Opcode::shl, {d.own, literal(62)}), literal(4)});
      return d.op(Opcode::add, {far, d.own});
    }
    default: return own_offset(d);
  }
}

/// Rows that lie `pitch` apart, with columns perhaps `stride` apart.
Target pitched(Draft& d) {
  const Term row =
      d.indices.size() > 1
          ? d.op(Opcode::add,
                 {d.op(Opcode::mul, {d.program, literal(d.layout.tile[0])}), d.indices[0]})
          : d.program;
  const Term column =
      d.random.percent(30) ? d.op(Opcode::mul, {d.indices.back(), d.stride}) : d.indices.back();
  const Term offset = d.op(Opcode::add, {d.op(Opcode::mul, {row, d.pitch}), column});
  return {offset,
          d.random.percent(50) ? d.op(Opcode::lt, {d.indices.back(), d.pitch}) : literal(true)};
}

Target arbitrary(Draft& d) {
  const auto unmasked = [](const Term& offset) { return Target{offset, literal(true)}; };
  switch (d.random.between(0, 10)) {
    case 0:
    case 1:
      return unmasked(
          d.op(Opcode::add, {d.own, literal(d.random.pick({-33, -2, -1, 1, 1, 2, 16, 31}))}));
    case 2:
      return unmasked(
          d.op(Opcode::mul,
               {d.own, d.random.percent(60) ? d.stride : literal(d.random.between(-1, 3))}));
    case 3: return unmasked(d.op(Opcode::sub, {d.op(Opcode::sub, {d.count, literal(1)}), d.own}));
    case 4: return unmasked(d.op(Opcode::add, {d.own, d.value(DType::integer)}));
    case 5:
      return unmasked(d.op(d.random.pick({Opcode::minimum, Opcode::bit_xor, Opcode::bit_and}),
                           {d.own, d.operand(DType::integer)}));
    case 6:
      return unmasked(d.op(Opcode::shr, {d.op(Opcode::to_code, {d.value(DType::sf16)}),
                                         literal(d.random.between(5, 13))}));
    case 7: return unmasked(d.value(DType::integer));
    default: return pitched(d);
  }
}

}  // namespace

Term generate_mask(Draft& d) {
  const Opcode comparison = d.random.pick(
      {Opcode::lt, Opcode::lt, Opcode::le, Opcode::gt, Opcode::ge, Opcode::ne, Opcode::eq});
  switch (d.random.between(0, 7)) {
    case 0:
    case 1: return d.op(Opcode::lt, {d.own, d.count});
    case 2: return d.op(Opcode::bit_not, {d.op(Opcode::ge, {d.own, d.count})});
    case 3:
      return d.op(comparison,
                  {d.random.pick(d.indices), literal(d.random.between(0, d.layout.columns()))});
    case 4:
      return d.op(comparison, {d.indices.back(), d.op(Opcode::add, {d.indices.front(), d.stride})});
    case 5:
      return d.op(
          comparison,
          {d.op(Opcode::add, {d.op(Opcode::mul, {d.lane, d.operand(DType::integer)}), d.wild}),
           d.operand(DType::integer)});
    default: return d.value(DType::boolean);
  }
}

Target buffer_target(Draft& d, bool must_be_own) {
  if (d.layout.independent && d.random.percent(15)) {
    const Target target = pitched(d);
    return {target.offset, d.guarded(target.mask, target.offset, d.count)};
  }
  if (must_be_own || d.random.percent(55)) {
    const Term offset = must_be_own || d.random.percent(50) ? own_offset(d) : bounded_offset(d);
    return {offset, d.random.percent(45) ? generate_mask(d) : literal(true)};
  }
  const Target target = arbitrary(d);
  if (d.random.percent(d.limits.unguarded_chance)) return target;
  return {target.offset, d.guarded(target.mask, target.offset, d.count)};
}

Term shared_offset(Draft& d) {
  const Term size = literal(d.layout.lanes());
  if (d.random.percent(2 * d.limits.unguarded_chance))
    return d.op(Opcode::add, {d.lane, d.random.percent(50) ? d.program : d.stride});
  switch (d.random.between(0, 6)) {
    case 0: return transposed_lane(d);
    case 1: return d.op(Opcode::sub, {literal(d.layout.lanes() - 1), d.lane});
    case 2:
      return d.op(Opcode::mod, {d.op(Opcode::add, {d.lane, d.operand(DType::integer)}), size});
    case 3: return d.random.pick(d.indices);
    default: return d.lane;
  }
}

}  // namespace sfjit::fuzz
