#include "files/buffers.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "files/elements.hpp"
#include "files/text.hpp"
#include "sfjit/errors.hpp"

namespace sfjit::files {
namespace {

std::string format_axis(const sf::Buffer& buffer, std::optional<double> step, std::size_t axis,
                        std::int64_t offset) {
  if (axis == buffer.shape().size()) {
    const std::int64_t element = get_element(buffer, offset);
    if (step) return format_real(element, *step);
    return buffer.element_type() == sf::ElementType::sf16
               ? to_string(sf::Scalar::from_code(element))
               : fmt::to_string(element);
  }
  const bool is_last = axis + 1 == buffer.shape().size();
  const std::int64_t length = buffer.shape()[axis], edge = is_last ? 4 : 3;
  const std::int64_t longest_in_full = is_last && axis == 0 ? 16 : 8;
  std::vector<std::string> parts;
  for (std::int64_t at = 0; at < length; ++at) {
    if (at == edge && length > longest_in_full) {
      parts.emplace_back("...");
      at = length - edge;
    }
    parts.push_back(format_axis(buffer, step, axis + 1, offset + at * buffer.strides()[axis]));
  }
  return fmt::format("[{}]", fmt::join(parts, is_last ? ", " : ",\n" + std::string(axis + 1, ' ')));
}

}  // namespace

std::optional<sf::Literal> parse_value(std::string_view text) {
  const auto value = parse_float(text);
  if (!value) return std::nullopt;
  // A double decides rightly, unless it has rounded onto a tie or onto zero.
  constexpr std::size_t exact_digits = 15, most_digits = 1000;
  const double halves = *value * 2 * (sf::max_code + 1);
  const bool on_edge = std::abs(*value) <= 1 && halves == std::floor(halves);
  if (*value == 0 && text.substr(0, text.find_first_of("eE")).find_first_of("123456789") !=
                         std::string_view::npos) {
    return std::nextafter(0.0, std::copysign(1.0, *value));
  }
  const bool is_long = text.size() > exact_digits && text.size() < most_digits;
  return on_edge && is_long && *value != 0 ? sf::decimal(text) : sf::Literal(*value);
}

sf::Buffer new_buffer(const sf::Shape& shape, sf::ElementType type) {
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(size);
  if (count > sf::max_buffer_size) {
    throw sf::LaunchError(
        fmt::format("a buffer of {:.0f} elements is over the limit of 2^28", count));
  }
  return sf::Device().alloc(shape, type);
}

sf::Buffer random_buffer(const sf::Shape& shape, std::uint64_t seed, int largest) {
  sf::Buffer buffer = new_buffer(shape);
  std::mt19937_64 engine(seed);
  for (std::int16_t& code : std::span(buffer.data(), buffer.size())) {
    code = static_cast<std::int16_t>(static_cast<std::int64_t>(engine() % (2 * largest + 1)) -
                                     largest);
  }
  return buffer;
}

sf::Buffer random_ints(const sf::Shape& shape, std::uint64_t seed, sf::ElementType type) {
  sf::Buffer buffer = new_buffer(shape, type);
  std::mt19937_64 engine(seed);
  for (std::int64_t at = 0; at < buffer.size(); ++at)
    set_element(buffer, at, static_cast<std::int64_t>(engine()));
  return buffer;
}

std::string format_buffer(const sf::Buffer& buffer, std::optional<double> step) {
  buffer.check_host_access();
  return format_axis(buffer, step, 0, 0);
}

std::string format_time(std::chrono::nanoseconds time) {
  const auto nanoseconds = static_cast<double>(time.count());
  if (nanoseconds < 999.5) return fmt::format("{} ns", time.count());
  if (nanoseconds < 999.5e3) return fmt::format("{:.3g} us", nanoseconds / 1e3);
  return nanoseconds < 999.5e6 ? fmt::format("{:.3g} ms", nanoseconds / 1e6)
                               : fmt::format("{:.2f} s", nanoseconds / 1e9);
}

std::string format_status(const sf::Status& status) {
  std::vector<std::string> parts;
  if (status.saturated != 0) parts.push_back(fmt::format("{} saturated", status.saturated));
  if (status.div0 != 0) parts.push_back(fmt::format("{} div0", status.div0));
  if (status.invalid != 0) parts.push_back(fmt::format("{} invalid", status.invalid));
  return parts.empty() ? "ok" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string format_cost(const sf::LaunchResult& result, std::string_view without_code) {
  std::string text =
      fmt::format("{} cycles, {}", result.counters.cycles(), format_time(result.time.launch));
  switch (result.cache) {
    case sf::CacheOutcome::none: text += without_code; break;
    case sf::CacheOutcome::miss: text += ", compiled in " + format_time(result.time.compile); break;
    default: text += fmt::format(", {} cache hit", to_string(result.cache));
  }
  if (result.config) {
    for (const auto& [name, value] : *result.config) text += fmt::format(", {}={}", name, value);
  }
  return text;
}

}  // namespace sfjit::files
