#pragma once

#include <cstdint>

#include "sfjit/number.hpp"

namespace sfjit::runtime {

/// Refuses a negative size, and a product that overflows.
std::int64_t element_count(const sf::Shape& shape);
/// `shape` if it holds exactly `size` elements, or a flat shape if it is empty.
sf::Shape shape_for(std::size_t size, const sf::Shape& shape);
/// Refuses memory of the host's that no kernel could use.
void check_memory(const void* data, std::size_t size, sf::ElementType type);

}  // namespace sfjit::runtime
