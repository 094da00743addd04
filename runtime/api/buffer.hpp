#pragma once

#include <memory>

#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// A view of memory that `owner` keeps alive. Without strides it is row-major.
sf::Buffer make_buffer(sf::Device device, std::shared_ptr<void> owner, std::int16_t* data,
                       sf::Shape shape, sf::Shape strides = {});

}  // namespace sfjit::runtime
