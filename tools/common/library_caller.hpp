// One C function, `call`, through which the tools reach any library that is named "kernel".
#pragma once

#include <variant>

#include "sfjit/pipeline.hpp"
#include "tools/common/shared_object.hpp"

namespace sfjit::tools {

/// What `call` leaves: the counters with the cycles, or else the fault.
using CallNumbers = std::array<std::int64_t, sf::counter_fields.size() + 1>;
/// The last is a launch error.
using CallResult = std::variant<sf::Counters, sf::Fault, std::string>;

/// `words` gets the result's `argument` and `problem`. A pipeline has no use for the grid.
using Caller = int(const sf::Dim3* grid, const CArgument* arguments, void* state, void* scratch,
                   std::int64_t* numbers, const char** words);

std::string caller_of(const sf::Signature& signature);
/// Its arguments are its inputs and its outputs.
std::string caller_of(const sf::Pipeline& pipeline);

CallResult result_of(int status, const CallNumbers& numbers, const char* argument,
                     const char* problem);

/// What a scratch is filled with. It also starts one byte off its alignment.
inline constexpr std::byte rubbish{0xA5};

}  // namespace sfjit::tools
