// Random recursive filters, in the forms and with the roundings in which people write them.
#pragma once

#include "sfjit/pipeline.hpp"
#include "tools/fuzz/random.hpp"

namespace sfjit::fuzz {

/// One or two steps from an input of shape (frames, channels) to an output like it. With no state,
/// one long call starts from rest.
sf::Pipeline generate_recursion(Random& random);

}  // namespace sfjit::fuzz
