// The forms that a value takes in vector C. In all of them an axis of size 1 has the stride 0,
// so broadcasting is free.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "emit/vector/scalars.hpp"
#include "ir/type.hpp"

namespace sfjit::emit {

using ir::Axes;
using Strides = std::array<Scalar, limits::rank>;

/// `base + stride * index` summed over the axes, with wrap-around. With no strides it is a scalar
/// of any type.
struct Affine {
  Scalar base{};
  Strides strides{};

  bool is_uniform() const { return strides == Strides{}; }
};

/// `less < more`, or `less <= more` unless strict.
struct Condition {
  Affine less, more;
  bool strict;
};

/// The lanes where a scalar gate and a few conditions hold, or if negated the other lanes.
struct Region {
  Scalar gate = 1;
  std::vector<Condition> conditions{};
  bool negated = false;
};

/// Where a tile lies in a buffer or a shared tile.
struct Origin {
  std::int64_t alias_class;
  Scalar first, span;  // a pointer, and how many elements after it the last one lies
};

/// Lanes in memory. A bool is 0 or -1 in two bytes, and an int is as narrow as its range allows.
struct View {
  Scalar pointer;
  Strides strides{};
  int bytes = 2;
  std::optional<Origin> origin{};  // if it may lie there rather than in scratch
  /// Whether it may hold -32768.
  bool raw = false;
};

/// A register of a fused loop.
struct Register {
  int loop, node;
};

using Form = std::variant<Affine, Region, View, Register>;

Strides dense_strides(const Axes& sizes);
std::int64_t lanes_of(const Axes& sizes);
/// The last axis longer than 1, along which a loop's vectors lie.
int inner_axis(const Axes& sizes);
/// `sizes` with 1 wherever the stride is 0.
Axes varying(const Strides& strides, Axes sizes);
Axes varying(const Region& region, const Axes& sizes);
Axes larger(Axes a, const Axes& b);

/// The values of an affine form lie in `low .. low + span`, if `valid` and if that does not wrap.
struct Extent {
  Scalar low, span, valid;
};

Extent extent(Scalars& scalars, const Affine& affine, const Axes& sizes);
/// Holds only if every lane is in the region, which is not negated.
Scalar covers_all(Scalars& scalars, const Region& region, const Axes& sizes);
/// Holds only if every value, plus `slack`, is in `0..size-1`.
Scalar fits(Scalars& scalars, const Extent& extent, std::int64_t slack, const Scalar& size);

Region complement(Region region);
/// Nothing if the result would be no Region, or too long a one.
std::optional<Region> intersection(Scalars& scalars, Region a, const Region& b);

}  // namespace sfjit::emit
