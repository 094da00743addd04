// Finds the first offset of a box that is out of bounds. It is the same for every processor.
#include "runtime/builtins/common.hpp"

namespace sfjit::builtins::SFJIT_ISA {

int sf_check_box(sf_context* cx, int64_t op, int64_t size, const int64_t* sizes, int64_t base,
                 const int64_t* strides) {
  for (int64_t plane = 0; plane < sizes[0]; ++plane) {
    for (int64_t row = 0; row < sizes[1]; ++row) {
      for (int64_t column = 0; column < sizes[2]; ++column) {
        const int64_t offset = base + plane * strides[0] + row * strides[1] + column * strides[2];
        if (sf_outside(offset, size) != 0) return sf_trap(cx, op, offset);
      }
    }
  }
  return SF_DONE;
}

}  // namespace sfjit::builtins::SFJIT_ISA
