// Where a launch's events happen, by source line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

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

  struct Line {
    std::string file;
    int number = 0;
    std::optional<std::string> text;  ///< None where the source is not at hand, as for C++.
    std::optional<Range> range;       ///< Of the sf16 values that its live lanes gave or stored.
    std::map<Event, Occurrence> events;
  };

  std::string kernel;
  /// Those with ops, and short gaps between them, by file and number.
  std::vector<Line> lines;
  std::optional<Fault> fault;  ///< If one stopped the launch.
  LaunchInfo launch;           ///< Its times are those of tracing and tuning.
};

/// As a table, for people.
std::string to_string(const EventReport& report);

}  // namespace sf
