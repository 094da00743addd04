#pragma once

#include "ir/ir.hpp"

namespace sfjit::ir {

sf::Signature signature_of(const Kernel& kernel);

}  // namespace sfjit::ir
