// As `py::cast` in both directions, for the path of a launch. That looks the type up each time.
#pragma once

#include "python/binding/package.hpp"

namespace sfjit::python {

template <class T>
const py::detail::type_info* bound_type() {
  static const py::detail::type_info* const type = py::detail::get_type_info(typeid(T));
  return type;
}

template <class T>
T& unwrap(py::handle object) {
  py::detail::type_caster_generic caster(bound_type<T>());
  if (!caster.load(object, /*convert=*/false) || !caster.value) throw py::cast_error();
  return *static_cast<T*>(caster.value);
}

template <class T>
py::object wrap(T value) {
  const auto move = [](const void* from) -> void* {
    return new T(std::move(*const_cast<T*>(static_cast<const T*>(from))));
  };
  return py::reinterpret_steal<py::object>(py::detail::type_caster_generic::cast(
      &value, py::return_value_policy::move, {}, bound_type<T>(), nullptr, move));
}

}  // namespace sfjit::python
