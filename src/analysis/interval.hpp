#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ir/ir.hpp"

namespace sfjit::analysis {

/// Wide enough for the product of two ints.
using Wide = __int128_t;

/// The values that an int may take, both ends included.
struct Interval {
  Wide low = INT64_MIN, high = INT64_MAX;

  static Interval of(Wide value) { return {value, value}; }
  bool empty() const { return low > high; }
  bool is_point() const { return low == high; }
  bool contains(Wide value) const { return low <= value && value <= high; }
  bool within(const Interval& outer) const { return outer.low <= low && high <= outer.high; }
  Wide width() const { return high - low; }

  Interval operator+(const Interval& other) const { return {low + other.low, high + other.high}; }
  Interval operator*(const Interval& other) const;
  Interval hull(const Interval& other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Interval meet(const Interval& other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  bool operator==(const Interval&) const = default;
};

/// The interval of an op's result, wrap-around included, given those of its operands.
Interval result_interval(const ir::Kernel& kernel, const ir::Op& op,
                         const std::array<Interval, 3>& operands);

/// For each value, what holds in every launch.
std::vector<Interval> static_intervals(const ir::Kernel& kernel);

}  // namespace sfjit::analysis
