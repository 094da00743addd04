// A reduction along the vectors of a loop.
#pragma once

#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes {

/// It has a partial result in each lane, unless the processor adds whole vectors into a scalar.
class Accumulator {
 public:
  Accumulator(loops::Function& function, const loops::Carry& carry, int lanes, Wide vectors);

  Expr new_variable() const { return graph_.new_variable(type_, range_); }
  void accumulate(VectorBody& body);
  Expr total() const;

  Expr value;

 private:
  loops::Graph& graph_;
  const loops::Carry& carry_;
  std::array<Expr, 2> factors_{};  // where several lanes are multiplied and added at once
  loops::Element factor_element_ = loops::Element::i16;
  Interval range_;
  loops::Type type_;
};

}  // namespace sfjit::passes
