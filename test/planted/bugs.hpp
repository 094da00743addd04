// Mistakes that a pass could make. Each changes the loop IR as that pass leaves it.
#pragma once

#include <span>
#include <string_view>

#include "loops/function.hpp"

namespace test {

struct Bug {
  std::string_view name, pass;
  void (*plant)(sfjit::loops::Function&);
};

std::span<const Bug> planted_bugs();

}  // namespace test
