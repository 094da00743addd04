#pragma once

#include <span>
#include <string_view>

#include "jit/jit.hpp"

namespace sfjit::jit {

/// XXH3-128 over the parts, each with its length, so that no two lists run together alike.
Key hash(std::span<const std::string_view> parts);

}  // namespace sfjit::jit
