#include "runtime/reports/compare.hpp"

#include <algorithm>

namespace sfjit::runtime {
namespace {

std::string describe_fault(const std::optional<sf::Fault>& found) {
  if (!found) return "none";
  const sf::Fault& fault = *found;
  return fmt::format("{} in program ({}, {}, {}) on line {}{}", to_string(fault.kind),
                     fault.program.x, fault.program.y, fault.program.z, fault.line,
                     fault.offset ? fmt::format(" at offset {}", *fault.offset) : "");
}

}  // namespace

Aftermath aftermath_of(const ir::Kernel& kernel, const ir::Outcome& outcome,
                       std::span<const ir::RawArgument> arguments) {
  return {outcome.counters,
          outcome.trap ? std::optional(to_fault(kernel, *outcome.trap)) : std::nullopt, arguments};
}

std::optional<std::string> first_difference(const ir::Kernel& kernel, const Aftermath& oracle,
                                            const Aftermath& tested, std::string_view backend) {
  const auto differs = [&](std::string_view what, const auto& got, const auto& expected) {
    return fmt::format("{} is {} on {}, and {} on interp", what, got, backend, expected);
  };
  const std::string fault = describe_fault(tested.fault),
                    expected_fault = describe_fault(oracle.fault);
  if (fault != expected_fault) return differs("the fault", fault, expected_fault);

  for (std::size_t at = 0; at < kernel.parameters.size(); ++at) {
    if (kernel.parameters[at].kind != ir::ParameterKind::buffer) continue;
    const auto& [name, kind, type] = kernel.parameters[at];
    for (std::int64_t index = 0; index < tested.arguments[at].value; ++index) {
      const std::int64_t got = read_element(type, tested.arguments[at].data, index),
                         expected = read_element(type, oracle.arguments[at].data, index);
      if (got == expected) continue;
      return differs(
          fmt::format("{}{}[{}]", type == ElementType::sf16 ? "the code of " : "", name, index),
          got, expected);
    }
  }
  for (const sf::CounterField& field : sf::counter_fields) {
    const std::uint64_t got = tested.counters.*field.member,
                        expected = oracle.counters.*field.member;
    if (got != expected && !oracle.fault)
      return differs(fmt::format("the counter '{}'", field.name), got, expected);
  }
  return std::nullopt;
}

std::optional<std::string> check(const ResolvedLaunch& launch, const Executable& tested,
                                 const sf::Launch& how) {
  const auto run = [&](const Executable& executable, const Snapshot& copies) {
    const ir::Outcome outcome = executable.run(
        {launch.info.grid, copies.arguments(), how.cancellation}, {.most = how.threads});
    if (outcome.cancelled) throw sf::CancelledError("the check was cancelled");
    return aftermath_of(launch.kernel(), outcome, copies.arguments());
  };
  const Snapshot own(launch.kernel(), launch.invocation().arguments),
      oracles(launch.kernel(), launch.invocation().arguments);
  const Executable oracle({launch.specialization->kernel(), sf::Backend::interp});
  return first_difference(launch.kernel(), run(oracle, oracles), run(tested, own),
                          to_string(how.backend));
}

}  // namespace sfjit::runtime
