// Ahead-of-time libraries against the JIT, on every workload.
#include <stdexcept>

#include "tools/bench/suites.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/common/linked_library.hpp"

namespace sfjit::bench {
namespace {

using tools::LinkedLibrary;

LinkedLibrary::Argument argument_for(const Bench& bench,
                                     const sf::Signature::Parameter& parameter) {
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
  std::vector<LinkedLibrary::Argument> arguments;
  for (const sf::Signature::Parameter& parameter : trace.signature().parameters)
    arguments.push_back(argument_for(bench, parameter));

  const sf::LaunchResult expected = bench.launch();
  const std::vector<std::int16_t> codes = bench.output.codes();
  std::fill_n(bench.output.data(), bench.output.size(), 0);
  const auto call = [&] { return library.call(expected.grid, arguments); };
  if (call() != LinkedLibrary::Result(expected.counters) || bench.output.codes() != codes)
    throw std::runtime_error(workload.name + " differs between the JIT and its library");

  const std::vector<double> best = race(
      {[&] { return bench.launch().time.launch; }, [&] { return timed(call); }}, rounds, streak);
  return {workload.name, {best[0], best[1], best[1] / best[0]}};
}

}  // namespace

Table libraries(const Settings& settings) {
  Table table{"libraries",
              "Ahead-of-time libraries: the time of a call, relative to the JIT's launch",
              {"jit_us", "library_us", "relative"}};
  for (const std::vector<Workload>& suite : {workloads(), further_applications()}) {
    for (const Workload& workload : suite) {
      if (settings.wants(workload.name))
        table.rows.push_back(race_library(workload, settings.rounds));
    }
  }
  return table;
}

}  // namespace sfjit::bench
