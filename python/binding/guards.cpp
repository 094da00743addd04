#include "python/binding/guards.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "python/binding/parts.hpp"

namespace sfjit::python {
namespace {

enum class Observation : std::uint8_t {
  item,       // of a dict, by its key
  attribute,  // by its name
  entries,    // all the keys and values of a dict
  referents,  // all the objects that the garbage collector sees in one
  memory,     // a hash of what it has for the buffer protocol
  context,    // the value of a context variable
};

PyObject* absent = nullptr;

/// A number or a string that was only assigned again is the same, as is a method bound again.
bool is_same(PyObject* a, PyObject* b) {
  if (a == b || Py_TYPE(a) != Py_TYPE(b)) return a == b;
  if (PyFloat_CheckExact(a))
    return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(a)) ==
           std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(b));
  if (PyTuple_CheckExact(a)) {
    const auto items = [](PyObject* tuple) {
      return std::span(PySequence_Fast_ITEMS(tuple), PyTuple_GET_SIZE(tuple));
    };
    return std::ranges::equal(items(a), items(b), [](PyObject* x, PyObject* y) {
      return x == y || (!PyTuple_Check(x) && is_same(x, y));
    });
  }
  if (PyMethod_Check(a))
    return PyMethod_GET_SELF(a) == PyMethod_GET_SELF(b) &&
           PyMethod_GET_FUNCTION(a) == PyMethod_GET_FUNCTION(b);
  return (PyLong_CheckExact(a) || PyUnicode_CheckExact(a) || PyBytes_CheckExact(a)) &&
         PyObject_RichCompareBool(a, b, Py_EQ) == 1;
}

py::object or_absent(PyObject* found) {
  if (found) return py::reinterpret_steal<py::object>(found);
  PyErr_Clear();
  return py::reinterpret_borrow<py::object>(absent);
}

/// From its lowest byte to its highest, whatever lies between its elements.
py::object hash_of_memory(PyObject* holder) {
  Py_buffer view;
  if (PyObject_GetBuffer(holder, &view, PyBUF_STRIDES) != 0) return or_absent(nullptr);
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  const std::size_t axes_bytes = view.shape ? view.ndim * sizeof(Py_ssize_t) : 0;
  XXH64_hash_t layout = XXH3_64bits(view.shape, axes_bytes);
  Py_ssize_t low = 0, high = view.len;
  if (view.strides && view.len > 0) {
    layout = XXH3_64bits_withSeed(view.strides, axes_bytes, layout);
    high = view.itemsize;
    for (int axis = 0; axis < view.ndim; ++axis)
      (view.strides[axis] < 0 ? low : high) += view.strides[axis] * (view.shape[axis] - 1);
  }
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(static_cast<const char*>(view.buf) + low, high - low, layout);
  return py::bytes(reinterpret_cast<const char*>(&hash), sizeof hash);
}

/// Calls `visit` on a dict's entries or an object's referents, for as long as it gives true.
template <class Visit>
bool all_parts(Observation observation, PyObject* holder, Visit visit) {
  if (observation == Observation::referents) {
    const auto call = [](PyObject* part, void* own) {
      return (*static_cast<Visit*>(own))(part) ? 0 : 1;
    };
    return PyObject_IS_GC(holder) == 0 || Py_TYPE(holder)->tp_traverse(holder, call, &visit) == 0;
  }
  PyObject *key = nullptr, *value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(holder, &at, &key, &value) != 0;) {
    if (!visit(key) || !visit(value)) return false;
  }
  return true;
}

py::object observe(Observation observation, py::handle holder, py::handle key) {
  switch (observation) {
    case Observation::item: return or_absent(Py_XNewRef(PyDict_GetItem(holder.ptr(), key.ptr())));
    case Observation::attribute: return or_absent(PyObject_GetAttr(holder.ptr(), key.ptr()));
    case Observation::memory: return hash_of_memory(holder.ptr());
    case Observation::context: {
      PyObject* value = nullptr;
      PyContextVar_Get(holder.ptr(), nullptr, &value);
      return or_absent(value);
    }
    case Observation::entries:
    case Observation::referents: break;
  }
  const py::list parts;
  if (!all_parts(observation, holder.ptr(),
                 [&](PyObject* part) { return PyList_Append(parts.ptr(), part) == 0; }))
    throw py::error_already_set();
  return py::tuple(parts);
}

bool holds(PyObject* guard) {
  const auto observation = static_cast<Observation>(PyLong_AsLong(PyTuple_GET_ITEM(guard, 0)));
  PyObject *const holder = PyTuple_GET_ITEM(guard, 1), *const expected = PyTuple_GET_ITEM(guard, 3);
  if (observation != Observation::entries && observation != Observation::referents)
    return is_same(observe(observation, holder, PyTuple_GET_ITEM(guard, 2)).ptr(), expected);
  Py_ssize_t seen = 0;
  const auto is_next = [&](PyObject* part) {
    if (seen == PyTuple_GET_SIZE(expected)) return false;
    PyObject* const next = PyTuple_GET_ITEM(expected, seen++);
    return part == next || is_same(part, next);
  };
  return all_parts(observation, holder, is_next) && seen == PyTuple_GET_SIZE(expected);
}

}  // namespace

std::optional<std::size_t> first_change(py::handle guards) {
  for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(guards.ptr()); ++at) {
    if (!holds(PyTuple_GET_ITEM(guards.ptr(), at))) return at;
  }
  return std::nullopt;
}

void add_guards(py::module_& core) {
  absent = py::module_::import("builtins").attr("object")().release().ptr();
  core.attr("absent") = py::handle(absent);
  // Plain ints, since pybind11's enums are slow to convert.
  const py::class_<Observation> kinds(core, "Observation");
  for (int number = 0;
       const char* name : {"item", "attribute", "entries", "referents", "memory", "context"})
    kinds.attr(name) = number++;
  core.def("observe", [](int observation, py::handle holder, py::handle key) {
    return observe(static_cast<Observation>(observation), holder, key);
  });
  core.def("has_memory", [](py::handle value) { return PyObject_CheckBuffer(value.ptr()) != 0; });
  core.def("first_change", [](const py::tuple& guards) { return first_change(guards); });
}

}  // namespace sfjit::python
