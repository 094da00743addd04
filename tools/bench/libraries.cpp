// Ahead-of-time libraries against the JIT, on every workload.
#include <stdexcept>

#include "tools/bench/suites.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/common/linked_library.hpp"

namespace sfjit::bench {
namespace {

using tools::LinkedLibrary;

tools::CArgument argument_for(const Bench& bench, const sf::Signature::Parameter& parameter) {
  using Kind = sf::Signature::Parameter::Kind;
  const Workload& workload = bench.workload;
  if (parameter.kind == Kind::sf16) return {nullptr, axpy_scale};
  if (parameter.kind == Kind::integer) return {nullptr, workload.integers.at(parameter.name)};
  const auto input = std::ranges::find(workload.inputs, parameter.name, &Input::name);
  const sf::Buffer& buffer =
      input == workload.inputs.end() ? bench.output : bench.inputs[input - workload.inputs.begin()];
  return {buffer.address(), buffer.size()};
}

Row race_library(const Workload& workload, int rounds) {
  const Bench bench(workload);
  const sf::Trace trace = bench.trace();
  const LinkedLibrary library(trace);
  std::vector<tools::CArgument> arguments;
  for (const sf::Signature::Parameter& parameter : trace.signature().parameters)
    arguments.push_back(argument_for(bench, parameter));

  const sf::LaunchResult expected = bench.launch();
  const std::vector<std::int16_t> codes = bench.output.codes();
  std::fill_n(bench.output.data(), bench.output.size(), 0);
  const auto call = [&] { return library.call(expected.grid, arguments); };
  if (call() != LinkedLibrary::Result(expected.counters) || bench.output.codes() != codes)
    throw std::runtime_error(workload.name + " differs between the JIT and its library");

  // The two are so close that one lucky moment would decide a race of best times.
  std::vector<Row> all;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<double> times =
        race({[&] { return bench.launch().time.launch; }, [&] { return timed(call); }}, 1, streak);
    all.push_back({workload.name, {times[0], times[1], times[1] / times[0]}});
  }
  std::ranges::sort(all, {}, [](const Row& row) { return row.figures.back(); });
  return all[all.size() / 2];
}

}  // namespace

Table libraries(const Settings& settings) {
  Table table{"libraries",
              "Ahead-of-time libraries: the time of a call, relative to the JIT's launch, in the "
              "median round",
              {"jit_us", "library_us", "relative"}};
  for (const Workload& workload : workloads()) {
    if (settings.wants(workload.name))
      table.rows.push_back(race_library(workload, settings.rounds));
  }
  return table;
}

}  // namespace sfjit::bench
