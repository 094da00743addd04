// The reals that a buffer's elements were rounded from, as by sf.fixed. They are kept by address,
// so every view finds them, and for as long as the memory lives.
#pragma once

#include <vector>

#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// For a buffer that has just been made. The reals are in codes or ints, and NaN stands for none.
sf::Buffer with_reals(sf::Buffer buffer, std::vector<double> reals);

/// In row-major order, with NaN for an element that has changed since. Empty if it never had any.
std::vector<double> reals_of(const sf::Buffer& buffer);

/// In elements from the first, of the one at a row-major index.
std::int64_t offset_of(const sf::Buffer& buffer, std::int64_t index);

}  // namespace sfjit::runtime
