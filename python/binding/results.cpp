// Counters and LaunchResult. Unlike the reports they stay in C++, since every launch makes one.
#include <fmt/format.h>

#include "files/buffers.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/reports.hpp"

namespace sfjit::python {
namespace {

using sf::Counters;
using sf::LaunchResult;

Counters from_dict(const py::dict& counts) {
  Counters counters;
  for (const auto& [key, count] : counts) {
    const auto name = key.cast<std::string>();
    const auto* const field = std::ranges::find(sf::counter_fields, name, &sf::CounterField::name);
    if (field == sf::counter_fields.end())
      throw py::type_error(fmt::format("there is no counter '{}'", name));
    py::detail::make_caster<std::uint64_t> caster;
    if (!caster.load(count, /*convert=*/false))
      throw py::type_error(fmt::format("the counter '{}' must be an integer of 0 or more", name));
    counters.*field->member = caster;
  }
  return counters;
}

py::dict to_dict(const Counters& counters) {
  py::dict counts;
  for (const auto& [name, member] : sf::counter_fields) counts[name] = counters.*member;
  return counts;
}

std::string represent(const Counters& counters) {
  std::vector<std::string> parts;
  for (const auto& [name, member] : sf::counter_fields) {
    if (counters.*member != 0) parts.push_back(fmt::format("{}={}", name, counters.*member));
  }
  return fmt::format("Counters({})", fmt::join(parts, ", "));
}

void add_counters(py::module_& core) {
  py::class_<Counters> counters(core, "Counters",
                                "The work and the events of a traced kernel, whatever a backend "
                                "optimises away. A driver makes one from keywords.");
  counters.def(py::init([](const py::kwargs& counts) { return from_dict(counts); }))
      .def_property_readonly(
          "cycles", &Counters::cycles,
          "The cost that orders autotune candidates. It is no claim about any hardware.")
      .def("as_dict", to_dict, "Each counter by its name.")
      .def("__eq__", &Counters::operator==, py::is_operator())
      .def("__repr__", represent)
      .def(py::pickle(&to_dict, &from_dict));
  for (const auto& [name, member] : sf::counter_fields) counters.def_readonly(name, member);
  counters.attr("__module__") = "sfjit";
}

std::optional<sf::Config> config_of(const LaunchResult& result) {
  return result.config ? std::optional(*result.config) : std::nullopt;
}

using Sizes = std::array<std::int64_t, 3>;

py::tuple pickled(const LaunchResult& result) {
  const auto [trace, compile, launch] = result.time;
  return py::make_tuple(to_tuple(result.grid), to_python(result.block), config_of(result),
                        static_cast<int>(result.cache),
                        Sizes{trace.count(), compile.count(), launch.count()}, result.threads,
                        result.counters, result.exact);
}

LaunchResult unpickled(const py::tuple& state) {
  using std::chrono::nanoseconds;
  const auto [grid, block, config, cache, times, threads, counters, exact] =
      state.cast<std::tuple<Sizes, std::optional<Sizes>, std::optional<sf::Config>, int, Sizes, int,
                            Counters, bool>>();
  return {{std::make_from_tuple<sf::Dim3>(grid),
           block ? std::optional(std::make_from_tuple<sf::Dim3>(*block)) : std::nullopt,
           config ? std::make_shared<const sf::Config>(*config) : nullptr,
           static_cast<sf::CacheOutcome>(cache),
           {nanoseconds(times[0]), nanoseconds(times[1]), nanoseconds(times[2])},
           threads},
          counters,
          exact};
}

py::object status_of(const LaunchResult& result) {
  const auto [saturated, div0, invalid, exact] = result.status();
  return package("Status")(saturated, div0, invalid, exact);
}

py::object time_of(const LaunchResult& result) {
  const auto seconds = [](std::chrono::duration<double> time) { return time.count(); };
  return package("Timing")(seconds(result.time.trace), seconds(result.time.compile),
                           seconds(result.time.launch));
}

std::optional<std::string> cache_of(const LaunchResult& result) {
  if (result.cache == sf::CacheOutcome::none) return std::nullopt;
  return to_string(result.cache);
}

void add_launch_result(py::module_& core) {
  py::class_<LaunchResult>(core, "LaunchResult", "What a launch counted, and how it ran.")
      .def_readonly("counters", &LaunchResult::counters)
      .def_property_readonly("status", status_of)
      .def_property_readonly("grid", [](const LaunchResult& self) { return to_tuple(self.grid); })
      .def_property_readonly("block",
                             [](const LaunchResult& self) { return to_python(self.block); })
      .def_property_readonly("config", config_of, "The autotuner's choice, or None.")
      .def_property_readonly("cache", cache_of,
                             "'miss', 'disk' or 'memory'; None if it needed no machine code.")
      .def_property_readonly("time", time_of)
      .def_readonly("threads", &LaunchResult::threads)
      .def("__repr__",
           [](const LaunchResult& self) {
             return fmt::format("<launch: {}, {}>", files::format_status(self.status()),
                                files::format_cost(self));
           })
      .def(py::pickle(&pickled, &unpickled))
      .attr("__module__") = "sfjit";
}

}  // namespace

void add_results(py::module_& core) {
  add_counters(core);
  add_launch_result(core);
}

}  // namespace sfjit::python
