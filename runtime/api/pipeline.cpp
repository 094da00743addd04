// sf::Pipeline, but for its calls and its reports.
#include "runtime/api/pipeline.hpp"

#include <cstring>

#include "files/new_file.hpp"
#include "files/text.hpp"
#include "runtime/api/port.hpp"
#include "runtime/library/library.hpp"
#include "runtime/pipeline/file.hpp"
#include "runtime/pipeline/recorder.hpp"
#include "support/float_mode.hpp"

namespace sfjit::runtime {
namespace {

sf::Pipeline handle_to(std::shared_ptr<const pipeline::Engine> engine,
                       std::vector<sf::Kernel> kernels, std::vector<sf::Buffer> state) {
  auto handle = sf::Internals::make<sf::Pipeline>();
  sf::Internals::state(handle) = std::shared_ptr<PipelineState>(
      new PipelineState{std::move(engine), std::move(kernels), std::move(state)});
  return handle;
}

const sf::Buffer& checked_input(const std::string& pipeline, const sf::Port& port,
                                const sf::Argument& argument) {
  const auto* const held = std::get_if<const sf::Buffer*>(&sf::Internals::value(argument));
  if (!held) refuse("the input '{}' of '{}' must be a buffer", port.name, pipeline);
  const sf::Buffer& buffer = **held;
  if (buffer.element_type() != port.type || buffer.shape() != port.shape) {
    refuse("the input '{}' of '{}' was recorded as {} of shape {}, and this is {} of shape {}",
           port.name, pipeline, to_string(port.type), shape_text(port.shape),
           to_string(buffer.element_type()), shape_text(buffer.shape()));
  }
  if (!buffer.contiguous())
    refuse("the input '{}' of '{}' is a view that is not contiguous; copy it first", port.name,
           pipeline);
  if (buffer.device() != sf::Device())
    refuse("the input '{}' is on {}, and a pipeline runs on {}", port.name, buffer.device().name(),
           sf::Device().name());
  return buffer;
}

}  // namespace

sf::Pipeline PipelineState::wrap(pipeline::Definition definition) {
  const auto engine = std::make_shared<const pipeline::Engine>(std::move(definition));
  return handle_to(engine, launchable_kernels(engine->definition()), engine->new_state());
}

PipelineState& PipelineState::of(const sf::Pipeline& handle) {
  if (!sf::Internals::state(handle)) refuse("this pipeline has been moved from");
  return *static_cast<PipelineState*>(sf::Internals::state(handle).get());
}

std::vector<sf::Buffer> PipelineState::bind(std::span<const sf::Argument> inputs) const {
  const std::string& name = engine->definition().name;
  const std::vector<sf::Port>& ports = engine->definition().inputs;
  if (inputs.size() > ports.size())
    refuse("'{}' takes {}, not {}", name, counted(ports.size(), "input"), inputs.size());

  PerParameter<const sf::Argument*> given(ports.size());
  for (std::size_t next = 0; const sf::Argument& input : inputs) {
    const std::string_view wanted = sf::Internals::name(input);
    const std::size_t at =
        wanted.empty() ? next++ : std::ranges::find(ports, wanted, &sf::Port::name) - ports.begin();
    if (at == ports.size()) {
      std::vector<std::string> names;
      for (const sf::Port& port : ports) names.push_back(port.name);
      refuse("'{}' has no input '{}', only {}", name, wanted, listed(names));
    }
    if (std::exchange(given[at], &input)) refuse("the input '{}' is given twice", ports[at].name);
  }
  std::vector<sf::Buffer> buffers;
  for (const sf::Port& port : ports) {
    if (!given[buffers.size()]) refuse("'{}' is missing its input '{}'", name, port.name);
    buffers.push_back(checked_input(name, port, *given[buffers.size()]));
  }
  return buffers;
}

std::vector<sf::Buffer> PipelineState::copy_of_state() {
  const std::scoped_lock lock(turn);
  std::vector<sf::Buffer> copies(state.size());
  std::ranges::transform(state, copies.begin(), &sf::Buffer::copy);
  return copies;
}

}  // namespace sfjit::runtime

