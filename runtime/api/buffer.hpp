#pragma once

#include <memory>

#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// A view of memory that `owner` keeps alive. Without strides it is row-major.
sf::Buffer make_buffer(sf::Device device, std::shared_ptr<void> owner, sf::ElementType type,
                       void* data, sf::Shape shape, sf::Shape strides = {});

/// Another view of a buffer's memory, which starts `skipped` elements further on.
sf::Buffer view_of(const sf::Buffer& buffer, std::int64_t skipped, sf::Shape shape,
                   sf::Shape strides = {});

/// The host's own memory, once it has been checked. Without a shape it is flat.
sf::Buffer borrow(sf::Device device, sf::ElementType type, void* data, std::size_t size,
                  const sf::Shape& shape = {});

}  // namespace sfjit::runtime
