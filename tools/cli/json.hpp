// The parts that several commands' JSON has.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "sfjit/listing.hpp"
#include "sfjit/result.hpp"

namespace sfjit::cli {

/// It writes infinity and NaN as null.
using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json to_json(const sf::Dim3& size);
Json to_json(const std::optional<sf::Fault>& fault);
/// The fields that say which line it is, and its range.
Json to_json(const sf::ListedLine& line, const std::optional<sf::ValueRange>& range);

/// Each step's report as `convert` gives it for a launch, with its label.
template <class Reports, class Convert>
Json steps_to_json(const Reports& reports, Convert convert) {
  Json steps = Json::array();
  for (const auto& report : reports) {
    Json& step = steps.emplace_back(convert(report));
    step.erase("error");
    step["label"] = report.label.empty() ? Json() : Json(report.label);
  }
  return steps;
}

/// On one line, with a space after each comma and colon.
void print_json(const Json& json);

}  // namespace sfjit::cli
