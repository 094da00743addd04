// The statements of the loop IR: all that has an effect or a position. docs/loops.md describes
// them.
#pragma once

#include <variant>
#include <vector>

#include "ir/ir.hpp"
#include "loops/expr.hpp"

namespace sfjit::loops {

struct Statement;
using Block = std::vector<Statement>;

/// An index into Function::memories.
using MemoryId = int;

/// What a load and a store have in common. A scalar access moves one element.
struct Access {
  MemoryId memory = 0;
  /// In elements. With a vector of data, a scalar offset is that of adjacent elements, and a vector
  /// of offsets is a gather or a scatter, whose dead lanes are negative.
  Expr offset = nullptr;
  Expr mask = nullptr;
  ir::ValueId origin = ir::no_value;  // the op that `explain` names
  /// A vector access moves only this many lanes, if it is not 0.
  int count = 0;
  /// If it is not null, those lanes lie this far apart, and are moved one by one.
  Expr stride = nullptr;
  /// With a stride, the last lane that is live, if that is not `count - 1`. Later ones repeat its
  /// offset.
  Expr last = nullptr;
  /// With `predicates`, a vector of how far each lane lies past a scalar offset. A distance of 16
  /// bits is unsigned. There the mask of a load may be a vector too, whose dead lanes give 0.
  Expr distances = nullptr;
  Expr prefetched = nullptr;  // an offset that will be touched soon
};

/// What a vector load does with offsets outside `low..high`.
enum class Edge : std::uint8_t { none, clamp, wrap };

struct Load : Access {
  Expr result = nullptr;
  Expr other = nullptr;
  Edge edge = Edge::none;
  Expr low = nullptr, high = nullptr;
  /// Whether its `count` elements, a power of two, are repeated to fill the vector.
  bool repeats = false;
  /// Whether a gather of codes takes two at each offset, as a 32-bit lane.
  bool takes_pairs = false;
  /// Whether a gather is written out lane by lane, which needs all of them to be live.
  bool is_inline = false;

  /// Whether it moves one whole vector of adjacent elements.
  bool is_plain() const {
    return result->is_vector() && !offset->is_vector() && !distances && count == 0 &&
           edge == Edge::none;
  }
};

struct Store : Access {
  Expr value = nullptr;
};

/// Within a nest: each element of a tile becomes the sum, least or greatest of the values of the
/// lanes that have its offset.
struct Reduce : Store {
  Op op = Op::add;
};

/// First in a nest: for each lane, combines terms over some more axes. The terms hold reads, and
/// the nest stores nothing that those can reach. Its lanes may run in any order.
struct Contraction {
  struct Axis {
    Expr index, count;  // from 0; no count depends on another's index
  };
  struct Sum {
    Op op;  // add, min or max
    Expr term, result;
    ir::ValueId origin = ir::no_value;

    /// What it gives for no terms.
    std::int64_t identity() const {
      const Interval& range = result->range;
      return static_cast<std::int64_t>(op == Op::add ? 0 : op == Op::max ? range.low : range.high);
    }
  };

  std::vector<Axis> axes;
  std::vector<Sum> sums;

  bool has_same_counts(const Contraction& other) const {
    return std::ranges::equal(axes, other.axes, {}, &Axis::count, &Axis::count);
  }
};

/// Adds `weight` times the amount to an event's count where the mask holds. The amount is a bool,
/// or 0 or 1. A vector's weight is 1 or -1.
struct Count {
  ir::EventBit event;
  Expr amount, mask;
  int weight = 1;
  /// Whether it goes straight to the launch's count, and so holds no register for a tally.
  bool is_direct = false;
};

/// Adds the counters that do not depend on data, for some trips of a loop.
struct Charge {
  sf::Counters each;
  Expr times;
};

/// Faults if a live lane of an access is out of bounds. Loads and stores check nothing.
struct Check : Access {
  ir::Shape shape;
  Expr op = nullptr;  // of SF IR, for the fault to name
};

struct View {
  MemoryId memory = 0;
  Expr offset = nullptr;
  std::array<Expr, 3> strides{};
  bool is_written = false;

