// Records a kernel's ops. The C++ API and the kernel language are both thin layers over it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ir/ir.hpp"
#include "number/quantize.hpp"
#include "sfjit/trace.hpp"

namespace sfjit::trace {

using sf::detail::Address;
using sf::detail::Term;

inline Term literal(const sf::Literal& value) { return {0, 0, value}; }
inline bool is_traced(const Term& term) { return term.trace != 0; }

/// A literal that did not fit into sf16.
struct LiteralEvent {
  HostEvent event;
  std::string cause;
  Place place;
};

using LiteralHandler = std::function<void(const LiteralEvent&)>;
using LoopBody =
    std::function<std::vector<Term>(const Term& index, const std::vector<Term>& carry)>;

inline constexpr std::string_view lockstep_rule =
    "By the lockstep rule all lanes run the same ops, so host control flow cannot depend on a "
    "traced value. Choose with sf.where, mask with sf.predicate, or loop with sf.fori_loop";

class Tracer {
 public:
  /// `block` makes it a thread kernel. `on_literal` may throw, which ends the trace.
  Tracer(std::string name, std::optional<sf::Dim3> block, LiteralHandler on_literal);

  /// Sets the place of the ops and errors that follow.
  Tracer& at(Place place) {
    place_ = std::move(place);
    return *this;
  }
  const Place& place() const { return place_; }

  Address buffer_parameter(std::string name);
  Term scalar_parameter(std::string name, ir::ParameterKind kind);

  Term program_id(std::int64_t axis);
  Term thread_idx(std::int64_t axis);
  std::int64_t block_dim(std::int64_t axis) const;
  Term arange(std::int64_t start, std::int64_t end);
  Term full(const sf::Shape& shape, const Term& value);

  const ir::Type& type_of(const Term& traced) const { return kernel_[resolve(traced)].type; }
  /// One size may be -1.
  Term reshape(const Term& value, sf::Shape shape);
  Term transpose(const Term& value);

  /// Any elementwise op, or a dot.
  Term apply(ir::Opcode opcode, std::span<const Term> operands);
  Term apply(ir::Opcode opcode, std::initializer_list<Term> operands) {
    return apply(opcode, std::span(operands.begin(), operands.size()));
  }
  Term cdiv(const Term& a, const Term& b);
  Term reduce(ir::Opcode opcode, const Term& value, std::optional<std::int64_t> axis);

  Address shared(const sf::Shape& shape);
  Address advance(Address pointer, const Term& offset);
  Address retreat(const Address& pointer, const Term& offset);
  /// `base[indices...]`: one index, or one for each axis of a shared tile.
  Address element(const Address& base, std::span<const Term> indices);
  Term load(const Address& address, const Term& mask = literal(true), const Term& other = {});
  void store(const Address& address, const Term& value, const Term& mask = literal(true));
  /// Takes back a load that nothing has followed, since C++ cannot tell `p[k]` from `p[k] = v`.
  void retract(const Term& load);
  void barrier();

  void enter_predicate(const Term& mask);
  void leave_predicate() noexcept;
  std::vector<Term> loop(const Term& lower, const Term& upper, const LoopBody& body,
                         const std::vector<Term>& initial);

  /// The verified kernel.
  ir::Kernel finish() &&;

 private:
  Term append(ir::Op op);
  ir::ValueId resolve(const Term& traced) const;
  /// The op that holds a term; a literal becomes a constant of the type `wanted`.
  ir::ValueId operand(const Term& term, ir::DType wanted);
  ir::DType common_type(std::span<const Term> terms) const;
  ir::Op build(ir::Opcode opcode, std::span<const Term> operands);
  ir::ValueId predicate() const { return predicates_.empty() ? ir::no_value : predicates_.back(); }
  ir::Shape checked_shape(const sf::Shape& shape) const;
  Term broadcast(ir::ValueId value, const ir::Shape& shape);
  Term compare_with_literal(ir::Opcode opcode, const Term& value, const sf::Literal& number);
  /// Integer arithmetic that is free when both sides are host integers.
  Term index_arithmetic(ir::Opcode opcode, const Term& a, const Term& b);
  void check_offset(const Term& offset) const;
  Term access(const Address& address, bool is_store, const Term& mask, const Term& data);
  ir::ValueId carry_start(const Term& initial);
  void yield(const Term& carry, const Term& next);

  const std::uint64_t serial_;
  LiteralHandler on_literal_;
  ir::Kernel kernel_;
  Place place_;
  std::size_t listed_ops_ = 0;
  std::vector<bool> expired_;  // by op: whether it belongs to a loop body that has ended
  std::vector<ir::ValueId> predicates_;
  std::vector<ir::Shape> shared_shapes_;
  std::vector<LiteralEvent> unreported_;  // held until their op is known to be well typed
  int loop_depth_ = 0;
};

}  // namespace sfjit::trace
