// The elements of buffers, shared tiles and tables, whatever their type.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sfjit/number.hpp"
#include "support/interval.hpp"

namespace sfjit {

using sf::ElementType;

inline constexpr std::array all_element_types{ElementType::sf16, ElementType::int16,
                                              ElementType::int32, ElementType::int64};

/// Of what a load gives and a store writes.
constexpr Interval value_range(ElementType type) {
  return type == ElementType::sf16 ? Interval::up_to(sf::max_code)
                                   : Interval::of_bits(8 * size_in_bytes(type));
}

/// Calls `visit` with a zero of the integer type that holds an element.
template <class Visit>
decltype(auto) with_storage_type(ElementType type, Visit visit) {
  if (type == ElementType::int64) return visit(std::int64_t{});
  if (type == ElementType::int32) return visit(std::int32_t{});
  return visit(std::int16_t{});
}

/// As it is stored, so sf16 may give -32768.
inline std::int64_t read_element(ElementType type, const void* data, std::int64_t at) {
  return with_storage_type(
      type, [&]<class T>(T) -> std::int64_t { return static_cast<const T*>(data)[at]; });
}

inline void write_element(ElementType type, void* data, std::int64_t at, std::int64_t value) {
  with_storage_type(type, [&]<class T>(T) { static_cast<T*>(data)[at] = static_cast<T>(value); });
}

inline std::byte* element_address(ElementType type, void* data, std::int64_t at) {
  return static_cast<std::byte*>(data) + at * size_in_bytes(type);
}

}  // namespace sfjit
