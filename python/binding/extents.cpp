#include "python/binding/extents.hpp"

#include <fmt/core.h>

namespace sfjit::python {
namespace {

bool is_sequence(py::handle value) {
  if (PySequence_Check(value.ptr()) == 0) return false;
  if (PySequence_Size(value.ptr()) >= 0) return true;
  PyErr_Clear();  // an array of rank 0 has no length
  return false;
}

std::int64_t axis_of(py::handle size, const char* role) {
  if (PyIndex_Check(size.ptr()) == 0) {
    throw sf::LaunchError(fmt::format(
        "a size in the {} must be an integer, not {}{}", role, Py_TYPE(size.ptr())->tp_name,
        PyFloat_Check(size.ptr()) ? "; sf.cdiv divides and rounds up" : ""));
  }
  const Py_ssize_t axis = PyNumber_AsSsize_t(size.ptr(), /*exc=*/nullptr);  // which clamps
  if (axis == -1 && PyErr_Occurred()) throw py::error_already_set();
  return axis;
}

sf::Dim3 size_of(py::handle size, const char* role) {
  if (!is_sequence(size)) return axis_of(size, role);
  const py::tuple axes(py::reinterpret_borrow<py::object>(size));
  const std::size_t rank = axes.size();
  if (rank < 1 || rank > 3)
    throw sf::LaunchError(fmt::format("the {} has 1 to 3 axes, not {}", role, rank));
  const auto axis = [&](std::size_t at) {
    return at < rank ? axis_of(PyTuple_GET_ITEM(axes.ptr(), at), role) : 1;
  };
  return {axis(0), axis(1), axis(2)};
}

sf::Extent extent_of(py::handle given, const char* role) {
  if (PyCallable_Check(given.ptr()) == 0) return size_of(given, role);
  return [given, role](const sf::Config& integers) {
    const WithGil gil;
    return size_of(call_back(given, py::make_tuple(integers)), role);
  };
}

}  // namespace

void set_extents(sf::Launch& how, py::handle subscript, bool takes_block) {
  if (PyTuple_Check(subscript.ptr()) && PyTuple_GET_SIZE(subscript.ptr()) == 2) {
    const py::handle grid = PyTuple_GET_ITEM(subscript.ptr(), 0),
                     block = PyTuple_GET_ITEM(subscript.ptr(), 1);
    const auto is_axis = [](py::handle part) {
      return !is_sequence(part) && PyCallable_Check(part.ptr()) == 0;
    };
    // For a block kernel, `kernel[4, 64]` is a grid of two axes.
    if (takes_block || !is_axis(grid) || !is_axis(block)) {
      how.grid = extent_of(grid, "grid");
      how.block = extent_of(block, "block");
      return;
    }
  }
  how.grid = extent_of(subscript, "grid");
}

}  // namespace sfjit::python
