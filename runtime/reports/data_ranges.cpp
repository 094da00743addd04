#include "runtime/reports/data_ranges.hpp"

#include <algorithm>
#include <cmath>

#include "number/quantize.hpp"
#include "support/suggestion.hpp"

namespace sfjit::runtime {
namespace {

std::int64_t checked_end(const std::string& name, ElementType type, const sf::Literal& end) {
  if (type != ElementType::sf16) {
    if (is_integer(end) && value_range(type).contains(integer_value(end)))
      return integer_value(end);
    refuse("the range of '{}' ends at {}, which is no {}", name, to_string(end), to_string(type));
  }
  const auto codes = bracket(end);
  if (!codes || codes->floor < -code_scale || codes->ceiling > code_scale) {
    refuse("the range of '{}' ends at {}, and sf16 values lie within -1:1", name, to_string(end));
  }
  return quantize(end).code;
}

void check_order(const std::string& name, const sf::DataRange& range, bool is_empty = false) {
  if (is_empty || nearest_double(range.low) > nearest_double(range.high)) {
    refuse("the range of '{}' is empty, since {} is above {}", name, to_string(range.low),
           to_string(range.high));
  }
}

void check_overlapping_ranges(const ResolvedLaunch& launch, const domains::Ranges& ranges) {
  const std::vector<ir::Parameter>& parameters = launch.kernel().parameters;
  for (std::size_t a = 0; a < ranges.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      if (!ranges[a] || !ranges[b] || !ranges[a]->meet(*ranges[b]).empty()) continue;
      if (bytes_of(launch.arguments[a], parameters[a].element)
              .meet(bytes_of(launch.arguments[b], parameters[b].element))
              .empty())
        continue;
      refuse("the arguments '{}' and '{}' overlap, and their ranges do not", parameters[b].name,
             parameters[a].name);
    }
  }
}

}  // namespace

domains::Span checked_range(const std::string& name, ElementType type, const sf::DataRange& range) {
  const domains::Span span{checked_end(name, type, range.low), checked_end(name, type, range.high)};
  check_order(name, range, span.empty());
  return span;
}

domains::Span checked_range(const std::string& name, ElementType type, double step,
                            const sf::DataRange& range) {
  const auto largest = static_cast<double>(value_range(type).high);
  const auto code_of = [&](const sf::Literal& end) {
    const double code = std::nearbyint(nearest_double(end) / step);
    if (!(std::abs(code) <= largest + 1)) {
      refuse("the range of '{}' ends at {}, and its scale gives it values within +-{:g}", name,
             to_string(end), (largest + 1) * step);
    }
    return static_cast<std::int64_t>(std::clamp(code, -largest, largest));
  };
  check_order(name, range);
  return {code_of(range.low), code_of(range.high)};
}

domains::Ranges checked_ranges(const ResolvedLaunch& launch, const sf::DataRanges& named) {
  const ir::Kernel& kernel = launch.kernel();
  std::vector<std::string> candidates;
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.kind != ir::ParameterKind::integer) candidates.push_back(parameter.name);
  }
  domains::Ranges ranges(kernel.parameters.size());
  for (const auto& [name, range] : named) {
    const auto parameter = std::ranges::find(kernel.parameters, name, &ir::Parameter::name);
    if (parameter == kernel.parameters.end()) {
      refuse("there is a range for '{}', which is no buffer or sf16 scalar of '{}'{}", name,
             kernel.name, suggestion(name, candidates));
    }
    if (parameter->kind == ir::ParameterKind::integer)
      refuse("the argument '{}' is an int, and only a buffer or an sf16 scalar takes a range",
             name);
    ranges[parameter - kernel.parameters.begin()] = checked_range(name, parameter->element, range);
  }
  check_overlapping_ranges(launch, ranges);
  return ranges;
}

}  // namespace sfjit::runtime
