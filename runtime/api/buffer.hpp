#pragma once

#include <memory>

#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// A view of memory that has been checked.
sf::Buffer make_buffer(sf::Device device, sf::HostMemory memory);

/// Another view of a buffer's memory, which starts `skipped` elements further on.
sf::Buffer view_of(const sf::Buffer& buffer, std::int64_t skipped, sf::Shape shape,
                   sf::Shape strides = {});

/// Writable memory that nobody owns. Without a shape it is flat.
sf::Buffer borrow(sf::Device device, sf::ElementType type, void* data, std::size_t size,
                  const sf::Shape& shape = {});

}  // namespace sfjit::runtime
