#include "files/elements.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "files/buffers.hpp"
#include "files/text.hpp"

namespace sfjit::files {

using sf::ElementType;

std::optional<ElementType> int_type_named(std::string_view name) {
  for (const ElementType type : {ElementType::int16, ElementType::int32, ElementType::int64}) {
    if (name == to_string(type)) return type;
  }
  return std::nullopt;
}

std::int64_t get_element(const sf::Buffer& buffer, std::int64_t offset) {
  switch (buffer.element_type()) {
    case ElementType::int64: return static_cast<const std::int64_t*>(buffer.address())[offset];
    case ElementType::int32: return static_cast<const std::int32_t*>(buffer.address())[offset];
    case ElementType::int16: return buffer.data()[offset];
    default: return std::max<std::int64_t>(buffer.data()[offset], -sf::max_code);
  }
}

void set_element(const sf::Buffer& buffer, std::int64_t offset, std::int64_t element) {
  const auto set = [&]<class T>(T value) { static_cast<T*>(buffer.address())[offset] = value; };
  switch (buffer.element_type()) {
    case ElementType::int64: return set(element);
    case ElementType::int32: return set(static_cast<std::int32_t>(element));
    default: return set(static_cast<std::int16_t>(element));
  }
}

Reading Reading::reals() {
  Reading reading(ElementType::int64);
  reading.is_reals = true;
  return reading;
}

sf::Buffer quantize(const sf::Buffer& reals, sf::Port port) {
  std::vector<double> values;
  for (const std::int64_t bits : reals.ints()) values.push_back(std::bit_cast<double>(bits));
  port.size = reals.size();
  sf::Buffer codes = sf::Device().alloc(reals.shape(), port.type);
  port.quantize(values, {codes.address(), values.size() * size_in_bytes(port.type)});
  return codes;
}

std::string format_real(std::int64_t element, double step) {
  // Enough digits for any int32 to come back.
  const int digits = std::abs(element) > sf::max_code ? 11 : 6;
  const std::string text = fmt::format("{:.{}g}", static_cast<double>(element) * step, digits);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::optional<std::int64_t> Converter::from_integer(std::int64_t integer) {
  if (is_reals_) return from_real(static_cast<double>(integer));
  if (type_ == ElementType::sf16) return quantizer_.clamp(integer);
  return ~highest() <= integer && integer <= highest() ? std::optional(integer) : std::nullopt;
}

std::optional<std::int64_t> Converter::from_real(double real) {
  if (is_reals_) return std::bit_cast<std::int64_t>(real);
  if (type_ == ElementType::sf16) return quantizer_.quantize(real);
  // From here on a double may stand for several integers.
  constexpr double inexact = 0x1p53;
  const bool is_whole = std::abs(real) < inexact && real == std::floor(real);
  return is_whole ? from_integer(static_cast<std::int64_t>(real)) : std::nullopt;
}

std::optional<std::int64_t> Converter::from_text(std::string_view text) {
  if (type_ == ElementType::sf16) {
    const auto value = parse_value(text);
    return value ? std::optional<std::int64_t>(quantizer_.quantize(*value)) : std::nullopt;
  }
  if (const auto integer = parse_integer(text)) return from_integer(*integer);
  const auto real = parse_float(text);  // as in "1.000e+03", which numpy.savetxt writes
  return real ? from_real(*real) : std::nullopt;
}

std::string Converter::refusal() const {
  if (type_ == ElementType::sf16 || is_reals_) return "no number";
  return fmt::format("no {} (a whole number from {} to {})", to_string(type_), ~highest(),
                     highest());
}

}  // namespace sfjit::files
