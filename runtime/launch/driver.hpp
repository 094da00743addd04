// The driver of `atreides-hw`, for the whole process.
#pragma once

#include "sfjit/device.hpp"
#include "support/shared_slot.hpp"

namespace sfjit::runtime {

constinit inline SharedSlot<sf::Driver> attached_driver;

}  // namespace sfjit::runtime
