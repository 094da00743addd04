// Mistakes that a proof through feedback could make. Each changes the graph that a walk records.
#pragma once

#include <span>
#include <string_view>

#include "domains/linear_graph.hpp"

namespace test {

struct UnsoundGraph {
  std::string_view name;
  void (*plant)(sfjit::domains::LinearGraph&);
};

std::span<const UnsoundGraph> unsound_graphs();

}  // namespace test
