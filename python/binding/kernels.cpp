// Kernels from functions and from files, and their traces.
#include "files/whole_files.hpp"
#include "python/binding/interrupts.hpp"
#include "python/binding/numbers.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/reports.hpp"
#include "python/binding/settings.hpp"
#include "sfjit/builder.hpp"

namespace sfjit::python {
namespace {

using sf::Builder;
using sf::Kernel;

/// A name, whether it is a constexpr, and its default.
using Declared = std::tuple<std::string, bool, std::optional<std::variant<std::string, Number>>>;

Builder::Parameter declare(const Declared& declared) {
  const auto& [name, is_constexpr, fallback] = declared;
  if (!fallback) return {name, is_constexpr};
  if (const auto* text = std::get_if<std::string>(&*fallback)) return {name, is_constexpr, *text};
  return {name, is_constexpr, to_argument(std::get<Number>(*fallback))};
}

Kernel define(const std::string& name, const std::vector<Declared>& declared, bool takes_block,
              py::object body) {
  std::vector<Builder::Parameter> parameters(declared.size());
  std::ranges::transform(declared, parameters.begin(), declare);
  return Builder::define(
      name, parameters, takes_block,
      [body = shared_across_threads(std::move(body))](std::span<const Builder::Symbol> symbols) {
        const WithGil gil;
        call_back(*body, py::make_tuple(std::vector(symbols.begin(), symbols.end())));
      });
}

py::str emit(const sf::Trace& trace, sf::Form form, const std::string& name,
             const std::string& target) {
  return to_text(run_interruptibly([&](const sf::Cancellation* cancellation) {
    return trace.emit(form, {name, target, cancellation});
  }));
}

sf::Library compile(const sf::Trace& trace, const std::string& name, const std::string& target,
                    std::optional<std::int64_t> ram) {
  return run_interruptibly([&](const sf::Cancellation* cancellation) {
    return trace.compile({name, target, cancellation, ram});
  });
}

}  // namespace

void add_kernels(py::module_& core) {
  using Loading = py::call_guard<UnderSettings, WithoutGil>;
  py::class_<Kernel>(core, "Kernel")
      .def(py::init(&define))
      .def_property_readonly("name", &Kernel::name)
      .def_property_readonly("parameters", &Kernel::parameters)
      .def_property_readonly("constexprs", &Kernel::constexprs)
      .def("autotune", [](const Kernel& kernel, std::vector<sf::Config> configs,
                          std::vector<std::string> key, bool by_time) {
        return kernel.autotune(std::move(configs), std::move(key),
                               by_time ? sf::TuneBy::time : sf::TuneBy::cycles);
      });
  py::class_<sf::Module>(core, "Module")
      .def_static("from_source", sf::Module::from_source, Loading())
      .def_static(
          "from_file", [](const std::string& path) { return sf::Module::from_file(path); },
          Loading())
      .def("kernel_names", &sf::Module::kernel_names)
      .def("kernel", &sf::Module::kernel)
      .def("helper_names", &sf::Module::helper_names)
      .def("helper", &sf::Module::helper);
  core.def("kernels", sf::kernels, Loading());
  py::enum_<sf::Form>(core, "Form")
      .value("ir", sf::Form::ir)
      .value("loops", sf::Form::loops)
      .value("c", sf::Form::c)
      .value("portable-c", sf::Form::portable_c)
      .value("llvm", sf::Form::llvm)
      .value("asm", sf::Form::assembly);
  py::class_<sf::Trace>(core, "Trace")
      .def("signature", [](const sf::Trace& self) { return to_python(self.signature()); })
      .def("emit", emit)
      .def("compile", compile);
  py::class_<sf::Library>(core, "Library")
      .def_readonly("name", &sf::Library::name)
      .def_readonly("header", &sf::Library::header)
      .def_property_readonly("archive",
                             [](const sf::Library& self) { return py::bytes(self.archive); })
      .def_property_readonly("footprint",
                             [](const sf::Library& self) {
                               const sf::Footprint& all = self.footprint;
                               return std::tuple(all.flash, all.ram(), all.state, all.scratch,
                                                 all.stack);
                             })
      .def("save", [](const sf::Library& self, const std::string& folder) {
        files::save_library(self, folder);
      });
  core.def("builtins_header", sf::builtins_header);
}

}  // namespace sfjit::python
