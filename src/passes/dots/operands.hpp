// What it takes to get an operand's values into registers.
#pragma once

#include "passes/contractions/staging.hpp"
#include "passes/dots/plan.hpp"

namespace sfjit::passes::dots {

contractions::AxisSet set_of(std::span<const int> axes);

/// Whether `dot_lanes()` neighbours along a run take one plain load for each read, or are equal.
bool serves_dots(loops::Function& function, const contractions::Space& space, Expr value,
                 std::span<const int> run);

/// The read in `max(read, -32767)`, whatever is known of their ranges. Null for any other value.
Expr canonicalized(Expr value);

/// The read of codes that a value is, or canonicalizes, if that has no mask. Or null.
Expr plain_read_in(const loops::Function& function, Expr value);
/// The output axis along which such a read takes adjacent codes, if there is one.
contractions::AxisSet adjacent_axes(loops::Function& function, const contractions::Space& space,
                                    Expr value);

/// Whether it, or an offset in it, takes a division at each point. No vector has one.
bool divides(const contractions::Space& space, Expr value);

/// The instructions that give one register of it. That has lanes along an axis, if one is given.
double cost_of_use(loops::Function& function, const contractions::Space& space, Expr value,
                   std::optional<int> along = {});

/// A read of a new table, in which a run's entries are adjacent.
Expr as_table(loops::Function& function, const contractions::Space& space, Expr value,
              const contractions::KnownOperand& known, std::span<const int> run);

}  // namespace sfjit::passes::dots
