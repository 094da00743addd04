// The ops whose results need no lanes, because they are again affine or a region.
#pragma once

#include <optional>

#include "emit/vector/fuser.hpp"

namespace sfjit::emit {

/// The result of an elementwise op on ints or bools, if it has such a form.
std::optional<Form> symbolic_result(const ir::Kernel& kernel, const ir::Op& op, const Fuser& fuser,
                                    Scalars& scalars);

/// An affine form, a region or a view after a transpose or a reshape, if new strides suffice.
std::optional<Form> restrided(const ir::Kernel& kernel, const ir::Op& op, Form form,
                              Scalars& scalars);

}  // namespace sfjit::emit
