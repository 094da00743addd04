// Where a launch's events happen, by source line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sfjit/listing.hpp"
#include "sfjit/number.hpp"
#include "sfjit/result.hpp"

namespace sf {

struct EventReport {
  /// How often a line raised an event, and the first lane that did.
  struct Occurrence {
    std::uint64_t count = 0;
    Dim3 program;
    std::int64_t lane = 0;
    std::string op;    ///< As IR text names it.
    std::string step;  ///< The op itself, or for a reduction or a dot its "add" or "fma".
    std::vector<std::variant<Scalar, std::int64_t>> operands{};  ///< Of that step.
    Scalar result{};                                             ///< Of the op.
    std::optional<std::int64_t> int_result{};  ///< In its place, where the op gives an int.
  };

  struct Range {
    Scalar low, high;
  };

  struct IntRange {
    std::int64_t low, high;
  };

  struct Line : ListedLine {
    std::optional<Range> range;         ///< Of the sf16 values that its live lanes gave or stored.
    std::optional<IntRange> int_range;  ///< Likewise.
    std::map<Event, Occurrence> events;
    std::optional<Occurrence> wraps;  ///< Of ints past 64 bits, which is no event of a launch.
  };

  std::string kernel;
  std::vector<Line> lines;
  std::optional<Fault> fault;  ///< If one stopped the launch.
  LaunchInfo launch;           ///< Its times are those of tracing and tuning.
  std::string label{};         ///< Of the launch.
};

/// As a table, for people.
std::string to_string(const EventReport& report);

}  // namespace sf
