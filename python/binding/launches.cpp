// `launch(kernel, subscript, *arguments, **named)`, and the reports that take the same. pybind11's
// dispatch would take as long as a small launch, so these use CPython's own calling convention.
#include <boost/container/small_vector.hpp>

#include "files/progress_line.hpp"
#include "files/sound.hpp"
#include "python/binding/extents.hpp"
#include "python/binding/guards.hpp"
#include "python/binding/instances.hpp"
#include "python/binding/interrupts.hpp"
#include "python/binding/numbers.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/reports.hpp"
#include "python/binding/settings.hpp"

namespace sfjit::python {
namespace {

using Arguments = std::span<const sf::Argument>;
template <class T>
using PerArgument = boost::container::small_vector<T, 16>;

/// The library's object behind one of the package's.
py::object handle_of(py::handle wrapper) {
  static PyObject* const name = PyUnicode_InternFromString("_handle");
  return py::getattr(wrapper, name);
}

files::Sound& sound_of(py::handle buffer) {
  static PyObject* const name = PyUnicode_InternFromString("_sound");
  return unwrap<files::Sound>(py::getattr(buffer, name));
}

bool is_up_to_date(py::handle kernel) {
  static PyObject* const name = PyUnicode_InternFromString("_guards");
  return !first_change(py::getattr(kernel, name));
}

std::string_view utf8(PyObject* text) {
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (!bytes) throw py::error_already_set();
  return {bytes, static_cast<std::size_t>(size)};
}

class Call {
 public:
  Call(std::span<PyObject* const> positional, PyObject* keywords) : wrapper_(positional[0]) {
    if (!is_up_to_date(wrapper_)) wrapper_.attr("forget")();
    kernel_ = &unwrap<sf::Kernel>(keep(handle_of(wrapper_)));
    set_extents(how_, positional[1], kernel_->takes_block());
    for (PyObject* const value : positional.subspan(2))
      arguments_.push_back(convert(value, nullptr));
    for (Py_ssize_t at = 0; keywords && at < PyTuple_GET_SIZE(keywords); ++at) {
      PyObject* const name = PyTuple_GET_ITEM(keywords, at);
      arguments_.push_back(
          sf::arg(utf8(name), convert(positional.data()[positional.size() + at], name)));
    }
  }

  /// Calls `action(kernel, launch, arguments)`.
  template <class Action>
  auto run_with(Action action) {
    const Settings settings = current_settings();
    const UnderSettings scope(settings);
    how_.backend = settings.backend;
    how_.threads = settings.threads;
    return run_interruptibly([&](const sf::Cancellation* cancellation) {
      how_.cancellation = cancellation;
      return std::invoke(action, *kernel_, how_, Arguments(arguments_.data(), arguments_.size()));
    });
  }

  template <class Result>
  Result run(Result (sf::Kernel::*action)(const sf::Launch&, Arguments) const) {
    return run_with(action);
  }

  sf::LaunchResult launch() {
    try {
      sf::LaunchResult result = run<sf::LaunchResult>(&sf::Kernel::launch);
      pass_on_sounds(result);
      return result;
    } catch (const sf::NumericError& error) {
      if (const auto& finished = error.result()) pass_on_sounds(*finished);
      throw;
    }
  }

 private:
  struct GivenBuffer {
    std::size_t position;
    PyObject *keyword, *wrapper;
  };

  void pass_on_sounds(const sf::LaunchInfo& launched) const {
    if (!has_sound_) return;
    const std::vector<std::string> names = kernel_->parameters();
    files::Sound::pass_on(*launched.signature, [&](const std::string& name) -> files::Sound& {
      return sound_of(std::ranges::find(buffers_, name, [&](const GivenBuffer& each) {
                        return each.keyword ? utf8(each.keyword)
                                            : std::string_view(names[each.position]);
                      })->wrapper);
    });
  }

  /// Until the call ends, whatever other threads do meanwhile.
  py::handle keep(py::object object) { return kept_.emplace_back(std::move(object)); }

