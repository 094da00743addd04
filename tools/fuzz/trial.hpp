// Runs a case on the interpreter and on its backend, and compares all that they leave behind. A
// launch that has ranges is also proved.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "domains/linear_graph.hpp"
#include "passes/pipeline.hpp"
#include "runtime/builtins/routes.hpp"
#include "tools/fuzz/soundness.hpp"

namespace sfjit::fuzz {

/// Ops and the passes' paths count kernels, and all else counts launches.
struct Coverage {
  std::uint64_t kernels = 0, launches = 0, parallel = 0;
  std::array<std::uint64_t, ir::op_table.size()> ops{};
  std::array<std::uint64_t, static_cast<int>(sf::FaultKind::table_load_out_of_bounds) + 1> faults{};
  std::array<std::uint64_t, loops::path_table.size()> paths{};
  std::array<std::uint64_t, std::size(builtins::route_names)> routes{};
  ProofCoverage proofs;

  Coverage& operator+=(const Coverage& other);
  std::uint64_t faulted() const;
};

struct Verdict {
  Coverage coverage;
  std::string finding;  // empty if the two agree
};

/// A planted bug, to show that the harness would notice.
struct Tamper {
  passes::Observer after_pass{};                              // changes what a pass has made
  Prove prove{};                                              // stands in for the prover
  std::function<void(domains::LinearGraph&)> linear_graph{};  // changes what a proof has recorded
};

/// Generated code runs in this process, and may crash or hang it.
Verdict run_trial(const Case& tested, const Tamper& tamper = {});

enum class Subject : std::uint8_t { kernels, pipelines, feedback };

/// A pipeline or a recursive filter. It is made where it is tried, and its numbers reproduce it.
struct Drawn {
  Subject subject;
  std::uint64_t seed, index;
  const char* core = nullptr;  // as in a Campaign
};

Verdict run_trial(const Drawn& drawn, const Tamper& tamper = {});

}  // namespace sfjit::fuzz
