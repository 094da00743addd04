// Trees of additions and subtractions, taken as lists of terms.
#pragma once

#include "loops/walk.hpp"

namespace sfjit::analysis {

using loops::Expr;

struct Term {
  Expr value;
  bool is_subtracted = false;
};

/// From left to right. A sum that `is_opened` refuses, or that lies too deep, is one term.
std::vector<Term> terms_of(Expr sum, const std::function<bool(Expr)>& is_opened);
Expr sum_of(loops::Graph& graph, std::span<const Term> terms);

/// Replaces each sum of data in a block that is no part of a larger one.
void rewrite_sums(loops::Graph& graph, loops::Block& block,
                  const std::function<Expr(Expr sum)>& replacement);

}  // namespace sfjit::analysis
