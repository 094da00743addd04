// A driver for atreides-hw that is written in Python.
#pragma once

#include <vector>

#include "python/binding/reports.hpp"

namespace sfjit::python {

class PythonDriver final : public sf::Driver {
 public:
  PythonDriver(py::object launch, bool is_exact, bool takes_ints)
      : launch_(shared_across_threads(std::move(launch))),
        is_exact_(is_exact),
        takes_ints_(takes_ints) {}

  sf::Counters launch(const sf::Trace& ir, const sf::Dim3& grid,
                      const std::optional<sf::Dim3>& block, std::span<const sf::Buffer> buffers,
                      std::span<const std::int64_t> scalars) override {
    const WithGil gil;
    py::list wrapped;
    for (const sf::Buffer& buffer : buffers) wrapped.append(package("Buffer")(buffer));
    const py::object counters = call_back(
        *launch_, py::make_tuple(package("Trace")(sf::Trace(ir)), to_tuple(grid), to_python(block),
                                 wrapped, std::vector(scalars.begin(), scalars.end())));
    if (!py::isinstance<sf::Counters>(counters))
      throw sf::DeviceError("a driver's launch must return sf.Counters, not " +
                            std::string(py::repr(counters)));
    return counters.cast<sf::Counters>();
  }
  bool exact() const override { return is_exact_; }
  bool takes_ints() const override { return takes_ints_; }

 private:
  std::shared_ptr<py::object> launch_;
  bool is_exact_, takes_ints_;
};

}  // namespace sfjit::python
