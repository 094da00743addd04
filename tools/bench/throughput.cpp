#include <fmt/core.h>

#include <stdexcept>

#include "tools/bench/suites.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/common/cc_driver.hpp"

namespace sfjit::bench {
namespace {

struct Result {
  std::vector<std::int16_t> codes;
  Events events;
  bool operator==(const Result&) const = default;
};

Result result_of(const Bench& bench, const sf::LaunchResult& launch) {
  return {bench.output.codes(), {launch.counters.saturated, launch.counters.underflow}};
}

Row race_workload(const Workload& workload, int rounds) {
  const Bench bench(workload);
  const Result expected = result_of(bench, bench.launch());
  const auto check = [&](const char* rival, const Result& result) {
    if (result != expected)
      throw std::runtime_error(
          fmt::format("{} differs between the JIT and {}", workload.name, rival));
    std::fill_n(bench.output.data(), bench.output.size(), 0);
  };
  check("two threads", result_of(bench, bench.launch(sf::Backend::jit, 2)));
  const sf::LaunchResult interpreted = bench.launch(sf::Backend::interp);
  check("the interpreter", result_of(bench, interpreted));

  const sf::Device hardware("atreides-hw");
  const auto driver = std::make_shared<tools::CcDriver>();
  hardware.attach(driver);
  const Bench on_hardware(workload, hardware);
  check("cc", result_of(on_hardware, on_hardware.launch()));
  hardware.detach();

  std::vector<Contestant> contestants{
      [&] { return bench.launch().time.launch; },
      [&] { return bench.launch(sf::Backend::jit, 2).time.launch; }};
  for (Peer* peer : {workload.plain, workload.avx2}) {
    if (!peer) continue;
    const auto run = [&, peer] {
      return peer(bench.inputs.front().data(), bench.inputs.back().data(), bench.output.data(),
                  workload.peer_n);
    };
    const Events events = run();
    check("a peer", {bench.output.codes(), events});
    contestants.emplace_back([run] { return timed(run); });
  }
  const std::vector<double> best = race(contestants, rounds, streak);
  const double jit = best[0];
  return {workload.name,
          {jit, best[2] / jit, workload.avx2 ? std::optional(best[3] / jit) : std::nullopt,
           Microseconds(driver->run_time()).count() / jit,
           Microseconds(interpreted.time.launch).count() / jit, jit / best[1]}};
}

/// Each variant's time for a unit of work, over that of the workload that it varies.
Table against_workloads(Table table, const std::vector<Variant>& variants,
                        const Settings& settings) {
  const std::vector<Workload> bases = workloads();
  for (const Variant& variant : variants) {
    if (!settings.wants(variant.workload.name)) continue;
    const Bench base(*std::ranges::find(bases, variant.of, &Workload::name)),
        varied(variant.workload);
    const std::vector<double> best = race(
        {[&] { return base.launch().time.launch; }, [&] { return varied.launch().time.launch; }},
        settings.rounds, streak);
    table.rows.push_back(
        {variant.workload.name,
         {best[1], best[1] / varied.workload.work / (best[0] / base.workload.work)}});
  }
  return table;
}

Table race_all(std::string name, const std::string& subject, const std::vector<Workload>& suite,
               const Settings& settings) {
  Table table{std::move(name),
              subject +
                  ": launch time on one thread, how many times as long each rival takes, and the "
                  "gain from two threads",
              {"jit_us", "x_plain", "x_avx2", "x_cc", "x_interp", "two_threads"}};
  for (const Workload& workload : suite) {
    if (settings.wants(workload.name))
      table.rows.push_back(race_workload(workload, settings.rounds));
  }
  return table;
}

}  // namespace

Table throughput(const Settings& settings) {
  return race_all("throughput", "Kernels and applications", workloads(), settings);
}

Table other_data(const Settings& settings) {
  std::vector<Variant> variants = tenfold_sizes();
  std::ranges::move(harder_products(), std::back_inserter(variants));
  return against_workloads({"data",
                            "Other data: time for the same work, relative to the workload's",
                            {"jit_us", "relative"}},
                           variants, settings);
}

}  // namespace sfjit::bench
