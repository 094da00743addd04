#pragma once

#include "runtime/pipeline/definition.hpp"

namespace sfjit::runtime {

/// Both versions of the kernel, its tables and the helpers, behind one C function.
sf::Library make_library(const SharedKernel& kernel, const sf::CodeOptions& options,
                         const passes::Observer& observer = {});

/// Likewise each kernel of a pipeline, with its constants.
sf::Library make_pipeline_library(const std::shared_ptr<const pipeline::Definition>& pipeline,
                                  const sf::CodeOptions& options);

}  // namespace sfjit::runtime
