#include "runtime/helpers/liveness.hpp"

namespace sfjit::helpers::SFJIT_ISA {

static_assert(sizeof(sf_mask) <= 64 * sizeof(int64_t), "the vector emitter reserves this much");

namespace {

/// Keeps the part of `begin..end-1` where gap + slope * index >= 0.
void narrow(int64_t& begin, int64_t& end, int64_t gap, int64_t slope) {
  if (slope > 0) begin = std::max(begin, slope == 1 ? -gap : -sf_int_floordiv(gap, slope));
  if (slope < 0) end = std::min(end, (slope == -1 ? gap : sf_int_floordiv(gap, -slope)) + 1);
  if (slope == 0 && gap < 0) end = 0;
}

}  // namespace

void sf_mask_region(void* mask, sf_shape shape, int64_t gate) {
  auto& described = *static_cast<sf_mask*>(mask);
  described.all = 0;
  described.shape = shape;
  described.lanes = nullptr;
  described.count = 0;
  const Sizes sizes(shape);
  for (int axis = 0; axis < 3; ++axis) {
    described.begin[axis] = 0;
    // Along an axis of size 1 the mask broadcasts, to any length.
    described.end[axis] = gate == 0 ? 0 : sizes[axis] > 1 ? sizes[axis] : INT16_MAX;
  }
}

/// A condition that varies along one axis only narrows the box, and one that always holds is
/// dropped.
void sf_mask_narrow(void* mask, const sf_affine* less, const sf_affine* more, int strict) {
  auto& described = *static_cast<sf_mask*>(mask);
  bool tame = true;
  for (int axis = 0; axis < 3; ++axis) {
    tame =
        tame && is_tame(less->base, less->stride[axis]) && is_tame(more->base, more->stride[axis]);
  }
  if (tame) {
    const Sizes sizes(described.shape);
    const int64_t gap = more->base - less->base - strict;
    int64_t least = gap;
    int varying = 0, along = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t slope = more->stride[axis] - less->stride[axis];
      least += std::min<int64_t>(slope * (sizes[axis] - 1), 0);
      if (slope == 0) continue;
      ++varying;
      along = axis;
    }
    if (least >= 0) return;
    if (varying <= 1)
      return narrow(described.begin[along], described.end[along], gap,
                    more->stride[along] - less->stride[along]);
  }
  described.conditions[described.count++] = {*less, *more, strict};
}

void sf_mask_lanes(void* mask, sf_shape shape, const int16_t* lanes) {
  sf_mask_region(mask, shape, 1);
  const Sizes sizes(shape);
  int16_t every = -1;
  for (int64_t lane = 0; lane < sizes.planes * sizes.rows * sizes.columns; ++lane) {
    every = static_cast<int16_t>(every & lanes[lane]);
  }
  static_cast<sf_mask*>(mask)->lanes = lanes;
  static_cast<sf_mask*>(mask)->all = every;
}

void sf_fill_mask(const void* mask, int16_t* lanes) {
  Liveness(mask).fill(static_cast<const sf_mask*>(mask)->shape, lanes);
}

bool Liveness::is_box(const Sizes& sizes, Box& box) const {
  if (!all() && (lanes_.data || mask_->count > 0)) return false;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = all() ? 0 : mask_->begin[axis];
    box.size[axis] =
        (all() ? sizes[axis] : std::min(mask_->end[axis], sizes[axis])) - box.begin[axis];
  }
  return true;
}

Span Liveness::span(int64_t plane, int64_t row, int64_t columns) const {
  if (all()) return {0, columns, true};
  if (lanes_.data && lanes_.stride[2] == 0) return {0, is_live(plane, row, 0) ? columns : 0, true};
  if (plane < mask_->begin[0] || plane >= mask_->end[0] || row < mask_->begin[1] ||
      row >= mask_->end[1])
    return {0, 0, true};
  Span span{mask_->begin[2], std::min(mask_->end[2], columns), lanes_.data == nullptr};
  for (int64_t at = 0; at < mask_->count; ++at) {
    const sf_condition& condition = mask_->conditions[at];
    const Line less(condition.less, plane, row), more(condition.more, plane, row);
    if (!less.is_tame() || !more.is_tame()) {
      span.solid = false;
      continue;
    }
    narrow(span.begin, span.end, more.start - less.start - condition.strict, more.step - less.step);
  }
  return span.begin < span.end ? span : Span{0, 0, true};
}

bool Liveness::meets_conditions(int64_t plane, int64_t row, int64_t column) const {
  for (int64_t at = 0; at < mask_->count; ++at) {
    const sf_condition& condition = mask_->conditions[at];
    const int64_t less = Line(condition.less, plane, row)[column],
                  more = Line(condition.more, plane, row)[column];
    if (less > more || (less == more && condition.strict != 0)) return false;
  }
  return true;
}

bool Liveness::any() const {
  if (all()) return true;
  const Sizes sizes(mask_->shape);
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    for (int64_t row = 0; row < sizes.rows; ++row) {
      const Span live = span(plane, row, sizes.columns);
      for (int64_t column = live.begin; column < live.end; ++column) {
        if (live.solid || is_live(plane, row, column)) return true;
      }
    }
  }
  return false;
}

void Liveness::fill(sf_shape shape, int16_t* lanes) const {
  const Sizes sizes(shape);
  std::memset(lanes, 0, 2 * sizes.planes * sizes.rows * sizes.columns);
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    for (int64_t row = 0; row < sizes.rows; ++row, lanes += sizes.columns) {
      const Span live = span(plane, row, sizes.columns);
      if (live.solid) std::memset(lanes + live.begin, 0xFF, 2 * (live.end - live.begin));
      for (int64_t column = live.begin; !live.solid && column < live.end; ++column) {
        lanes[column] = is_live(plane, row, column) ? -1 : 0;
      }
    }
  }
}

}  // namespace sfjit::helpers::SFJIT_ISA
