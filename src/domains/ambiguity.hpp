#pragma once

#include <cstdint>

namespace sfjit::domains {

/// Why an op has no twin.
enum class Ambiguity : std::uint8_t {
  none,
  field,            // a quotient of an int whose low bits are taken too, or that is masked
  sign,             // a quotient that is always 0 or -1
  index_and_value,  // a quotient that is both, with no remainder to make up for it
  counter,          // a quotient of indices that becomes a signal
  offset,           // a quotient whose dividend has a term below the divisor
  quadrant,         // the twin lies in another part than the one whose formula was chosen
  bits,             // a bitwise op on a value that has an error
  between_entries,  // an offset or a count whose twin is no whole number
  out_of_bounds,    // the twin of an offset
  scattered,        // a store whose offset has an error
};

/// The cause, and a spelling that settles it.
const char* advice_for(Ambiguity ambiguity);

}  // namespace sfjit::domains
