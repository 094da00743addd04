#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

/// What `literal` in sfjit/_numbers.py makes of any host number.
using Number = std::variant<bool, std::int64_t, double, sf::Literal>;

inline sf::Literal to_literal(const Number& number) {
  return std::visit([](const auto& held) { return sf::Literal(held); }, number);
}

/// An integer is an int, and any other number an sf16 scalar.
inline sf::Argument to_argument(const Number& number) {
  return std::visit([](const auto& held) { return sf::Argument(held); }, number);
}

/// From what `exact_ranges` in sfjit/_proofs.py gives.
inline sf::DataRanges to_ranges(py::handle ends) {
  sf::DataRanges ranges;
  for (const auto& [name, range] : ends.cast<std::map<std::string, std::pair<Number, Number>>>())
    ranges[name] = {to_literal(range.first), to_literal(range.second)};
  return ranges;
}

}  // namespace sfjit::python
