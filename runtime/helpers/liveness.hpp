// Reads an sf_mask: by whole rows where its conditions allow, and else lane by lane.
#pragma once

#include "runtime/helpers/common.hpp"

namespace sfjit::helpers::SFJIT_ISA {

/// Whether a form is so far from wrapping that the difference of two such cannot either.
inline bool is_tame(int64_t start, int64_t step) {
  return start >> 60 == start >> 63 && step >> 40 == step >> 63;
}

/// An affine form along one row.
struct Line {
  int64_t start, step;

  Line(const sf_affine& form, int64_t plane, int64_t row)
      : start(sf_int_add(form.base, sf_int_add(sf_int_mul(plane, form.stride[0]),
                                               sf_int_mul(row, form.stride[1])))),
        step(form.stride[2]) {}

  int64_t operator[](int64_t column) const { return sf_int_add(start, sf_int_mul(step, column)); }
  bool is_tame() const { return SFJIT_ISA::is_tame(start, step); }
};

/// The live lanes of a row lie in `begin..end-1`, and if `solid` they are all of those.
struct Span {
  int64_t begin, end;
  bool solid;
};

/// It is empty if any size is 0 or less.
struct Box {
  int64_t begin[3], size[3];
};

class Liveness {
 public:
  explicit Liveness(const void* mask) : mask_(static_cast<const sf_mask*>(mask)) {
    if (mask_ && mask_->all != 0) mask_ = nullptr;
    if (mask_) lanes_ = dense_view(mask_->lanes, mask_->shape);
  }

  bool all() const { return mask_ == nullptr; }
  bool any() const;
  /// Whether the live lanes of a tile are just those of a box, and if so which.
  bool is_box(const Sizes& sizes, Box& box) const;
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
