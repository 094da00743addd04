// Mistakes that a proof could make. Each is the prover with one rule changed.
#pragma once

#include <span>
#include <string_view>

#include "tools/fuzz/soundness.hpp"

namespace test {

struct UnsoundRule {
  std::string_view name;
  sfjit::fuzz::Prove prove;
};

std::span<const UnsoundRule> unsound_rules();

}  // namespace test
