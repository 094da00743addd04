// Keeps the record of a loop finite, however many trips it has. Once enough trips in a row have
// been copies of one another, each further copy is dropped, and the one before stands for it.
#pragma once

#include <array>

#include "domains/linear_graph.hpp"

namespace sfjit::domains {

class RepeatedTrips {
 public:
  /// It keeps `window` nodes of such trips, within which a response has to die away.
  RepeatedTrips(LinearGraph& graph, Node window);

  /// Whether the next trip may be dropped.
  bool is_full() const { return trip_start_ - run_start_ >= window_; }
  /// After each trip. Gives how many nodes it has dropped.
  Node end_trip();

 private:
  /// How far back the latest trip reaches into those before it, if it repeats the last two.
  std::optional<Node> reach_of_copy(Node period) const;
  std::int64_t dropped() const;

  LinearGraph& graph_;
  const Node window_;
  Node trip_start_, run_start_;  // the run is of trips that are copies
  std::array<Node, 2> periods_{};
  std::int64_t dropped_;  // in all the graph, as the trip began
};

}  // namespace sfjit::domains
