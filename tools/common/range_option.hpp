#pragma once

#include <span>
#include <string>

#include "sfjit/proof.hpp"

namespace sfjit::tools {

/// Each is "NAME=LOW:HIGH". One that is not is an InputError.
sf::DataRanges parse_ranges(std::span<const std::string> texts);

}  // namespace sfjit::tools
