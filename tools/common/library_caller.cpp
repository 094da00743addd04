#include "tools/common/library_caller.hpp"

#include <fmt/core.h>

namespace sfjit::tools {
namespace {

constexpr std::string_view caller_pattern = R"(
#include <string.h>
#include "kernel.h"

typedef struct {{ void* data; int64_t value; }} argument;

int call(const int64_t* grid, const argument* arguments, void* state, void* scratch,
         int64_t* numbers, const char** words) {{
  sfjit_aot_result result;
  const int status = kernel({}scratch, kernel_SCRATCH_BYTES, &result);
  const sfjit_aot_fault* at = &result.fault;
  const int64_t fault[] = {{at->kind - 1, at->program[0], at->program[1], at->program[2], at->line, at->offset}};
  memcpy(numbers, &result.counters, sizeof result.counters);
  if (status == SFJIT_AOT_DEVICE_ERROR) memcpy(numbers, fault, sizeof fault);
  words[0] = result.argument;
  words[1] = result.problem;
  return status;
}}
)";

}  // namespace

std::string caller_of(const sf::Signature& signature) {
  std::string arguments = "grid[0], grid[1], grid[2], ";
  for (std::size_t at = 0; at < signature.parameters.size(); ++at) {
    if (signature.parameters[at].kind == sf::Signature::Parameter::Kind::buffer)
      arguments += fmt::format("arguments[{}].data, ", at);
    arguments += fmt::format("arguments[{}].value, ", at);
  }
  return fmt::format(caller_pattern, arguments);
}

std::string caller_of(const sf::Pipeline& pipeline) {
  std::string arguments = "state, ";
  for (std::size_t at = 0; at < pipeline.inputs().size() + pipeline.outputs().size(); ++at)
    arguments += fmt::format("arguments[{}].data, ", at);
  return fmt::format(caller_pattern, arguments);
}

CallResult result_of(int status, const CallNumbers& numbers, const char* argument,
                     const char* problem) {
  constexpr int launch_error = 2;
  if (status == launch_error) return fmt::format("{} {}", argument, problem);
  if (status == 0) return counters_from(numbers);
  return fault_from(numbers[0], {numbers[1], numbers[2], numbers[3]}, numbers[4], numbers[5]);
}

}  // namespace sfjit::tools
