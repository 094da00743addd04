#include "runtime/library/pipeline_interface.hpp"

#include <fmt/format.h>

#include <numeric>

#include "runtime/library/names.hpp"
#include "support/wrapping.hpp"

namespace sfjit::runtime {
namespace {

using pipeline::Storage;
using Role = Storage::Role;

constexpr std::string_view header_pattern =
    R"(/* A pipeline that sfjit has compiled for {target}. Link with lib{name}.a. */
#ifndef SFJIT_AOT_HAS_{name}
#define SFJIT_AOT_HAS_{name}

#include <stddef.h>
#include <stdint.h>

{types}
/* The scratch that a call needs, and the elements of each input and output. */
#define {name}_SCRATCH_BYTES {scratch}
{sizes}
/* What lasts from call to call. It starts as zeros, and may be copied. */
typedef struct {{
  int64_t opaque[{words}];
}} {name}_state;

#ifdef __cplusplus
extern "C" {{
#endif

void {name}_reset({name}_state* state);

/* Runs each step, in order, on the calling thread. No output may overlap another argument.
   The scratch may have any alignment and contents, and serves one call at a time. `result` may be
   null. After a fault, its `argument` names the step. */
sfjit_aot_status {name}(
    {name}_state* state,
{ports}    void* scratch, size_t scratch_bytes, sfjit_aot_result* result);

#ifdef __cplusplus
}}
#endif

#endif
)";

// The places in the array `at`. The ports follow.
constexpr int state_place = 0, first_port = 1;

std::vector<std::int64_t> scratch_of(std::span<const KernelCode* const> code) {
  std::vector<std::int64_t> bytes;
  for (const KernelCode* step : code) bytes.push_back(step->emitted().scratch_bytes);
  return bytes;
}

std::vector<bool> storages_in_data(const pipeline::Definition& pipeline,
                                   std::span<const KernelCode* const> code) {
  std::vector<bool> is_in_data;
  for (const Storage& storage : pipeline.storages)
    is_in_data.push_back(storage.role == Role::temporary && storage.contents);
  const auto touch = [&](const pipeline::View& view) {
    is_in_data[view.storage] = pipeline.storages[view.storage].contents.has_value();
  };
  std::ranges::for_each(pipeline.output_views, touch);
  for (std::size_t step = 0; step < code.size(); ++step) {
    for (const std::int64_t at : code[step]->emitted().buffers)
      touch(*pipeline.steps[step].arguments[at].view);
  }
  return is_in_data;
}

}  // namespace

PipelineInterface::PipelineInterface(const pipeline::Definition& pipeline,
                                     std::span<const KernelCode* const> code, std::string name,
                                     const jit::Target& target)
    : pipeline_(pipeline),
      code_(code),
      name_(std::move(name)),
      alignment_(loop_target(target).alignment),
      plan_(make_plan(pipeline, scratch_of(code), alignment_)),
      is_in_data_(storages_in_data(pipeline, code)),
      ports_(pipeline.inputs),
      scratch_bytes_(scratch_with_slack(plan_.arena_bytes, loop_target(target))) {
  ports_.insert(ports_.end(), pipeline.outputs.begin(), pipeline.outputs.end());
  HeaderNames names;
  for (const std::string own : {"state", "scratch", "scratch_bytes", "result"}) names.claim(own);
  for (const char* suffix : {"_state", "_SCRATCH_BYTES"}) names.claim(name_ + suffix);
  if (target.family() == jit::Family::cortex_m) names.claim(name_ + "_STACK_BYTES");
  for (std::size_t at = 0; at < ports_.size(); ++at) {
    std::string& own = ports_[at].name = names.claim(ports_[at].name, fmt::format("arg{}", at));
    for (const char* macro : {"SIZE", "SCALE"})
      names.claim(fmt::format("{}_{}_{}", name_, own, macro));
  }
  place_state_and_data();
}

std::int64_t PipelineInterface::add_data(std::string_view bytes, std::int64_t alignment) {
  const std::int64_t start = round_up(std::ssize(data_), alignment);
  data_.resize(start);
  data_.append(bytes);
  return start;
}

