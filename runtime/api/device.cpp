#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "files/text.hpp"
#include "number/quantize.hpp"
#include "runtime/api/buffer.hpp"
#include "runtime/api/shapes.hpp"
#include "runtime/launch/driver.hpp"
#include "runtime/launch/fixed_reals.hpp"
#include "runtime/pipeline/recorder.hpp"
#include "sfjit/accuracy.hpp"
#include "support/elements.hpp"
#include "support/float_mode.hpp"
#include "support/place.hpp"

namespace {

using sfjit::refuse;
using sfjit::runtime::shape_for;

constexpr const char *simulator_name = "atreides-sim", *hardware_name = "atreides-hw";

template <class Number, class Convert>
sf::Buffer uploaded(const sf::Device& device, std::span<const Number> numbers,
                    const sf::Shape& shape, Convert convert) {
  const sfjit::DefaultFloatMode float_mode;
  sf::Buffer buffer = device.alloc(shape_for(numbers.size(), shape));
  sf::Quantizer quantizer;
  std::ranges::transform(numbers, buffer.data(), std::bind_front(convert, &quantizer));
  quantizer.apply_policy();
  if constexpr (std::floating_point<Number>) {
    if (const sf::AccuracyScope* scope = sf::AccuracyScope::current())
      scope->twins().set(buffer, std::vector<double>(numbers.begin(), numbers.end()));
  }
  return buffer;
}

}  // namespace

namespace sf {

Device::Device(std::string_view name) : hardware_(name == hardware_name) {
  if (!hardware_ && name != simulator_name) {
    throw DeviceError(fmt::format("there is no device '{}'; there are {} and {}", name,
                                  simulator_name, hardware_name));
  }
}

const char* Device::name() const { return hardware_ ? hardware_name : simulator_name; }

Buffer Device::alloc(const Shape& shape, ElementType type) const {
  // Aligned, so that no vector of a whole row straddles two cache lines.
  constexpr std::size_t alignment = 64;
  const std::int64_t count = sfjit::runtime::element_count(shape);
  std::size_t room = size_in_bytes(type) * static_cast<std::size_t>(count) + alignment;
  const std::shared_ptr<void> owner(std::calloc(room, 1), sfjit::runtime::Allocation());
  void* data = owner.get();
  if (!data)
    refuse("there is not enough memory for a buffer of {}", sfjit::counted(count, "element"));
  std::align(alignment, 0, data, room);
  *sfjit::runtime::Allocation::of(owner) = {data, count, type};
  Buffer buffer =
      sfjit::runtime::make_buffer(*this, {data, type, shape, {}, /*writable=*/true, owner});
  if (auto* const recorder = sfjit::pipeline::Recorder::active()) recorder->note_allocation(buffer);
  return buffer;
}

Buffer Device::upload(std::span<const double> values, const Shape& shape) const {
  return uploaded(*this, values, shape, &Quantizer::quantize);
}

Buffer Device::upload(std::span<const float> values, const Shape& shape) const {
  return uploaded(*this, values, shape, &Quantizer::quantize);
}

Buffer Device::upload(std::initializer_list<double> values, const Shape& shape) const {
  return upload(std::span(values.begin(), values.size()), shape);
}

Buffer Device::upload(const HostArray& array) const {
  return upload_codes(array.widen().codes(), array.shape());
}

Buffer Device::upload_codes(std::span<const std::int16_t> codes, const Shape& shape) const {
  return uploaded(*this, codes, shape, &Quantizer::clamp);
}

Buffer Device::upload_ints(std::span<const std::int64_t> ints, ElementType type,
                           const Shape& shape) const {
  Buffer buffer = alloc(shape_for(ints.size(), shape), type);
  for (std::int64_t at = 0; at < buffer.size(); ++at) {
    if (!sfjit::value_range(type).contains(ints[at]))
      refuse("the int {} at index {} does not fit {}", ints[at], at, to_string(type));
    sfjit::write_element(type, buffer.address(), at, ints[at]);
  }
  return buffer;
}

Buffer Device::upload_fixed(std::span<const Literal> ints, ElementType type,
                            const Shape& shape) const {
  std::vector<std::int64_t> elements;
  std::vector<double> reals;
  for (const Literal& each : ints) {
    if (!sfjit::is_integer(each))
      refuse("{} at index {} is no int", sfjit::to_string(each), elements.size());
    elements.push_back(rounded(each));
    reals.push_back(sfjit::is_fixed(each) ? unrounded(each) : NAN);
  }
  return sfjit::runtime::with_reals(upload_ints(elements, type, shape), std::move(reals));
}

Buffer Device::wrap(std::span<std::int16_t> memory, const Shape& shape) const {
  return sfjit::runtime::borrow(*this, ElementType::sf16, memory.data(), memory.size(), shape);
}

Buffer Device::wrap_ints(std::span<std::int16_t> memory, const Shape& shape) const {
  return sfjit::runtime::borrow(*this, ElementType::int16, memory.data(), memory.size(), shape);
}

Buffer Device::wrap_ints(std::span<std::int32_t> memory, const Shape& shape) const {
  return sfjit::runtime::borrow(*this, ElementType::int32, memory.data(), memory.size(), shape);
}

Buffer Device::wrap_ints(std::span<std::int64_t> memory, const Shape& shape) const {
  return sfjit::runtime::borrow(*this, ElementType::int64, memory.data(), memory.size(), shape);
}

Buffer Device::borrow(const HostMemory& memory) const {
  if (!memory.strides.empty() && memory.strides.size() != memory.shape.size()) {
    refuse("the memory to wrap has {} for a rank of {}",
           sfjit::counted(memory.strides.size(), "stride"), memory.shape.size());
  }
  sfjit::runtime::check_memory(memory.address, sfjit::runtime::element_count(memory.shape),
                               memory.type);
  return sfjit::runtime::make_buffer(*this, memory);
}

void Device::attach(std::shared_ptr<Driver> replacement) const {
  if (!hardware_)
    throw DeviceError(
        fmt::format("{} takes no driver; attach it to {}", simulator_name, hardware_name));
  sfjit::runtime::attached_driver.exchange(std::move(replacement));
}

void Device::detach() const { attach(nullptr); }

}  // namespace sf
