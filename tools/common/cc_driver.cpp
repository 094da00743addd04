#include "tools/common/cc_driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "sfjit/errors.hpp"
#include "tools/common/files.hpp"

namespace sfjit::tools {
namespace {

using Clock = std::chrono::steady_clock;

/// The device's side of a launch. It is C, since only C sees the header that kernels include.
constexpr std::string_view firmware = R"(
#include "sf16_builtins.h"

/* Gives a status of sf_kernel's, and the ten counters or the fault's op, offset and program. */
int run_grid(int (*kernel)(sf_context*), const sf_argument* arguments, char* scratch,
             const int64_t grid[3], uint64_t results[10]) {
  const int cancelled = 0;
  sf_context cx = {.arguments = arguments, .scratch = scratch, .cancelled = &cancelled,
                   .grid = {grid[0], grid[1], grid[2]}};
  int status = SF_DONE;
  for (int64_t row = 0; row < grid[1] * grid[2] && status == SF_DONE; ++row) {
    cx.program[0] = 0;
    cx.program[1] = row % grid[1];
    cx.program[2] = row / grid[1];
    cx.stop = grid[0];
    status = kernel(&cx);
  }
  const uint64_t counters[10] = {
      cx.programs, cx.lane_ops, cx.macs, cx.loads, cx.stores, cx.barriers,
      cx.events.saturated, cx.events.underflow, cx.events.div0, cx.events.invalid};
  const uint64_t fault[10] = {cx.fault_op, cx.fault_offset, cx.program[0], cx.program[1], cx.program[2]};
  for (int at = 0; at < 10; ++at) results[at] = status == SF_DONE ? counters[at] : fault[at];
  return status;
}
)";

/// As sf_argument.
struct DeviceArgument {
  void* data;
  std::int64_t value;
};

using Results = std::array<std::int64_t, sf::counter_fields.size()>;
using RunGrid = int(void* kernel, const DeviceArgument*, void* scratch, const sf::Dim3* grid,
                    Results* results);

std::vector<DeviceArgument> in_order(const sf::Signature& signature,
                                     std::span<const sf::Buffer> buffers,
                                     std::span<const std::int64_t> scalars) {
  std::vector<DeviceArgument> arguments;
  const sf::Buffer* buffer = buffers.data();
  const std::int64_t* scalar = scalars.data();
  for (const sf::Signature::Parameter& parameter : signature.parameters) {
    if (parameter.kind == sf::Signature::Parameter::Kind::buffer) {
      arguments.push_back({buffer->address(), buffer->size()});
      ++buffer;
    } else {
      arguments.push_back({nullptr, *scalar++});
    }
  }
  return arguments;
}

/// Each site is an op, a kind of fault and a line.
[[noreturn]] void raise_fault(const std::int32_t* site, const Results& fault) {
  while (site[0] != fault[0]) site += 3;
  const auto kind = static_cast<sf::FaultKind>(site[1]);
  const auto offset =
      kind == sf::FaultKind::integer_division_by_zero ? std::nullopt : std::optional(fault[1]);
  throw sf::DeviceError(to_string(kind), {},
                        {kind, {fault[2], fault[3], fault[4]}, site[2], offset}, {});
}

}  // namespace

std::chrono::nanoseconds CcDriver::compile(const std::string& source) {
  const std::string library = folder_ / fmt::format("kernel{}.so", compiled_++);
  replace_file(folder_ / "sf16_builtins.h", sf::builtins_header());
  replace_file(folder_ / "kernel.c", source);
  const Clock::time_point start = Clock::now();
  const Finished compiler = shell(fmt::format(
      "exec {} {} -o {} 2>&1", command_, shell_word(folder_ / "kernel.c"), shell_word(library)));
  const Clock::duration taken = Clock::now() - start;
  void* const handle = compiler.status == 0 ? dlopen(library.c_str(), RTLD_NOW) : nullptr;
  if (!handle)
    throw sf::DeviceError(fmt::format("'{}' failed: {}", command_,
                                      compiler.status == 0 ? dlerror() : compiler.output));
  libraries_[source] = std::shared_ptr<void>(handle, dlclose);
  return taken;
}

void* CcDriver::library_of(const std::string& source) {
  if (!libraries_.contains(source)) compile(source);
  return libraries_.at(source).get();
}

sf::Counters CcDriver::launch(const sf::Trace& ir, const sf::Dim3& grid,
                              const std::optional<sf::Dim3>&, std::span<const sf::Buffer> buffers,
                              std::span<const std::int64_t> scalars) {
  auto* const run_grid =
      reinterpret_cast<RunGrid*>(dlsym(library_of(std::string(firmware)), "run_grid"));
  void* const library = library_of(ir.emit(sf::Form::portable_c));
  void* const kernel = dlsym(library, "sf_kernel");
  std::vector<std::int64_t> scratch(
      *static_cast<const std::int64_t*>(dlsym(library, "sf_scratch_bytes")) / 8);
  const std::vector<DeviceArgument> arguments = in_order(ir.signature(), buffers, scalars);

  Results results{};
  const Clock::time_point start = Clock::now();
  if (run_grid(kernel, arguments.data(), scratch.data(), &grid, &results) != 0)
    raise_fault(static_cast<const std::int32_t*>(dlsym(library, "sf_fault_sites")), results);
  run_time_ = Clock::now() - start;
  sf::Counters counters;
  for (std::size_t at = 0; at < results.size(); ++at)
    counters.*sf::counter_fields[at].member = results[at];
  return counters;
}

}  // namespace sfjit::tools
