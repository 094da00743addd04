// A loop on scalars takes several lanes in each trip, if its own instructions would else be much of
// it.
#pragma once

#include "loops/function.hpp"

namespace sfjit::passes {

/// The lanes for each trip: a power of two.
int scalars_in_a_trip(const loops::Block& body);

/// The body for some lanes from `start` on, one after another. A copy moves two codes at a time.
loops::Block scalar_strip(loops::Function& function, const loops::Block& body, loops::Expr index,
                          loops::Expr start, std::int64_t lanes);

}  // namespace sfjit::passes
