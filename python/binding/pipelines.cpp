// sf::Pipeline and sf::Recorder, for sfjit/_pipelines.py.
#include "files/progress_line.hpp"
#include "files/sound.hpp"
#include "files/whole_files.hpp"
#include "python/binding/interrupts.hpp"
#include "python/binding/numbers.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/reports.hpp"
#include "python/binding/settings.hpp"

namespace sfjit::python {
namespace {

using sf::Pipeline;
using Arguments = std::span<const sf::Argument>;
/// Each has its name, or none.
using Inputs = std::vector<std::pair<std::string, sf::Buffer>>;

/// It ends when Python says so, and not when Python frees it.
struct OpenRecorder {
  explicit OpenRecorder(const std::string& name) : recorder(std::in_place, name) {}

  sf::Recorder& get() {
    if (!recorder) throw sf::LaunchError("the recording has ended");
    return *recorder;
  }

  template <class... Outputs>
  Pipeline finish(const Outputs&... outputs) {
    return get().finish(outputs...);
  }

  std::optional<sf::Recorder> recorder;
};

/// Calls `action(arguments, options)` as a launch would be run.
template <class Action>
auto with_inputs(const Inputs& inputs, Action action) {
  const Settings settings = current_settings();
  const UnderSettings scope(settings);
  std::vector<sf::Argument> arguments;
  arguments.reserve(inputs.size());
  for (const auto& [name, buffer] : inputs) arguments.push_back(sf::arg(name, buffer));
  return run_interruptibly([&](const sf::Cancellation* cancellation) {
    return action(Arguments(arguments),
                  sf::CallOptions{settings.backend, settings.threads, cancellation});
  });
}

template <auto member>
auto apply(const Pipeline& self, const Inputs& inputs) {
  return with_inputs(
      inputs, [&](Arguments all, const sf::CallOptions& how) { return (self.*member)(all, how); });
}

py::tuple call(const Pipeline& self, const Inputs& inputs) {
  const sf::CallResult result = apply<&Pipeline::call>(self, inputs);
  return py::make_tuple(result.outputs, result.counters, result.threads);
}

/// Calls `action` with the elements of a contiguous array of float32 or float64.
template <class Action>
void with_reals(const py::buffer_info& array, Action action) {
  const auto size = static_cast<std::size_t>(array.size);
  if (array.itemsize == sizeof(float))
    return action(std::span(static_cast<float*>(array.ptr), size));
  action(std::span(static_cast<double*>(array.ptr), size));
}

sf::OutputMemory memory_of(const sf::Buffer& buffer) {
  return {buffer.address(),
          static_cast<std::size_t>(buffer.size()) * size_in_bytes(buffer.element_type())};
}

sf::Buffer quantize(const sf::Port& port, const py::buffer& array) {
  sf::Buffer codes = sf::Device().alloc(port.shape, port.type);
  with_reals(array.request(), [&]<class Real>(std::span<Real> reals) {
    port.quantize(std::span<const Real>(reals), memory_of(codes), current_settings().threads);
  });
  return codes;
}

void dequantize(const sf::Port& port, const sf::Buffer& codes, const py::buffer& array) {
  const sf::OutputMemory memory = memory_of(codes);
  with_reals(array.request(true),
             [&](auto reals) { port.dequantize({memory.data, memory.bytes}, reals); });
}

std::vector<double> time_steps(const Pipeline& self, const Inputs& inputs) {
  std::vector<double> seconds;
  for (const std::chrono::duration<double> time : apply<&Pipeline::time_steps>(self, inputs))
    seconds.push_back(time.count());
  return seconds;
}

py::object accuracy(const Pipeline& self, const Inputs& inputs) {
  return to_python(with_inputs(inputs, [&](Arguments all, const sf::CallOptions& how) {
    return self.accuracy(all, how, files::progress_line("measuring"));
  }));
}

py::object prove(const Pipeline& self, py::handle ends) {
  const sf::DataRanges ranges = to_ranges(ends);
  return to_python(run_interruptibly([&](const sf::Cancellation* cancellation) {
    return self.prove(ranges, cancellation, files::progress_line("proving"));
  }));
}

void add_recorder(py::module_& core) {
  using Scoped = py::call_guard<UnderSettings>;
  py::class_<OpenRecorder>(core, "Recorder")
      .def(py::init<const std::string&>(), Scoped())
      .def("input",
           [](OpenRecorder& self, std::string name, const sf::Buffer& example) {
             return self.get().input(std::move(name), example);
           })
      .def("finish_one", &OpenRecorder::finish<sf::Buffer>, Scoped())
      .def("finish_in_order", &OpenRecorder::finish<std::vector<sf::Buffer>>, Scoped())
      .def("finish_named", &OpenRecorder::finish<Inputs, sf::Returned>, Scoped())
      .def("close", [](OpenRecorder& self) { self.recorder.reset(); });
  core.def("state", sf::state);
}

void add_parts(py::module_& core) {
  py::class_<sf::Scale>(core, "Scale")
      .def(py::init<double, bool>())
      .def_readonly("step", &sf::Scale::step)
      .def_readonly("is_complex", &sf::Scale::is_complex);
  py::class_<sf::Port>(core, "Port")
      .def("quantize", quantize, py::call_guard<UnderSettings>())
      .def("dequantize", dequantize)
      .def_readonly("scale", &sf::Port::scale)
      .def_readonly("name", &sf::Port::name)
      .def_readonly("shape", &sf::Port::shape)
      .def_readonly("type", &sf::Port::type);
  py::class_<sf::Step>(core, "Step")
      .def_readonly("label", &sf::Step::label)
      .def_readonly("trace", &sf::Step::trace)
      .def_property_readonly("grid", [](const sf::Step& self) { return to_tuple(self.grid); });
  py::enum_<sf::Returned>(core, "Returned")
      .value("one", sf::Returned::one)
      .value("in_order", sf::Returned::in_order)
      .value("by_name", sf::Returned::by_name);
  core.def("sound_of_output", files::Sound::of_output);
}

}  // namespace

void add_pipelines(py::module_& core) {
  using Unlocked = py::call_guard<UnderSettings, WithoutGil>;
  add_parts(core);
  add_recorder(core);
  py::class_<Pipeline>(core, "Pipeline")
      .def_static(
          "load", [](const std::string& path) { return Pipeline::load(path); }, Unlocked())
      .def_static(
          "from_bytes", [](const std::string& bytes) { return Pipeline::from_bytes(bytes); },
          Unlocked())
      .def(
          "save",
          [](const Pipeline& self, const std::string& path) {
            files::replace_file(path, self.to_bytes());
          },
          Unlocked())
      .def("to_bytes", [](const Pipeline& self) { return py::bytes(self.to_bytes()); })
      .def_property_readonly("name", [](const Pipeline& self) { return to_text(self.name()); })
      .def_property_readonly("returned", &Pipeline::returned)
      .def_property_readonly("arena_bytes", &Pipeline::arena_bytes)
      .def("inputs", &Pipeline::inputs, py::return_value_policy::copy)
      .def("outputs", &Pipeline::outputs, py::return_value_policy::copy)
      .def("steps", &Pipeline::steps)
      .def("state", &Pipeline::state)
      .def("reset", &Pipeline::reset, Unlocked())
      .def("copy", &Pipeline::copy, Unlocked())
      .def("with_scales", &Pipeline::with_scales, Unlocked())
      .def("call", call)
      .def("time_steps", time_steps)
      .def("check", apply<&Pipeline::check>)
      .def("explain",
           [](const Pipeline& self, const Inputs& inputs) {
             return to_text(apply<&Pipeline::explain>(self, inputs));
           })
      .def("events",
           [](const Pipeline& self, const Inputs& inputs) {
             return to_python(apply<&Pipeline::events>(self, inputs));
           })
      .def("accuracy", accuracy)
      .def("prove", prove)
      .def("compile", [](const Pipeline& self, const std::string& name, const std::string& target,
                         std::optional<std::int64_t> ram) {
        return run_interruptibly([&](const sf::Cancellation* cancellation) {
          return self.compile({name, target, cancellation, ram});
        });
      });
}

}  // namespace sfjit::python
