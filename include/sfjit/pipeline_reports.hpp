// A pipeline's reports: a kernel's report for each step, up to one that faults.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sfjit/accuracy.hpp"
#include "sfjit/events.hpp"
#include "sfjit/proof.hpp"

namespace sf {

struct PipelineEvents {
  std::string pipeline;
  std::vector<EventReport> steps;
};

/// Each step starts from the twins that the earlier ones left.
struct PipelineAccuracy {
  std::string pipeline;
  std::vector<AccuracyReport> steps;
  std::vector<AccuracyReport::Written> outputs;  ///< None after a fault.
};

struct PipelineProof {
  /// Calls from a reset that met a hazard when they were run.
  struct Counterexample {
    Hazard hazard = Hazard::saturated;
    std::size_t step = 0, line = 0;  ///< Indices into `steps`, and into that one's `lines`.
    std::int64_t calls = 1;
    std::map<std::string, Buffer> inputs;  ///< Each has one more axis in front, for the calls.
  };

  std::string pipeline;
  /// If not, and there is no counter-example, it may still be safe.
  bool proved = false;
  std::vector<ProofReport> steps;
  std::optional<Counterexample> counterexample;
  /// If it is not proved: the ranges, scaled down alike as little as it takes. None if none do.
  std::map<std::string, ValueRange> proved_ranges;
};

// As tables, for people.
std::string to_string(const PipelineEvents& report);
std::string to_string(const PipelineAccuracy& report);
std::string to_string(const PipelineProof& report);

}  // namespace sf
