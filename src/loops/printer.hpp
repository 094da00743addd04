#pragma once

#include <string>

#include "loops/function.hpp"

namespace sfjit::loops {

std::string to_string(Type type);
std::string_view to_string(ir::EventBit event);

/// For people and tests to read. Nothing parses it. The kernel gives the parameters their names.
std::string to_text(const Function& function, const ir::Kernel& kernel);

}  // namespace sfjit::loops
