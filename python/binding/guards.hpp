// The guards that sfjit/_reach.py makes. Each launch checks them, and so runs no Python code.
#pragma once

#include <optional>

#include "python/binding/package.hpp"

namespace sfjit::python {

/// The position, in a tuple of guards, of the first whose state has changed.
std::optional<std::size_t> first_change(py::handle guards);

}  // namespace sfjit::python
