#include "domains/repeated_trips.hpp"

#include <algorithm>
#include <utility>

namespace sfjit::domains {

RepeatedTrips::RepeatedTrips(LinearGraph& graph, Node window)
    : graph_(graph),
      window_(window),
      trip_start_(graph.size()),
      run_start_(graph.size()),
      dropped_(dropped()) {}

std::int64_t RepeatedTrips::dropped() const {
  return graph_.name_of(graph_.size()) - graph_.size();
}

std::optional<Node> RepeatedTrips::reach_of_copy(Node period) const {
  if (period == 0 || periods_ != std::array{period, period}) return std::nullopt;
  Node reach = 0;
  for (Node node = trip_start_; node < graph_.size(); ++node) {
    const LinearGraph::Entry &own = graph_.nodes[node], &last = graph_.nodes[node - period],
                             &earlier = graph_.nodes[node - 2 * period];
    if (own.rule != last.rule) return std::nullopt;
    // An operand is the same in every trip, or moves along with them.
    for (const auto operand : {&LinearGraph::Entry::x, &LinearGraph::Entry::y}) {
      const Node step = own.*operand - last.*operand;
      if (step != last.*operand - earlier.*operand || (step != 0 && step != period))
        return std::nullopt;
      if (step != 0) reach = std::max(reach, node - own.*operand);
    }
  }
  return reach;
}

Node RepeatedTrips::end_trip() {
  const Node period = graph_.size() - trip_start_;
  // A trip in which an inner loop dropped some is not all there to be compared.
  const bool is_whole = std::exchange(dropped_, dropped()) == dropped();
  const std::optional<Node> reach = is_whole ? reach_of_copy(period) : std::nullopt;
  if (!reach || !is_full() || 2 * *reach + period > window_) {
    periods_ = {periods_[1], is_whole ? period : 0};
    trip_start_ = graph_.size();
    if (!reach) run_start_ = trip_start_;
    return 0;
  }
  if (graph_.gaps.empty() || graph_.gaps.back().first != run_start_)
    graph_.gaps.push_back(
        {run_start_, run_start_ + *reach, trip_start_ - period - *reach, trip_start_});
  graph_.gaps.back().dropped += period;
  graph_.nodes.resize(trip_start_);
  dropped_ += period;
  return period;
}

}  // namespace sfjit::domains
