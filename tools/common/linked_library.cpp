#include "tools/common/linked_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

#include "tools/common/files.hpp"
#include "tools/common/process.hpp"

namespace sfjit::tools {
namespace {

/// The scratch is as awkward as the header allows: off its alignment, and full of rubbish.
constexpr std::string_view caller_pattern = R"(
#include <string.h>
#include "kernel.h"

typedef struct {{ void* data; int64_t value; }} argument;
static char scratch[1 + kernel_SCRATCH_BYTES];
__attribute__((constructor)) static void soil(void) {{ memset(scratch, 0xA5, sizeof scratch); }}

int call(const int64_t* grid, const argument* arguments, int64_t* numbers, const char** words) {{
  sfjit_aot_result result;
  const int status = kernel(grid[0], grid[1], grid[2], {}scratch + 1, kernel_SCRATCH_BYTES, &result);
  const sfjit_aot_fault* at = &result.fault;
  const int64_t fault[] = {{at->kind - 1, at->program[0], at->program[1], at->program[2], at->line, at->offset}};
  memcpy(numbers, &result.counters, sizeof result.counters);
  if (status == SFJIT_AOT_DEVICE_ERROR) memcpy(numbers, fault, sizeof fault);
  words[0] = result.argument;
  words[1] = result.problem;
  return status;
}}
)";

std::string caller_of(const sf::Signature& signature) {
  std::string arguments;
  for (std::size_t at = 0; at < signature.parameters.size(); ++at) {
    if (signature.parameters[at].kind == sf::Signature::Parameter::Kind::buffer)
      arguments += fmt::format("arguments[{}].data, ", at);
    arguments += fmt::format("arguments[{}].value, ", at);
  }
  return fmt::format(caller_pattern, arguments);
}

}  // namespace

LinkedLibrary::LinkedLibrary(const sf::Trace& trace) {
  const TemporaryFolder folder;
  trace.compile({.name = "kernel"}).save(folder.path());
  replace_file(folder / "caller.c", caller_of(trace.signature()));
  const Finished linker =
      shell(fmt::format("cd {} && cc -O1 -shared -fPIC caller.c libkernel.a -o caller.so 2>&1",
                        shell_word(folder.path().string())));
  void* const handle =
      linker.status == 0 ? dlopen((folder / "caller.so").c_str(), RTLD_NOW) : nullptr;
  if (!handle) throw std::runtime_error(linker.status == 0 ? dlerror() : linker.output);
  handle_ = {handle, dlclose};
  caller_ = dlsym(handle, "call");
}

LinkedLibrary::Result LinkedLibrary::call(const sf::Dim3& grid,
                                          std::span<const Argument> arguments) const {
  using Caller = int(const sf::Dim3*, const Argument*, std::int64_t*, const char**);
  std::array<std::int64_t, sf::counter_fields.size() + 1> numbers{};
  std::array<const char*, 2> words{};
  const int status =
      reinterpret_cast<Caller*>(caller_)(&grid, arguments.data(), numbers.data(), words.data());
  if (words[1]) return fmt::format("{} {}", words[0], words[1]);
  if (status != 0) {
    const auto kind = static_cast<sf::FaultKind>(numbers[0]);
    return sf::Fault{
        kind,
        {numbers[1], numbers[2], numbers[3]},
        static_cast<int>(numbers[4]),
        kind == sf::FaultKind::integer_division_by_zero ? std::nullopt : std::optional(numbers[5])};
  }
  sf::Counters counters;
  for (std::size_t at = 0; at < sf::counter_fields.size(); ++at)
    counters.*sf::counter_fields[at].member = numbers[at];
  return counters;
}

}  // namespace sfjit::tools
