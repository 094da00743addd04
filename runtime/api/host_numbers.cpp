// sf::Scalar and sf::HostArray.
#include <cmath>

#include "runtime/api/shapes.hpp"
#include "runtime/launch/policy.hpp"

namespace sf {
namespace {

using sfjit::runtime::EventTally;

int checked_bits(int bits) {
  if (bits < 4 || bits > 16) sfjit::refuse("a host number is 4 to 16 bits wide, not {}", bits);
  return bits;
}

std::int16_t widened(std::int16_t code, int from, int to) {
  return static_cast<std::int16_t>(code * (1 << (to - from)));
}

void check_widening(int from, int to) {
  if (checked_bits(to) < from) sfjit::refuse("sf{} cannot widen to sf{}", from, to);
}

std::int16_t through_policy(const sfjit::Quantized& result, const char* what, const Literal& number,
                            int bits) {
  if (result.event != sfjit::HostEvent::none) {
    sfjit::runtime::apply_policy(result.event,
                                 describe(result, what + sfjit::to_string(number), bits));
  }
  return result.code;
}

}  // namespace

Scalar::Scalar(const Literal& value, int bits)
    : code_(through_policy(sfjit::quantize(value, checked_bits(bits)), "the value ", value, bits)),
      bits_(bits) {}

Scalar Scalar::from_code(std::int64_t code, int bits) {
  Scalar scalar;
  scalar.bits_ = checked_bits(bits);
  scalar.code_ = through_policy(sfjit::clamp_code(code, bits), "the code ", code, bits);
  return scalar;
}

double Scalar::value() const { return std::ldexp(code_, 1 - bits_); }

Scalar Scalar::widen(int bits) const {
  check_widening(bits_, bits);
  return from_code(widened(code_, bits_, bits), bits);
}

HostArray::HostArray(std::size_t size, int bits, const Shape& shape)
    : codes_(size), shape_(sfjit::runtime::shape_for(size, shape)), bits_(checked_bits(bits)) {}

HostArray HostArray::from_values(std::span<const double> values, int bits, const Shape& shape) {
  HostArray array(values.size(), bits, shape);
  EventTally tally(bits);
  for (std::size_t at = 0; at < values.size(); ++at) {
    array.codes_[at] = tally.note(sfjit::quantize(values[at], bits), values[at], at);
  }
  tally.apply_policy();
  return array;
}

HostArray HostArray::from_codes(std::span<const std::int16_t> codes, int bits, const Shape& shape) {
  HostArray array(codes.size(), bits, shape);
  EventTally tally(bits);
  for (std::size_t at = 0; at < codes.size(); ++at) {
    array.codes_[at] = tally.note(sfjit::clamp_code(codes[at], bits), codes[at], at);
  }
  tally.apply_policy();
  return array;
}

std::vector<double> HostArray::values() const {
  std::vector<double> values;
  values.reserve(codes_.size());
  for (const std::int16_t code : codes_) values.push_back(std::ldexp(code, 1 - bits_));
  return values;
}

HostArray HostArray::widen(int bits) const {
  check_widening(bits_, bits);
  HostArray array = *this;
  array.bits_ = bits;
  for (std::int16_t& code : array.codes_) code = widened(code, bits_, bits);
  return array;
}

}  // namespace sf
