// Every rule of the surface: literals, masks, subscripts, pointers and loops. A front end only
// turns its own values into terms and addresses, and says where in the user's source it is.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sfjit/builder.hpp"
#include "trace/recording.hpp"
#include "trace/tables.hpp"

namespace sfjit::trace {

using sf::detail::Address;
using sf::detail::Space;
using sf::detail::Term;

inline Term literal(const sf::Literal& value) { return {0, 0, value}; }
inline bool is_traced(const Term& term) { return term.trace != 0; }

/// Anything that a kernel can hold in a variable.
using Item = std::variant<Term, Address>;

using Subscript = sf::Builder::Subscript;

using LoopBody =
    std::function<std::vector<Item>(const Term& index, const std::vector<Item>& carry)>;

inline constexpr std::string_view lockstep_rule = sf::Builder::lockstep_rule;

/// The item as a value, which memory is not.
const Term& value_of(const Place& place, const Item& item);
/// For a "return", "return VALUE", "break" or "continue" that leaves a predicate and skips code.
[[noreturn]] void refuse_jump(const Place& place, std::string_view jump);
/// For a loop's body that reads and replaces `state`, which is from outside it.
[[noreturn]] void refuse_outer_state(const Place& place, std::string_view state);
/// sf.cdiv on host integers, which needs no kernel.
std::int64_t cdiv(const Place& place, std::int64_t a, std::int64_t b);

/// Adds the ops of one place in the source to a recording. Errors name that place too.
class Builder {
 public:
  Builder(Recording& recording, Place place)
      : recording_(recording), kernel_(recording.kernel_), place_(std::move(place)) {}

  Address buffer_parameter(std::string name, ElementType element = ElementType::sf16);
  Term scalar_parameter(std::string name, ir::ParameterKind kind);

  Term program_id(std::int64_t axis);
  Term num_programs(std::int64_t axis);
  Term thread_idx(std::int64_t axis);
  std::int64_t block_dim(std::int64_t axis) const;
  Term arange(std::int64_t start, std::int64_t end);
  Term full(const sf::Shape& shape, const Term& value, ElementType element = ElementType::sf16);

  const ir::Type& type_of(const Term& traced) const { return kernel_[resolve(traced)].type; }
  /// One size may be -1.
  Term reshape(const Term& value, sf::Shape shape);
  /// `value[:, None]` and the like.
  Term subscript(const Term& value, std::span<const Subscript> parts);
  Term transpose(const Term& value);

  /// Any elementwise op, or a dot.
  Term apply(ir::Opcode opcode, std::span<const Term> operands);
  Term apply(ir::Opcode opcode, std::initializer_list<Term> operands) {
    return apply(opcode, std::span(operands.begin(), operands.size()));
  }
  Term cdiv(const Term& a, const Term& b);
  Term clamp(const Term& value, const Term& low, const Term& high);
  Term scale(const Term& value, const Term& factor);
  Term reduce(ir::Opcode opcode, const Term& value, std::optional<std::int64_t> axis,
              bool keeps_axes = false);

  Address shared(const sf::Shape& shape, ElementType element = ElementType::sf16);
  /// Adds the table to the kernel, unless it is there.
  Address table(const TableLiteral& constants);
  /// `f(value)`, for the table of an sf.tabulate.
  Term look_up(const TableLiteral& results, const Term& value);
  /// The item as the pointer that sf.load and sf.store take.
  Address pointer(const Item& item) const;
  /// An operator with a pointer on either side.
  Address pointer_arithmetic(ir::Opcode opcode, const Item& a, const Item& b);
  Address advance(Address pointer, const Term& offset);
  /// `base[indices...]`: one index, or one for each axis of a shared tile.
  Address element(const Address& base, std::span<const Term> indices);
  ElementType element_type(const Address& address) const;
  Term load(const Address& address, const Term& mask = literal(true), const Term& other = {});
  void store(const Address& address, const Term& value, const Term& mask = literal(true));
  /// Takes back a load that nothing has followed, since C++ cannot tell `p[k]` from `p[k] = v`.
  void retract(const Term& load);
  void barrier();

  /// Until Recording::leave_predicate. Returns whether every lane is known to pass the mask.
  bool enter_predicate(const Term& mask);
  std::vector<Item> loop(const Term& lower, const Term& upper, const LoopBody& body,
                         const std::vector<Item>& initial);
  /// Traces the loop that has just ended again, and returns whether that gave the same ops. If the
  /// body has changed the host's state, this is what its second trip would do. No op is kept.
  bool retraces_alike(const Term& lower, const Term& upper, const LoopBody& body,
                      const std::vector<Item>& initial);

 private:
  Term append(ir::Op op);
  ir::ValueId resolve(const Term& traced) const;
  /// The op that holds a term; a literal becomes a constant of the type `wanted`.
  ir::ValueId operand(const Term& term, ir::DType wanted);
  /// Says what to write for a literal that is about to be reported, where there is a better way.
  void advise(ir::Opcode opcode, std::span<const Term> operands, std::size_t at);
  ir::DType common_type(std::span<const Term> terms) const;
  /// `variable` is the T of the op's signature, if its operands do not decide that.
  ir::Op build(ir::Opcode opcode, std::span<const Term> operands,
               std::optional<ir::DType> variable = {});
  /// Where the place demands a mask, 0 and 1 serve as bools.
  ir::ValueId mask_operand(const Term& mask);
  ir::Shape checked_shape(const sf::Shape& shape) const;
  Term broadcast(ir::ValueId value, const ir::Shape& shape);
  Term compare_with_literal(ir::Opcode opcode, const Term& value, const sf::Literal& number);
  /// Integer arithmetic that is free when both sides are host integers.
  Term index_arithmetic(ir::Opcode opcode, const Term& a, const Term& b);
  void check_offset(const Term& offset) const;
  Term access(const Address& address, bool is_store, const Term& mask, const Term& data);
  /// What a loop carries for an item: a value, or a pointer's offset.
  Term carried(const Item& item) const;
  void check_same_buffer(const Item& first, const Item& next) const;
  ir::ValueId carry_start(const Term& initial);
  void yield(const Term& carry, const Term& next);

  Recording& recording_;
  ir::Kernel& kernel_;
  const Place place_;
};

/// Some ops on some operands.
using Formula = std::function<Term(Builder&, std::span<const Term>)>;

}  // namespace sfjit::trace
