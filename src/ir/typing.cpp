#include "ir/typing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sfjit/number.hpp"

namespace sfjit::ir {
namespace {

bool allows(const OpInfo& info, DType dtype) {
  return std::ranges::any_of(info.types, [&](char letter) { return dtype_of(letter) == dtype; });
}

/// The way out that a user most likely wants.
std::string_view advice(const Op& op, DType found, DType wanted) {
  if (op.opcode == Opcode::div && found == DType::integer) return "; ints divide with '//'";
  if (op.opcode == Opcode::floordiv && found == DType::sf16) return "; sf16 divides with '/'";
  if (wanted == DType::boolean) return "; a comparison gives a bool";
  if (op.opcode == Opcode::narrow && found == DType::sf16)
    return "; it takes an int, and sf.scale multiplies sf16";
  if (op.opcode == Opcode::sqrt && found == DType::integer) return "; ints have sf.isqrt";
  if (op.opcode == Opcode::isqrt && found == DType::sf16) return "; sf16 has sf.sqrt";
  if (found == DType::boolean) return "; sf.where turns a bool into a number";
  return "; types never convert implicitly: use sf.to_code, sf.from_code or sf.narrow";
}

[[noreturn]] void wrong_operand(const Kernel& kernel, const Op& op, std::size_t at, DType wanted) {
  const Type& found = kernel[op.inputs[at]].type;
  const std::string_view hint = advice(op, found.dtype, wanted);
  if (op.is(OpClass::access)) {
    const std::array roles{"offset", "mask", op.is_load() ? "'other'" : "value"};
    const ElementType element = kernel.element_of(op);
    const std::string why =
        at == 2 && element != ElementType::sf16
            ? fmt::format(", since '{}' holds {}", kernel.memory_name(op), to_string(element))
            : "";
    fail(op.place, "the {} of {} must be {}, not {}{}{}", roles[at], op.info().spelling,
         to_string(wanted), to_string(found), why, hint);
  }
  std::vector<std::string> types;
  for (const ValueId operand : op.operands()) types.push_back(to_string(kernel[operand].type));
  fail(op.place, "{} cannot take {}{}", op.info().spelling, fmt::join(types, " and "), hint);
}

DType infer_dtype(const Kernel& kernel, const Op& op) {
  const OpInfo& info = op.info();
  DType variable = op.is(OpClass::access) ? dtype_of(kernel.element_of(op)) : DType::none;
  for (std::size_t at = 0; at < info.arity(); ++at) {
    const DType found = kernel[op.inputs[at]].type.dtype;
    const char letter = info.signature[at];
    if (letter == 'T' && variable == DType::none && allows(info, found)) variable = found;
    const DType wanted = letter == 'T' ? variable : dtype_of(letter);
    if (found != wanted || found == DType::none) wrong_operand(kernel, op, at, wanted);
  }
  if (info.signature == ">T") {
    variable = op.type.dtype;
    if (!allows(info, variable)) fail(op.place, "{} has a wrong type", info.spelling);
  }
  return info.signature.back() == 'T' ? variable : dtype_of(info.signature.back());
}

Shape broadcast_operands(const Kernel& kernel, const Op& op) {
  Shape shape;
  const auto include = [&](ValueId id, std::string_view whose) {
    const Shape& other = kernel[id].type.shape;
    const auto both = broadcast(shape, other);
    if (!both) {
      fail(op.place, "{} cannot broadcast the shape {} with {}{}", op.info().spelling,
           to_string(shape), whose, to_string(other));
    }
    shape = *both;
  };
  for (const ValueId operand : op.operands()) include(operand, "");
  if (op.predicate != no_value) include(op.predicate, "the predicate's shape ");
  return shape;
}

Shape reduced_shape(const Op& op, const Shape& input) {
  const bool is_scan = op.opcode == Opcode::cumsum;
  if (op.immediate == all_axes && !is_scan) return {};
  if (op.immediate < 0 || op.immediate >= input.rank()) {
    fail(op.place, "the shape {} has no axis {}", to_string(input), op.immediate);
  }
  if (is_scan) return input;
  std::vector sizes(input.sizes().begin(), input.sizes().end());
  sizes.erase(sizes.begin() + op.immediate);
  return Shape(sizes);
}

Shape dot_shape(const Op& op, const Shape& a, const Shape& b, const Shape& accumulator) {
  if (a.rank() != 2 || b.rank() != 2 || a[1] != b[0]) {
    fail(op.place, "sf.dot needs the shapes (m, k) and (k, n), not {} and {}", to_string(a),
         to_string(b));
  }
  const Shape shape{a[0], b[1]};
  if (!accumulator.broadcasts_to(shape)) {
    fail(op.place, "sf.dot cannot broadcast acc from {} to {}", to_string(accumulator),
         to_string(shape));
  }
  return shape;
}

Shape infer_shape(const Kernel& kernel, const Op& op) {
  const auto input = [&](int at) -> const Shape& { return kernel[op.inputs[at]].type.shape; };
  const Shape& stated = op.type.shape;
  if (op.is(OpClass::elementwise) || op.is(OpClass::access)) return broadcast_operands(kernel, op);
  if (op.is(OpClass::reduction)) return reduced_shape(op, input(0));
  switch (op.opcode) {
    case Opcode::arange:
      if (stated.rank() != 1) fail(op.place, "sf.arange has rank 1");
      return stated;
    case Opcode::broadcast:
      if (!input(0).broadcasts_to(stated)) {
        fail(op.place, "cannot broadcast the shape {} to {}", to_string(input(0)),
             to_string(stated));
      }
      return stated;
    case Opcode::reshape:
      if (input(0).lanes() != stated.lanes()) {
        fail(op.place, "cannot reshape {} to {}", to_string(input(0)), to_string(stated));
      }
      return stated;
    case Opcode::transpose:
      if (input(0).rank() != 2) fail(op.place, ".T needs rank 2, not {}", to_string(input(0)));
      return {input(0)[1], input(0)[0]};
    case Opcode::dot: return dot_shape(op, input(0), input(1), input(2));
    case Opcode::loop:
      if (input(0).rank() != 0 || input(1).rank() != 0) {
        fail(op.place,
             "a loop's bounds need rank 0, not {} and {}. Under a vector predicate a computed "
             "bound is one value per lane: compute it before the 'with'",
             to_string(input(0)), to_string(input(1)));
      }
      return {};
    case Opcode::yield:
      if (input(0) != input(1)) {
        fail(op.place, "a loop's carry keeps its shape: it starts as {} and the body returns {}",
             to_string(input(0)), to_string(input(1)));
      }
      return {};
    case Opcode::carry:
    case Opcode::result: return input(0);
    default: return {};
  }
}

void check_immediate(const Kernel& kernel, const Op& op) {
  const auto within = [&](std::int64_t low, std::int64_t high) {
    return low <= op.immediate && op.immediate <= high;
  };
  const auto is_parameter = [&](ParameterKind kind) {
    return within(0, std::ssize(kernel.parameters) - 1) &&
           kernel.parameters[op.immediate].kind == kind;
  };
  const DType dtype = op.type.dtype;
  if (op.opcode == Opcode::constant) {
    if (dtype == DType::sf16 && !within(-sf::max_code, sf::max_code)) {
      fail(op.place, "{} is no sf16 code", op.immediate);
    }
    if (dtype == DType::boolean && !within(0, 1)) fail(op.place, "a bool is 0 or 1");
  } else if (op.opcode == Opcode::parameter) {
    if (!is_parameter(dtype == DType::sf16 ? ParameterKind::sf16 : ParameterKind::integer)) {
      fail(op.place, "there is no such {} parameter", to_string(dtype));
    }
  } else if (op.opcode == Opcode::program_id || op.opcode == Opcode::num_programs) {
    if (!within(0, 2)) fail(op.place, "the axis is 0, 1 or 2, not {}", op.immediate);
  } else if (op.opcode == Opcode::narrow) {
    if (!kernel.shift_count(op))
      fail(op.place, "the shift of sf.narrow must be a host integer in 0..63");
  } else if (op.is_on_buffer()) {
    if (!is_parameter(ParameterKind::buffer)) fail(op.place, "there is no such buffer");
  } else if (op.is_shared() && !within(0, std::ssize(kernel.shared) - 1)) {
    fail(op.place, "there is no such shared tile");
  } else if (op.opcode == Opcode::table_load && !within(0, std::ssize(kernel.tables) - 1)) {
    fail(op.place, "there is no such table");
  }
}

}  // namespace

Type infer_type(const Kernel& kernel, const Op& op) {
  if (op.predicate != no_value && kernel[op.predicate].type.dtype != DType::boolean) {
    fail(op.place, "a predicate must be bool, not {}", to_string(kernel[op.predicate].type));
  }
  if (std::ranges::min(op.type.shape.padded()) < 1) {
    fail(op.place, "the shape {} needs sizes of at least 1", to_string(op.type.shape));
  }
  check_immediate(kernel, op);
  const Type type{infer_dtype(kernel, op), infer_shape(kernel, op)};
  if (type.shape.lanes() > limits::value_lanes) {
    fail<sf::LaunchError>(op.place, "{} has the shape {}, over the limit of {} lanes",
                          op.is(OpClass::access) ? "this memory access" : "this value",
                          to_string(type.shape), limits::value_lanes);
  }
  return type;
}

}  // namespace sfjit::ir
