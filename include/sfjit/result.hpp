// What a launch reports: counters, status, timing and faults.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sf {

/// The size of a grid or a block, or the index of a program.
struct Dim3 {
  std::int64_t x, y, z;

  constexpr Dim3(std::int64_t x = 1, std::int64_t y = 1, std::int64_t z = 1) : x(x), y(y), z(z) {}
  bool operator==(const Dim3&) const = default;
};

/// What autotuning ranks configs by.
enum class TuneBy { cycles, time };

/// Integer arguments by name: one candidate of an autotuned kernel, or what a grid may depend on.
struct Config : std::map<std::string, std::int64_t, std::less<>> {
  using map::map;
  Config(map integers) : map(std::move(integers)) {}

  /// The names whose 0 or 1 stands for a bool.
  std::set<std::string, std::less<>> bools;
};

/// What a traced kernel takes.
struct Signature {
  struct Parameter {
    enum class Kind { buffer, integer, sf16 };

    std::string name;
    Kind kind = Kind::buffer;
    bool is_loaded = false, is_stored = false;  ///< Whether any op does that to the buffer.
  };

  std::string name;
  std::vector<Parameter> parameters;  ///< In order, without the constexprs.
  std::optional<Dim3> block;          ///< For a thread kernel.
  /// For each buffer that it stores to, those whose elements have a part in what is stored.
  std::map<std::string, std::vector<std::string>> sources{};
};

/// The work of the traced kernel, whatever a backend optimises away.
struct Counters {
  std::uint64_t programs = 0;
  std::uint64_t lane_ops = 0;
  std::uint64_t macs = 0;
  std::uint64_t loads = 0;
  std::uint64_t stores = 0;
  std::uint64_t barriers = 0;
  std::uint64_t saturated = 0;
  std::uint64_t underflow = 0;
  std::uint64_t div0 = 0;
  std::uint64_t invalid = 0;

  /// The cost that orders autotune candidates. It is no claim about any hardware.
  std::uint64_t cycles() const;
  bool operator==(const Counters&) const = default;
};

struct CounterField {
  const char* name;
  std::uint64_t Counters::* member;
};

/// Each counter by its name. The events come last.
inline constexpr auto counter_fields = std::to_array<CounterField>({
    {"programs", &Counters::programs},
    {"lane_ops", &Counters::lane_ops},
    {"macs", &Counters::macs},
    {"loads", &Counters::loads},
    {"stores", &Counters::stores},
    {"barriers", &Counters::barriers},
    {"saturated", &Counters::saturated},
    {"underflow", &Counters::underflow},
    {"div0", &Counters::div0},
    {"invalid", &Counters::invalid},
});

/// What can happen to a result.
enum class Event { saturated, underflow, div0, invalid };

inline constexpr std::array all_events{Event::saturated, Event::underflow, Event::div0,
                                       Event::invalid};

constexpr const CounterField& counter_of(Event event) {
  return counter_fields[counter_fields.size() - all_events.size() +
                        static_cast<std::size_t>(event)];
}

struct Status {
  std::uint64_t saturated = 0;
  std::uint64_t div0 = 0;
  std::uint64_t invalid = 0;
  bool exact = true;  ///< Whether the counts are exact, as they always are on the simulator.
};

enum class FaultKind {
  load_out_of_bounds,
  store_out_of_bounds,
  shared_load_out_of_bounds,
  shared_store_out_of_bounds,
  integer_division_by_zero,
  table_load_out_of_bounds,
};

struct Fault {
  FaultKind kind = FaultKind::load_out_of_bounds;
  Dim3 program{0, 0, 0};
  int line = 0;
  std::optional<std::int64_t> offset;  ///< The first offending one; none for a division.

  bool operator==(const Fault&) const = default;
};

enum class Backend { jit, portable, interp };

/// Where the launch's machine code came from; `none` if it needed none.
enum class CacheOutcome { none, miss, disk, memory };

struct Timing {
  std::chrono::nanoseconds trace{};
  std::chrono::nanoseconds compile{};  ///< From traced IR to callable code, cached or not.
  std::chrono::nanoseconds launch{};
};

/// How a launch ran. A launch that faulted has this much, and no counters.
struct LaunchInfo {
  Dim3 grid;
  std::optional<Dim3> block;
  std::shared_ptr<const Config> config;  ///< The autotuner's choice, or null.
  CacheOutcome cache = CacheOutcome::none;
  Timing time;
  int threads = 1;
  std::shared_ptr<const Signature> signature{};  ///< Of the trace that it runs.
};

struct LaunchResult : LaunchInfo {
  Counters counters;
  bool exact = true;

  Status status() const { return {counters.saturated, counters.div0, counters.invalid, exact}; }
};

constexpr const char* to_string(Event event) { return counter_of(event).name; }
const char* to_string(FaultKind kind);
const char* to_string(Backend backend);
const char* to_string(CacheOutcome outcome);

}  // namespace sf
