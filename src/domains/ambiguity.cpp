#include "domains/ambiguity.hpp"

namespace sfjit::domains {

const char* advice_for(Ambiguity ambiguity) {
  switch (ambiguity) {
    case Ambiguity::none: break;
    case Ambiguity::field:
      return "a shift or a mask may take a field, or round a signal. For a field, mask before you "
             "shift, as in (i & -256) >> 8; to round, write sf.narrow(i, 8)";
    case Ambiguity::sign:
      return "a shift gives only 0 and -1, so it may take a sign. For that, write sf.where(i < 0, "
             "-1, 0); to scale, write sf.narrow(i, shift)";
    case Ambiguity::index_and_value:
      return "a quotient is both an index and a value. If it is a whole number, write (i - i % k) "
             "// k; if it is a signal, compute it with sf.narrow";
    case Ambiguity::counter:
      return "a quotient of indices may count, or be a rounded ramp. To count, write (i - i % k) "
             "// k; for a ramp, write sf.narrow(i * step, shift)";
    case Ambiguity::offset:
      return "a term below the divisor may be there to round, or be part of the value. To round, "
             "add just half the divisor; sf.narrow(i, shift) takes all of i as the value";
    case Ambiguity::quadrant:
      return "the error moves an index into another quadrant than its comparisons chose. Index one "
             "table of the whole period, or use sf.tabulate";
    case Ambiguity::bits:
      return "a bitwise op takes a value that has an error. If it is a whole number, write (i & "
             "-256) >> 8 for i >> 8; to join fields, add them; for a sign, write abs(i) or "
             "sf.where";
    case Ambiguity::between_entries:
      return "an index has an error that puts it between two entries. To round it down, write i >> "
             "0; for a function of an sf16 value, use sf.tabulate";
    case Ambiguity::out_of_bounds:
      return "an index has an error that puts it out of bounds. Hold it within them with sf.clamp";
    case Ambiguity::scattered:
      return "the offset of a store has an error. Store the value that it comes from, and scatter "
             "in a launch of its own";
  }
  return "";
}

}  // namespace sfjit::domains
