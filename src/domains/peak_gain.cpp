#include "domains/peak_gain.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sfjit/errors.hpp"

namespace sfjit::domains {
namespace {

// The tail is cut where a weight is negligible even on the largest int, and counted as if on that.
constexpr double negligible = 0x1p-80, largest_value = 0x1p63;
// For the rounding of the weights themselves, which are doubles.
constexpr double margin = 1e-6;

}  // namespace

struct PeakGain::Sum {
  const OnSource& on_source;
  Gaps gaps;
  std::int64_t calls = 0;
  double low = 0, high = 0, dropped = 0;
  std::int64_t cuts = 0, tiny_in_a_row = 0;

  /// A loop may be stable only through its smallest weights, and without them ring for ever. So a
  /// tail that outlasts many cuts is followed until all of it is far below the threshold.
  bool drops(double weight) {
    constexpr std::int64_t many = 1024;
    constexpr double tiny = negligible * 0x1p-20;
    const double size = std::abs(weight);
    if (size == 0 || (size < negligible && (tiny_in_a_row > many || ++cuts <= many))) return true;
    tiny_in_a_row = size < tiny ? tiny_in_a_row + 1 : 0;
    return false;
  }
};

PeakGain::PeakGain(const LinearGraph& graph, const sf::Cancellation* cancellation)
    : graph_(graph),
      cancellation_(cancellation),
      weights_(graph.size()),
      pending_(graph.size() / 64 + 1) {}

PeakGain::Gaps PeakGain::gaps_before(Node node) const {
  return {graph_.gaps.begin(),
          std::ranges::upper_bound(graph_.gaps, node, {}, &LinearGraph::Gap::tail)};
}

bool PeakGain::is_unknown(Node node, Gaps gaps) {
  const auto gap = std::ranges::upper_bound(gaps, node, {}, &LinearGraph::Gap::stop);
  return gap != gaps.end() && node >= gap->first;
}

std::vector<PeakGain::Weighted> PeakGain::sweep(const std::vector<Weighted>& start, Sum& sum) {
  Node top = 0, bottom = graph_.size();
  const auto add = [&](Node node, double weight) {
    if (node == zero_node) return;
    weights_[node] += weight;
    pending_[node / 64] |= std::uint64_t{1} << node % 64;
    bottom = std::min(bottom, node);
  };
  for (const auto& [node, weight] : start) {
    add(node, weight);
    top = std::max(top, node);
  }

  std::vector<Weighted> earlier;
  for (Node word = top / 64; word >= bottom / 64; --word, ++work_) {
    for (; pending_[word] != 0; ++work_) {
      const Node node = word * 64 + std::bit_width(pending_[word]) - 1;
      pending_[word] ^= std::uint64_t{1} << node % 64;
      const double weight = std::exchange(weights_[node], 0);
      if (sum.drops(weight) || is_unknown(node, sum.gaps)) {
        sum.dropped += std::abs(weight);
        continue;
      }
      const auto [x, y, number] = graph_.nodes[node];
      const Rule& rule = graph_.rules[number];
      if (rule.is_delay) {
        if (x != zero_node) earlier.push_back({x, weight});
        continue;
      }
      sum.low += weight * (weight > 0 ? rule.low : rule.high);
      sum.high += weight * (weight > 0 ? rule.high : rule.low);
      add(x, weight * rule.first);
      add(y, weight * rule.second);
      if (sum.on_source && x == zero_node && y == zero_node) sum.on_source(node, sum.calls, weight);
    }
  }
  return earlier;
}

std::optional<Interval> PeakGain::bound(Node node, double useful, const OnSource& on_source) {
  // A resonance may grow for a while. One that still does after this much never ends.
  constexpr std::int64_t patience = 1 << 23, patient_calls = 1024;
  const std::int64_t first_work = work_;
  Sum sum{on_source, gaps_before(node)};
  double peak = 0, earlier_peak = HUGE_VAL;  // of the weights, since the last power of two of calls
  for (std::vector<Weighted> weights{{node, 1}}; !weights.empty();) {
    if (cancellation_ && cancellation_->requested()) throw sf::CancelledError("cancelled");
    if (is_exhausted()) return std::nullopt;
    weights = sweep(weights, sum);
    if (!(sum.high - sum.low <= useful)) return std::nullopt;
    for (const Weighted& each : weights) peak = std::max(peak, std::abs(each.weight));
    if (!std::has_single_bit(static_cast<std::uint64_t>(++sum.calls))) continue;
    if (sum.calls > patient_calls && work_ - first_work > patience && !(peak < earlier_peak))
      return std::nullopt;
    earlier_peak = std::exchange(peak, 0);
  }
  const double slack = sum.dropped * largest_value + margin * (sum.high - sum.low);
  // The value is an integer.
  return Interval{static_cast<Wide>(std::ceil(sum.low - slack)),
                  static_cast<Wide>(std::floor(sum.high + slack))};
}

PeakGain::Image PeakGain::undelayed(Image image) const {
  constexpr int longest_delay = 1 << 12;
  for (int hops = 0;
       hops < longest_delay && image.node != zero_node && graph_.rule_of(image.node).is_delay;
       ++hops)
    image = {graph_.nodes[image.node].x, image.calls + 1};
  return image;
}

// Each input and rounding of the model's is given the value of its image, or 0 where that is the
// zero node. Every node of the model's then equals its image.
bool PeakGain::match(Node model, Image image, std::vector<std::pair<Node, Image>>& pending) {
  const Image own = undelayed({model});
  image = undelayed(image);
  image.calls = image.node == zero_node ? 0 : image.calls - own.calls;
  if (is_unknown(image.node, covers_gaps_)) return false;
  if (own.node == zero_node) return image.node == zero_node;
  if (images_[own.node].node != Image::unknown) return images_[own.node] == image;

  const Rule& rule = graph_.rule_of(own.node);
  const Rule& other = image.node == zero_node ? rule : graph_.rule_of(image.node);
  if (rule.is_delay || other.is_delay || rule.first != other.first || rule.second != other.second ||
      rule.low > other.low || rule.high < other.high)
    return false;
  images_[own.node] = image;
  matched_.push_back(own.node);
  const LinearGraph::Entry &from = graph_.nodes[own.node], to = image.node == zero_node
                                                                    ? LinearGraph::Entry()
                                                                    : graph_.nodes[image.node];
  pending.emplace_back(from.x, Image{to.x, image.calls});
  pending.emplace_back(from.y, Image{to.y, image.calls});
  return true;
}

bool PeakGain::is_covered_by(Node node, Node model) {
  if (node == model) return true;
  const Gaps gaps = gaps_before(node);
  // One that stands for dropped trips would be followed all the way back to the gap, in vain.
  if (!gaps.empty() && node < gaps.back().end) return false;
  if (std::exchange(covers_gaps_, gaps).size() != gaps.size()) forget_covers();
  images_.resize(graph_.size());
  const std::size_t before = matched_.size();
  for (std::vector<std::pair<Node, Image>> pending{{model, {node}}}; !pending.empty(); ++work_) {
    const auto [own, image] = pending.back();
    pending.pop_back();
    if (match(own, image, pending)) continue;
    for (; matched_.size() > before; matched_.pop_back()) images_[matched_.back()] = {};
    return false;
  }
  return true;
}

void PeakGain::forget_covers() {
  for (; !matched_.empty(); matched_.pop_back()) images_[matched_.back()] = {};
}

}  // namespace sfjit::domains
