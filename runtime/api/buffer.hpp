#pragma once

#include <memory>

#include "sfjit/device.hpp"

namespace sfjit::runtime {

/// A view of memory that `owner` keeps alive. Without strides it is row-major.
sf::Buffer make_buffer(sf::Device device, std::shared_ptr<void> owner, std::int16_t* data,
                       sf::Shape shape, sf::Shape strides = {});

/// The driver that is attached to `atreides-hw`, or null.
std::shared_ptr<sf::Driver> attached_driver();

}  // namespace sfjit::runtime
