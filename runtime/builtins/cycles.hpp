#pragma once

#include <stdint.h>

namespace sfjit::builtins {

/// The cost model of docs/semantics.md, for a launch's counters and for a library's.
template <class Counters>
static uint64_t cycles_of(const Counters& work) {
  constexpr uint64_t lanes_per_cycle = 256, macs_per_cycle = 4096;
  return (work.lane_ops + lanes_per_cycle - 1) / lanes_per_cycle +
         (work.macs + macs_per_cycle - 1) / macs_per_cycle + work.loads + work.stores +
         work.barriers;
}

}  // namespace sfjit::builtins
