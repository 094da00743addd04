#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace sfjit::fuzz {

/// The same choices for a seed on every machine, which the standard distributions do not promise.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : engine_(seeded(seed, stream)) {}

  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % (high - low + 1));
  }
  bool percent(int chance) { return between(0, 99) < chance; }

  /// Any signed integer of this many bits.
  std::int64_t any_int(int bits) { return static_cast<std::int64_t>(engine_()) >> (64 - bits); }

  template <class Items>
  auto pick(const Items& items) {
    return std::data(items)[between(0, std::ssize(items) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return pick<std::initializer_list<T>>(items);
  }

  /// A code near 0, a power of two or the limit.
  std::int16_t edge_code() {
    const int size =
        pick({0, 0, 1, 2, 181, 182, 255, 256, 8192, 16383, 16384, 16385, 32766, 32767, 32767});
    return static_cast<std::int16_t>(percent(50) ? size : -size);
  }

  /// An int at which some width of lane, or the 64-bit arithmetic itself, wraps.
  std::int64_t edge_int() {
    const std::uint64_t size =
        (std::uint64_t{1} << pick({15, 16, 30, 31, 32, 40, 60, 62, 63})) + between(-2, 1);
    return static_cast<std::int64_t>(percent(50) ? size : -size);
  }

 private:
  static std::mt19937_64 seeded(std::uint64_t seed, std::uint64_t stream) {
    std::seed_seq words{seed, seed >> 32, stream, stream >> 32};
    return std::mt19937_64(words);
  }

  std::mt19937_64 engine_;
};

}  // namespace sfjit::fuzz
