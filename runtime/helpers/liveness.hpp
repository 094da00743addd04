// Reads an sf_mask: by whole rows where its conditions allow, and else lane by lane.
#pragma once

#include "runtime/helpers/common.hpp"

namespace sfjit::helpers::SFJIT_ISA {

/// An affine form along one row.
struct Line {
  int64_t start, step;

  Line(const sf_affine& form, int64_t plane, int64_t row)
      : start(sf_int_add(form.base, sf_int_add(sf_int_mul(plane, form.stride[0]),
                                               sf_int_mul(row, form.stride[1])))),
        step(form.stride[2]) {}

  int64_t operator[](int64_t column) const { return sf_int_add(start, sf_int_mul(step, column)); }
  /// Whether it is so far from wrapping that the difference of two such lines cannot either.
  bool is_tame() const { return start >> 60 == start >> 63 && step >> 40 == step >> 63; }
};

/// The live lanes of a row lie in `begin..end-1`, and if `solid` they are all of those.
struct Span {
  int64_t begin, end;
  bool solid;
};

class Liveness {
 public:
  explicit Liveness(const void* mask) : mask_(static_cast<const sf_mask*>(mask)) {
    if (mask_ && mask_->all != 0) mask_ = nullptr;
    if (mask_) lanes_ = dense_view(mask_->lanes, mask_->shape);
  }

  bool all() const { return mask_ == nullptr; }
  bool any() const;
  /// Writes 0 or -1 to each lane of a dense tile.
  void fill(sf_shape shape, int16_t* lanes) const;
  Span span(int64_t plane, int64_t row, int64_t columns) const;

  bool is_live(int64_t plane, int64_t row, int64_t column) const {
    return lanes_.data ? row_of(lanes_, plane, row)[column * lanes_.stride[2]] != 0
                       : meets_conditions(plane, row, column);
  }

 private:
  bool meets_conditions(int64_t plane, int64_t row, int64_t column) const;

  const sf_mask* mask_;
  sf_view lanes_{};
};

}  // namespace sfjit::helpers::SFJIT_ISA
