#include "tools/fuzz/campaign.hpp"

#include <list>

#include "tools/fuzz/generator.hpp"
#include "tools/fuzz/reducer.hpp"
#include "tools/fuzz/sandbox.hpp"

namespace sfjit::fuzz {

Results Campaign::run() const {
  const Sandbox::Clock::time_point start = Sandbox::Clock::now();
  const auto case_at = [&](std::uint64_t index) {
    GeneratorLimits limits;
    if (backend == sf::Backend::interp) limits.proofs = limits.launches;
    Case generated = generate(seed, index, limits);
    generated.backend = backend;
    if (core) generated.core = core;
    return generated;
  };
  std::list<Sandbox> sandboxes;
  std::vector<Sandbox*> busy;
  std::vector<std::uint64_t> indices;  // of what each busy sandbox is running
  std::uint64_t next = shard;
  const auto give_work = [&](Sandbox& sandbox) {
    if (next >= count) return;
    subject == Subject::kernels ? sandbox.start(case_at(next))
                                : sandbox.start(Drawn{subject, seed, next, core});
    busy.push_back(&sandbox);
    indices.push_back(next);
    next += shards;
  };
  for (int job = 0; job < jobs; ++job) give_work(sandboxes.emplace_back(tamper, patience));

  Results results;
  for (bool wanted = true; !busy.empty();) {
    const auto ready = static_cast<std::ptrdiff_t>(Sandbox::first_ready(busy));
    Sandbox& sandbox = *busy[ready];
    const std::uint64_t index = indices[ready];
    busy.erase(busy.begin() + ready);
    indices.erase(indices.begin() + ready);

    const Verdict verdict = sandbox.finish();
    results.coverage += verdict.coverage;
    if (!verdict.finding.empty() && subject != Subject::kernels) {
      results.findings.push_back({index, {.finding = verdict.finding}});
    } else if (!verdict.finding.empty()) {
      Case failing = case_at(index);
      failing.finding = verdict.finding;
      results.findings.push_back({index, reduce(std::move(failing), tamper, patience)});
    }
    results.elapsed = Sandbox::Clock::now() - start;
    wanted = proceed(results) && wanted;
    if (wanted) give_work(sandbox);
  }
  return results;
}

}  // namespace sfjit::fuzz
