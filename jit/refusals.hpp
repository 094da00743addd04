// Names the cause when the system refuses what a compile needs. None of these is a bug in sfjit.
#pragma once

#include <system_error>

namespace sfjit::jit {

/// A process that has used up its mappings seems to be out of memory. That is a LaunchError here.
void check_mapping_limit();

/// For a failure to map code, or to make it executable.
[[noreturn]] void refuse_code(std::error_code error);

}  // namespace sfjit::jit
