// SF IR: typed SSA with static shapes, as one flat list of ops. An op's index names its value.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/table.hpp"
#include "ir/type.hpp"
#include "sfjit/result.hpp"
#include "support/place.hpp"

namespace sfjit::ir {

enum class Opcode : std::uint8_t {
#define OP(opcode, ...) opcode,
#include "ir/ops.def"
#undef OP
};

enum class OpClass : std::uint8_t { source, shape, elementwise, reduction, dot, access, control };

/// An op's immediate is a plain number, or the index of a parameter, a shared tile or a table.
enum class Immediate : std::uint8_t { none, number, buffer, shared, table };

constexpr unsigned bit_of(sf::Event event) { return 1U << static_cast<unsigned>(event); }

/// The members of a set of events.
enum EventBit : std::uint8_t {
  saturated = bit_of(sf::Event::saturated),
  underflow = bit_of(sf::Event::underflow),
  div0 = bit_of(sf::Event::div0),
  invalid = bit_of(sf::Event::invalid),
};

struct OpInfo {
  Opcode opcode;
  std::string_view name;
  std::string_view spelling;
  OpClass op_class;
  std::string_view signature;
  std::string_view types;
  unsigned events;
  Immediate immediate;

  constexpr std::size_t arity() const { return signature.size() - 2; }
};

inline constexpr std::array op_table{
#define OP(opcode, name, spelling, op_class, signature, types, events, immediate) \
  OpInfo{Opcode::opcode, name,  spelling, OpClass::op_class,                      \
         signature,      types, events,   Immediate::immediate},
#include "ir/ops.def"
#undef OP
};

constexpr const OpInfo& info(Opcode opcode) { return op_table[static_cast<std::size_t>(opcode)]; }
constexpr bool is_comparison(Opcode opcode) { return info(opcode).signature == "TT>b"; }
/// The comparison that gives the same answer with its operands swapped.
Opcode mirrored(Opcode comparison);
/// The elementwise op that a reduction or a dot repeats. Any other op is its own step.
Opcode step_of(Opcode opcode);
/// The type that a letter of a signature stands for; `none` for T.
DType dtype_of(char letter);
/// The type that a load of this element gives.
constexpr DType dtype_of(ElementType element) {
  return element == ElementType::sf16 ? DType::sf16 : DType::integer;
}

using ValueId = std::int32_t;
inline constexpr ValueId no_value = -1;
inline constexpr std::int64_t all_axes = -1;

struct Op {
  Opcode opcode = Opcode::constant;
  Type type{};  // a store has no dtype, and the shape of its access
  std::array<ValueId, 3> inputs{no_value, no_value, no_value};
  std::int64_t immediate = 0;
  ValueId predicate = no_value;
  Place place{};
  /// What a constant's literal lost to rounding, in codes or ints, if it is known to stand for a
  /// real. IR text does not keep it.
  std::optional<double> rounded_off{};

  const OpInfo& info() const { return ir::info(opcode); }
  std::span<const ValueId> operands() const { return std::span(inputs).first(info().arity()); }
  std::int64_t lanes() const { return type.shape.lanes(); }
  unsigned events() const {
    return info().signature.back() != 'T' || type.dtype == DType::sf16 ? info().events : 0;
  }
  bool is(OpClass op_class) const { return info().op_class == op_class; }
  bool is_load() const { return is(OpClass::access) && !is_store(); }
  bool is_store() const { return opcode == Opcode::store || opcode == Opcode::shared_store; }
  bool is_shared() const { return info().immediate == Immediate::shared; }
  bool is_on_buffer() const { return info().immediate == Immediate::buffer; }
  bool is_division() const { return opcode == Opcode::floordiv || opcode == Opcode::mod; }
  /// Whether text and op counts show it. Constants and parameters appear as operands only.
  bool is_listed() const { return opcode != Opcode::constant && opcode != Opcode::parameter; }

  /// Visits the operands, then the predicate.
  template <class Visit>
  void for_each_use(Visit visit) const {
    for (const ValueId operand : operands()) visit(operand);
    if (predicate != no_value) visit(predicate);
  }
};

enum class ParameterKind : std::uint8_t { buffer, integer, sf16 };

const char* to_string(ParameterKind kind);

struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::buffer;
  ElementType element = ElementType::sf16;  // of a buffer
};

struct SharedTile {
  std::int64_t size = 0;
  ElementType element = ElementType::sf16;
};

struct ArgumentFacts {
  Interval value;        // a scalar, or a buffer's size
  Interval elements{};   // of a buffer that is constant
  bool is_alone = true;  // whether it overlaps no other argument, where either is stored to
  std::shared_ptr<const Table> contents{};  // of a constant that is the same in every launch
};

/// What holds in every launch of a kernel, as for the steps of a pipeline.
struct LaunchFacts {
  std::array<Interval, 3> grid;
  std::vector<ArgumentFacts> arguments;
};

struct Kernel {
  std::string name;
  std::vector<Parameter> parameters;
  std::optional<sf::Dim3> block;  // for a thread kernel
  std::vector<SharedTile> shared;
  std::vector<std::shared_ptr<const Table>> tables;
  std::vector<Op> ops;
  sf::Config constexprs{};             // the integer ones, for a library's header; IR text has none
  std::optional<LaunchFacts> facts{};  // for the JIT alone

  const Op& operator[](ValueId id) const { return ops[id]; }
  ValueId size() const { return static_cast<ValueId>(ops.size()); }
  /// The `carry` ops of a `loop` op.
  std::vector<ValueId> carries(ValueId loop) const;
  /// For each parameter, whether it has any such access: a `load`, or a `store`.
  std::vector<bool> parameters_with(Opcode access) const;
  /// The count of a shift, if it is a constant in 0..63.
  std::optional<std::int64_t> shift_count(const Op& shift) const;

  // Of the memory that an access reads or writes.
  std::string memory_name(const Op& access) const;
  ElementType element_of(const Op& access) const;
  /// Nothing for a buffer, whose size comes with each launch.
  std::optional<std::int64_t> fixed_size(const Op& access) const;
};

/// The fault that an access or a division raises.
sf::FaultKind fault_kind(const Op& op);

/// Where a transpose or a reshape takes each padded axis that is longer than 1. Nothing for a
/// reshape that splits or joins axes.
std::optional<std::array<int, limits::rank>> moved_axes(const Kernel& kernel, const Op& op);

/// A reduction's input as (outer, reduced, inner) sizes.
Axes reduction_axes(const Shape& input, std::int64_t axis);

}  // namespace sfjit::ir
