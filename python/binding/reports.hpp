// The library's reports, as the classes of the package.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

/// None for nothing.
py::object to_python(const std::optional<sf::Dim3>& size);
py::object to_python(const std::optional<sf::Fault>& fault);
py::object to_python(const sf::EventReport& report);
py::object to_python(const sf::AccuracyReport& report);
py::object to_python(const sf::ProofReport& report);
py::object to_python(const sf::PipelineEvents& report);
py::object to_python(const sf::PipelineAccuracy& report);
py::object to_python(const sf::PipelineProof& report);
py::object to_python(const sf::Signature& signature);

}  // namespace sfjit::python
