// The measurements. Rivals take turns within one run, and each keeps its best time, so that a
// noisy machine slows them alike.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "tools/bench/table.hpp"

namespace sfjit::bench {

using Microseconds = std::chrono::duration<double, std::micro>;
/// Runs once, and gives the time that counts.
using Contestant = std::function<Microseconds()>;

/// Enough launches in a row to warm the caches.
inline constexpr int streak = 4;

/// Each contestant's best time in microseconds. Each runs several times in a row, so that its
/// data is as warm as in a loop of its own.
inline std::vector<double> race(const std::vector<Contestant>& contestants, int rounds,
                                int in_a_row = 1) {
  std::vector<double> best(contestants.size(), HUGE_VAL);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < contestants.size(); ++at) {
      for (int run = 0; run < in_a_row; ++run)
        best[at] = std::min(best[at], contestants[at]().count());
    }
  }
  return best;
}

template <class Body>
Microseconds timed(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::steady_clock::now() - start;
}

struct Settings {
  std::string only;  // a part of the names of the workloads to run
  int rounds = 8;

  bool wants(const std::string& workload) const { return workload.find(only) != std::string::npos; }
};

/// Throws if any two contestants differ in their results or events.
Table throughput(const Settings& settings);
Table other_data(const Settings& settings);
Table worked_examples(const Settings& settings);
Table against_blas(const Settings& settings);
Table libraries(const Settings& settings);

Table compile_latency(const Settings& settings);
Table table_latency(const Settings& settings);
Table warm_launch(const Settings& settings);
Table kernel_growth(const Settings& settings);
/// What the latency suites run in a new process: prints the workload's trace and compile times.
void report_compile_time(const std::string& workload);

Table input_growth(const Settings& settings);
Table report_times(const Settings& settings);

/// Prints what each workload's trace depends on, as a line of JSON, for the Python package's tests.
void list_launches();

}  // namespace sfjit::bench
