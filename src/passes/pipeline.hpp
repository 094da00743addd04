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
                                              loops::Outlook outlook = loops::Outlook::hopeful,
                                              const Observer& observer = {});

/// The loop IR as the last run of a pass leaves it, or as the last pass does if none is named.
std::string loops_after(const ir::Kernel& kernel, const loops::Target& target,
                        std::string_view pass);

}  // namespace sfjit::passes
