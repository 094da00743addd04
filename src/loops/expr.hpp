// The values of the loop IR: a graph of pure, typed nodes, in which equal nodes are one. A node has
// no position. `place_values` gives it one at the end, outside every loop that does not change it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "support/interval.hpp"

namespace sfjit::loops {

enum class Op : std::uint8_t {
#define OP(name, ...) name,
#include "loops/ops.def"
#undef OP
};

/// The first four work lane by lane, on ints.
enum class Family : std::uint8_t {
  integer,
  comparison,
  code,     // takes sf16 codes, until `select_instructions` spells it
  machine,  // an instruction whose lanes are as wide as its operands'
  source,
  other,
};

struct OpInfo {
  std::string_view name;
  std::size_t arity;
  Family family;
  bool is_ring;
};

inline constexpr std::array op_table{
#define OP(name, arity, family, is_ring) OpInfo{#name, arity, Family::family, is_ring},
#include "loops/ops.def"
#undef OP
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }
constexpr bool takes_codes(Op op) { return info(op).family == Family::code; }

enum class Element : std::uint8_t { boolean, i16, i32, i64, f32, f64 };

constexpr int bits(Element element) {
  return std::array{1, 16, 32, 64, 32, 64}[static_cast<std::size_t>(element)];
}
constexpr bool is_integer(Element element) {
  return element >= Element::i16 && element <= Element::i64;
}
constexpr Interval range_of(Element element) {
  if (element == Element::boolean) return {0, 1};
  return is_integer(element) ? Interval::of_bits(bits(element)) : Interval{};
}
/// The narrowest integer type that holds a range.
inline Element element_for(const Interval& range) {
  if (range.within(range_of(Element::i16))) return Element::i16;
  return range.within(range_of(Element::i32)) ? Element::i32 : Element::i64;
}

/// Every scalar integer is an i64, codes too, though its range may let the C hold it in less. So is
/// every vector, until `narrow_lanes`.
struct Type {
  Element element = Element::i64;
  int lanes = 1;

  Type with(Element other) const { return {other, lanes}; }
  bool operator==(const Type&) const = default;
};

inline constexpr Type boolean{Element::boolean};

/// Bits for the kinds of leaf below a node. The lowest three are the axes of a nest.
enum Varies : std::uint8_t {
  by_lane = 7,
  by_trip = 8,
  by_data = 16,
  by_launch = 32,
  by_read = 64,
  by_fold = 128,
};

constexpr unsigned by_axis(int axis) { return 1U << axis; }

struct Node;
using Expr = const Node*;

struct Node {
  Op op = Op::constant;
  Type type{};
  std::array<Expr, 3> inputs{};
  std::int64_t immediate = 0;
  /// Holds in every lane of the tile. The spare lanes of a last, partial vector may hold anything.
  Interval range{};

  int id = 0;  // operands have lower ones
  unsigned varies = 0;
  /// The op of SF IR that it first stood for, or -1. Only `explain` reads it.
  mutable std::int32_t origin = -1;

  std::span<const Expr> operands() const { return std::span(inputs).first(info(op).arity); }
  bool is_vector() const { return type.lanes > 1; }
  bool is_bool() const { return type.element == Element::boolean; }
  bool is_leaf() const { return info(op).arity == 0; }
  bool is(std::int64_t value) const { return op == Op::constant && immediate == value; }
  std::optional<std::int64_t> constant() const {
    return op == Op::constant ? std::optional(immediate) : std::nullopt;
  }
  /// Whether it is known before a program starts, so that a guard can test it.
  bool is_invariant() const { return (varies & ~by_launch) == 0; }
  void inherit_origin(std::int32_t op_id) const {
    if (origin < 0) origin = op_id;
  }
  /// An op that may wrap has its type's whole range, so any other range rules that out.
  /// That holds for this node's own op, and not for one that was folded into it.
  bool cannot_wrap() const { return range != range_of(type.element); }
};

/// An order that is the same in every run, as that of addresses is not.
struct ById {
  bool operator()(Expr a, Expr b) const { return a->id < b->id; }
};

}  // namespace sfjit::loops
