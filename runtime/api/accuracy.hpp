// What the rest of the API does inside an sf::AccuracyScope. Outside one, these do nothing.
#pragma once

#include "runtime/launch/resolved_launch.hpp"

namespace sfjit::runtime {

/// For a launch that is about to run.
void measure_in_scope(const ResolvedLaunch& launch);
void copy_twins_in_scope(const sf::Buffer& from, const sf::Buffer& to);

}  // namespace sfjit::runtime
