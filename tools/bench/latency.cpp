#include <fmt/core.h>

#include <stdexcept>

#include "files/text.hpp"
#include "tools/bench/suites.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/common/cc_driver.hpp"

namespace sfjit::bench {
namespace {

sf::Timing start_in_new_process(const std::string& workload, const std::filesystem::path& cache) {
  const tools::Finished child = tools::shell(fmt::format(
      "SFJIT_CACHE=on SFJIT_CACHE_DIR={} {} --compile-time {}", tools::shell_word(cache.string()),
      tools::shell_word(std::filesystem::read_symlink("/proc/self/exe").string()), workload));
  const std::string_view both = trim(child.output);
  const auto trace = parse_integer(both.substr(0, both.find(' '))),
             compile = parse_integer(both.substr(both.find(' ') + 1));
  if (!trace || !compile)
    throw std::runtime_error(fmt::format("timing the compile of {} failed", workload));
  return {std::chrono::nanoseconds(*trace), std::chrono::nanoseconds(*compile), {}};
}

Contestant cc_on(const std::string& workload) {
  return [source = Bench(workload_named(workload)).trace().emit(sf::Form::portable_c)] {
    return tools::CcDriver().compile(source);
  };
}

/// A filter with about this many ops. Each call gives a kernel that nothing has compiled.
sf::Kernel unrolled(int ops, std::int64_t lanes) {
  static int salt = 0;
  return sf::jit("unrolled", {},
                 [ops, lanes, shift = ++salt](const sf::Pointer& x, const sf::Pointer& out) {
                   const sf::Value i = sf::arange(0, lanes);
                   sf::Value sum = sf::zeros({lanes});
                   for (int tap = 0; tap < ops / 3; ++tap)
                     sum = sf::fma(x[i + tap], sf::fraction(tap + shift, 32768), sum);
                   out[i] = sum;
                 });
}

}  // namespace

void report_compile_time(const std::string& workload) {
  const sf::Timing time = Bench(workload_named(workload)).launch().time;
  fmt::print("{} {}\n", time.trace.count(), time.compile.count());
}

Table table_latency(const Settings& settings) {
  const auto cold = [](const char* workload) {
    return [workload] {
      const sf::Timing time = start_in_new_process(workload, tools::TemporaryFolder().path());
      return time.trace + time.compile;
    };
  };
  const std::vector<double> best = race({cold("tabulated"), cold("axpy")}, settings.rounds);
  return {"tabulate",
          "Tracing and compiling in a new process, with 65,535 calls of the function",
          {"cold_ms", "over_axpy"},
          {{"tabulated", {best[0] / 1e3, best[0] / best[1]}}}};
}

Table compile_latency(const Settings& settings) {
  Table table{"compile",
              "From IR to callable code in a new process, against cc -O2 on the portable C",
              {"cc_ms", "cold_ms", "disk_ms", "cold_gain", "disk_gain"}};
  double cold_logs = 0, disk_logs = 0;
  for (const Workload& workload : workloads()) {
    if (!settings.wants(workload.name) || workload.name.find(':') != std::string::npos) continue;
    std::optional<tools::TemporaryFolder> cache;
    const auto cold = [&] {
      return start_in_new_process(workload.name, cache.emplace().path()).compile;
    };
    const auto disk = [&] { return start_in_new_process(workload.name, cache->path()).compile; };
    const std::vector<double> best =
        race({cc_on(workload.name), cold, disk}, (settings.rounds + 1) / 2);
    table.rows.push_back(
        {workload.name,
         {best[0] / 1e3, best[1] / 1e3, best[2] / 1e3, best[0] / best[1], best[0] / best[2]}});
    cold_logs += std::log(best[0] / best[1]);
    disk_logs += std::log(best[0] / best[2]);
  }
  if (const auto count = static_cast<double>(table.rows.size()); count > 1) {
    table.rows.push_back(
        {"geometric mean", {{}, {}, {}, std::exp(cold_logs / count), std::exp(disk_logs / count)}});
  }
  return table;
}

Table warm_launch(const Settings& settings) {
  constexpr int launches = 10'000;
  Table table{"warm",
              "A warm launch of one program through the C++ API, against cc -O2 on axpy",
              {"launch_ns", "cc_over_launch"}};
  Workload workload = workload_named("axpy");
  workload.how.grid = 1;
  const Bench bench(workload);
  const auto many = [&] {
    return timed([&] {
             for (int launch = 0; launch < launches; ++launch) bench.launch(sf::Backend::jit, 0);
           }) /
           launches;
  };
  const std::vector<double> best = race({many, cc_on("axpy")}, settings.rounds);
  table.rows.push_back({"axpy, 1024 values", {best[0] * 1e3, best[1] / best[0]}});
  return table;
}

Table kernel_growth(const Settings& settings) {
  Table table{"kernel_growth", "Ten times the kernel", {"small", "large", "growth"}};
  const sf::Buffer x = sf::Device().alloc({1 << 16}), out = x.copy();
  const auto compiling = [&](int ops) {
    return [&, ops] { return unrolled(ops, 1024).launch({}, x, out).time.compile; };
  };
  const std::vector<double> best =
      race({compiling(500), compiling(5000)}, (settings.rounds + 1) / 2);
  table.rows.push_back(
      {"compile ms, 500 and 5000 ops", {best[0] / 1e3, best[1] / 1e3, best[1] / best[0]}});
  const auto c_bytes = [&](std::int64_t lanes) {
    return static_cast<double>(unrolled(30, lanes).trace({}, x, out).emit(sf::Form::c).size());
  };
  const double small = c_bytes(1024), large = c_bytes(10240);
  table.rows.push_back({"bytes of C, 1024 and 10240 lanes", {small, large, large / small}});
  return table;
}

}  // namespace sfjit::bench
