// The body of a loop along an axis, for one vector of its lanes. vectorize.cpp says why it is safe.
#pragma once

#include "analysis/progression.hpp"
#include "loops/walk.hpp"
#include "passes/vectors/shuffles.hpp"

namespace sfjit::passes {

using loops::Expr;

/// The lanes from `start` on. Only the first `count` are live, and at least one is.
struct Strip {
  int lanes;
  Expr start, count;
  bool is_aligned;           // whether `start` is known to be a multiple of `lanes`
  bool has_distinct_stores;  // whether no store writes an element twice
};

/// As in an Interior.
using Facts = std::map<Expr, Expr, loops::ById>;

/// An op with a vector operand takes all its operands as vectors.
loops::Rewriter::Rule widening(loops::Graph& graph, int lanes);

class VectorBody {
 public:
  VectorBody(loops::Function& function, const analysis::Varying& varying, const Facts& facts,
             const Strip& strip);

  loops::Block convert(const loops::Block& body);
  /// A value of the body, in every lane.
  Expr vector(Expr value) { return graph_.widen(rewrite_(value), strip_.lanes); }
  Expr live() const { return live_; }

 private:
  /// An access's offsets, as distances from the first lane's.
  struct Footprint {
    Expr first;
    std::vector<std::int64_t> distances;  // of the lanes that may be live
  };
  using Position = loops::Block::const_iterator;

  // vector_body.cpp
  loops::Loop inner_loop(const loops::Loop& loop);
  std::optional<Footprint> footprint(Expr offset);
  /// An access to a few lanes that lie evenly apart.
  std::optional<loops::Access> lane_by_lane(const loops::Access& access,
                                            const analysis::Progression& steps);
  /// For a gather or a scatter.
  Expr lane_offsets(const loops::Access& access);
  /// A mask that is the same in every lane, or true if it is not.
  Expr uniform_part(Expr mask) { return varying_(mask) ? graph_.truth(true) : rewrite_(mask); }
  /// Whether a progression holds, perhaps because it is assumed to from here on.
  bool rely_on(const analysis::Progression& steps);
  bool is_full() const { return strip_.count->is(strip_.lanes); }

  // vector_loads.cpp
  Expr load(const loops::Load& load, const loops::Block& body);
  bool is_folded(Expr offset) const;
  Expr gathered(const loops::Load& load, const loops::Block& body);
  Expr broadcast(const loops::Load& load, Expr offset);
  Expr shuffled(const loops::Load& load, const Footprint& footprint, const loops::Block& body);
  Expr pick_by_phase(std::span<Expr> chunks, loops::Graph::Pattern pattern, int stride);
  Interval hull_with_neighbours(const loops::Load& load, Interval own, const loops::Block& body);
  Expr clamped(const loops::Load& load, const analysis::Progression& steps);
  Expr wrapped(const loops::Load& load, const analysis::Progression& steps);
  Expr windowed(const loops::Load& load, loops::Path path);
  Expr pick_known(const loops::Memory& memory, std::int64_t first, std::int64_t count, Expr index);
  Expr pick_by_index(std::span<const Expr> chunks, Expr index);
  void clip(loops::Load& load, Expr low, Expr high);
  Expr emit(loops::Load load);

  // vector_stores.cpp
  void store(Position at, Position end);
  bool store_group(std::span<const loops::Store* const> group, std::size_t most_runs,
                   bool is_trial);
  void scatter(const loops::Store& store, loops::Block& out);
  void store_wrapped(const loops::Store& store, const analysis::Progression& steps);
  /// Where the strip starts within a period, unless the period is shorter than the loop.
  Expr phase(const analysis::Progression& steps);

  // predicated_accesses.cpp
  /// `apart` is the path of one that is not contiguous.
  loops::Access predicated(const loops::Access& access, loops::Path apart);
  Expr predicated_load(const loops::Load& load);
  void predicated_store(const loops::Store& store);

  loops::Function& function_;
  loops::Graph& graph_;
  const analysis::Varying& varying_;
  const Facts& facts_;
  const Strip strip_;
  const Expr live_;
  loops::Rewriter rewrite_;
  loops::Block* out_ = nullptr;
  bool is_in_loop_ = false;          // whose trips repay the longer code of an access lane by lane
  std::vector<loops::Load> loaded_;  // since the last store
  std::map<const loops::Load*, Expr> partners_;  // that an earlier gather has served
  /// Stores that wait to be written together, under the last of them.
  std::map<const loops::Store*, std::vector<const loops::Store*>> groups_;
};

}  // namespace sfjit::passes
