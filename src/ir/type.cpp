#include "ir/type.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sfjit::ir {

Shape::Shape(std::span<const std::int64_t> sizes) : rank_(static_cast<int>(sizes.size())) {
  std::ranges::copy_backward(sizes, padded_.end());
}

std::int64_t Shape::lanes() const {
  std::int64_t product = 1;
  for (const std::int64_t size : padded_) {
    if (__builtin_mul_overflow(product, size, &product)) return INT64_MAX;
  }
  return product;
}

Axes Shape::strides() const {
  Axes strides{};
  std::int64_t step = 1;
  for (int axis = limits::rank - 1; axis >= 0; --axis) {
    strides[axis] = padded_[axis] == 1 ? 0 : step;
    step *= padded_[axis];
  }
  return strides;
}

bool Shape::broadcasts_to(const Shape& target) const { return broadcast(*this, target) == target; }

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  Axes sizes{};
  for (int axis = 0; axis < limits::rank; ++axis) {
    const std::int64_t x = a.padded()[axis], y = b.padded()[axis];
    if (x != y && x != 1 && y != 1) return std::nullopt;
    sizes[axis] = std::max(x, y);
  }
  return Shape(std::span<const std::int64_t>(sizes).last(std::max(a.rank(), b.rank())));
}

const char* to_string(DType dtype) {
  constexpr std::array names{"void", "sf16", "int", "bool"};
  return names[static_cast<std::size_t>(dtype)];
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape.sizes(), ", "), shape.rank() == 1 ? "," : "");
}

std::string to_string(const Type& type) {
  if (type.shape.rank() == 0) return to_string(type.dtype);
  return fmt::format("{}[{}]", to_string(type.dtype), fmt::join(type.shape.sizes(), ", "));
}

}  // namespace sfjit::ir
