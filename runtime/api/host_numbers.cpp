// sf::Scalar, sf::Quantizer and sf::HostArray.
#include <cmath>

#include "runtime/api/shapes.hpp"
#include "runtime/launch/policy.hpp"

namespace sf {
namespace {

using sfjit::HostEvent;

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
  if (result.event != HostEvent::none) {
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

std::string to_string(const Scalar& scalar) { return sfjit::format_code(scalar.widen().code()); }

Quantizer::Quantizer(int bits) : bits_(checked_bits(bits)) {}

template <class Quantized>
void Quantizer::note(const Quantized& result, const char* what, const Literal& number) {
  Tally& tally = tallies_[static_cast<std::size_t>(result.event)];
  if (tally.count++ > 0) return;
  tally.first = describe(
      result, fmt::format("{} {} at index {}", what, sfjit::to_string(number), size_), bits_);
}

std::int16_t Quantizer::quantize(const Literal& value) {
  const sfjit::Quantized result = sfjit::quantize(value, bits_);
  if (result.event != HostEvent::none) note(result, "the value", value);
  ++size_;
  return result.code;
}

std::int16_t Quantizer::clamp(std::int64_t code) {
  const sfjit::Quantized result = sfjit::clamp_code(code, bits_);
  if (result.event != HostEvent::none) note(result, "the code", code);
  ++size_;
  return result.code;
}

void Quantizer::apply_policy(std::string_view source) const {
  for (const HostEvent event : {HostEvent::invalid, HostEvent::overflow, HostEvent::underflow}) {
    const auto& [count, first] = tallies_[static_cast<std::size_t>(event)];
    if (count == 0) continue;
    const std::string more = count > 1 ? fmt::format(" ({} in all)", count) : "";
    sfjit::runtime::apply_policy(event, fmt::format("{}{}{}", source, first, more));
  }
}

HostArray::HostArray(std::size_t size, int bits, const Shape& shape)
    : codes_(size), shape_(sfjit::runtime::shape_for(size, shape)), bits_(checked_bits(bits)) {}

HostArray HostArray::from_values(std::span<const double> values, int bits, const Shape& shape) {
  HostArray array(values.size(), bits, shape);
  Quantizer quantizer(bits);
  for (std::size_t at = 0; at < values.size(); ++at)
    array.codes_[at] = quantizer.quantize(values[at]);
  quantizer.apply_policy();
  return array;
}

HostArray HostArray::from_codes(std::span<const std::int16_t> codes, int bits, const Shape& shape) {
  HostArray array(codes.size(), bits, shape);
  Quantizer quantizer(bits);
  for (std::size_t at = 0; at < codes.size(); ++at) array.codes_[at] = quantizer.clamp(codes[at]);
  quantizer.apply_policy();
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
