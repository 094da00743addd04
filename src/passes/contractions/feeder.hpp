// Gives the inner loop its operands' vectors, and prepares ahead of it those that are staged or
// packed.
#pragma once

#include "passes/contractions/schedule.hpp"
#include "passes/contractions/traversal.hpp"

namespace sfjit::passes::contractions {

class Feeder {
 public:
  Feeder(loops::Function& function, const Problem& problem, const Schedule& schedule,
         const Traversal& traversal);

  /// Bounds on an operand's magnitudes: on each, and on all that one output takes, added up.
  struct Measure {
    Expr peak = nullptr, total = nullptr;
  };

  /// Stages and packs an operand, unless the compiler or an earlier program has.
  Measure prepare(int number, bool measures, loops::Block& out);
  Expr peak(int operand, loops::Block& out) const;

  /// By operand, a vector of ints for each accumulator.
  std::vector<std::vector<Expr>> vectors(const Position& at, loops::Block& out);
  /// Whether an operand is 0 in the lanes of a step that are not live.
  bool is_zero_where_dead(int operand) const;
  /// A vector of one accumulator's step, with a constant in those lanes.
  Expr where_live(Expr vector, int accumulator, const Position& at, std::int64_t otherwise) const;
  const Lanes& points() const { return points_; }

 private:
  struct Packed {
    Packing packing;
    loops::MemoryId memory;
    Expr start;
  };
  using Loaded = std::map<std::tuple<loops::MemoryId, int, int>, Expr>;

  /// Lanes with no point are left as they are, unless they are `cleared`.
  Expr where_live(Expr vector, std::span<const std::optional<Point>> points, const Position& at,
                  std::int64_t otherwise, bool clears) const;
  Expr indices(std::span<const std::optional<Point>> points, int axis) const;
  void pack_now(int number, const KnownOperand& known);
  Measure prepare_in_launch(int number, bool measures, loops::Block& out);
  Measure pack(int number, bool measures, loops::Block& out);
  Expr greatest_total(std::span<const Expr> totals, int operand) const;
  std::vector<Expr> make(const Source& source, const Lanes& points, const Position& at,
                         Loaded& loaded, loops::Block& out);
  std::vector<Expr> write(const Stream& stream, const Assembly& assembly, const Position& at,
                          Loaded& loaded, loops::Block& out) const;
  Expr load(loops::MemoryId id, Expr offset, int width, Loaded& loaded, loops::Block& out) const;

  loops::Function& function_;
  loops::Graph& graph_;
  const Problem& problem_;
  const Space& space_;
  const Schedule& schedule_;
  const Layout& layout_;
  const Traversal& traversal_;
  const Lanes points_;
  std::map<int, Packed> packed_;  // by operand
  std::map<std::tuple<const Stream*, const Lanes*, int>, Assembly> assemblies_;
};

}  // namespace sfjit::passes::contractions
