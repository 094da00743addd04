// From SF IR to a function that is ready to be written as C.
#pragma once

#include <functional>
#include <memory>

#include "loops/function.hpp"

namespace sfjit::passes {

/// Called after each pass, with its name.
using Observer = std::function<void(std::string_view pass, loops::Function& function)>;

/// In order. A pass that runs more than once is named once.
std::vector<std::string_view> pass_names();

std::unique_ptr<loops::Function> run_pipeline(const ir::Kernel& kernel, const loops::Target& target,
                                              loops::Version version = loops::Version::speculative,
                                              const Observer& observer = {});

/// The text of the loop IR after the last run of a pass, or with no name after all of them.
std::string loops_after(const ir::Kernel& kernel, const loops::Target& target,
                        std::string_view pass, const Observer& observer = {});

}  // namespace sfjit::passes
