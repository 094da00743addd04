#pragma once

#include "runtime/pipeline/definition.hpp"

namespace sfjit::runtime {

/// Refuses memory of the host's that does not fit the ports. Only that allocates.
void check_port_memory(const pipeline::Definition& pipeline,
                       std::span<const sf::InputMemory> inputs,
                       std::span<const sf::OutputMemory> outputs);

}  // namespace sfjit::runtime
