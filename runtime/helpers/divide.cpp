#include "runtime/helpers/common.hpp"

namespace sfjit::helpers::SFJIT_ISA {

int sf_divide(sf_context* cx, int64_t op, int remainder, sf_shape shape, const sf_view* result,
              const sf_view* a, const sf_view* b) {
  const Sizes sizes(shape);
  for (int64_t plane = 0; plane < sizes.planes; ++plane) {
    for (int64_t row = 0; row < sizes.rows; ++row) {
      for (int64_t column = 0; column < sizes.columns; ++column) {
        const int64_t top = read(*a, plane, row, column), bottom = read(*b, plane, row, column);
        if (bottom == 0) return sf_trap(cx, op, 0);
        write(*result, plane, row, column,
              remainder != 0 ? sf_int_mod(top, bottom) : sf_int_floordiv(top, bottom));
      }
    }
  }
  return SF_DONE;
}

}  // namespace sfjit::helpers::SFJIT_ISA
