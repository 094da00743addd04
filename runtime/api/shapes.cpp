#include "runtime/api/shapes.hpp"

#include <fmt/format.h>

#include "support/place.hpp"

namespace sfjit::runtime {

std::int64_t element_count(const sf::Shape& shape) {
  // Empty axes count as 1 here, so that strides cannot overflow either.
  std::int64_t bytes = sizeof(std::int64_t), count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) refuse("the shape ({}) has a negative size", fmt::join(shape, ", "));
    if (__builtin_mul_overflow(bytes, size == 0 ? 1 : size, &bytes))
      refuse("the shape ({}) is too large", fmt::join(shape, ", "));
    count *= size;
  }
  return count;
}

sf::Shape shape_for(std::size_t size, const sf::Shape& shape) {
  const auto count = static_cast<std::int64_t>(size);
  if (shape.empty()) return {count};
  if (element_count(shape) != count)
    refuse("the shape ({}) does not hold {} elements", fmt::join(shape, ", "), size);
  return shape;
}

void check_memory(const void* data, std::size_t size, sf::ElementType type) {
  if (!data && size > 0) refuse("the memory to wrap is a null pointer");
  if (reinterpret_cast<std::uintptr_t>(data) % size_in_bytes(type) != 0)
    refuse("the memory to wrap is not aligned to {} bytes", size_in_bytes(type));
}

}  // namespace sfjit::runtime
