// How the front end and the file readers take ten times their input.
#include <fmt/core.h>
#include <malloc.h>

#include <fstream>

#include "files/array_files.hpp"
#include "files/buffers.hpp"
#include "sfjit/kernel.hpp"
#include "tools/bench/suites.hpp"

namespace sfjit::bench {
namespace {

using Job = std::function<void()>;

struct Stage {
  const char* name;
  std::int64_t usual_size;
  Job (*prepare)(std::int64_t size);
};

Job reading_source(std::int64_t functions) {
  std::string text;
  for (std::int64_t at = 0; at < functions; ++at)
    text += fmt::format("def scale{0}(v):\n    return v * 0.5 + {0} / 32768\n", at);
  return [text] { sf::Module::from_source(text); };
}

Job evaluating(std::int64_t items) {
  return [items] {
    sf::Module::from_source(fmt::format("total = sum([k * k for k in range({})])", items));
  };
}

sf::Trace unrolled_trace(std::int64_t ops) {
  constexpr std::string_view source = R"(
@sf.jit
def unrolled(x, STEPS: sf.constexpr):
    i = sf.arange(0, 64)
    for step in range(STEPS):
        x[i] = x[i + step] * 0.5
)";
  const sf::Buffer x = sf::Device().alloc({64});
  return sf::Module::from_source(source).kernel().trace({}, x, ops / 4);
}

Job tracing(std::int64_t ops) {
  return [ops] { unrolled_trace(ops); };
}

Job emitting_c(std::int64_t ops) {
  return [trace = unrolled_trace(ops)] { trace.emit(sf::Form::c); };
}

Job reading_ir(std::int64_t ops) {
  return [text = unrolled_trace(ops).emit(sf::Form::ir)] { sf::Kernel::from_ir(text); };
}

Job reading_npy(std::int64_t values) {
  return [bytes = files::encode_npy(files::random_buffer({values}, 0))] {
    files::decode_npy(bytes, "x.npy");
  };
}

Job reading_text(std::int64_t values) {
  return [bytes = files::encode_table(files::random_buffer({values / 10, 10}, 0))] {
    files::decode_table(bytes, "x.csv");
  };
}

double resident_peak_mib() {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kib;
  return kib / 1024;
}

/// By how much the job raises the resident memory, where Linux lets the peak be reset.
std::optional<double> peak_mib(const Job& job) {
  malloc_trim(0);
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) return std::nullopt;
  const double before = resident_peak_mib();
  job();
  return resident_peak_mib() - before;
}

}  // namespace

Table input_growth(const Settings& settings) {
  constexpr std::array<Stage, 7> stages{{{"source, 5000 functions", 5000, reading_source},
                                         {"host list, 100000 items", 100'000, evaluating},
                                         {"trace, 5000 ops", 5000, tracing},
                                         {"vector C, 5000 ops", 5000, emitting_c},
                                         {"IR text, 5000 ops", 5000, reading_ir},
                                         {".npy, 1000000 values", 1'000'000, reading_npy},
                                         {".csv, 100000 values", 100'000, reading_text}}};
  Table table{"input_growth",
              "Ten times the input: time and peak memory at the size named, and at ten times that",
              {"ms", "tenfold_ms", "growth", "mib", "tenfold_mib"}};
  for (const Stage& stage : stages) {
    if (!settings.wants(stage.name)) continue;
    const Job small = stage.prepare(stage.usual_size), large = stage.prepare(10 * stage.usual_size);
    const std::vector<double> best = race(
        {[&] { return timed(small); }, [&] { return timed(large); }}, (settings.rounds + 1) / 2);
    table.rows.push_back(
        {stage.name,
         {best[0] / 1e3, best[1] / 1e3, best[1] / best[0], peak_mib(small), peak_mib(large)}});
  }
  return table;
}

}  // namespace sfjit::bench