  bool operator==(const View&) const = default;
};

/// The functions of runtime/builtins/helpers.h.
// clang-format off
enum class Helper : std::uint8_t {
  trap, check_box, check_offsets, gather,  // these can fault
  look_up, copy, sum, scan, dot,
};

inline constexpr std::array helper_names{
  "trap", "check_box", "check_offsets", "gather",
  "look_up", "copy", "sum", "scan", "dot",
};
// clang-format on

constexpr std::string_view name_of(Helper helper) {
  return helper_names[static_cast<std::size_t>(helper)];
}
constexpr bool can_fault(Helper helper) { return helper <= Helper::gather; }

struct Call {
  /// A number, an array of numbers, or memory. std::monostate is a null pointer.
  using Operand = std::variant<Expr, std::vector<Expr>, View, std::monostate>;

  Helper helper;
  std::vector<Operand> arguments;
};

/// Runs its body for each lane of a shape. Lanes do not depend on one another, except that the last
/// in row-major order wins where one store writes an element twice.
struct Nest {
  ir::Shape shape;
  Block body;
  /// Only the lanes from `begin` up to `end` run. Null stands for the axis's own limit. The limits
  /// of an axis may depend on the lanes of earlier axes.
  std::array<Expr, 3> begin{}, end{};
  /// Its lanes do depend on one another, and must run together as one vector.
  bool is_lockstep = false;
  int vector_axis = -1;
  /// A test has shown that no two lanes of a store meet, whatever its strides may seem to allow.
  bool has_distinct_stores = false;

  /// Null if it has none.
  const Contraction* contraction() const;
};

struct Carry {
  Expr variable, initial, next, result;
  bool is_code = false;
  /// Where `next` is `op(variable, operand)` in any order, that op and its operand.
  Op op = Op::constant;
  Expr operand = nullptr;
};

struct Loop {
  enum class Kind : std::uint8_t {
    trips,
    lanes,     // along an axis of a nest
    vector,    // likewise, and waiting to be vectorized
    steps,     // of a contraction, each of which adds to what the one before has left
    groups,    // along a row of the grid, `step` programs at a time
    programs,  // along a row of the grid
  };

  Kind kind = Kind::trips;
  Expr index = nullptr, begin = nullptr, end = nullptr;
  std::int64_t step = 1;
  std::vector<Carry> carries;
  Block body;
  ir::ValueId origin = ir::no_value;
  bool has_distinct_stores = false;  // as in the nest that it came from
  bool is_at_edge = false;           // it takes the vectors that the fast version leaves
  std::int64_t trip_limit = 0;       // if it is not 0, and less than the index's range suggests

  Wide most_trips() const { return trip_limit > 0 ? trip_limit : index->range.width() / step + 1; }
};

struct If {
  Expr condition;
  Block then, otherwise;
  bool is_rare = false;
};

/// Unless the condition holds, hands the current program to the slow path.
struct Guard {
  Expr condition;
};

/// In a loop's body, before any effect: ends the loop if the condition holds.
struct Break {
  Expr condition;
};

/// Returns if the launch has been cancelled.
struct Poll {};

/// Computes a node here.
struct Let {
  Expr value;
};

/// A vector counts in 16-bit lanes.
inline constexpr std::int64_t most_tallied = UINT16_MAX;

/// The counts of its body are kept in registers, and added to the launch's at its end.
struct Tally {
  Block body;
  std::int64_t most = 0;  // that one lane can count
};

/// Its body is a function of its own.
struct Part {
  Block body;
};

struct Statement : std::variant<Load, Store, Reduce, Contraction, Count, Charge, Check, Call, Nest,
                                Loop, If, Guard, Break, Poll, Let, Tally, Part> {
  using variant::variant;
  // These are out of line, or every pass would compile them for each kind of statement.
  Statement(const Statement& other);
  Statement(Statement&& other) noexcept;
  Statement& operator=(const Statement& other);
  Statement& operator=(Statement&& other) noexcept;
  ~Statement();

  template <class Kind>
  Kind* as() {
    return std::get_if<Kind>(this);
  }
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(this);
  }
};

}  // namespace sfjit::loops
