#include "passes/contractions/results.hpp"

#include "passes/vectors/shuffles.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

/// A vector, and where the output of each lane is stored, or -1.
struct Partial {
  Expr value;
  std::vector<int> places;
};

/// The distances between lanes that belong to one output are powers of two.
int distance_to_fold(const Partial& partial) {
  const std::vector<int>& places = partial.places;
  const int lanes = static_cast<int>(places.size());
  const auto lane =
      std::ranges::find_if(places, [](int place) { return place >= 0; }) - places.begin();
  std::vector<int> distances;
  for (int distance = 1; distance < lanes; distance *= 2) {
    if (places[lane ^ distance] == places[lane]) distances.push_back(distance);
  }
  // The first round has the most vectors, so it takes the cheapest shuffles.
  return partial.value->type.element == Element::i16 ? distances.back() : distances.front();
}

/// Halves the lanes that each output of two vectors takes, which then fit in one.
Partial fold(Graph& graph, Op op, const Partial& first, const Partial* second) {
  const int lanes = first.value->type.lanes, distance = distance_to_fold(first);
  const int part = std::min(lanes, 128 / bits(first.value->type.element)),
            span = distance < part ? part : lanes;
  Graph::Pattern lower, upper;
  Partial folded;
  for (int start = 0; start < lanes; start += span) {
    for (const Partial* source : {&first, second}) {
      for (int lane = start; lane < start + span; ++lane) {
        if ((lane & distance) != 0) continue;
        const int from = source == &first ? lane : lanes + lane;
        lower.push_back(source ? from : -1);
        upper.push_back(source ? from + distance : -1);
        folded.places.push_back(source ? source->places[lane] : -1);
      }
    }
  }
  const Expr a = first.value, b = second ? second->value : a, low = graph.shuffle(a, b, lower);
  folded.value = graph.make(op, low, graph.shuffle(a, b, upper));
  return folded;
}

class Storer {
 public:
  Storer(Function& function, std::span<const Partial> partials)
      : function_(function),
        graph_(function.graph),
        partials_(partials),
        lanes_(partials[0].value->type.lanes) {
    for (int vector = 0; vector < std::ssize(partials); ++vector) {
      for (int lane = 0; lane < lanes_; ++lane) {
        if (const int place = partials[vector].places[lane]; place >= 0)
          sources_[place] = vector * lanes_ + lane;
      }
    }
  }

  void run(MemoryId tile, Expr first, Block& out) const {
    for (auto at = sources_.begin(); at != sources_.end();) {
      // The nest that reads them takes as many lanes as there are codes in a register.
      Piece piece = piece_from(at, std::min(2 * lanes_, function_.target.lanes));
      if (piece.vectors.size() > 2 || std::ssize(piece.pattern) <= lanes_)
        piece = piece_from(at, lanes_);
      const int count = static_cast<int>(piece.pattern.size());
      Store store = function_.store(tile, graph_.add(first, at->first), value_of(piece));
      store.count = count < store.value->type.lanes ? count : 0;
      out.emplace_back(store);
      std::advance(at, count);
    }
  }

 private:
  using Sources = std::map<int, int>;
  struct Piece {
    std::vector<Expr> vectors;
    Graph::Pattern pattern;
  };

  Piece piece_from(Sources::const_iterator at, int most) const {
    Piece piece;
    for (int place = at->first;
         at != sources_.end() && at->first == place && std::ssize(piece.pattern) < most;
         ++at, ++place) {
      const Expr vector = partials_[at->second / lanes_].value;
      const auto number = std::ranges::find(piece.vectors, vector) - piece.vectors.begin();
      if (number == std::ssize(piece.vectors)) piece.vectors.push_back(vector);
      piece.pattern.push_back(static_cast<int>(number) * lanes_ + at->second % lanes_);
    }
    return piece;
  }

  Expr value_of(Piece piece) const {
    const bool is_double = std::ssize(piece.pattern) > lanes_;
    piece.pattern.resize(is_double ? 2 * lanes_ : lanes_, -1);
    if (!is_double) return pick(graph_, piece.vectors, piece.pattern);
    // In two steps, so that sink_permutes can put off the second until the sums have been narrowed.
    Graph::Pattern end_to_end(piece.pattern.size());
    std::iota(end_to_end.begin(), end_to_end.end(), 0);
    const Expr both = pick(graph_, piece.vectors, end_to_end);
    return graph_.shuffle(both, both, piece.pattern);
  }

  Function& function_;
  Graph& graph_;
  std::span<const Partial> partials_;
  const int lanes_;
  Sources sources_;  // by place: a lane of the partials, laid end to end
};

}  // namespace

void store_results(Function& function, const Layout& layout, Op op,
                   std::span<const Expr> accumulators, MemoryId tile, Expr first,
                   const Point& strides, Block& out) {
  const Lanes points = layout.points();
  std::vector<Partial> partials;
  auto point = points.begin();
  for (const Expr accumulator : accumulators) {
    Partial& partial = partials.emplace_back(accumulator);
    for (int lane = 0; lane < layout.accumulator_lanes(); ++lane, point += layout.pair)
      partial.places.push_back(
          *point ? std::inner_product(strides.begin(), strides.end(), (*point)->begin(), 0) : -1);
  }
  for (int spread = layout.spread; spread > 1; spread /= 2) {
    std::vector<Partial> fewer;
    for (std::size_t at = 0; at < partials.size(); at += 2)
      fewer.push_back(fold(function.graph, op, partials[at],
                           at + 1 < partials.size() ? &partials[at + 1] : nullptr));
    partials = std::move(fewer);
  }
  Storer(function, partials).run(tile, first, out);
}

}  // namespace sfjit::passes::contractions
