// Proofs through feedback, of one launch or of a chain of them that is called without end.
//
// The launches are walked with intervals, which records what is linear. The peak gains of that
// record narrow the next walk. A state starts as anything that its type can hold, and each walk
// narrows it to what a call can leave there. Every walk is sound up to the first hazard.
#pragma once

#include <functional>

#include "domains/linear_graph.hpp"
#include "domains/prover.hpp"

namespace sfjit::domains {

struct Chain {
  struct Launch {
    const ir::Kernel* kernel;
    ir::Invocation invocation;
    Ranges scalars;  // by parameter
  };
  /// Each element may be anything within the range, in each call.
  struct Input {
    ir::Region elements;
    Span range;
  };

  std::vector<Launch> launches{};
  std::vector<ir::Region> memory{};  // all that they touch, as each call finds it
  std::vector<Input> inputs{};
  std::vector<ir::Region> states{};  // zeros at first, and then as the last call left them
  const sf::Cancellation* cancellation = nullptr;

  /// Of one launch, with an input for each buffer that has a range, in their order.
  static Chain of(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges);
};

/// Inputs that drive a value toward its bound in the last of some calls: the signs of its impulse
/// response, reversed.
struct WorstCase {
  struct Push {
    std::int64_t call;
    std::size_t input;
    std::int64_t element;
    bool is_upward;
  };

  std::int64_t calls = 1;
  std::vector<Push> pushes{};
};

struct ChainProof {
  std::vector<std::vector<ProofTally>> tallies;  // by launch, up to one that is sure to fault
  std::vector<WorstCase> worst_cases{};          // of the values that pass their limits by most

  bool is_proved() const;
};

struct ChainOptions {
  sf::Progress progress{};
  bool finds_worst_cases = true;
  Node window = limits::feedback_window;
  std::function<void(LinearGraph&)> tamper{};  // plants a bug, for the fuzzer to find
};

ChainProof prove(const Chain& chain, const ChainOptions& options = {});

/// Whether a loop scales a value on its way back into itself, where intervals lose the most.
bool has_feedback(const ir::Kernel& kernel);

}  // namespace sfjit::domains
