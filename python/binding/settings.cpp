#include "python/binding/settings.hpp"

#include "files/progress_line.hpp"
#include "python/binding/instances.hpp"

namespace sfjit::python {

Settings current_settings() {
  static constinit PackageName scopes("sfjit._settings", "scopes");
  PyObject* found = nullptr;
  if (PyContextVar_Get(scopes.get().ptr(), Py_None, &found) != 0) throw py::error_already_set();
  const auto innermost = py::reinterpret_steal<py::object>(found);
  if (innermost.is_none()) return {};
  return unwrap<Settings>(PyTuple_GET_ITEM(found, 0));
}

UnderSettings::UnderSettings(const Settings& settings) : policy_(settings.policy) {
  if (settings.twins) accuracy_.emplace(*settings.twins, files::progress_line("measuring"));
}

}  // namespace sfjit::python