void PipelineInterface::place_state_and_data() {
  constexpr std::int64_t word = sizeof(std::int64_t);
  for (const Storage& storage : pipeline_.storages) {
    std::int64_t& offset = offsets_.emplace_back(state_bytes_);
    if (storage.role == Role::state) state_bytes_ += round_up(storage.bytes(), word);
    if (!is_in_data_[offsets_.size() - 1]) continue;
    offset = add_data({static_cast<const char*>(storage.contents->address()),
                       static_cast<std::size_t>(storage.bytes())},
                      storage.bytes() >= alignment_ ? alignment_ : word);
  }
  state_bytes_ = std::max(state_bytes_, word);  // no struct of C may be empty
  for (std::size_t step = 0; step < pipeline_.steps.size(); ++step)
    step_names_.push_back(add_data(pipeline_.step_name(step) + '\0', 1));
}

std::string PipelineInterface::largest_steps() const {
  constexpr std::size_t few = 3;
  std::vector<std::size_t> steps(pipeline_.steps.size());
  std::iota(steps.begin(), steps.end(), 0);
  std::ranges::sort(steps, {},
                    [&](std::size_t at) { return std::pair(-plan_.live_bytes[at], at); });
  std::string lines;
  for (const std::size_t at : std::span(steps).first(std::min(few, steps.size()))) {
    const std::int64_t own = code_[at]->emitted().scratch_bytes;
    lines +=
        fmt::format("\n  {}: {} bytes, of which {} are buffers and {} its own tiles",
                    pipeline_.step_name(at), plan_.live_bytes[at], plan_.live_bytes[at] - own, own);
  }
  return lines;
}

std::string PipelineInterface::header(const std::string& target,
                                      std::optional<std::int64_t> stack_bytes) const {
  std::string sizes, scales, ports;
  for (std::size_t at = 0; const auto& [name, shape, type, size, scale] : ports_) {
    sizes += fmt::format("#define {}_{}_SIZE {}\n", name_, name, size);
    if (scale) scales += fmt::format("#define {}_{}_SCALE {:#}\n", name_, name, scale->step);
    ports += fmt::format("    {}{}* {}, /* {}, of shape ({}){} */\n",
                         at++ < pipeline_.inputs.size() ? "const " : "", emit::c_type(type), name,
                         type == ElementType::sf16 ? "sf16 codes" : "ints", fmt::join(shape, ", "),
                         scale && scale->is_complex ? ", real and imaginary" : "");
  }
  if (!scales.empty()) sizes += "\n/* The real number that a code of 1 stands for. */\n" + scales;
  sizes += stack_macro(name_, stack_bytes);
  return fmt::format(header_pattern, fmt::arg("name", name_), fmt::arg("target", target),
                     fmt::arg("types", shared_types()), fmt::arg("scratch", scratch_bytes_),
                     fmt::arg("sizes", sizes),
                     fmt::arg("words", state_bytes_ / sizeof(std::int64_t)),
                     fmt::arg("ports", ports));
}

std::string PipelineInterface::address_of(const pipeline::View& view) const {
  const Storage& storage = pipeline_.storages[view.storage];
  const pipeline::Home& home = plan_.homes[view.storage];
  const std::int64_t skipped = view.start * size_in_bytes(storage.type),
                     offset = offsets_[view.storage] + skipped;
  const auto in_port = [&](std::size_t port) {
    return fmt::format("(char*)at[{}].data + {}", first_port + port, skipped);
  };
  switch (storage.role) {
    case Role::input:
      return in_port(
          std::ranges::find(pipeline_.input_views, view.storage, &pipeline::View::storage) -
          pipeline_.input_views.begin());
    case Role::constant:
      return !is_in_data_[view.storage] ? "0" : fmt::format("(char*){} + {}", data_name, offset);
    case Role::state: return fmt::format("(char*)at[{}].data + {}", state_place, offset);
    case Role::temporary: break;
  }
  return home.output ? in_port(pipeline_.inputs.size() + *home.output)
                     : fmt::format("arena + {}", home.offset + skipped);
}

