// sf16 as a user would write it by hand.
#pragma once

#include <algorithm>

#include "tools/bench/peers.hpp"

namespace sfjit::bench {

inline constexpr int largest_code = 32767;

/// Counts that stay in registers until their function ends.
struct Tally {
  int over = 0, under = 0;

  int mul(int a, int b) {
    const int product = a * b, code = product / 32768;
    under += static_cast<int>(code == 0) & static_cast<int>(product != 0);
    return code;
  }

  int add(int a, int b) { return narrow(a + b, 0); }

  /// Rounds a wide accumulator to a code.
  template <class Wide>
  int narrow(Wide wide, int shift) {
    const Wide exact = (wide + (1 << shift >> 1)) >> shift;
    const Wide code = std::min<Wide>(std::max<Wide>(exact, -largest_code), largest_code);
    over += static_cast<int>(code != exact);
    return static_cast<int>(code);
  }

  Events events() const {
    return {static_cast<std::uint64_t>(over), static_cast<std::uint64_t>(under)};
  }
};

}  // namespace sfjit::bench
