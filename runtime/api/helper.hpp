#pragma once

#include "sfjit/helper.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {

sf::Helper::Object call_helper(const sf::Helper& helper, const Place& place,
                               const sf::Helper::Object::List& arguments,
                               const sf::Helper::Named& named);

}  // namespace sfjit::runtime
