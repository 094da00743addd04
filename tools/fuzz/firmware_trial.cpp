#include "tools/fuzz/firmware_trial.hpp"

#include <deque>

#include "interp/interpreter.hpp"
#include "runtime/library/library.hpp"
#include "runtime/reports/compare.hpp"
#include "tools/common/emulated_library.hpp"
#include "tools/fuzz/guarded_memory.hpp"

namespace sfjit::fuzz {
namespace {

using tools::EmulatedLibrary;

sf::Signature signature_of(const ir::Kernel& kernel) {
  sf::Signature signature;
  using Kind = sf::Signature::Parameter::Kind;
  for (const ir::Parameter& parameter : kernel.parameters)
    signature.parameters.emplace_back().kind =
        parameter.kind == ir::ParameterKind::buffer ? Kind::buffer : Kind::integer;
  return signature;
}

std::string compare(const Case& tested, const Launch& launch, const GuardedMemory& memory,
                    const tools::CallResult& result, Coverage& coverage) {
  const GuardedMemory oracle(launch);
  const ir::Outcome expected = interp::run(tested.kernel, {launch.grid, oracle.arguments()});
  ++coverage.launches;
  if (expected.trap)
    ++coverage.faults[static_cast<std::size_t>(fault_kind(tested.kernel[expected.trap->op]))];
  if (const auto* refusal = std::get_if<std::string>(&result))
    return "the launch is refused: " + *refusal;

  runtime::Aftermath got{{}, std::nullopt, memory.arguments()};
  if (const auto* counters = std::get_if<sf::Counters>(&result)) got.counters = *counters;
  if (const auto* fault = std::get_if<sf::Fault>(&result)) got.fault = *fault;
  return runtime::first_difference(
             tested.kernel, runtime::aftermath_of(tested.kernel, expected, oracle.arguments()), got,
             tested.core)
      .value_or(memory == oracle ? "" : "memory outside every buffer was written");
}

}  // namespace

std::string try_firmware(const Case& tested, const passes::Observer& observer, Coverage& coverage) {
  EmulatedLibrary library(runtime::make_library(std::make_shared<const ir::Kernel>(tested.kernel),
                                                {"kernel", tested.core}, observer),
                          tested.core, tools::caller_of(signature_of(tested.kernel)));
  std::deque<std::pair<const Launch&, GuardedMemory>> launches;
  std::vector<EmulatedLibrary::Call> calls;
  for (const Launch& launch : tested.launches) {
    const GuardedMemory memory(launch);
    EmulatedLibrary::Call call{launch.grid, {}, memory.pages()};
    for (const auto& [data, value] : memory.arguments()) call.arguments.push_back({data, value});
    if (!library.fits(call)) continue;
    launches.emplace_back(launch, memory);
    calls.push_back(std::move(call));
  }
  for (auto launch = launches.begin(); const EmulatedLibrary::Reply& reply : library.run(calls)) {
    if (std::string finding =
            compare(tested, launch->first, launch->second, reply.result, coverage);
        !finding.empty())
      return finding;
    ++launch;
  }
  return "";
}

}  // namespace sfjit::fuzz
