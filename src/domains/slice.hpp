// Which lanes of each op one output may be computed from, on any trip.
#pragma once

#include <optional>
#include <vector>

#include "ir/execution.hpp"

namespace sfjit::domains {

/// Along each padded axis of a shape, one index or all of them.
struct Section {
  static constexpr std::int64_t all = -1;
  ir::Axes indices{all, all, all};

  static Section of_lane(const ir::Shape& shape, std::int64_t lane);
  bool has(const ir::Shape& shape, std::int64_t lane) const;
  bool operator==(const Section&) const = default;
};

/// By op, and nothing for one that has no part in it. Every loop's bounds have.
using Slice = std::vector<std::optional<Section>>;

Slice slice_to(const ir::Kernel& kernel, std::span<const ir::RawArgument> arguments,
               ir::ValueId output, const Section& lanes);

}  // namespace sfjit::domains
