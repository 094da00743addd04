// The type and shape rules of each op. The builder and the verifier both go by them.
#pragma once

#include "ir/ir.hpp"

namespace sfjit::ir {

/// The type of `op`, whose operands are in `kernel`. Sources, broadcasts and reshapes bring their
/// own in `op.type`. A broken rule is a CompileError at the op, and too many lanes a LaunchError.
Type infer_type(const Kernel& kernel, const Op& op);

}  // namespace sfjit::ir
