// Pictures of buffers. A value at either limit is taken to have saturated, and is marked.
#pragma once

#include <string>

#include "sfjit/device.hpp"

namespace sfjit::repl {

/// A line, two for the shape (frames, 2), or for another matrix a heat map. The buffer is not
/// empty.
std::string plot_text(const sf::Buffer& buffer, int width);
std::string plot_svg(const sf::Buffer& buffer);
std::string histogram_text(const sf::Buffer& buffer, int width);

}  // namespace sfjit::repl
