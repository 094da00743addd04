#pragma once

#include <string>

#include "sfjit/cancellation.hpp"

namespace sfjit::files {

/// Shows how far slow work is, on one line of standard error, if that is a terminal. The line goes
/// when the work is done, or with the last copy of the function.
sf::Progress progress_line(std::string label);

}  // namespace sfjit::files
