#include "domains/int_roles.hpp"

#include <bit>
#include <set>

#include "support/wrapping.hpp"

namespace sfjit::domains {
namespace {

using ir::Op;
using ir::Opcode;
using ir::ValueId;

/// A constant, or else a value of the kernel.
using Divisor = std::pair<std::int64_t, ValueId>;

class RoleFinder {
 public:
  explicit RoleFinder(const ir::Kernel& kernel)
      : kernel_(kernel), roles_(kernel.ops.size()), addends_(kernel.ops.size()) {}

  std::vector<IntRole> run() && {
    find_indices();
    std::set<std::pair<ValueId, Divisor>> real_quotients;
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      add_up_constants(id);
      if (is_bitwise(op)) op.for_each_use([&](ValueId use) { mark_bit_fields(use); });
      if (!is_quotient(op) || roles_[id] == IntRole::whole) continue;
      real_quotients.emplace(op.inputs[0], divisor_of(op));
      if (rounds_to_nearest(op)) roles_[id] = IntRole::rounded_quotient;
    }
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      if (op.opcode != Opcode::mod && op.opcode != Opcode::bit_and) continue;
      if (real_quotients.contains({op.inputs[0], divisor_of(op)})) {
        roles_[id] = IntRole::leftover;
      } else if (clears_low_bits(op)) {
        roles_[id] = IntRole::truncation;
      }
    }
    return std::move(roles_);
  }

 private:
  static bool is_quotient(const Op& op) {
    return op.opcode == Opcode::shr || op.opcode == Opcode::floordiv;
  }
  static bool is_bitwise(const Op& op) {
    return op.opcode == Opcode::bit_and || op.opcode == Opcode::bit_or ||
           op.opcode == Opcode::bit_xor;
  }

  std::optional<std::int64_t> constant(ValueId id) const {
    return kernel_[id].opcode == Opcode::constant ? std::optional(kernel_[id].immediate)
                                                  : std::nullopt;
  }

  /// Of a quotient or a remainder: `>> 3`, `// 8`, `& 7` and `% 8` have the same.
  Divisor divisor_of(const Op& op) const {
    const auto number = constant(op.inputs[1]);
    if (!number) return {op.is_division() ? 0 : static_cast<int>(op.opcode), op.inputs[1]};
    if (op.opcode == Opcode::shr) return {std::int64_t{1} << (*number & 63), ir::no_value};
    if (op.opcode != Opcode::bit_and) return {*number, ir::no_value};
    const std::uint64_t modulus = wrapping_add(*number, 1);
    return {std::has_single_bit(modulus) ? modulus : 0, ir::no_value};
  }

  bool clears_low_bits(const Op& op) const {
    const auto mask = constant(op.inputs[1]);
    return op.opcode == Opcode::bit_and && op.type.dtype == ir::DType::integer && mask &&
           std::has_single_bit(-static_cast<std::uint64_t>(*mask));
  }

  void find_indices() {
    std::vector<bool> is_index(kernel_.ops.size());
    for (ValueId id = kernel_.size() - 1; id >= 0; --id) {
      const Op& op = kernel_[id];
      if (op.is(ir::OpClass::access)) {
        is_index[op.inputs[0]] = true;
      } else if (is_index[id] && op.type.dtype == ir::DType::integer) {
        for (const ValueId operand : op.operands()) is_index[operand] = true;
        if (is_quotient(op)) roles_[id] = IntRole::whole;
      }
    }
  }

  /// An int that is loaded, perhaps shifted, and then masked.
  void mark_bit_fields(ValueId id) {
    while (kernel_[id].opcode == Opcode::shl || kernel_[id].opcode == Opcode::shr ||
           kernel_[id].is(ir::OpClass::shape))
      id = kernel_[id].inputs[0];
    if (kernel_[id].is_load() && kernel_[id].type.dtype == ir::DType::integer)
      roles_[id] = IntRole::whole;
  }

  /// The constant term of each sum, wherever in the sum it was added.
  void add_up_constants(ValueId id) {
    const Op& op = kernel_[id];
    const auto addend = [&](int operand) { return addends_[op.inputs[operand]]; };
    switch (op.opcode) {
      case Opcode::constant: addends_[id] = op.immediate; break;
      case Opcode::add: addends_[id] = wrapping_add(addend(0), addend(1)); break;
      case Opcode::sub: addends_[id] = wrapping_sub(addend(0), addend(1)); break;
      case Opcode::dot: addends_[id] = addend(2); break;
      case Opcode::yield: addends_[op.inputs[0]] = addend(1); break;
      case Opcode::carry:
      case Opcode::result: addends_[id] = addend(0); break;
      default: addends_[id] = op.is(ir::OpClass::shape) ? addend(0) : 0;
    }
  }

  bool rounds_to_nearest(const Op& quotient) const {
    const auto [size, divisor] = divisor_of(quotient);
    if (divisor == ir::no_value) return size > 1 && addends_[quotient.inputs[0]] == size / 2;
    const Op& sum = kernel_[quotient.inputs[0]];
    return quotient.opcode == Opcode::floordiv && sum.opcode == Opcode::add &&
           std::ranges::any_of(sum.operands(), [&](ValueId term) {
             const Op& half = kernel_[term];
             return is_quotient(half) && half.inputs[0] == divisor &&
                    divisor_of(half) == Divisor{2, ir::no_value};
           });
  }

  const ir::Kernel& kernel_;
  std::vector<IntRole> roles_;
  std::vector<std::int64_t> addends_;
};

}  // namespace

std::vector<IntRole> int_roles(const ir::Kernel& kernel) { return RoleFinder(kernel).run(); }

}  // namespace sfjit::domains
