#include "tools/common/linked_library.hpp"

#include <fmt/core.h>

#include "files/whole_files.hpp"
#include "tools/common/process.hpp"

namespace sfjit::tools {
namespace {

/// The scratch is as awkward as the header allows: off its alignment, and full of rubbish.
constexpr std::string_view caller_pattern = R"(
#include <string.h>
#include "kernel.h"

typedef struct {{ void* data; int64_t value; }} argument;
{0}
static char scratch[1 + kernel_SCRATCH_BYTES];
__attribute__((constructor)) static void soil(void) {{ memset(scratch, 0xA5, sizeof scratch); }}

int call(const int64_t* grid, const argument* arguments, int64_t* numbers, const char** words) {{
  sfjit_aot_result result;
  const int status = kernel({1}scratch + 1, kernel_SCRATCH_BYTES, &result);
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
  std::string arguments = "grid[0], grid[1], grid[2], ";
  for (std::size_t at = 0; at < signature.parameters.size(); ++at) {
    if (signature.parameters[at].kind == sf::Signature::Parameter::Kind::buffer)
      arguments += fmt::format("arguments[{}].data, ", at);
    arguments += fmt::format("arguments[{}].value, ", at);
  }
  return fmt::format(caller_pattern, "", arguments);
}

std::string caller_of(const sf::Pipeline& pipeline) {
  std::string arguments = "&state, ";
  for (std::size_t at = 0; at < pipeline.inputs().size() + pipeline.outputs().size(); ++at)
    arguments += fmt::format("arguments[{}].data, ", at);
  return fmt::format(caller_pattern, "static kernel_state state;", arguments);
}

SharedObject link(const sf::Library& library, const std::string& caller) {
  const TemporaryFolder folder;
  library.save(folder.path());
  files::replace_file(folder / "caller.c", caller);
  SharedObject::build(fmt::format("cc -O1 -shared -fPIC {} {}", shell_word(folder / "caller.c"),
                                  shell_word(folder / "libkernel.a")),
                      folder / "caller.so");
  return SharedObject(folder / "caller.so");
}

}  // namespace

LinkedLibrary::LinkedLibrary(const sf::Trace& trace)
    : object_(link(trace.compile({.name = "kernel"}), caller_of(trace.signature()))) {}

LinkedLibrary::LinkedLibrary(const sf::Pipeline& pipeline)
    : object_(link(pipeline.compile({.name = "kernel"}), caller_of(pipeline))) {}

LinkedLibrary::Result LinkedLibrary::call(const sf::Dim3& grid,
                                          std::span<const CArgument> arguments,
                                          std::string* step) const {
  std::array<std::int64_t, sf::counter_fields.size() + 1> numbers{};  // with the cycles
  std::array<const char*, 2> words{};
  const int status = caller_(&grid, arguments.data(), numbers.data(), words.data());
  constexpr int launch_error = 2;
  if (step && words[0]) *step = words[0];
  if (status == launch_error) return fmt::format("{} {}", words[0], words[1]);
  if (status == 0) return counters_from(numbers);
  return fault_from(numbers[0], {numbers[1], numbers[2], numbers[3]}, numbers[4], numbers[5]);
}

}  // namespace sfjit::tools
