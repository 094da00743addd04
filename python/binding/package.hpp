// What every part of the binding needs: pybind11, the package's Python half, and the GIL.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <exception>
#include <memory>
#include <string_view>
#include <utility>

#include "sfjit/sfjit.hpp"

/// A config is a dict of ints and bools.
template <>
struct pybind11::detail::type_caster<sf::Config> {
  PYBIND11_TYPE_CASTER(sf::Config, const_name("dict[str, int]"));

  bool load(handle given, bool /*convert*/) {
    if (!isinstance<dict>(given)) return false;
    for (const auto& [name, number] : reinterpret_borrow<dict>(given)) {
      value[name.cast<std::string>()] = number.cast<std::int64_t>();
      if (isinstance<bool_>(number)) value.bools.insert(name.cast<std::string>());
    }
    return true;
  }

  static handle cast(const sf::Config& config, return_value_policy, handle) {
    dict integers;
    for (const auto& [name, number] : config)
      integers[str(name)] = config.bools.contains(name) ? object(bool_(number != 0)) : int_(number);
    return integers.release();
  }
};

namespace sfjit::python {

namespace py = pybind11;

/// A name in one of the package's modules. They import the binding, so it is found at first use.
class PackageName {
 public:
  constexpr PackageName(const char* module, const char* name) : module_(module), name_(name) {}

  py::handle get() {
    if (!found_) found_ = py::object(py::module_::import(module_).attr(name_)).release().ptr();
    return found_;
  }

 private:
  const char *module_, *name_;
  PyObject* found_ = nullptr;
};

/// `sfjit.NAME`, where speed does not matter.
inline py::object package(const char* name) { return py::module_::import("sfjit").attr(name); }

/// A message may quote a file's name, which need not be UTF-8.
py::str to_text(std::string_view bytes);
inline py::tuple to_tuple(const sf::Dim3& size) { return py::make_tuple(size.x, size.y, size.z); }

/// At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack, which would
/// abort in the first destructor or `catch (...)`. This makes the thread sleep instead.
class ParkAtExit {
 public:
  ParkAtExit() = default;
  ~ParkAtExit();
  ParkAtExit(const ParkAtExit&) = delete;
  ParkAtExit& operator=(const ParkAtExit&) = delete;

  template <class Work>
  auto around(Work work) {
    auto result = work();
    has_returned_ = true;
    return result;
  }

 private:
  int exceptions_ = std::uncaught_exceptions();
  bool has_returned_ = false;
};

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* thread_;
};

class WithGil {
 public:
  WithGil();
  ~WithGil() { PyGILState_Release(outer_); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  PyGILState_STATE outer_;
};

/// Calls Python code from the library, with the GIL held. What it raises is thrown so that
/// `raise_current` gives the very same exception back.
py::object call_back(py::handle function, const py::tuple& arguments);

/// For the library to hold. Whichever thread lets go of it last takes the GIL to do so, unless
/// Python has ended.
template <class T>
std::shared_ptr<T> shared_across_threads(T python_object) {
  return {new T(std::move(python_object)), [](T* held) {
            if (Py_IsInitialized() == 0) return;
            const WithGil gil;
            delete held;
          }};
}

/// Turns the exception that is being handled into Python's.
void raise_current() noexcept;
/// Does so for the functions of the calling module.
void translate_exceptions();

}  // namespace sfjit::python
