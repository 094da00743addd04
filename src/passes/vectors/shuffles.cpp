#include "passes/vectors/shuffles.hpp"

namespace sfjit::passes {

using namespace loops;

Expr pick(Graph& graph, std::span<const Expr> sources, const Graph::Pattern& pattern) {
  if (sources.size() <= 2) return graph.shuffle(sources.front(), sources.back(), pattern);
  const std::size_t half = std::bit_floor(sources.size() - 1);
  const int lanes = static_cast<int>(pattern.size()),
            boundary = static_cast<int>(half) * sources[0]->type.lanes;
  Graph::Pattern lower(lanes, -1), upper(lanes, -1), blend(lanes, -1);
  for (int lane = 0; lane < lanes; ++lane) {
    if (pattern[lane] >= boundary) {
      upper[lane] = pattern[lane] - boundary;
      blend[lane] = lanes + lane;
    } else if (pattern[lane] >= 0) {
      lower[lane] = pattern[lane];
      blend[lane] = lane;
    }
  }
  const Expr low = pick(graph, sources.first(half), lower);
  return graph.shuffle(low, pick(graph, sources.subspan(half), upper), blend);
}

double shuffle_cost(const Target& target, Element element, std::span<const std::int8_t> pattern) {
  const int lanes = static_cast<int>(pattern.size()), part = 128 / bits(element);
  bool moves = false, is_far = false, splits_words = false;
  unsigned sources = 0;
  std::array<unsigned, most_lanes> sources_by_part{};
  for (int lane = 0; lane < lanes; ++lane) {
    if (pattern[lane] < 0) continue;
    const int from = pattern[lane] % lanes;
    const std::int8_t partner = pattern[lane ^ 1];
    sources |= sources_by_part[lane / part] |= 1U << (pattern[lane] / lanes);
    moves = moves || from != lane;
    is_far = is_far || from / part != lane / part;
    splits_words =
        splits_words || from % 2 != lane % 2 || (partner >= 0 && partner != (pattern[lane] ^ 1));
  }
  const Costs& costs = target.costs;
  const double registers = std::max(1.0, target.registers_for({element, lanes}));
  const bool has_two = sources == 3, moves_codes = splits_words && element == Element::i16;
  if (!moves) return has_two ? registers * costs.arithmetic : 0;
  const double near = moves_codes ? costs.near_codes : costs.near_words,
               far = moves_codes ? costs.far_codes : costs.far_words, one = is_far ? far : near;
  if (!has_two) return registers * one;
  if (costs.shuffles_two) return registers * far;
  // Where each 128 bits come from one source, the blend can go first.
  const bool blends_first = !is_far && std::ranges::count(sources_by_part, 3) == 0;
  return registers * ((blends_first ? 1 : 2) * one + costs.arithmetic);
}

}  // namespace sfjit::passes
