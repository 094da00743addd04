#include "tools/bench/reports.hpp"

#include "tools/bench/workloads.hpp"

namespace sfjit::bench {

Row race_reports(const std::string& name, const sf::Kernel& kernel, sf::Launch how,
                 std::span<const sf::Argument> arguments, int rounds) {
  how.backend = sf::Backend::interp;
  how.threads = 1;
  const auto parameters = kernel.tune(how, arguments).signature().parameters;
  const std::string signal =
      std::ranges::find(parameters, true, &sf::Signature::Parameter::is_loaded)->name;
  const auto proof_within = [&](double limit) {
    return [&, limit] {
      return timed([&] { kernel.prove(how, {{signal, {-limit, limit}}}, arguments); });
    };
  };
  const std::vector<double> best =
      race({[&] { return kernel.launch(how, arguments).time.launch; },
            [&] { return timed([&] { kernel.events(how, arguments); }); },
            [&] { return timed([&] { kernel.accuracy(how, arguments); }); }, proof_within(0.001),
            proof_within(1)},
           rounds);
  return {name,
          {best[0], best[1] / best[0], best[2] / best[0], best[3] / best[0], best[4] / best[0]}};
}

Table report_times(const Settings& settings) {
  Table table{"reports",
              "The interpreter's time, and how many times as long each report takes; the proofs "
              "are for a signal within 0.001 and within 1",
              {"interp_us", "x_events", "x_accuracy", "x_prove_quiet", "x_prove_loud"}};
  for (const Workload& workload : workloads()) {
    if (!settings.wants(workload.name)) continue;
    const Bench bench(workload);
    table.rows.push_back(race_reports(workload.name, bench.kernel(), workload.how,
                                      bench.arguments(), settings.rounds));
  }
  std::ranges::move(race_reports_of_examples(settings), std::back_inserter(table.rows));
  return table;
}

}  // namespace sfjit::bench
