#include "runtime/library/interface.hpp"

#include <fmt/format.h>

#include "runtime/builtins/library/launch.hpp"
#include "runtime/library/names.hpp"

namespace sfjit::runtime {
namespace {

static_assert(builtins::longest_grid_axis == limits::grid_axis &&
              builtins::largest_buffer == limits::buffer_elements);
static_assert(SF_INTS_64 == static_cast<int>(ElementType::int64));

constexpr std::string_view header_pattern =
    R"(/* A kernel that sfjit has compiled for {target}. Link with lib{name}.a. */
#ifndef SFJIT_AOT_HAS_{name}
#define SFJIT_AOT_HAS_{name}

#include <stddef.h>
#include <stdint.h>

{types}
/* The scratch that a call needs, and the integer constexprs that it was compiled with. */
{macros}
/* Runs each program of the grid{block}, in order, on the calling thread.
   Sizes of buffers count elements. The scratch may have any alignment and contents, and serves one
   call at a time. `result` may be null. */
#ifdef __cplusplus
extern "C"
#endif
sfjit_aot_status {name}(
    {parameters});

#endif
)";

bool is_buffer(const ir::Parameter& parameter) {
  return parameter.kind == ir::ParameterKind::buffer;
}

int type_code(const ir::Parameter& parameter) {
  if (is_buffer(parameter)) return static_cast<int>(parameter.element);
  return parameter.kind == ir::ParameterKind::sf16 ? SF_CODE : SF_INT;
}

std::string type_in_c(const ir::Parameter& parameter, bool is_stored) {
  if (!is_buffer(parameter)) return type_code(parameter) == SF_CODE ? "int16_t" : "int64_t";
  return fmt::format("{}{}*", is_stored ? "" : "const ", emit::c_type(parameter.element));
}

}  // namespace

Interface::Interface(const ir::Kernel& kernel, std::string name, std::int64_t scratch_bytes,
                     const jit::Target& target)
    : kernel_(kernel),
      name_(std::move(name)),
      scratch_bytes_(scratch_with_slack(scratch_bytes, loop_target(target))) {
  HeaderNames names;
  for (const char* own : {"grid_x", "grid_y", "grid_z", "scratch", "scratch_bytes", "result"})
    names.claim(own);
  const auto define = [&](const std::string& suffix, std::int64_t value) {
    const std::string fallback = fmt::format("{}_constexpr{}", name_, macros_.size());
    macros_.emplace_back(names.claim(name_ + "_" + suffix, fallback), value);
  };
  define("SCRATCH_BYTES", scratch_bytes_);
  if (target.family() == jit::Family::cortex_m) names.claim(name_ + "_STACK_BYTES");
  for (const auto& [suffix, value] : kernel.constexprs) define(suffix, value);

  const std::vector<bool> is_stored = kernel.parameters_with(ir::Opcode::store);
  for (std::size_t at = 0; const ir::Parameter& parameter : kernel.parameters) {
    parameters_.push_back({parameter, type_in_c(parameter, is_stored[at]),
                           names.claim(parameter.name, fmt::format("arg{}", at))});
    ++at;
  }
  for (Parameter& parameter : parameters_) {
    if (is_buffer(parameter.traced)) parameter.size = names.claim(parameter.name + "_size", "size");
  }
}

/// A line for the grid, for each of the kernel's parameters, and for the rest.
std::vector<std::string> Interface::declarations(bool by_position) const {
  std::vector<std::string> lines{"int64_t grid_x, int64_t grid_y, int64_t grid_z,"};
  for (std::size_t at = 0; const auto& [traced, type, name, size] : parameters_) {
    std::string line = fmt::format("{} {},", type, by_position ? fmt::format("arg{}", at) : name);
    if (is_buffer(traced))
      line += fmt::format(" size_t {},", by_position ? fmt::format("size{}", at) : size);
    const int code = type_code(traced);
    lines.push_back(line + (code == SF_CODES  ? " /* sf16 codes */"
                            : code == SF_CODE ? " /* an sf16 code */"
                                              : ""));
    ++at;
  }
  lines.emplace_back("void* scratch, size_t scratch_bytes, sfjit_aot_result* result");
  return lines;
}

std::string Interface::header(const std::string& target,
                              std::optional<std::int64_t> stack_bytes) const {
  std::string macros, block;
  for (const auto& [macro, value] : macros_) {
    macros += fmt::format("#define {} {}\n", macro,
                          value == INT64_MIN ? "INT64_MIN" : emit::c_integer(value));
  }
  macros += stack_macro(name_, stack_bytes);
  if (kernel_.block)
    block = fmt::format(" as a block of ({}, {}, {})", kernel_.block->x, kernel_.block->y,
                        kernel_.block->z);
  return fmt::format(
      header_pattern, fmt::arg("name", name_), fmt::arg("target", target),
      fmt::arg("types", shared_types()), fmt::arg("macros", macros), fmt::arg("block", block),
      fmt::arg("parameters", fmt::join(declarations(/*by_position=*/false), "\n    ")));
}

std::string Interface::definition(const KernelCode& code) const {
  emit::CWriter out;
  out.line("{}", launch_declarations());
  std::vector<std::int64_t> types;
  std::vector<std::string> names;
  std::string arguments;
  for (std::size_t at = 0; const Parameter& parameter : parameters_) {
    types.push_back(type_code(parameter.traced));
    names.push_back(parameter.name);
    arguments += is_buffer(parameter.traced) ? fmt::format("{{(int16_t*)arg{0}, size{0}}}, ", at)
                                             : fmt::format("{{0, arg{}}}, ", at);
    ++at;
  }
  write_parameters(out, types, names);

  out.open("sfjit_aot_status {}({})", entry, fmt::join(declarations(/*by_position=*/true), "\n"));
  code.describe(out, scratch_bytes_, fmt::format("{}, sf_types, sf_names", parameters_.size()));
  out.line("sf_argument arguments[] = {{{}{{0}}}};", arguments);
  out.line(
      "return sf_launch(&kernel, SF_AXES(grid_x, grid_y, grid_z), arguments, scratch, "
      "scratch_bytes, result);");
  out.close();
  return out.text();
}

}  // namespace sfjit::runtime
