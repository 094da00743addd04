#include "passes/contractions/assembly.hpp"

#include <boost/container/static_vector.hpp>

#include "loops/reads.hpp"
#include "passes/vectors/shuffles.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;
using Load = Assembly::Load;
using Shuffle = Assembly::Shuffle;

struct Place {
  int anchor = -1;  // or none, for a lane that may hold anything
  std::int64_t distance = 0;

  auto operator<=>(const Place&) const = default;
};

using Places = boost::container::static_vector<Place, most_lanes>;

struct Hull {
  std::int64_t first = INT64_MAX, last = INT64_MIN;
};

/// Loads that hold all the lanes of a vector.
struct Cover {
  boost::container::static_vector<Load, most_lanes> loads;
  std::array<int, most_lanes> sources{};  // by lane: a lane of the loads, laid end to end, or -1
};

class Assembler {
 public:
  Assembler(const Function& function, const Stream& stream, int lanes)
      : target_(function.target),
        stream_(stream),
        type_{function.memories[access_of(stream.read).memory].element, lanes},
        lanes_(lanes) {}

  Assembly run(const Lanes& points, AxisSet spanned) {
    std::vector<Places> vectors(points.size() / lanes_);
    for (std::size_t at = 0; at < points.size(); ++at)
      vectors[at / lanes_].push_back(points[at] ? place_of(*points[at], spanned) : Place{});

    for (auto at = vectors.begin(); at != vectors.end(); ++at) {
      if (const auto same = std::find(vectors.begin(), at, *at); same != at) {
        result_.vectors.push_back(result_.vectors[same - vectors.begin()]);
      } else if (at + 1 != vectors.end() && interleave(at[0], at[1])) {
        ++at;
      } else {
        result_.vectors.push_back(write(best_cover(*at).first));
      }
    }
    return std::move(result_);
  }

 private:
  Place place_of(const Point& point, AxisSet spanned) {
    Point anchor{};
    std::int64_t distance = 0;
    for (int axis = 0; axis < most_axes; ++axis) {
      const std::vector<std::int64_t>& table = stream_.tables[axis];
      if (!contains(stream_.irregular, axis)) {
        distance += stream_.strides[axis] * point[axis];
      } else if (contains(spanned, axis) && !table.empty()) {
        distance += table[point[axis]] - table[0];
      } else {
        anchor[axis] = point[axis];
      }
    }
    const auto number = std::ranges::find(result_.anchors, anchor) - result_.anchors.begin();
    if (number == std::ssize(result_.anchors)) {
      result_.anchors.push_back(anchor);
      hulls_.emplace_back();
    }
    const std::int64_t margin = stream_.has_margin ? lanes_ : 0;
    Hull& hull = hulls_[number];
    hull = {std::min(hull.first, distance - margin), std::max(hull.last, distance + margin)};
    return {static_cast<int>(number), distance};
  }

  /// Makes two vectors by interleaving two others, if that costs less than making each alone.
  bool interleave(const Places& low, const Places& high) {
    if (type_.element != Element::i16) return false;
    const double alone = best_cover(low).second + best_cover(high).second;
    if (alone <= 2 * (target_.costs.unaligned_load + target_.costs.near_words)) return false;
    std::array<Places, 2> rows{Places(lanes_), Places(lanes_)};
    for (int lane = 0; lane < lanes_; ++lane) {
      rows[lane % 2][lane_in_half(0, lane / 2)] = low[lane];
      rows[lane % 2][lane_in_half(1, lane / 2)] = high[lane];
    }
    const auto [first, first_cost] = best_cover(rows[0]);
    const auto [second, second_cost] = best_cover(rows[1]);
    if (first_cost + second_cost + 2 * target_.costs.near_words >= alone) return false;

    Shuffle shuffle{write(first), write(second), {}};
    for (const int half : {0, 1}) {
      for (int lane = 0; lane < lanes_; ++lane)
        shuffle.pattern[lane] = lane % 2 * lanes_ + lane_in_half(half, lane / 2);
      result_.vectors.push_back(add(shuffle, target_.costs.near_words));
    }
    return true;
  }

  std::pair<Cover, double> best_cover(const Places& places) {
    std::pair<Cover, double> best{{}, std::numeric_limits<double>::max()};
    const auto consider = [&](const Cover& cover) {
      double cost = 0;
      for (const Load& load : cover.loads) cost += cost_of(load);
      if (cost >= best.second) return;
      join(
          cover, 0, std::ssize(cover.loads), [](const Load&) { return 0; },
          [&](const Shuffle& shuffle) { return cost += cost_of(shuffle), 0; });
      if (cost < best.second) best = {cover, cost};
    };
    if (std::ranges::all_of(places, [](const Place& each) { return each.anchor < 0; })) {
      Places any = places;
      any[0] = {0, hulls_[0].first};
      return best_cover(any);
    }
    for (int width = 1; width <= lanes_; width *= 2) {
      if (const std::optional<Cover> cover = without_moves(places, width)) consider(*cover);
      if (best.first.loads.size() == 1) return best;
    }
    Places sorted = places;
    std::ranges::sort(sorted);
    for (int width = lanes_; width > 1; width /= 2) consider(windows(places, sorted, width));
    return best;
  }

