#include "runtime/launch/resolved_launch.hpp"

#include <chrono>

#include "files/text.hpp"
#include "runtime/launch/driver.hpp"
#include "support/internals.hpp"

namespace sfjit::runtime {
namespace {

using Clock = std::chrono::steady_clock;

void run_on_hardware(const ResolvedLaunch& launch, sf::LaunchResult& result) {
  const std::shared_ptr<sf::Driver> driver = attached_driver.get();
  for (const ir::Parameter& parameter : launch.kernel().parameters) {
    if (parameter.element != ElementType::sf16 && !(driver && driver->takes_ints())) {
      refuse("the argument '{}' is a buffer of {}, and atreides-hw has no driver that takes ints",
             parameter.name, to_string(parameter.element));
    }
  }
  if (!driver) throw sf::DeviceError("atreides-hw has no driver; attach one, or use atreides-sim");
  const Clock::time_point start = Clock::now();
  result.counters = driver->launch(launch.trace(), result.grid, result.block,
                                   launch.binding.buffers(), launch.binding.scalars());
  result.time.launch = Clock::now() - start;
  result.exact = driver->exact();
}

}  // namespace

void raise_fault(const ir::Kernel& kernel, const ir::Invocation& invocation, const ir::Trap& trap,
                 const sf::LaunchInfo& info, const std::string& name) {
  const ir::Op& op = kernel[trap.op];
  std::string cause = "an integer is divided by zero";
  if (!op.is_division()) {
    const std::int64_t size = memory_size(kernel, op, invocation);
    const std::string memory = op.is_on_buffer() ? fmt::format("'{}'", kernel.memory_name(op))
                               : op.is_shared()  ? "its shared tile"
                                                 : "its table";
    cause = fmt::format("{} at offset {} is outside {}, which has {}", op.info().spelling,
                        trap.offset, memory, counted(size, "element"));
  }
  const sf::Fault fault = to_fault(kernel, trap);
  const std::string message =
      fmt::format("{} in program ({}, {}, {}){}: {}", to_string(fault.kind), trap.program.x,
                  trap.program.y, trap.program.z, name.empty() ? "" : " of " + name, cause);
  throw sf::DeviceError(op.place.describe(message), op.place.location(), fault, info);
}

sf::Trace ResolvedLaunch::trace() const {
  auto result = sf::Internals::make<sf::Trace>();
  sf::Internals::ir(result) = specialization->kernel();
  return result;
}

void ResolvedLaunch::check_stores() const {
  for (const std::size_t at : binding.read_only_buffers()) specialization->check_not_stored(at);
}

sf::LaunchResult execute(const ResolvedLaunch& launch, const sf::Launch& how) {
  launch.check_stores();
  sf::LaunchResult result{launch.info, {}};
  if (launch.binding.device() != sf::Device()) {
    run_on_hardware(launch, result);
    return result;
  }
  const Executable& executable =
      launch.specialization->executable(how.backend, how.cancellation, result);
  const Clock::time_point start = Clock::now();
  const ir::Outcome outcome = executable.run(launch.invocation(), {.most = how.threads});
  result.time.launch = Clock::now() - start;
  result.threads = outcome.threads;
  result.counters = outcome.counters;
  if (outcome.trap)
    raise_fault(launch.kernel(), launch.invocation(), *outcome.trap, result,
                text_of(current_label()));
  if (outcome.cancelled)
    throw sf::CancelledError("the launch was cancelled; the buffers hold what it had written");
  return result;
}

sf::LaunchResult execute_on_copies(ResolvedLaunch launch, const Snapshot& snapshot,
                                   const sf::Launch& how) {
  std::vector<sf::Buffer> copies;
  for (const sf::Buffer& buffer : launch.binding.buffers())
    copies.push_back(snapshot.copy_of(buffer));
  launch.binding.replace_buffers(copies);
  launch.arguments = launch.binding.dynamic_arguments();
  return execute(launch, how);
}

}  // namespace sfjit::runtime
