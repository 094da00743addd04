// Makes nodes. It folds constants, drops what ranges prove needless, and shares equal nodes.
#pragma once

#include <deque>
#include <map>
#include <unordered_set>
#include <vector>

#include "loops/expr.hpp"

namespace sfjit::loops {

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Expr constant(std::int64_t value, Type type = {});
  Expr truth(bool value, int lanes = 1) { return constant(value, {Element::boolean, lanes}); }
  /// An argument, an address or a program's index.
  Expr input(Op op, std::int64_t number, const Interval& range);
  /// Nests of one shape share their lanes, so their bodies can be joined as they are.
  Expr lane(int axis, std::int64_t extent);
  Expr new_index(const Interval& range);
  /// One that is defined inside a nest varies `by_lane`.
  Expr new_variable(Type type, const Interval& range, unsigned varies = 0);

  /// An op whose type and range follow from its operands.
  Expr make(Op op, Expr a, Expr b = nullptr, Expr c = nullptr);
  Expr make(Op op, Expr a, std::integral auto b) { return make(op, a, constant(b, a->type)); }
  /// Null if an operand is, or if the op may wrap. The node that `make` gives cannot tell that,
  /// since it may have been folded.
  Expr without_wrapping(Op op, Expr a, Expr b);
  /// The same op on other operands.
  Expr remake(Expr node, const std::array<Expr, 3>& operands);

  template <class B>
  Expr add(Expr a, B b) {
    return make(Op::add, a, b);
  }
  template <class B>
  Expr sub(Expr a, B b) {
    return make(Op::sub, a, b);
  }
  template <class B>
  Expr mul(Expr a, B b) {
    return make(Op::mul, a, b);
  }
  template <class B>
  Expr min(Expr a, B b) {
    return make(Op::min, a, b);
  }
  template <class B>
  Expr max(Expr a, B b) {
    return make(Op::max, a, b);
  }
  template <class Low, class High>
  Expr clamp(Expr a, Low low, High high) {
    return min(max(a, low), high);
  }
  Expr negate(Expr a) { return sub(constant(0, a->type), a); }
  Expr lt(Expr a, Expr b) { return make(Op::lt, a, b); }
  Expr le(Expr a, Expr b) { return make(Op::le, a, b); }
  Expr is_negative(Expr a) { return lt(a, constant(0, a->type)); }
  Expr equals(Expr a, std::int64_t b) { return make(Op::eq, a, b); }
  Expr within(Expr a, const Interval& range);
  Expr both(Expr a, Expr b) { return make(Op::bit_and, a, b); }
  Expr either(Expr a, Expr b) { return make(Op::bit_or, a, b); }
  Expr invert(Expr a) { return make(Op::bit_xor, a, constant(a->is_bool() ? 1 : -1, a->type)); }
  Expr select(Expr condition, Expr a, Expr b) { return make(Op::select, condition, a, b); }

  Expr read(std::int64_t site, const Interval& range, Expr offset, Expr mask, Expr other);
  /// `term`, combined by `op` over the first `count` values of an index.
  Expr fold(Op op, Expr term, Expr index, Expr count, const Interval& range);
  Expr bounded(Expr a, const Interval& range);
  Expr splat(Expr scalar, Type type);
  /// `a` itself if it is a vector already.
  Expr widen(Expr a, int lanes) { return a->is_vector() ? a : splat(a, {a->type.element, lanes}); }
  Expr ramp(Expr base, Expr stride, Type type, const Interval& range);
  Expr convert(Expr a, Element element);
  Expr reinterpret(Expr a, Element element);

  /// Indices into the lanes of two vectors, laid end to end. -1 stands for any value.
  using Pattern = std::vector<int>;
  Expr shuffle(Expr a, Expr b, const Pattern& pattern);
  Expr numbers(const Pattern& lanes, Element element = Element::i64);
  const Pattern& pattern_of(Expr node) const { return *patterns_[node->immediate]; }

 private:
  struct Structure {
    std::size_t operator()(Expr node) const;
    bool operator()(Expr a, Expr b) const;
  };

  Expr intern(Node node);
  std::int64_t number_of(const Pattern& pattern);

  std::deque<Node> nodes_;
  std::unordered_set<Expr, Structure, Structure> shared_;
  std::map<Pattern, std::int64_t> pattern_numbers_;
  std::vector<const Pattern*> patterns_;
  std::int64_t variables_ = 0;
};

/// The scalar that every lane of a vector equals, or null.
Expr uniform_value(Graph& graph, Expr vector);

/// The conditions whose conjunction a mask is, in order of id. An empty list means true.
std::vector<Expr> conjuncts(Expr mask);
Expr conjunction(Graph& graph, std::span<const Expr> conditions);

}  // namespace sfjit::loops
