#include "python/binding/package.hpp"

#include <unistd.h>

namespace sfjit::python {
namespace {

/// In a frame of its own, which may be unwound although its caller is a destructor.
[[gnu::noinline]] void retake_gil(PyThreadState* thread) {
  ParkAtExit().around([&] {
    PyEval_RestoreThread(thread);
    return true;
  });
}

}  // namespace

py::str to_text(std::string_view bytes) {
  PyObject* const text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (!text) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

ParkAtExit::~ParkAtExit() {
  while (!has_returned_ && std::uncaught_exceptions() == exceptions_) pause();
}

WithoutGil::~WithoutGil() { retake_gil(thread_); }

WithGil::WithGil() : outer_(ParkAtExit().around(PyGILState_Ensure)) {}

}  // namespace sfjit::python
