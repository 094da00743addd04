// Making and showing values, for all the tools.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "sfjit/device.hpp"

namespace sfjit::files {

/// A decimal number, "nan" or "inf", exactly as it is written.
std::optional<sf::Literal> parse_value(std::string_view text);

/// A buffer of zeros. One that no launch would take is refused before it is allocated.
sf::Buffer new_buffer(const sf::Shape& shape, sf::ElementType type = sf::ElementType::sf16);

/// Codes spread evenly over `-largest..largest`, the same for a seed on every machine.
sf::Buffer random_buffer(const sf::Shape& shape, std::uint64_t seed, int largest = sf::max_code);

/// Likewise over all of an int type.
sf::Buffer random_ints(const sf::Shape& shape, std::uint64_t seed, sf::ElementType type);

/// The values in nested brackets, with the middle of a long axis left out. With a `step`, each is
/// its element times that.
std::string format_buffer(const sf::Buffer& buffer, std::optional<double> step = {});
std::string format_time(std::chrono::nanoseconds time);
/// "ok", or the events, as in "81 saturated, 2 div0".
std::string format_status(const sf::Status& status);
/// As in "3 cycles, 21.6 us, compiled in 43.9 ms, BLOCK=64". `without_code` stands for the compile
/// where none was needed.
std::string format_cost(const sf::LaunchResult& result, std::string_view without_code = {});

}  // namespace sfjit::files
