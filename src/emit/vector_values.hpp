// The nodes of the loop IR as C expressions.
#pragma once

#include <functional>
#include <string>

#include "loops/function.hpp"

namespace sfjit::emit {

std::string c_type(loops::Type type);

class ValueWriter {
 public:
  explicit ValueWriter(const loops::Function& function)
      : graph_(function.graph), word_(function.target.word) {}

  /// The type that the C holds a value in: a scalar takes one register where its range allows.
  loops::Type type_of(loops::Expr node) const;
  loops::Type type_for(const Interval& scalar) const;

  std::string constant(std::int64_t value, loops::Type type) const;
  /// The op of a node that is no leaf. `name` gives its operands, in their own types.
  std::string expression(loops::Expr node,
                         const std::function<std::string(loops::Expr)>& name) const;

 private:
  loops::Type working_type(loops::Expr node) const;

  const loops::Graph& graph_;
  int word_;
};

}  // namespace sfjit::emit
