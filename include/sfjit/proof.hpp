// Whether a launch is safe for all data within some ranges. docs/proof.md says what is proved.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sfjit/device.hpp"
#include "sfjit/listing.hpp"

namespace sf {

/// Both ends are included, and are quantized as data are. For a buffer of ints they are integers.
struct DataRange {
  Literal low, high;
};

/// By the name of an sf16 scalar, or of a buffer to each of whose elements it applies.
using DataRanges = std::map<std::string, DataRange, std::less<>>;

/// What a proof rules out: each Event but underflow, an int that wraps, and a fault.
enum class Hazard {
  saturated = static_cast<int>(Event::saturated),
  div0 = static_cast<int>(Event::div0),
  invalid = static_cast<int>(Event::invalid),
  wrap,
  fault,
};

const char* to_string(Hazard hazard);

struct ProofReport {
  /// Its figures hold for all data within the ranges, which may never reach them.
  struct Line : ListedLine {
    std::optional<ValueRange> range;
    std::optional<double> headroom_db;  ///< From the range's peak to the largest sf16 value.
    std::optional<int> bits;            ///< That its ints need, with the sign.
    std::vector<Hazard> hazards;        ///< Those that it was not cleared of.
  };

  /// Data within the ranges that met a hazard when they were run.
  struct Counterexample {
    Hazard hazard = Hazard::saturated;
    std::size_t line = 0;                                           ///< An index into `lines`.
    std::map<std::string, std::variant<Buffer, Scalar>> arguments;  ///< Each one that has a range.
  };

  std::string kernel;
  /// If not, and there is no counter-example, the kernel may still be safe.
  bool proved = false;
  std::vector<Line> lines;
  std::optional<Counterexample> counterexample;
  /// The buffers that it loads and the sf16 scalars that have no range. The verdict holds only for
  /// what they were given.
  std::vector<std::string> fixed_buffers, fixed_scalars;
  /// If it is not proved, and has feedback. The lines' figures then hold up to the first hazard.
  bool is_up_to_first_hazard = false;
  /// Then too: the buffers' ranges, scaled down alike as little as it takes. None if none do.
  std::map<std::string, ValueRange> proved_ranges{};
  std::string label{};  ///< Of the launch.
};

/// As a table, for people.
std::string to_string(const ProofReport& report);

}  // namespace sf