  sf::Argument convert(PyObject* value, PyObject* name) {
    static constinit PackageName buffer("sfjit._buffers", "Buffer"),
        scalar("sfjit._values", "Scalar"), number("sfjit._launches", "number_argument");
    const auto is = [&](PackageName& type) {
      return PyObject_TypeCheck(value, reinterpret_cast<PyTypeObject*>(type.get().ptr())) != 0;
    };
    if (PyBool_Check(value)) return value == Py_True;
    if (PyLong_Check(value)) {
      int overflow = 0;
      const std::int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
      return overflow == 0 ? sf::Argument(integer)
                           : UINT64_MAX;  // which the launch refuses by name
    }
    if (is(buffer)) {
      buffers_.push_back({arguments_.size(), name, value});
      has_sound_ = has_sound_ || sound_of(value).is_known();
      return unwrap<sf::Buffer>(keep(handle_of(value)));
    }
    if (PyFloat_Check(value)) return PyFloat_AS_DOUBLE(value);
    if (PyUnicode_Check(value)) return utf8(value);
    if (is(scalar)) return handle_of(value).cast<sf::Scalar>();
    const py::object key =
        name ? py::reinterpret_borrow<py::object>(name) : py::int_(arguments_.size());
    const py::object plain = number.get()(wrapper_.attr("parameters"), key, py::handle(value));
    return py::isinstance<sf::Literal>(plain) ? plain.cast<sf::Literal>()
                                              : convert(plain.ptr(), name);
  }

  py::handle wrapper_;
  const sf::Kernel* kernel_ = nullptr;
  sf::Launch how_;
  PerArgument<py::object> kept_;
  PerArgument<sf::Argument> arguments_;
  PerArgument<GivenBuffer> buffers_;
  bool has_sound_ = false;
};

py::object launch(Call& call) {
  static constinit PackageName recorded("sfjit._recording", "RecordedLaunch");
  sf::LaunchResult result = call.launch();
  return result.exact || !sf::Recorder::is_recording() ? wrap(std::move(result)) : recorded.get()();
}
py::object trace(Call& call) { return py::cast(call.run<sf::Trace>(&sf::Kernel::trace)); }
py::object tune(Call& call) { return py::cast(call.run<sf::Trace>(&sf::Kernel::tune)); }
py::object events(Call& call) { return to_python(call.run<sf::EventReport>(&sf::Kernel::events)); }
py::object explain(Call& call) { return to_text(call.run<std::string>(&sf::Kernel::explain)); }

py::object check(Call& call) {
  const auto difference = call.run<std::optional<std::string>>(&sf::Kernel::check);
  return difference ? py::object(to_text(*difference)) : py::none();
}

py::object accuracy(Call& call) {
  return to_python(
      call.run_with([](const sf::Kernel& kernel, const sf::Launch& how, Arguments all) {
        return kernel.accuracy(how, all, files::progress_line("measuring"));
      }));
}

py::object prove(Call& call, py::handle ends) {
  const sf::DataRanges ranges = to_ranges(ends);
  return to_python(
      call.run_with([&](const sf::Kernel& kernel, const sf::Launch& how, Arguments all) {
        return kernel.prove(how, ranges, all, files::progress_line("proving"));
      }));
}

/// An action with a second parameter takes the value that stands before the kernel.
template <auto action>
PyObject* enter(PyObject*, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  constexpr int own = std::invocable<decltype(action), Call&> ? 0 : 1;
  return ParkAtExit().around([&]() -> PyObject* {
    try {
      if (count < own + 2) throw py::type_error("expected a kernel and its grid");
      Call call({values + own, static_cast<std::size_t>(count - own)}, keywords);
      if constexpr (own == 0) {
        return action(call).release().ptr();
      } else {
        return action(call, values[0]).release().ptr();
      }
    } catch (const std::exception&) {
      raise_current();
      return nullptr;
    }
  });
}

template <auto action>
PyMethodDef method(const char* name) noexcept {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter<action>)),
          METH_FASTCALL | METH_KEYWORDS, nullptr};
}

}  // namespace

void add_launches(py::module_& core) {
  static std::array methods{
      method<launch>("launch"), method<check>("check"),       method<explain>("explain"),
      method<events>("events"), method<accuracy>("accuracy"), method<prove>("prove"),
      method<trace>("trace"),   method<tune>("tune"),         PyMethodDef{}};
  if (PyModule_AddFunctions(core.ptr(), methods.data()) != 0) throw py::error_already_set();
}

}  // namespace sfjit::python
