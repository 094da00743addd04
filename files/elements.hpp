// The elements of a buffer that is being read from a file or a command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sfjit/port.hpp"

namespace sfjit::files {

/// "int32" and the like.
std::optional<sf::ElementType> int_type_named(std::string_view name);

/// At an offset from the buffer's first element.
std::int64_t get_element(const sf::Buffer& buffer, std::int64_t offset);
void set_element(const sf::Buffer& buffer, std::int64_t offset, std::int64_t element);

/// What a file is read as: the elements of a type, or reals of any size. Those travel as the bits
/// of doubles, in a buffer of int64.
struct Reading {
  Reading(sf::ElementType type) : type(type) {}
  static Reading reals();

  bool takes_fractions() const { return type == sf::ElementType::sf16 || is_reals; }

  sf::ElementType type;
  bool is_reals = false;
};

/// What was read as reals, as the codes of a port with a scale. It may be longer than the port.
sf::Buffer quantize(const sf::Buffer& reals, sf::Port port);

/// An element of a buffer that has a scale.
std::string format_real(std::int64_t element, double step);

/// Turns numbers into elements. For sf16 an integer is a code and a real is a value, and what does
/// not fit goes through the policy. An int must fit as it is, or there is no result.
class Converter {
 public:
  explicit Converter(Reading reading) : type_(reading.type), is_reals_(reading.is_reals) {}

  std::optional<std::int64_t> from_integer(std::int64_t integer);
  std::optional<std::int64_t> from_real(double real);
  /// For sf16 this is a value, even without a point.
  std::optional<std::int64_t> from_text(std::string_view text);

  /// What a number with no result is not, as in "no int16 (-32768 to 32767)".
  std::string refusal() const;
  void apply_policy(const std::string& source) const { quantizer_.apply_policy(source + ": "); }

 private:
  std::int64_t highest() const { return INT64_MAX >> (64 - 8 * size_in_bytes(type_)); }

  sf::ElementType type_;
  bool is_reals_;
  sf::Quantizer quantizer_;
};

}  // namespace sfjit::files
