// The range of each value of SF IR.
#pragma once

#include <vector>

#include "ir/ir.hpp"
#include "support/interval.hpp"

namespace sfjit::analysis {

/// The interval of an op's result, wrap-around included, given those of its operands.
Interval result_interval(const ir::Kernel& kernel, const ir::Op& op,
                         const std::array<Interval, 3>& operands);

/// For each value, carries included, what holds in every launch whose int parameters lie within
/// `parameters`.
std::vector<Interval> static_intervals(const ir::Kernel& kernel,
                                       std::span<const Interval> parameters);

}  // namespace sfjit::analysis
