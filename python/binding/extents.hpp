// What stands between the brackets of `kernel[grid]` or `kernel[grid, block]`.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

/// Sets the grid and the block. They may refer to functions in `subscript`, and do not own them.
void set_extents(sf::Launch& how, py::handle subscript, bool takes_block);

}  // namespace sfjit::python
