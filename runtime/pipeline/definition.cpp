#include "runtime/pipeline/definition.hpp"

#include <fmt/format.h>

#include <set>

#include "runtime/launch/binding.hpp"

namespace sfjit::pipeline {
namespace {

void require(bool holds, const char* what) {
  if (!holds) refuse("{}", what);
}

void verify_view(const Definition& pipeline, const View& view, ElementType type) {
  require(view.storage < pipeline.storages.size(), "a view is of no buffer");
  const Storage& storage = pipeline.storages[view.storage];
  require(view.start >= 0 && view.size >= 0 && Wide{view.start} + view.size <= storage.size,
          "a view lies outside its buffer");
  require(storage.type == type, "a view has another type than its buffer");
}

void verify_storages(const Definition& pipeline) {
  if (pipeline.storages.size() > limits::pipeline_buffers)
    refuse("a pipeline has at most {} buffers", limits::pipeline_buffers);
  std::int64_t state_bytes = 0;
  for (const Storage& storage : pipeline.storages) {
    require(storage.size >= 0 && storage.size <= limits::buffer_elements,
            "a buffer is over the limit of 2^28 elements");
    require(!storage.contents || storage.role == Storage::Role::constant ||
                storage.role == Storage::Role::temporary,
            "an input or a state has contents");
    require(storage.contents || storage.role != Storage::Role::constant, "a constant is missing");
    if (storage.role == Storage::Role::state) state_bytes += storage.bytes();
  }
  if (state_bytes > limits::pipeline_bytes)
    refuse("a pipeline's state has at most {} MiB", limits::pipeline_bytes >> 20);
}

void verify_scale(const sf::Port& port, const sf::Scale& scale) {
  if (!(1e-290 < scale.step && scale.step < 1e290))
    refuse("the scale of '{}' is {}, and must lie between 1e-290 and 1e290", port.name, scale.step);
  if (port.type == ElementType::int64) refuse("'{}' is int64, which takes no scale", port.name);
  if (scale.is_complex && (port.shape.empty() || port.shape.back() != 2))
    refuse("'{}' is complex, and so its last axis must have 2 elements", port.name);
}

void verify_ports(const Definition& pipeline, std::span<const sf::Port> ports,
                  std::span<const View> views, std::set<std::string>& names) {
  for (std::size_t at = 0; at < ports.size(); ++at) {
    const sf::Port& port = ports[at];
    require(!port.name.empty(), "an input or an output has no name");
    if (!names.insert(port.name).second)
      refuse("two of the inputs and outputs are called '{}'", port.name);
    verify_view(pipeline, views[at], port.type);
    Wide size = 1, longest = 1;
    for (const std::int64_t length : port.shape) {
      size *= length;
      longest *= std::max<std::int64_t>(length, 1);
      require(length >= 0 && longest <= limits::buffer_elements, "a shape is over the limit");
    }
    require(size == views[at].size && size == port.size, "a shape does not fit its buffer");
    if (port.scale) verify_scale(port, *port.scale);
  }
}

void verify_inputs(const Definition& pipeline) {
  std::set<std::size_t> storages;
  for (const View& view : pipeline.input_views) {
    const Storage& storage = pipeline.storages[view.storage];
    require(storage.role == Storage::Role::input && view.size == storage.size &&
                storages.insert(view.storage).second,
            "an input has no buffer of its own");
  }
  require(std::ranges::count(pipeline.storages, Storage::Role::input, &Storage::role) ==
              std::ssize(storages),
          "a buffer belongs to no input");
}

void verify_step(const Definition& pipeline, const Step& step, const std::vector<bool>& is_stored) {
  const ir::Kernel& kernel = pipeline.kernel_of(step);
  runtime::check_grid(step.grid);
  if (!step.label.empty()) check_label(step.label);
  require(step.arguments.size() == kernel.parameters.size(), "a step has the wrong arguments");
  for (std::size_t at = 0; at < step.arguments.size(); ++at) {
    const auto& [view, value, rounded_off] = step.arguments[at];
    const auto& [name, kind, type] = kernel.parameters[at];
    require(view.has_value() == (kind == ir::ParameterKind::buffer) &&
                (kind != ir::ParameterKind::sf16 || value_range(ElementType::sf16).contains(value)),
            "a step has a wrong argument");
    if (!view) continue;
    verify_view(pipeline, *view, type);
    require(!is_stored[at] || view->size == 0 || pipeline.storages[view->storage].is_writable(),
            "a step stores to an input or a constant");
  }
}

}  // namespace

std::vector<ir::RawArgument> Step::sizes() const {
  std::vector<ir::RawArgument> all;
  all.reserve(arguments.size());
  for (const Argument& argument : arguments) all.push_back({nullptr, argument.value});
  return all;
}

sf::Policy Step::policy_within(sf::Policy callers) const {
  for (std::size_t kind = 0; kind < actions.size(); ++kind)
    callers.*policy_kinds[kind] = actions[kind].value_or(callers.*policy_kinds[kind]);
  return callers;
}

std::string Definition::step_name(std::size_t index) const {
  return fmt::format("step {} of '{}' ({})", index + 1, name,
                     labelled(steps[index].label, kernel_of(steps[index]).name));
}

void verify(const Definition& pipeline) {
  if (pipeline.steps.size() > limits::pipeline_steps)
    refuse("a pipeline has at most {} steps", limits::pipeline_steps);
  if (pipeline.inputs.size() + pipeline.outputs.size() > limits::pipeline_ports)
    refuse("a pipeline has at most {} inputs and outputs", limits::pipeline_ports);
  require(!pipeline.outputs.empty(), "a pipeline needs an output; return the buffer of its result");
  require(pipeline.returned != sf::Returned::one || pipeline.outputs.size() == 1,
          "there are several outputs where there should be one");
  verify_storages(pipeline);
  std::set<std::string> names;
  verify_ports(pipeline, pipeline.inputs, pipeline.input_views, names);
  verify_ports(pipeline, pipeline.outputs, pipeline.output_views, names);
  verify_inputs(pipeline);

  std::vector<std::vector<bool>> is_stored;
  for (const auto& kernel : pipeline.kernels)
    is_stored.push_back(kernel->parameters_with(ir::Opcode::store));
  std::set<std::size_t> launched;
  for (const Step& step : pipeline.steps) {
    require(step.kernel < pipeline.kernels.size(), "a step has no kernel");
    verify_step(pipeline, step, is_stored[step.kernel]);
    launched.insert(step.kernel);
  }
  require(launched.size() == pipeline.kernels.size(), "a kernel belongs to no step");
}

}  // namespace sfjit::pipeline
