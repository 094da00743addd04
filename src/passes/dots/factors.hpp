// Brings the factors of a block's terms into registers, and loads no element twice if it can help
// it.
#pragma once

#include "loops/walk.hpp"
#include "passes/dots/plan.hpp"

namespace sfjit::passes::dots {

/// A block of statements, and what it has loaded: by memory, offset, mask, other value and lanes.
struct Scope {
  loops::Block& out;
  std::map<std::tuple<loops::MemoryId, Expr, Expr, Expr, int>, Expr> loaded{};
};

/// Some neighbouring terms of the run, for one of a block's outputs.
struct Step {
  std::size_t output;
  Expr first;
  int lanes;
  Expr mask;  // which of the lanes are terms, or null for all
};

class Factors {
 public:
  Factors(loops::Function& function, const Task& task, const Plan& plan,
          std::span<const std::vector<Expr>> outputs);

  /// For a summed axis outside the run.
  void set_index(int axis, Expr index) { indices_[axis] = index; }

  /// Whether the product of what `of` gives is the term's negative.
  bool negates(const Term& term) const {
    return is_negated(term, term.a) != is_negated(term, term.b);
  }
  std::array<Expr, 2> of(const Term& term, const Step& step, Scope& scope);

 private:
  bool follows_run(Expr value) const;
  /// Whether its factors are taken as the halves of scalar registers.
  bool takes_halves(const Term& term) const;
  /// There codes lose their -32768s by a saturating negation, whose sign goes to the sum.
  bool is_negated(const Term& term, Expr factor) const;

  Expr fetch(const Term& term, Expr factor, const Step& step, Scope& scope);
  /// A read, from the word that it shares with another output's. Null if there is none.
  Expr half_of_pair(Expr read, const Step& step, Scope& scope);
  Expr computed(Expr value, const Step& step, Scope& scope);
  void name_indices(loops::Rewriter& rewrite, std::size_t output, Expr first);
  Expr loaded(loops::Load load, int lanes, Interval range, Scope& scope);

  const loops::Function& function_;
  loops::Graph& graph_;
  const Task& task_;
  const Plan& plan_;
  const std::span<const std::vector<Expr>> outputs_;
  std::vector<Expr> indices_;  // by axis. The run's innermost stands for all of its axes.
};

}  // namespace sfjit::passes::dots
