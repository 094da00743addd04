// Notes which Python functions run in a trace. It takes the profiler's hook, and hands each event
// on to a profiler that had it.
#include <set>

#include "python/binding/parts.hpp"

namespace sfjit::python {
namespace {

class CallLog {
 public:
  py::list enter() {
    const PyThreadState* const thread = PyThreadState_Get();
    outer_ = thread->c_profilefunc;
    outer_argument_ = py::reinterpret_borrow<py::object>(thread->c_profileobj);
    PyEval_SetProfile(on_event, py::capsule(this).ptr());
    return calls_;
  }

  void leave() const { PyEval_SetProfile(outer_, outer_argument_.ptr()); }

 private:
  static int on_event(PyObject* capsule, PyFrameObject* frame, int event, PyObject* detail) {
    auto& log = *static_cast<CallLog*>(PyCapsule_GetPointer(capsule, nullptr));
    try {
      if (event == PyTrace_CALL) log.note(frame);
    } catch (const std::exception&) {
      raise_current();
      return -1;
    }
    return log.outer_ ? log.outer_(log.outer_argument_.ptr(), frame, event, detail) : 0;
  }

  void note(PyFrameObject* frame) {
    const auto code =
        py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
    const auto globals = py::reinterpret_steal<py::object>(PyFrame_GetGlobals(frame));
    if (seen_.emplace(code.ptr(), globals.ptr()).second)
      calls_.append(py::make_tuple(code, globals));
  }

  py::list calls_;  // each function's code and globals, once
  std::set<std::pair<PyObject*, PyObject*>> seen_;
  Py_tracefunc outer_ = nullptr;
  py::object outer_argument_;
};

}  // namespace

void add_call_log(py::module_& core) {
  py::class_<CallLog>(core, "CallLog")
      .def(py::init<>())
      .def("__enter__", &CallLog::enter)
      .def("__exit__", [](const CallLog& self, const py::args&) { self.leave(); });
}

}  // namespace sfjit::python
