// The worst case of a node: the sum of the magnitudes of its impulse response from each input and
// each rounding, over this call and all earlier ones. Volkova, Hilaire and Lauter call that the
// worst-case peak gain. The response is found backward from the node, as an adjoint is.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "domains/linear_graph.hpp"
#include "sfjit/cancellation.hpp"
#include "support/interval.hpp"

namespace sfjit::domains {

class PeakGain {
 public:
  /// Hears the weight of a node that has no operand, so many calls earlier.
  using OnSource = std::function<void(Node source, std::int64_t calls_before, double weight)>;

  PeakGain(const LinearGraph& graph, const sf::Cancellation* cancellation);

  /// Nothing if the response does not die away, if it is wider than `useful`, or after the work
  /// that one graph may take.
  std::optional<Interval> bound(Node node, double useful, const OnSource& on_source = {});

  /// Whether `node` can take no value that `model` cannot: all that it is computed from is a copy
  /// of what the model is, or of its end. So an op's last trip stands for each before it. The
  /// answers build on one another, and together take one pass over the graph.
  bool is_covered_by(Node node, Node model);
  void forget_covers();

  bool is_exhausted() const { return work_ > most_work; }

 private:
  static constexpr std::int64_t most_work = std::int64_t{1} << 30;  // in nodes

  struct Sum;
  struct Weighted {
    Node node;
    double weight;
  };
  /// A node of the model's, and the other's that stands in its place, so many calls earlier.
  struct Image {
    static constexpr Node unknown = -2;
    Node node = unknown;
    std::int32_t calls = 0;
    bool operator==(const Image&) const = default;
  };

  using Gaps = std::span<const LinearGraph::Gap>;

  /// Those that hide some of a node's past.
  Gaps gaps_before(Node node) const;
  static bool is_unknown(Node node, Gaps gaps);

  /// Goes back through one call, and gives the weights that reach the one before.
  std::vector<Weighted> sweep(const std::vector<Weighted>& start, Sum& sum);
  /// What a delay stands for.
  Image undelayed(Image image) const;
  bool match(Node model, Image image, std::vector<std::pair<Node, Image>>& pending);

  const LinearGraph& graph_;
  const sf::Cancellation* cancellation_;
  std::vector<double> weights_;
  std::vector<std::uint64_t> pending_;  // a bit for each node that has a weight
  std::vector<Image> images_;
  std::vector<Node> matched_;
  Gaps covers_gaps_;  // that those matches have kept out of
  std::int64_t work_ = 0;
};

}  // namespace sfjit::domains
