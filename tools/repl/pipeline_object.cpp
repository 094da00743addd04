#include "tools/repl/pipeline_object.hpp"

#include <fmt/format.h>

#include "files/buffers.hpp"
#include "files/text.hpp"
#include "files/whole_files.hpp"
#include "lang/function.hpp"
#include "lang/library.hpp"
#include "lang/native.hpp"
#include "tools/repl/buffer_object.hpp"
#include "tools/repl/console.hpp"

namespace sfjit::repl {
namespace {

using lang::Call;
using lang::Context;
using lang::Value;

std::string describe(const std::vector<sf::Port>& ports) {
  std::vector<std::string> parts;
  parts.reserve(ports.size());
  for (const sf::Port& port : ports)
    parts.push_back(
        fmt::format("{}: {}[{}]{}", port.name, to_string(port.type), fmt::join(port.shape, ", "),
                    port.scale ? fmt::format(" in steps of {:g}", port.scale->step) : ""));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// In the form in which the recorded function gave them.
Value packed(Context& context, const sf::Pipeline& pipeline, lang::Values outputs) {
  if (pipeline.returned() == sf::Returned::one) return outputs[0];
  if (pipeline.returned() == sf::Returned::in_order) return lang::tuple_of(std::move(outputs));
  auto dict = lang::make<lang::Dict>();
  for (std::size_t at = 0; const sf::Port& port : pipeline.outputs())
    dict->insert(context, lang::make<lang::String>(port.name), outputs[at++]);
  return dict;
}

sf::Pipeline finish(Context& context, sf::Recorder& recorder, const Value& result) {
  if (const auto* dict = result.object<lang::Dict>()) {
    std::vector<std::pair<std::string, sf::Buffer>> outputs;
    for (const auto& [name, value] : dict->entries())
      outputs.emplace_back(context.string(name, "an output's name"),
                           buffer_of(context, value).buffer);
    return recorder.finish(outputs);
  }
  if (result.is_none())
    context.fail("a recorded function returns its outputs: a buffer, or a tuple or a dict of them");
  if (!result.object<lang::Sequence>()) return recorder.finish(buffer_of(context, result).buffer);
  std::vector<sf::Buffer> outputs;
  for (const Value& value : context.items(result))
    outputs.push_back(buffer_of(context, value).buffer);
  return recorder.finish(outputs);
}

sf::Pipeline record(Call& call) {
  Context& context = call.context;
  const Place place = context.place;
  const auto* function = call.rest.empty() ? nullptr : call.rest[0].object<lang::Function>();
  if (!function || function->is_kernel() || context.is_tracing())
    context.fail(
        "sf.record takes a function that launches kernels, and an example of each of its inputs");
  const lang::ast::Function& syntax = *function->closure.syntax;
  if (call.rest.size() > syntax.parameters.size() + 1)
    context.fail("'{}' takes {}", syntax.name, counted(syntax.parameters.size(), "input"));

  sf::Recorder recorder(syntax.name);
  lang::Arguments inputs;
  for (const Value& example : std::span(call.rest).subspan(1)) {
    const std::string& name = syntax.parameters[inputs.positional.size()].name;
    inputs.positional.emplace_back(
        lang::make<BufferObject>(recorder.input(name, buffer_of(context, example).buffer)));
  }
  const Value result = context.call(call.rest[0], inputs);
  context.place = place;
  return finish(context, recorder, result);
}

Value compile(Call& call, const sf::Pipeline& pipeline) {
  Context& context = call.context;
  const sf::Library library = pipeline.compile(
      {context.string(call[0], "the name"), context.string(call[1], "the target"),
       context.cancellation,
       call[2].is_none() ? std::nullopt : std::optional(context.integer(call[2], "ram"))});
  auto object = lang::make<lang::Scope>("library");
  object->variables["header"] = lang::make<lang::String>(library.header);
  define(*object, "save(folder)", "Writes NAME.h and libNAME.a.", [library](Call& save) {
    files::save_library(library, save.context.string(save[0], "the folder"));
    return Value();
  });
  return object;
}

}  // namespace

std::string PipelineObject::repr(Context&) const {
  return fmt::format("<pipeline {}({}) -> {}, of {}>", pipeline.name(), describe(pipeline.inputs()),
                     describe(pipeline.outputs()), counted(pipeline.steps().size(), "step"));
}

std::vector<std::string> PipelineObject::attribute_names() const {
  return {"compile", "copy", "reset", "save"};
}

Value PipelineObject::attribute(Context& context, const std::string& name) {
  using lang::make;
  using lang::Native;
  if (name == "compile") {
    return make<Native>("compile(name, target, ram=None)", "One static library, to save(folder).",
                        [held = pipeline](Call& call) { return compile(call, held); });
  }
  if (name == "copy") {
    return make<Native>("copy()", "The same code, with a copy of the state.",
                        [held = pipeline, &launcher = launcher_](Call&) {
                          return Value(make<PipelineObject>(held.copy(), launcher));
                        });
  }
  if (name == "reset") {
    return make<Native>("reset()", "Sets the state to zeros.", [held = pipeline](Call&) {
      held.reset();
      return Value();
    });
  }
  if (name != "save") return Object::attribute(context, name);
  return make<Native>(
      "save(path)", "Writes it to one file, by custom NAME.sfp.", [held = pipeline](Call& call) {
        files::replace_file(call.context.string(call[0], "the path"), held.to_bytes());
        return Value();
      });
}

Value PipelineObject::call(Context& context, const lang::Arguments& arguments) {
  if (context.is_tracing()) context.fail("a kernel cannot call a pipeline");
  PendingCall pending{
      pipeline, {.backend = launcher_.backend, .cancellation = context.cancellation}, {}};
  std::vector<std::pair<files::Sound, sf::Buffer>> sounds;
  const auto add = [&](std::string_view name, const Value& value) {
    const BufferObject& input = buffer_of(context, value);
    pending.inputs.push_back(sf::arg(name, input.buffer));
    sounds.emplace_back(*input.sound, input.buffer);
  };
  for (const Value& value : arguments.positional) add("", value);
  for (const auto& [name, value] : arguments.keywords) add(name, value);
  if (launcher_.intercepts(pending)) return {};

  const sf::CallResult result = pipeline.call(pending.inputs, pending.how);
  if (!sf::Recorder::is_recording()) {
    const std::string status = files::format_status(sf::LaunchResult{{}, result.counters}.status());
    say(fmt::format("{}: {}, {}\n", pipeline.name(),
                    paint(status, status == "ok" ? Colour::green : Colour::yellow),
                    paint(counted(result.counters.cycles(), "cycle"), Colour::dim)));
  }
  lang::Values outputs;
  for (const sf::Buffer& output : result.outputs)
    outputs.emplace_back(lang::make<BufferObject>(
        output, std::make_shared<files::Sound>(files::Sound::of_output(sounds, output))));
  return packed(context, pipeline, std::move(outputs));
}

void add_pipeline_functions(lang::Scope& sf, Launcher& launcher) {
  define(sf, "sf.record(*function_and_examples)",
         "Runs a function once, on stand-ins for the example buffers, and keeps its launches as a "
         "pipeline.",
         [&launcher](Call& call) {
           return Value(lang::make<PipelineObject>(record(call), launcher));
         });
  define(sf, "sf.state(shape, dtype=None)",
         "A buffer of zeros that a pipeline keeps from call to call.", [](Call& call) {
           const sf::Shape shape = call.context.shape(call[0]);
           const sf::ElementType type = lang::element_type(call.context, call[1]);
           return Value(
               lang::make<BufferObject>(sf::state(files::new_buffer(shape, type).shape(), type)));
         });
  const auto pipelines = lang::make<lang::Scope>("sf.Pipeline");
  define(*pipelines, "sf.Pipeline.load(path)", "Opens a saved pipeline.", [&launcher](Call& call) {
    return Value(lang::make<PipelineObject>(
        sf::Pipeline::load(call.context.string(call[0], "the path")), launcher));
  });
  sf.variables["Pipeline"] = pipelines;
}

}  // namespace sfjit::repl