namespace sf {

using namespace sfjit;
using runtime::PipelineState;

namespace {

const pipeline::Definition& definition_of(const Pipeline& handle) {
  return PipelineState::of(handle).engine->definition();
}

pipeline::Recorder& unfinished(const std::shared_ptr<void>& recorder) {
  if (!recorder) refuse("this recorder has finished");
  return *static_cast<pipeline::Recorder*>(recorder.get());
}

Pipeline finished(std::shared_ptr<void>& recorder,
                  std::span<const std::pair<std::string, Buffer>> outputs, Returned returned) {
  const DefaultFloatMode float_mode;
  pipeline::Definition definition = unfinished(recorder).finish(outputs, returned);
  recorder.reset();
  return PipelineState::wrap(std::move(definition));
}

}  // namespace

Buffer state(const Shape& shape, ElementType type) {
  const Buffer buffer = Device().alloc(shape, type);
  runtime::Allocation::of(buffer)->is_state = true;
  if (pipeline::Recorder* const recorder = pipeline::Recorder::active())
    recorder->note_allocation(buffer);
  return buffer;
}

Recorder::Recorder(std::string name)
    : state_(std::make_shared<pipeline::Recorder>(std::move(name))) {}

Recorder::~Recorder() = default;

bool Recorder::is_recording() { return pipeline::Recorder::active() != nullptr; }

Buffer Recorder::input(std::string name, const Buffer& example) {
  return unfinished(state_).add_input(std::move(name), example);
}

Pipeline Recorder::finish(const Buffer& output) {
  return finished(state_, {{{"out", output}}}, Returned::one);
}

Pipeline Recorder::finish(const std::vector<Buffer>& outputs) {
  std::vector<std::pair<std::string, Buffer>> named;
  named.reserve(outputs.size());
  for (const Buffer& output : outputs)
    named.emplace_back(fmt::format("out{}", named.size()), output);
  return finished(state_, named, Returned::in_order);
}

Pipeline Recorder::finish(const std::vector<std::pair<std::string, Buffer>>& outputs) {
  return finished(state_, outputs, Returned::by_name);
}

Pipeline Recorder::finish(const std::vector<std::pair<std::string, Buffer>>& outputs,
                          Returned returned) {
  return finished(state_, outputs, returned);
}

Pipeline Pipeline::load(const std::filesystem::path& path) {
  std::error_code has_no_size;
  if (const auto size = std::filesystem::file_size(path, has_no_size); !has_no_size)
    pipeline::check_file_size(size, path);
  try {
    return from_bytes(read_file(path, limits::pipeline_bytes), path);
  } catch (const std::system_error& error) {
    throw CompileError(error.what(), {path.string()});
  }
}

Pipeline Pipeline::from_bytes(std::string_view bytes, const std::string& file) {
  const DefaultFloatMode float_mode;
  pipeline::Definition definition = pipeline::decode(bytes, file);
  try {
    return PipelineState::wrap(std::move(definition));
  } catch (const LaunchError& error) {
    throw CompileError(fmt::format("{}: {}", file, error.what()), {file});
  }
}

bool Pipeline::is_pipeline(std::string_view bytes) { return pipeline::starts_as_pipeline(bytes); }

void Pipeline::save(const std::filesystem::path& path) const {
  const std::string bytes = to_bytes();
  NewFile file(path);
  file.write(bytes);
  file.commit();
}

std::string Pipeline::to_bytes() const {
  const DefaultFloatMode float_mode;
  return pipeline::encode(definition_of(*this));
}

const std::string& Pipeline::name() const { return definition_of(*this).name; }
const std::vector<Port>& Pipeline::inputs() const { return definition_of(*this).inputs; }
const std::vector<Port>& Pipeline::outputs() const { return definition_of(*this).outputs; }
Returned Pipeline::returned() const { return definition_of(*this).returned; }
std::int64_t Pipeline::arena_bytes() const {
  return PipelineState::of(*this).engine->plan().arena_bytes;
}
std::vector<Buffer> Pipeline::state() const { return PipelineState::of(*this).state; }

std::vector<Step> Pipeline::steps() const {
  const pipeline::Definition& definition = definition_of(*this);
  std::vector<Step> all;
  for (const pipeline::Step& step : definition.steps) {
    all.push_back({step.label, Internals::make<Trace>(), step.grid});
    Internals::ir(all.back().trace) = definition.kernels[step.kernel];
  }
  return all;
}

const std::string& Pipeline::step_name(std::size_t index) const {
  if (index >= definition_of(*this).steps.size())
    refuse("'{}' has no step at index {}", name(), index);
  return PipelineState::of(*this).engine->step_name(index);
}

void Pipeline::reset() const {
  if (Recorder::is_recording())
    refuse("a recording keeps only launches, and so cannot reset '{}'", name());
  PipelineState& own = PipelineState::of(*this);
  const std::scoped_lock lock(own.turn);
  for (const Buffer& buffer : own.state) {
    std::memset(buffer.address(), 0, buffer.size() * size_in_bytes(buffer.element_type()));
    if (const AccuracyScope* scope = AccuracyScope::current())
      scope->twins().set(buffer, std::vector<double>(buffer.size()));
  }
}

Pipeline Pipeline::copy() const {
  PipelineState& own = PipelineState::of(*this);
  return runtime::handle_to(own.engine, own.kernels, own.copy_of_state());
}

Pipeline Pipeline::with_scales(const std::map<std::string, Scale>& scales) const {
  pipeline::Definition definition = definition_of(*this);
  for (const auto& [wanted, scale] : scales) {
    const auto is_set_among = [&](std::vector<Port>& ports) {
      const auto port = std::ranges::find(ports, wanted, &Port::name);
      if (port != ports.end()) port->scale = scale;
      return port != ports.end();
    };
    if (!is_set_among(definition.inputs) && !is_set_among(definition.outputs))
      refuse("'{}' has no input or output '{}'", name(), wanted);
  }
  const DefaultFloatMode float_mode;
  pipeline::verify(definition);
  return PipelineState::wrap(std::move(definition));
}

Library Pipeline::compile(const CodeOptions& options) const {
  const DefaultFloatMode float_mode;
  const std::shared_ptr<const pipeline::Engine>& engine = PipelineState::of(*this).engine;
  return runtime::make_pipeline_library({engine, &engine->definition()}, options);
}

}  // namespace sf
