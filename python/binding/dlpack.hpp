// DLPack's tensors, in the capsules by which Python's libraries pass them.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

py::object to_capsule(const sf::Buffer& buffer, bool is_versioned, bool is_copy);
sf::Buffer from_capsule(const sf::Device& device, const py::capsule& capsule, sf::ElementType type,
                        bool writable);

}  // namespace sfjit::python
