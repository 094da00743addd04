#include "tools/common/cc_driver.hpp"

#include <dlfcn.h>

#include "ir/text.hpp"
#include "runtime/builtins/portable.h"
#include "tools/common/files.hpp"

namespace sfjit::tools {

using Clock = std::chrono::steady_clock;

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

sf::Counters CcDriver::launch(const sf::Trace& ir, const sf::Dim3& grid,
                              const std::optional<sf::Dim3>&, std::span<const sf::Buffer> buffers,
                              std::span<const std::int64_t> scalars) {
  const std::string source = ir.emit(sf::Form::portable_c);
  if (!libraries_.contains(source)) compile(source);
  void* const library = libraries_.at(source).get();
  const auto entry = reinterpret_cast<decltype(&sf_kernel)>(dlsym(library, "sf_kernel"));
  std::vector<std::int64_t> scratch(
      *static_cast<const std::int64_t*>(dlsym(library, "sf_scratch_bytes")) / 8);

  // The IR's first lines say in which order buffers and scalars come.
  std::vector<sf_argument> arguments;
  const sf::Buffer* buffer = buffers.data();
  const std::int64_t* scalar = scalars.data();
  for (const ir::Parameter& parameter : ir::parse(ir.emit(sf::Form::ir), "<ir>").parameters) {
    if (parameter.kind == ir::ParameterKind::buffer) {
      arguments.push_back({buffer->data(), buffer->size()});
      ++buffer;
    } else {
      arguments.push_back({nullptr, *scalar++});
    }
  }

  const int cancelled = 0;
  sf_context cx{};
  cx.arguments = arguments.data();
  cx.scratch = reinterpret_cast<char*>(scratch.data());
  cx.cancelled = &cancelled;
  cx.stop = grid.x;
  const Clock::time_point start = Clock::now();
  for (std::int64_t row = 0; row < grid.y * grid.z; ++row) {
    cx.program[0] = 0;
    cx.program[1] = row % grid.y;
    cx.program[2] = row / grid.y;
    if (entry(&cx) == SF_DONE) continue;
    const std::int32_t* site = static_cast<const std::int32_t*>(dlsym(library, "sf_fault_sites"));
    while (site[0] != cx.fault_op) site += 3;
    const auto kind = static_cast<sf::FaultKind>(site[1]);
    const auto offset = kind == sf::FaultKind::integer_division_by_zero
                            ? std::nullopt
                            : std::optional(cx.fault_offset);
    throw sf::DeviceError(to_string(kind), {},
                          {kind, {cx.program[0], cx.program[1], cx.program[2]}, site[2], offset},
                          {});
  }
  run_time_ = Clock::now() - start;
  return {cx.programs,
          cx.lane_ops,
          cx.macs,
          cx.loads,
          cx.stores,
          cx.barriers,
          cx.events.saturated,
          cx.events.underflow,
          cx.events.div0,
          cx.events.invalid};
}

}  // namespace sfjit::tools
