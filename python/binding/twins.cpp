// sf::Twins, for sfjit/_accuracy.py. Its arrays are contiguous, and hold float64.
#include "python/binding/parts.hpp"
#include "python/binding/reports.hpp"

namespace sfjit::python {

void add_twins(py::module_& core) {
  using sf::Twins;
  py::class_<Twins>(core, "Twins")
      .def(py::init<>())
      .def("upload",
           [](const Twins& self, const sf::Buffer& buffer, const py::buffer& values) {
             const py::buffer_info view = values.request();
             self.set(buffer, std::span(static_cast<const double*>(view.ptr), view.size));
           })
      .def("download",
           [](const Twins& self, const sf::Buffer& buffer, const py::buffer& values) {
             std::ranges::copy(self.get(buffer), static_cast<double*>(values.request(true).ptr));
           })
      .def("reports",
           [](const Twins& self) {
             py::list reports;
             for (const sf::AccuracyReport& report : self.reports())
               reports.append(to_python(report));
             return reports;
           })
      .def("__str__", [](const Twins& self) { return to_text(to_string(self)); });
}

}  // namespace sfjit::python
