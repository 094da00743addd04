// The two parts of a .sfp file: a manifest in JSON, and the arrays that it points at.
#pragma once

#include <string>
#include <string_view>

#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

/// Gives the manifest, and fills the data.
std::string write_manifest(const Definition& pipeline, std::string& data);

/// What is malformed is an sf::Error. The result has yet to be verified.
Definition read_manifest(std::string_view manifest, std::string_view data);

}  // namespace sfjit::pipeline