void PipelineInterface::write_starts(emit::CWriter& out, std::size_t step) const {
  for (const auto& [storage, first, length, count, pitch] : plan_.starting[step]) {
    out.open("for (int64_t k = 0, byte = {}; k < {}; ++k, byte += {})", first, count, pitch);
    if (pipeline_.storages[storage].contents) {
      out.line("__builtin_memcpy({} + byte, {} + {} + byte, {});", address_of({storage}), data_name,
               offsets_[storage], length);
    } else {
      out.line("__builtin_memset({} + byte, 0, {});", address_of({storage}), length);
    }
    out.close();
  }
}

/// A function for each step keeps the time to compile linear.
void PipelineInterface::write_step(emit::CWriter& out, std::size_t index) const {
  const pipeline::Step& step = pipeline_.steps[index];
  out.open("static int sf_step{}(const sf_argument* at, char* arena, sfjit_aot_result* total)",
           index);
  write_starts(out, index);
  code_[index]->describe(out, 0, fmt::format("0, 0, {} + {}", data_name, step_names_[index]));
  out.line("sf_argument arguments[{}];", step.arguments.size() + 1);
  for (std::size_t at = 0; const auto& [view, value, rounded_off] : step.arguments)
    out.line("arguments[{}] = (sf_argument){{(int16_t*)({}), {}}};", at++,
             view ? address_of(*view) : "0", emit::c_integer(value));
  out.line("return sf_run_step(&kernel, SF_AXES({}, {}, {}), arguments, arena + {}, total);",
           step.grid.x, step.grid.y, step.grid.z, plan_.scratch_offsets[index]);
  out.close();
}

void PipelineInterface::write_entry(emit::CWriter& out) const {
  std::vector<std::int64_t> types{static_cast<int>(ElementType::int64)};
  std::vector<std::string> names{"state"};
  std::string parameters,
      places = fmt::format("{{state, {}}}", state_bytes_ / sizeof(std::int64_t));
  for (const sf::Port& port : ports_) {
    parameters += fmt::format("void* port{}, ", types.size());
    places += fmt::format(", {{port{}, {}}}", types.size(), port.size);
    types.push_back(static_cast<int>(port.type));
    names.push_back(port.name);
  }
  write_parameters(out, types, names);

  out.open(
      "sfjit_aot_status {}(void* state, {}void* scratch, size_t scratch_bytes, sfjit_aot_result* "
      "result)",
      entry, parameters);
  out.line("const sf_argument at[] = {{{}}};", places);
  out.line("sf_library_kernel ports = {{.scratch_bytes = {}, .parameters = {}}};", scratch_bytes_,
           types.size());
  out.line("ports.types = sf_types, ports.names = sf_names;");
  out.line("sfjit_aot_result unwanted, *total = result ? result : &unwanted;");
  out.line("char* const arena = sf_start_call(&ports, {}, at, scratch, scratch_bytes, total);",
           pipeline_.inputs.size());
  out.line("if (!arena) return SFJIT_AOT_LAUNCH_ERROR;");
  for (std::size_t step = 0; step < pipeline_.steps.size(); ++step)
    out.line("if (sf_step{}(at, arena, total)) return SFJIT_AOT_DEVICE_ERROR;", step);
  write_starts(out, pipeline_.steps.size());
  for (const std::size_t output : plan_.copied_outputs) {
    const sf::Port& port = pipeline_.outputs[output];
    out.line("__builtin_memcpy(at[{}].data, {}, {});",
             first_port + pipeline_.inputs.size() + output,
             address_of(pipeline_.output_views[output]), port.size * size_in_bytes(port.type));
  }
  out.line("return SFJIT_AOT_OK;");
  out.close();
}

std::string PipelineInterface::definition() const {
  emit::CWriter out;
  out.line("{}", launch_declarations());
  out.line("extern const char {}[{}] __attribute__((aligned({})));", data_name, data_.size() + 1,
           alignment_);
  for (std::size_t step = 0; step < pipeline_.steps.size(); ++step) write_step(out, step);
  write_entry(out);
  out.line("void {}(void* state) {{ if (state) __builtin_memset(state, 0, {}); }}", reset,
           state_bytes_);
  return out.text();
}

}  // namespace sfjit::runtime
