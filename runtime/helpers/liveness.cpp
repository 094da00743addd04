#include "runtime/helpers/liveness.hpp"

namespace sfjit::helpers::SFJIT_ISA {

void sf_mask_region(void* mask, sf_shape shape, int64_t gate) {
  auto& described = *static_cast<sf_mask*>(mask);
  described.all = 0;
  described.shape = shape;
  described.lanes = nullptr;
  described.gate = gate;
  described.count = 0;
}

void sf_mask_narrow(void* mask, const sf_affine* less, const sf_affine* more, int strict) {
  auto& described = *static_cast<sf_mask*>(mask);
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

Span Liveness::span(int64_t plane, int64_t row, int64_t columns) const {
  if (all()) return {0, columns, true};
  if (lanes_.data && lanes_.stride[2] == 0) return {0, is_live(plane, row, 0) ? columns : 0, true};
  Span span{0, mask_->gate != 0 ? columns : 0, lanes_.data == nullptr};
  for (int64_t at = 0; at < mask_->count; ++at) {
    const sf_condition& condition = mask_->conditions[at];
    const Line less(condition.less, plane, row), more(condition.more, plane, row);
    if (!less.is_tame() || !more.is_tame()) {
      span.solid = false;
      continue;
    }
    // The condition holds where gap + slope * column >= 0.
    const int64_t gap = more.start - less.start - condition.strict, slope = more.step - less.step;
    if (slope > 0)
      span.begin = std::max(span.begin, slope == 1 ? -gap : -sf_int_floordiv(gap, slope));
    if (slope < 0)
      span.end = std::min(span.end, (slope == -1 ? gap : sf_int_floordiv(gap, -slope)) + 1);
    if (slope == 0 && gap < 0) span.end = 0;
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
