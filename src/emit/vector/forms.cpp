#include "emit/vector/forms.hpp"

#include <algorithm>

namespace sfjit::emit {
namespace {

// As many as an sf_mask holds.
constexpr std::size_t most_conditions = 6;

// Strides below this cannot overflow a span.
constexpr std::int64_t stride_bound = std::int64_t{1} << 30;

}  // namespace

Strides dense_strides(const Axes& sizes) {
  const Axes strides = ir::Shape(sizes).strides();
  return {strides[0], strides[1], strides[2]};
}

std::int64_t lanes_of(const Axes& sizes) { return sizes[0] * sizes[1] * sizes[2]; }

int inner_axis(const Axes& sizes) {
  if (sizes[2] > 1 || lanes_of(sizes) == 1) return 2;
  return sizes[1] > 1 ? 1 : 0;
}

Axes varying(const Strides& strides, Axes sizes) {
  for (int axis = 0; axis < limits::rank; ++axis) {
    if (strides[axis] == 0) sizes[axis] = 1;
  }
  return sizes;
}

Axes varying(const Region& region, const Axes& sizes) {
  Axes result{1, 1, 1};
  for (const Condition& condition : region.conditions) {
    result = larger(result, larger(varying(condition.less.strides, sizes),
                                   varying(condition.more.strides, sizes)));
  }
  return result;
}

Axes larger(Axes a, const Axes& b) {
  for (int axis = 0; axis < limits::rank; ++axis) a[axis] = std::max(a[axis], b[axis]);
  return a;
}

Extent extent(Scalars& scalars, const Affine& affine, const Axes& sizes) {
  Extent result{affine.base, 0, 1};
  for (int axis = 0; axis < limits::rank; ++axis) {
    Scalar stride = affine.strides[axis];
    // Only a constant stride may be negative, which keeps the test for the others short.
    if (stride.is_constant() && stride.offset < 0) {
      result.low = scalars.add(result.low, scalars.mul(stride, sizes[axis] - 1));
      stride = scalars.sub(0, stride);
    }
    result.valid = scalars.both(result.valid, scalars.unsigned_below(stride, stride_bound, true));
    result.span = scalars.add(result.span, scalars.mul(stride, sizes[axis] - 1));
  }
  return result;
}

Scalar covers_all(Scalars& scalars, const Region& region, const Axes& sizes) {
  Scalar all = region.gate;
  const auto require = [&](const Scalar& test) { all = scalars.both(all, test); };
  for (const Condition& condition : region.conditions) {
    const Extent less = extent(scalars, condition.less, sizes),
                 more = extent(scalars, condition.more, sizes);
    require(scalars.both(less.valid, more.valid));
    require(scalars.below(less.low, more.low, condition.strict));
    if (less.span != 0)
      require(scalars.unsigned_below(less.span, scalars.sub(more.low, less.low), condition.strict));
    if (more.span != 0) require(scalars.below(more.low, scalars.sub(INT64_MAX, more.span), false));
  }
  return all;
}

Scalar fits(Scalars& scalars, const Extent& extent, std::int64_t slack, const Scalar& size) {
  const Scalar room = scalars.sub(size, scalars.add(extent.span, slack));
  const Scalar starts = room.is_constant() ? std::max<std::int64_t>(room.offset, 0)
                        : room == size     ? size
                                           : scalars.derived("sf_int_maximum({0}, 0)", {room});
  return scalars.both(extent.valid,
                      starts == 0 ? 0 : scalars.unsigned_below(extent.low, starts, true));
}

Region complement(Region region) {
  if (region.gate == 1 && region.conditions.size() == 1 && !region.negated) {
    const Condition& only = region.conditions[0];
    return {1, {{only.more, only.less, !only.strict}}};
  }
  region.negated = !region.negated;
  return region;
}

std::optional<Region> intersection(Scalars& scalars, Region a, const Region& b) {
  if (a.negated || b.negated || a.conditions.size() + b.conditions.size() > most_conditions)
    return std::nullopt;
  a.gate = scalars.both(a.gate, b.gate);
  a.conditions.insert(a.conditions.end(), b.conditions.begin(), b.conditions.end());
  return a;
}

}  // namespace sfjit::emit
