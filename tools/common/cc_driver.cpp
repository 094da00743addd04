#include "tools/common/cc_driver.hpp"

#include <fmt/core.h>

#include "files/whole_files.hpp"
#include "sfjit/errors.hpp"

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

using Results = std::array<std::int64_t, sf::counter_fields.size()>;
using RunGrid = int(void* kernel, const CArgument*, void* scratch, const sf::Dim3* grid,
                    Results* results);

std::vector<CArgument> in_order(const sf::Signature& signature, std::span<const sf::Buffer> buffers,
                                std::span<const std::int64_t> scalars) {
  std::vector<CArgument> arguments;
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
  const sf::Fault found = fault_from(site[1], {fault[2], fault[3], fault[4]}, site[2], fault[1]);
  throw sf::DeviceError(to_string(found.kind), {}, found, {});
}

}  // namespace

std::chrono::nanoseconds CcDriver::compile(const std::string& source) {
  const std::string library = folder_ / fmt::format("kernel{}.so", compiled_++);
  files::replace_file(folder_ / "sf16_builtins.h", sf::builtins_header());
  files::replace_file(folder_ / "kernel.c", source);
  const Clock::time_point start = Clock::now();
  SharedObject::build(fmt::format("{} {}", command_, shell_word(folder_ / "kernel.c")), library);
  const Clock::duration taken = Clock::now() - start;
  libraries_.insert_or_assign(source, SharedObject(library));
  return taken;
}

const SharedObject& CcDriver::library_of(const std::string& source) {
  if (!libraries_.contains(source)) compile(source);
  return libraries_.at(source);
}

sf::Counters CcDriver::launch(const sf::Trace& ir, const sf::Dim3& grid,
                              const std::optional<sf::Dim3>&, std::span<const sf::Buffer> buffers,
                              std::span<const std::int64_t> scalars) {
  auto* const run_grid = library_of(std::string(firmware)).symbol<RunGrid>("run_grid");
  const SharedObject& library = library_of(ir.emit(sf::Form::portable_c));
  void* const kernel = library.symbol<void>("sf_kernel");
  std::vector<std::int64_t> scratch(*library.symbol<const std::int64_t>("sf_scratch_bytes") / 8);
  const std::vector<CArgument> arguments = in_order(ir.signature(), buffers, scalars);

  Results results{};
  const Clock::time_point start = Clock::now();
  if (run_grid(kernel, arguments.data(), scratch.data(), &grid, &results) != 0)
    raise_fault(library.symbol<const std::int32_t>("sf_fault_sites"), results);
  run_time_ = Clock::now() - start;
  return counters_from(results);
}

}  // namespace sfjit::tools
