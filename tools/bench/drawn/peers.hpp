// What the plain loops of spellings.py are built on. Each adds its saturations to events[0].
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

/// Rounds a wide accumulator to a code.
template <class Wide>
static inline int narrow(Wide wide, int shift, int& over) {
  const Wide exact = (wide + (1 << shift >> 1)) >> shift;
  const Wide code = std::min<Wide>(std::max<Wide>(exact, -32767), 32767);
  over += code != exact;
  return code;
}

/// A count that stays in a register until its function ends.
struct Tally {
  int64_t* events;
  int over = 0;

  ~Tally() { events[0] += over; }
};

#define PEER(name)                                                               \
  extern "C" void name(const int16_t* __restrict x, const int16_t* __restrict y, \
                       int16_t* __restrict out, int n, int64_t* events)