  /// Loads that have each element in its own lane already, so that blends are enough.
  std::optional<Cover> without_moves(const Places& places, int width) const {
    Cover cover;
    for (int lane = 0; lane < lanes_; ++lane) {
      const auto& [anchor, distance] = places[lane];
      cover.sources[lane] = -1;
      if (anchor < 0) continue;
      const Load load{anchor, distance - lane % width, width};
      if (load.distance < hulls_[anchor].first || load.distance + width - 1 > hulls_[anchor].last)
        return std::nullopt;
      cover.sources[lane] = number_of(load, cover) * lanes_ + lane;
    }
    return cover;
  }

  /// As few loads of a width as hold all the elements.
  Cover windows(const Places& places, const Places& sorted, int width) const {
    decltype(Cover::loads) loads;
    const auto holds = [](const Load& load, const Place& place) {
      return load.anchor == place.anchor && load.distance <= place.distance &&
             place.distance < load.distance + load.width;
    };
    for (const Place& place : sorted) {
      if (place.anchor < 0 || (!loads.empty() && holds(loads.back(), place))) continue;
      const Hull& hull = hulls_[place.anchor];
      const auto room = std::bit_floor(static_cast<std::uint64_t>(hull.last - hull.first + 1));
      const auto own = static_cast<int>(std::min<std::uint64_t>(width, room));
      loads.push_back({place.anchor, std::min(place.distance, hull.last + 1 - own), own});
    }
    Cover cover;
    for (int lane = 0; lane < lanes_; ++lane) {
      cover.sources[lane] = -1;
      if (places[lane].anchor < 0) continue;
      const Load& load =
          *std::ranges::find_if(loads, [&](const Load& each) { return holds(each, places[lane]); });
      // Of the element's repetitions, the nearest.
      cover.sources[lane] = number_of(load, cover) * lanes_ + lane - lane % load.width +
                            static_cast<int>(places[lane].distance - load.distance);
    }
    return cover;
  }

  static int number_of(const Load& load, Cover& cover) {
    const auto found = std::ranges::find(cover.loads, load);
    if (found != cover.loads.end()) return static_cast<int>(found - cover.loads.begin());
    cover.loads.push_back(load);
    return static_cast<int>(cover.loads.size() - 1);
  }

  /// Shuffles neighbouring loads into place, and blends the results.
  template <class OnLoad, class OnShuffle>
  int join(const Cover& cover, std::ptrdiff_t first, std::ptrdiff_t stop, OnLoad on_load,
           OnShuffle on_shuffle) const {
    const bool is_leaf = stop - first <= 2;
    const std::ptrdiff_t middle =
        first +
        std::bit_floor(static_cast<std::size_t>(std::max<std::ptrdiff_t>(stop - first - 1, 1)));
    Shuffle shuffle{};
    shuffle.a =
        is_leaf ? on_load(cover.loads[first]) : join(cover, first, middle, on_load, on_shuffle);
    shuffle.b =
        is_leaf ? on_load(cover.loads[stop - 1]) : join(cover, middle, stop, on_load, on_shuffle);
    bool moves = false;
    for (int lane = 0; lane < lanes_; ++lane) {
      const int source = cover.sources[lane], load = source / lanes_;
      const bool is_own = source >= 0 && load >= first && load < stop;
      shuffle.pattern[lane] =
          is_own ? (load >= middle ? lanes_ : 0) + (is_leaf ? source % lanes_ : lane) : -1;
      moves = moves || (is_own && shuffle.pattern[lane] != lane);
    }
    return moves ? on_shuffle(shuffle) : shuffle.a;
  }

  int write(const Cover& cover) {
    return join(
        cover, 0, std::ssize(cover.loads),
        [&](const Load& load) { return add(load, cost_of(load)); },
        [&](const Shuffle& shuffle) { return add(shuffle, cost_of(shuffle)); });
  }

  int add(const Assembly::Step& step, double cost) {
    const auto found = std::ranges::find(result_.steps, step);
    if (found != result_.steps.end()) return static_cast<int>(found - result_.steps.begin());
    result_.steps.push_back(step);
    result_.cost += cost;
    return static_cast<int>(result_.steps.size() - 1);
  }

  double cost_of(const Load& load) const {
    const Costs& costs = target_.costs;
    const double registers = target_.registers_for({type_.element, load.width});
    // No load spreads 16 bits by itself.
    if (load.width * bits(type_.element) == 16) return costs.load + costs.near_words;
    return registers >= 1 ? registers * costs.unaligned_load : costs.load;
  }

  double cost_of(const Shuffle& shuffle) const {
    return shuffle_cost(target_, type_.element, std::span(shuffle.pattern).first(lanes_));
  }

  const Target& target_;
  const Stream& stream_;
  const Type type_;
  const int lanes_;
  std::vector<Hull> hulls_;  // by anchor
  Assembly result_;
};

}  // namespace

Assembly assemble(const Function& function, const Stream& stream, const Lanes& points, int lanes,
                  AxisSet spanned) {
  return Assembler(function, stream, lanes).run(points, spanned);
}

}  // namespace sfjit::passes::contractions
