#include "runtime/pipeline/replay.hpp"

#include "number/quantize.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace sfjit::pipeline {
namespace {

using Role = Storage::Role;

/// The number that it was quantized from, if that gives the code again with no event.
sf::Argument scalar_of(const Argument& argument) {
  const sf::Literal real((static_cast<double>(argument.value) + argument.rounded_off) / code_scale);
  const Quantized again = quantize(real);
  if (again.code == argument.value && again.event == HostEvent::none) return real;
  return sf::Scalar::from_code(argument.value);
}

}  // namespace

std::vector<sf::Kernel> launchable_kernels(const Definition& pipeline) {
  std::vector<sf::Kernel> kernels;
  kernels.reserve(pipeline.kernels.size());
  for (const runtime::SharedKernel& kernel : pipeline.kernels)
    kernels.push_back(runtime::KernelState::wrap(trace::define(*kernel)));
  return kernels;
}

std::vector<sf::Buffer> zeros_for(std::span<const sf::Port> ports) {
  std::vector<sf::Buffer> zeros;
  for (const sf::Port& port : ports) zeros.push_back(sf::Device().alloc(port.shape, port.type));
  return zeros;
}

Replay::Launch::Launch(const Replay& replay, const Step& step, const std::string& label,
                       const sf::CallOptions& options)
    : kernel(replay.kernels_[step.kernel]),
      how{step.grid,
          replay.pipeline_.kernel_of(step).block
              ? sf::Extent(*replay.pipeline_.kernel_of(step).block)
              : sf::Extent(),
          options.backend, options.threads, options.cancellation},
      label_(shared_label(label)),
      policy_(step.policy_within(sf::current_policy())) {
  buffers_.reserve(step.arguments.size());  // the arguments point into it
  for (const ir::Parameter& parameter : replay.pipeline_.kernel_of(step).parameters) {
    const Argument& argument = step.arguments[arguments.size()];
    arguments.push_back(argument.view ? buffers_.emplace_back(replay.buffer(*argument.view))
                        : parameter.kind == ir::ParameterKind::sf16 ? scalar_of(argument)
                                                                    : argument.value);
  }
}

runtime::ResolvedLaunch Replay::Launch::resolve() const {
  return runtime::KernelState::of(kernel).resolve(how, arguments);
}

Replay::Replay(const Definition& pipeline, std::span<const sf::Kernel> kernels,
               std::span<const sf::Buffer> inputs, std::span<const sf::Buffer> state)
    : pipeline_(pipeline), kernels_(kernels) {
  auto next_state = state.begin();
  for (const auto& [role, type, size, contents] : pipeline.storages) {
    storages_.push_back(role == Role::state                  ? *next_state++
                        : role == Role::constant && contents ? *contents
                        : contents                           ? contents->copy()
                        : role == Role::temporary            ? sf::Device().alloc({size}, type)
                                                             : sf::Buffer());
  }
  for (std::size_t at = 0; at < inputs.size(); ++at)
    storages_[pipeline.input_views[at].storage] = inputs[at].reshape({inputs[at].size()});
}

sf::Buffer Replay::buffer(const View& view) const {
  return storages_[view.storage].slice(view.start, view.start + view.size);
}

std::vector<ir::RawArgument> Replay::raw_arguments(const Step& step) const {
  std::vector<ir::RawArgument> arguments;
  arguments.reserve(step.arguments.size());
  for (const auto& [view, value, rounded_off] : step.arguments)
    arguments.push_back({view ? buffer(*view).address() : nullptr, value});
  return arguments;
}

std::vector<sf::Buffer> Replay::outputs() const {
  std::vector<sf::Buffer> outputs;
  for (const View& view : pipeline_.output_views)
    outputs.push_back(buffer(view).view(0, pipeline_.outputs[outputs.size()].shape));
  return outputs;
}

}  // namespace sfjit::pipeline
