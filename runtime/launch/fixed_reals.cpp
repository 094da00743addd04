#include "runtime/launch/fixed_reals.hpp"

#include <cmath>
#include <map>
#include <mutex>

#include "support/elements.hpp"
#include "support/fork_gate.hpp"
#include "support/internals.hpp"

namespace sfjit::runtime {
namespace {

/// Owns the buffer's memory in its place.
struct Remembered {
  sf::Buffer buffer;
  std::vector<std::int64_t> elements;
  std::vector<double> reals;
};

struct Registry {
  std::mutex mutex;
  std::map<const void*, std::weak_ptr<const Remembered>, std::greater<>> by_address;
};

Registry& registry() {
  static Registry all;
  return all;
}

void forget(Remembered* remembered) {
  const std::unique_ptr<Remembered> freed_after_the_lock(remembered);
  const ShortLock lock(registry().mutex);
  registry().by_address.erase(remembered->buffer.address());
}

std::shared_ptr<const Remembered> nearest_below(const void* address) {
  const ShortLock lock(registry().mutex);
  const auto found = registry().by_address.lower_bound(address);
  return found == registry().by_address.end() ? nullptr : found->second.lock();
}

}  // namespace

std::int64_t offset_of(const sf::Buffer& buffer, std::int64_t index) {
  if (buffer.contiguous()) return index;
  std::int64_t offset = 0;
  for (std::size_t axis = buffer.shape().size(); axis-- > 0; index /= buffer.shape()[axis])
    offset += index % buffer.shape()[axis] * buffer.strides()[axis];
  return offset;
}

sf::Buffer with_reals(sf::Buffer buffer, std::vector<double> reals) {
  if (reals.empty()) return buffer;
  const std::shared_ptr<Remembered> remembered(
      new Remembered{buffer, buffer.ints(), std::move(reals)}, forget);
  sf::Internals::owner(buffer) = remembered;
  const ShortLock lock(registry().mutex);
  registry().by_address[buffer.address()] = remembered;
  return buffer;
}

std::vector<double> reals_of(const sf::Buffer& buffer) {
  const ElementType type = buffer.element_type();
  const auto known = nearest_below(buffer.address());
  if (!known || known->buffer.element_type() != type) return {};
  const auto first = (reinterpret_cast<std::intptr_t>(buffer.address()) -
                      reinterpret_cast<std::intptr_t>(known->buffer.address())) /
                     size_in_bytes(type);
  if (first >= known->buffer.size()) return {};

  std::vector<double> reals(buffer.size(), NAN);
  for (std::int64_t index = 0; index < buffer.size(); ++index) {
    const std::int64_t at = first + offset_of(buffer, index);
    if (at >= 0 && at < known->buffer.size() &&
        read_element(type, known->buffer.address(), at) == known->elements[at])
      reals[index] = known->reals[at];
  }
  return reals;
}

}  // namespace sfjit::runtime
