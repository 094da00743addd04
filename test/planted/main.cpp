// Plants bugs in the passes and in the prover, one at a time, to show that the fuzzer finds and
// reduces each.
// Usage: sfjit-planted [NAME]...
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "test/planted/bugs.hpp"
#include "test/planted/unsound_graphs.hpp"
#include "test/planted/unsound_rules.hpp"
#include "tools/fuzz/campaign.hpp"
#include "tools/fuzz/sandbox.hpp"

namespace {

constexpr std::uint64_t most_kernels = 1000;
constexpr std::size_t most_ops = 10;

/// The steps of a host loop count once, since a bug in a rolled sum needs several of them.
std::size_t source_ops(const sfjit::fuzz::Finding& finding) {
  std::set<std::pair<int, sfjit::ir::Opcode>> distinct;
  for (const sfjit::ir::Op& op : finding.reduced.kernel.ops) {
    if (op.is_listed()) distinct.emplace(op.place.line, op.opcode);
  }
  return distinct.size();
}

bool is_caught(std::string_view name, sf::Backend backend, const sfjit::fuzz::Tamper& tamper) {
  sfjit::fuzz::Campaign campaign{
      .seed = 1, .count = most_kernels, .backend = backend, .tamper = tamper};
  campaign.proceed = [](const sfjit::fuzz::Results& results) {
    return results.findings.empty() || source_ops(results.findings.back()) > most_ops;
  };
  const sfjit::fuzz::Results results = campaign.run();
  if (results.findings.empty()) {
    fmt::print("{:<28} NOT FOUND in {} kernels\n", name, most_kernels);
    return false;
  }
  const sfjit::fuzz::Case& reduced = results.findings.back().reduced;
  const std::size_t ops = source_ops(results.findings.back());
  fmt::print("{:<28} kernel {:>3}, {:>2} ops: {}\n", name, results.coverage.kernels, ops,
             reduced.finding);
  // A plant that breaks the loop IR, or no longer compiles, must not pass for a finding.
  const bool fails_afresh =
      !sfjit::fuzz::Sandbox(campaign.tamper, campaign.patience).run(reduced).finding.empty();
  const bool passes_unplanted =
      sfjit::fuzz::Sandbox({}, campaign.patience).run(reduced).finding.empty();
  const bool is_real = fails_afresh && passes_unplanted &&
                       reduced.finding.find("internal error") == std::string::npos && ops > 0;
  if (!is_real || ops > most_ops) fmt::print("{}", sfjit::fuzz::to_reproducer(reduced));
  return is_real && ops <= most_ops;
}

bool is_caught(const test::UnsoundGraph& mistake) {
  using namespace sfjit::fuzz;
  Campaign campaign{.subject = Subject::feedback,
                    .seed = 1,
                    .count = most_kernels,
                    .tamper = {.linear_graph = mistake.plant}};
  campaign.proceed = [](const Results& results) { return results.findings.empty(); };
  const Results results = campaign.run();
  if (results.findings.empty()) {
    fmt::print("{:<28} NOT FOUND in {} filters\n", mistake.name, most_kernels);
    return false;
  }
  const auto& [index, reduced] = results.findings[0];
  fmt::print("{:<28} filter {:>3}: {}\n", mistake.name, index, reduced.finding);
  return run_trial(Drawn{campaign.subject, campaign.seed, index}).finding.empty();
}

}  // namespace

int main(int argc, char** argv) {
  int passed = 0, failed = 0;
  const auto count = [&](std::string_view name, const auto& find) {
    if (argc > 1 && std::count(argv + 1, argv + argc, name) == 0) return;
    ++(find() ? passed : failed);
    std::fflush(stdout);
  };
  const auto plant = [&](std::string_view name, sf::Backend backend,
                         const sfjit::fuzz::Tamper& tamper) {
    count(name, [&] { return is_caught(name, backend, tamper); });
  };
  for (const test::Bug& bug : test::planted_bugs()) {
    plant(bug.name, sf::Backend::jit,
          {[&](std::string_view pass, sfjit::loops::Function& function) {
            if (pass == bug.pass) bug.plant(function);
          }});
  }
  for (const test::UnsoundRule& rule : test::unsound_rules())
    plant(rule.name, sf::Backend::interp, {.prove = rule.prove});
  for (const test::UnsoundGraph& mistake : test::unsound_graphs())
    count(mistake.name, [&] { return is_caught(mistake); });
  fmt::print("{} passed, {} failed\n", passed, failed);
  return failed == 0 && passed > 0 ? 0 : 1;
}
