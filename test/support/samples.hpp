// Kernels whose parameters' names say what they take, for tests that look at how they compile.
#pragma once

#include "ir/ir.hpp"
#include "loops/target.hpp"
#include "test/support/harness.hpp"

namespace test {

using sfjit::loops::target_named;
inline constexpr sfjit::loops::Target sse2 = target_named("sse2"), avx2 = target_named("avx2"),
                                      avx512 = target_named("avx512"), neon = target_named("neon"),
                                      vnni = target_named("avx512-vnni"), dsp = target_named("dsp"),
                                      helium = target_named("helium");

Codes noise(unsigned seed);

/// `x`, `y` and `out` get buffers of noise, `a` gets a code, and every other parameter gets 100.
/// All callers share the buffers, so these are for `trace`, `check` and `explain`.
std::vector<sf::Argument> sample_arguments(const sf::Kernel& kernel);
sfjit::ir::Kernel sample_ir(const sf::Kernel& kernel);
/// The first way in which two programs of it, as firmware for a core, differ from the interpreter.
std::string difference_on(const char* core, const sf::Kernel& kernel);

}  // namespace test
