#include "emit/scalar_c.hpp"

namespace sfjit::emit {

using ir::Opcode;

std::string scalar_pattern(Opcode opcode, ir::DType result) {
  const ir::OpInfo& row = info(opcode);
  const std::string_view operands =
      std::string_view("{0}, {1}, {2}").substr(0, 5 * row.arity() - 2);
  if (ir::Op{opcode, {result, {}}}.events() != 0) {
    return fmt::format("{}_{}({}, &cx->events, {{3}})",
                       result == ir::DType::sf16 ? "sf16" : "sf_int", row.name, operands);
  }
  // Users write comparisons and bit operators as C does, in quotes.
  if (ir::is_comparison(opcode) || row.types == "ib") {
    const std::string_view mark = row.spelling.substr(1, row.spelling.size() - 2);
    if (opcode != Opcode::bit_not) return fmt::format("{{0}} {} {{1}}", mark);
    return result == ir::DType::boolean ? "!{0}" : "~{0}";
  }
  if (opcode == Opcode::where) return "{0} ? {1} : {2}";
  if (opcode == Opcode::to_code) return "{0}";
  return fmt::format("sf_int_{}({})", row.name, operands);
}

}  // namespace sfjit::emit
