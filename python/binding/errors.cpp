// Exceptions, from the library to Python and back.
#include "files/errors.hpp"
#include "python/binding/package.hpp"
#include "python/binding/reports.hpp"

namespace sfjit::python {
namespace {

struct FromPython {
  py::error_already_set raised;
};

/// Autotuning passes over a config that breaks a limit or faults. Those errors reach it through a
/// kernel's body or a driver, as Python's, and must be the library's again when they do.
template <class Error>
struct Returned : Error, FromPython {
  explicit Returned(const py::error_already_set& raised)
      : Error("raised in Python"), FromPython{raised} {}
};

void raise(const char* type, const std::exception& error, const py::dict& details = {}) {
  const py::object raised = package(type)(to_text(error.what()), **details);
  PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
}

py::dict details_of(const sf::Error& error) {
  py::dict details;
  const auto& [file, line, column] = error.location();
  if (!file.empty()) details["file"] = to_text(file);
  if (line > 0) details["line"] = line;
  if (column > 0) details["column"] = column;
  if (const auto* device = dynamic_cast<const sf::DeviceError*>(&error))
    details["fault"] = to_python(device->fault());
  if (const auto* numeric = dynamic_cast<const sf::NumericError*>(&error))
    details["result"] = numeric->result();
  return details;
}

void translate() {
  try {
    throw;
  } catch (py::error_already_set& raised) {
    raised.restore();
  } catch (FromPython& returned) {
    returned.raised.restore();
  } catch (const sf::Error& error) {
    raise(error.type(), error, details_of(error));
  } catch (const files::InputError& error) {
    raise("SFInputError", error);
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    raise("SFInternalError", error);
  }
}

}  // namespace

py::object call_back(py::handle function, const py::tuple& arguments) {
  PyObject* const result =
      ParkAtExit().around([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result) return py::reinterpret_steal<py::object>(result);
  const py::error_already_set raised;
  if (raised.matches(package("SFLaunchError"))) throw Returned<sf::LaunchError>(raised);
  if (raised.matches(package("SFDeviceError"))) throw Returned<sf::DeviceError>(raised);
  throw py::error_already_set(raised);
}

void raise_current() noexcept {
  try {
    translate();
  } catch (py::error_already_set& raised) {
    raised.restore();
  } catch (...) {
    PyErr_NoMemory();
  }
}

void translate_exceptions() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (...) {
      raise_current();
    }
  });
}

}  // namespace sfjit::python
