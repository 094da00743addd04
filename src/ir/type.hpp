#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "support/limits.hpp"

namespace sfjit::ir {

enum class DType : std::uint8_t { none, sf16, integer, boolean };

/// Sizes or strides along three axes, outermost first.
using Axes = std::array<std::int64_t, limits::rank>;

/// A static shape. Its sizes are right-aligned in three axes and padded with 1, so that shapes
/// of different ranks line up as they do in broadcasting.
class Shape {
 public:
  Shape() = default;
  /// At most three sizes.
  explicit Shape(std::span<const std::int64_t> sizes);
  Shape(std::initializer_list<std::int64_t> sizes)
      : Shape(std::span(sizes.begin(), sizes.size())) {}

  int rank() const { return rank_; }
  const Axes& padded() const { return padded_; }
  std::span<const std::int64_t> sizes() const { return std::span(padded_).last(rank_); }
  std::int64_t operator[](int axis) const { return sizes()[axis]; }
  /// Saturates at INT64_MAX, so that an oversized shape can still be refused.
  std::int64_t lanes() const;
  /// Row-major strides, with 0 along each axis of size 1.
  Axes strides() const;
  bool broadcasts_to(const Shape& target) const;

  bool operator==(const Shape&) const = default;

 private:
  Axes padded_{1, 1, 1};
  int rank_ = 0;
};

std::optional<Shape> broadcast(const Shape& a, const Shape& b);

struct Type {
  DType dtype = DType::none;
  Shape shape;

  bool operator==(const Type&) const = default;
};

/// "sf16", "int", "bool" or "void".
const char* to_string(DType dtype);
/// As Python prints it: "(4, 8)".
std::string to_string(const Shape& shape);
/// "sf16[4, 8]", or "sf16" at rank 0.
std::string to_string(const Type& type);

}  // namespace sfjit::ir
