// The module `sfjit._core`.
#include <fmt/format.h>

#include "python/binding/interrupts.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/settings.hpp"

namespace sfjit::python {
namespace {

sf::Backend backend_named(std::string_view name) {
  for (const sf::Backend each : {sf::Backend::jit, sf::Backend::portable, sf::Backend::interp}) {
    if (name == to_string(each)) return each;
  }
  throw sf::LaunchError(fmt::format("the backend '{}' is none of jit, portable and interp", name));
}

void add_settings(py::module_& core) {
  py::class_<Settings>(core, "Settings")
      .def(py::init(&current_settings))
      .def("set_policy", [](Settings& self, std::string_view kind,
                            std::string_view action) { self.policy.set(kind, action); })
      .def("set_backend",
           [](Settings& self, std::string_view name) { self.backend = backend_named(name); })
      .def_readwrite("threads", &Settings::threads)
      .def_readwrite("twins", &Settings::twins);
}

void send_warnings_to_python() {
  sf::set_warning_handler([](const std::string& message) {
    static constinit PackageName warn("sfjit._errors", "warn");
    const WithGil gil;
    call_back(warn.get(), py::make_tuple(to_text(message)));
  });
  // A host that embeds Python may go on using the library after it.
  Py_AtExit([] { sf::set_warning_handler(nullptr); });
}

}  // namespace
}  // namespace sfjit::python

PYBIND11_MODULE(_core, core) {
  using namespace sfjit::python;
  translate_exceptions();
  send_warnings_to_python();
  find_main_thread();
  core.attr("version") = SFJIT_VERSION;
  add_settings(core);
  add_results(core);
  add_builder(core);
  add_buffers(core);
  add_twins(core);
  add_kernels(core);
  add_guards(core);
  add_call_log(core);
  add_launches(core);
  add_pipelines(core);
}
