#include "passes/contractions/layout.hpp"

#include "support/wrapping.hpp"

namespace sfjit::passes::contractions {
namespace {

/// The first period of a vector, if it has that one. A lane that may hold anything fits any.
std::optional<Lanes> period_of(std::span<const std::optional<Point>> vector, int period) {
  Lanes first(period);
  for (std::size_t lane = 0; lane < vector.size(); ++lane) {
    if (!vector[lane]) continue;
    std::optional<Point>& known = first[lane % period];
    if (known && known != vector[lane]) return std::nullopt;
    known = vector[lane];
  }
  return first;
}

}  // namespace

int Layout::pitch(int count) const {
  int total = 1;
  for (int at = 0; at < count; ++at) {
    total *= block[order[at]];
    if (at >= joined) total = static_cast<int>(round_up(total, group()));
    if (at < joined && is_padded) total = static_cast<int>(std::bit_ceil(unsigned(total)));
  }
  return total;
}

Lanes Layout::points() const {
  const int rank = static_cast<int>(order.size()), each = outputs_in_a_vector();
  std::array<int, limits::rank + 1> pitches{};
  for (int at = 0; at <= rank; ++at) pitches[at] = pitch(at);

  Lanes all;
  for (int first = 0; first < pitches[rank]; first += group()) {
    for (int half = 0; half < group() / each; ++half) {
      Lanes vector(lanes);
      for (int lane = 0; lane < accumulator_lanes(); ++lane) {
        const int output = lane % spread_stride + lane / (spread_stride * spread) * spread_stride;
        int count = first + (deal == Deal::in_order    ? output
                             : deal == Deal::by_parity ? 2 * output + half
                                                       : loops::lane_in_half(half, output));
        Point point{};
        bool is_live = count < pitches[rank];
        for (int at = rank - 1; at >= 0; --at) {
          point[order[at]] = count / pitches[at];
          count %= pitches[at];
          is_live = is_live && point[order[at]] < block[order[at]];
        }
        for (int part = 0; is_live && part < pair; ++part) {
          point[summed] = lane / spread_stride % spread * pair + part;
          vector[lane * pair + part] = point;
        }
      }
      if (std::ranges::any_of(vector, &std::optional<Point>::has_value))
        all.insert(all.end(), vector.begin(), vector.end());
    }
  }
  return all;
}

Lanes Layout::first_indices(Lanes points, int count) const {
  for (std::optional<Point>& point : points) {
    if (point && (*point)[summed] >= count) point.reset();
  }
  return points;
}

AxisSet Layout::spanned(const Space& space) const {
  AxisSet set = space[summed].is_fixed() && step() >= space[summed].extent ? only(summed) : 0;
  for (const int axis : order) set |= block[axis] == space[axis].extent ? only(axis) : 0;
  return set;
}

Packing::Packing(const Layout& layout, const Lanes& all, AxisSet axes) : period(layout.pair) {
  Lanes own = all;
  for (std::optional<Point>& point : own) {
    for (int axis = 0; point && axis < most_axes; ++axis) (*point)[axis] *= contains(axes, axis);
  }
  const int vectors = static_cast<int>(own.size()) / layout.lanes;
  const auto vector = [&](int at) {
    return std::span(own).subspan(at * layout.lanes, layout.lanes);
  };
  for (int at = 0; at < vectors; ++at) {
    while (!period_of(vector(at), period)) period *= 2;
  }

  std::vector<Lanes> different;
  for (int at = 0; at < vectors; ++at) {
    const Lanes first = *period_of(vector(at), period);
    const auto found = std::ranges::find(different, first);
    slots.push_back(static_cast<int>(found - different.begin()));
    if (found != different.end()) continue;
    different.push_back(first);
    points.insert(points.end(), first.begin(), first.end());
  }
  size = static_cast<int>(points.size());
  points.resize(round_up(size, layout.lanes));
}

}  // namespace sfjit::passes::contractions
