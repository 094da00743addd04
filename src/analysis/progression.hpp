// How a value changes along one axis of a nest, which decides how an access is vectorized.
#pragma once

#include <optional>
#include <unordered_map>

#include "loops/function.hpp"

namespace sfjit::analysis {

using loops::Expr;

/// The nodes of a body that differ from one value of an index to the next.
class Varying {
 public:
  Varying(const loops::Block& body, Expr index);

  Expr index() const { return index_; }
  bool operator()(Expr node) const;

 private:
  Expr index_;
  mutable std::unordered_map<Expr, bool> known_;
};

struct Progression {
  enum class Kind : std::uint8_t {
    uniform,
    affine,   // base + stride * index
    clamped,  // base + min(max(start + index, low), high)
    wrapped,  // base + (start + index) % period
    irregular,
  };

  Kind kind = Kind::irregular;
  Expr base = nullptr, stride = nullptr, start = nullptr;
  Expr low = nullptr, high = nullptr, period = nullptr;
  /// It holds only where these do.
  std::vector<Expr> assumptions;

  /// A constant stride that shuffles can serve.
  std::optional<std::int64_t> short_stride() const;
};

/// Beyond this, shuffling whole vectors costs more than moving the elements one by one.
inline constexpr std::int64_t longest_short_stride = 8;

Progression progression(loops::Graph& graph, Expr offset, const Varying& varying);

/// Offsets whose distances from their vector's first are the same in every vector.
struct LanePattern {
  std::vector<std::int64_t> distances;
  bool repeats = false;  // whether the first is the same too

  /// The elements from the lowest to the highest.
  std::int64_t span() const {
    return std::ranges::max(distances) - std::ranges::min(distances) + 1;
  }
};

/// For vectors that start at multiples of `lanes`.
std::optional<LanePattern> lane_pattern(loops::Graph& graph, Expr offset, const Varying& varying,
                                        int lanes);
/// For the one vector that has `count` lanes from `start` on.
std::optional<LanePattern> lane_pattern_at(loops::Graph& graph, Expr offset, const Varying& varying,
                                           std::int64_t start, std::int64_t count);

}  // namespace sfjit::analysis
