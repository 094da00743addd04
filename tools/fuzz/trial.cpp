#include "tools/fuzz/trial.hpp"

#include <algorithm>
#include <numeric>

#include "interp/interpreter.hpp"
#include "loops/verifier.hpp"
#include "runtime/launch/executable.hpp"
#include "runtime/reports/compare.hpp"
#include "sfjit/kernel.hpp"
#include "tools/fuzz/feedback_trial.hpp"
#include "tools/fuzz/firmware_trial.hpp"
#include "tools/fuzz/guarded_memory.hpp"
#include "tools/fuzz/pipeline_trial.hpp"

namespace sfjit::fuzz {
namespace {

void add_to(std::span<std::uint64_t> totals, std::span<const std::uint64_t> counts) {
  std::ranges::transform(totals, counts, totals.begin(), std::plus());
}

std::string compare(const Case& tested, const runtime::Executable& executable, const Launch& launch,
                    Coverage& coverage) {
  const GuardedMemory oracle(launch), memory(launch);
  const ir::Outcome expected = interp::run(tested.kernel, {launch.grid, oracle.arguments()});
  std::uint64_t routes = 0;
  const ir::Outcome outcome = executable.run({launch.grid, memory.arguments()},
                                             {launch.threads, /*least_work=*/0}, &routes);

  ++coverage.launches;
  if (outcome.threads > 1) ++coverage.parallel;
  if (expected.trap)
    ++coverage.faults[static_cast<std::size_t>(fault_kind(tested.kernel[expected.trap->op]))];
  for (std::size_t route = 0; route < coverage.routes.size(); ++route)
    coverage.routes[route] += routes >> route & 1;
  return runtime::first_difference(
             tested.kernel, runtime::aftermath_of(tested.kernel, expected, oracle.arguments()),
             runtime::aftermath_of(tested.kernel, outcome, memory.arguments()),
             to_string(tested.backend))
      .value_or(memory == oracle ? "" : "memory outside every buffer was written");
}

std::vector<domains::ProofTally> prove(const ir::Kernel& kernel, const ir::Invocation& launch,
                                       const domains::Ranges& ranges) {
  return domains::prove(kernel, launch, ranges);
}

}  // namespace

Coverage& Coverage::operator+=(const Coverage& other) {
  kernels += other.kernels;
  launches += other.launches;
  parallel += other.parallel;
  add_to(ops, other.ops);
  add_to(faults, other.faults);
  add_to(paths, other.paths);
  add_to(routes, other.routes);
  proofs.proofs += other.proofs.proofs;
  proofs.proved += other.proofs.proved;
  proofs.runs += other.proofs.runs;
  return *this;
}

std::uint64_t Coverage::faulted() const {
  return std::accumulate(faults.begin(), faults.end(), std::uint64_t{0});
}

Verdict run_trial(const Case& tested, const Tamper& tamper) {
  // While only the data changes, the reducer's next trial finds this code in the memory cache.
  thread_local std::shared_ptr<const runtime::Executable> previous;
  Verdict verdict;
  verdict.coverage.kernels = 1;
  for (const ir::Op& op : tested.kernel.ops)
    verdict.coverage.ops[static_cast<std::size_t>(op.opcode)] = 1;
  try {
    const auto observe = [&](std::string_view pass, loops::Function& function) {
      loops::verify(function, pass);
      if (tamper.after_pass) tamper.after_pass(pass, function);
      for (const loops::Note& note : function.notes)
        verdict.coverage.paths[static_cast<std::size_t>(note.path)] = 1;
    };
    if (!tested.core.empty()) {
      verdict.finding = try_firmware(tested, observe, verdict.coverage);
      return verdict;
    }
    auto executable = std::make_shared<const runtime::Executable>(
        runtime::Recipe{.kernel = std::make_shared<const ir::Kernel>(tested.kernel),
                        .backend = tested.backend,
                        .observer = observe});
    previous = executable;
    for (const Launch& launch : tested.launches) {
      verdict.finding = compare(tested, *executable, launch, verdict.coverage);
      if (verdict.finding.empty())
        verdict.finding = check_soundness(
            tested.kernel, launch, tamper.prove ? tamper.prove : prove, verdict.coverage.proofs);
      if (!verdict.finding.empty()) break;
    }
  } catch (const std::exception& error) {
    verdict.finding = error.what();
  }
  return verdict;
}

Verdict run_trial(const Drawn& drawn, const Tamper& tamper) {
  Random random(drawn.seed, drawn.index);
  Verdict verdict{{.kernels = 1}, {}};
  try {
    verdict.finding = drawn.subject == Subject::pipelines
                          ? try_pipeline(random, drawn.core, verdict.coverage)
                          : try_feedback(random, tamper, verdict.coverage.proofs);
  } catch (const std::exception& error) {
    verdict.finding = error.what();
  }
  return verdict;
}

}  // namespace sfjit::fuzz
