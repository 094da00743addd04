// Tries each method, run, block and chunk on a contraction, and takes the fewest instructions.
#pragma once

#include "passes/dots/estimate.hpp"
#include "passes/dots/operands.hpp"

namespace sfjit::passes::dots {

class Planner {
 public:
  /// Its plans refer to it.
  Planner(loops::Function& function, const contractions::Space& space, const Task& task);

  /// One that is right for any data.
  Plan best();
  /// One for sums that fit 32 bits only if their weights are small, with the cost of finding out.
  std::optional<Plan> in_narrow_lanes();
  /// Whether they are.
  Expr fits_narrow_lanes(loops::Block& out);

 private:
  /// One way to supply an operand.
  struct Option {
    Supply supply;
    double each_use;
    contractions::AxisSet adjacent = 0;  // along which outputs may share its loads
    std::optional<contractions::Staging> copy{};
    double each_element = 0;  // of the copy
  };
  struct Operand {
    Expr value;
    contractions::AxisSet axes;
    bool is_lasting;
    std::vector<Option> options;
  };

  std::vector<std::vector<int>> runs() const;
  std::vector<std::array<int, limits::rank>> chunks(bool is_cut) const;
  std::vector<std::array<int, limits::rank>> blocks(const Plan& plan) const;
  bool is_copyable(Expr value) const;
  const contractions::KnownOperand* known(Expr value);
  Operand options_for(Expr value, const Plan& plan, std::optional<int> along);
  Expr lasting(Expr value) const;
  /// The factor of a product that has the fewest elements, or null if neither can be measured.
  Expr weight_in(const Term& term) const;

  void try_lanes(bool is_bounded, std::optional<Plan>& best);
  /// Completes a plan in every way, and keeps the best of those and `best`.
  void try_all(Plan plan, std::optional<int> along, std::optional<Plan>& best);
  /// Chooses the supplies and sets the cost, unless some operand has none.
  bool complete(Plan& plan, std::span<const Operand> operands, std::optional<int> along);
  bool may_space(const Plan& plan) const;

  loops::Function& function_;
  loops::Graph& graph_;
  const contractions::Space& space_;
  const Task& task_;
  const Estimate estimate_;
  std::unordered_map<Expr, std::optional<contractions::KnownOperand>> known_;
};

}  // namespace sfjit::passes::dots
