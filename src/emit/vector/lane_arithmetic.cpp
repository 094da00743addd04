#include "emit/vector/lane_arithmetic.hpp"

#include <algorithm>
#include <bit>

#include "emit/scalar_c.hpp"

namespace sfjit::emit {

using ir::Opcode;

std::string lane_arithmetic(const Node::Operation& operation, ir::Scalar result,
                            const std::vector<std::string>& inputs) {
  const std::int64_t constant = operation.constant;
  const int bits = 8 * operation.work_bytes;
  const bool power_of_two = std::has_single_bit(static_cast<std::uint64_t>(constant));
  const std::string &a = inputs.front(), &b = inputs.back();
  switch (operation.opcode) {
    case Opcode::add: return fmt::format("{} + {}", a, b);
    case Opcode::sub: return fmt::format("{} - {}", a, b);
    case Opcode::mul: return fmt::format("{} * {}", a, b);
    case Opcode::neg: return "-" + a;
    case Opcode::bit_not: return "~" + a;
    case Opcode::abs: return fmt::format("SF_ABS({})", a);
    case Opcode::maximum: return fmt::format("SF_MAXIMUM({}, {})", a, b);
    case Opcode::minimum: return fmt::format("SF_MINIMUM({}, {})", a, b);
    case Opcode::where: return fmt::format("SF_SELECT({}, {}, {})", a, inputs[1], b);
    case Opcode::shl:
      return constant < bits ? fmt::format("{} << {}", a, constant) : fmt::format("{0} - {0}", a);
    case Opcode::shr: return fmt::format("{} >> {}", a, std::min<std::int64_t>(constant, bits - 1));
    case Opcode::floordiv:
      if (power_of_two)
        return fmt::format("{} >> {}", a, std::countr_zero(static_cast<std::uint64_t>(constant)));
      return fmt::format("SF_FLOORDIV({}, {})", a, b);
    case Opcode::mod:
      return power_of_two ? fmt::format("{} & ({} - 1)", a, b)
                          : fmt::format("{0} - SF_FLOORDIV({0}, {1}) * {1}", a, b);
    default: return fmt::format(fmt::runtime(scalar_pattern(operation.opcode, result)), a, b);
  }
}

}  // namespace sfjit::emit
