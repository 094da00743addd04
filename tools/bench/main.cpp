#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "files/whole_files.hpp"
#include "sfjit/policy.hpp"
#include "tools/bench/suites.hpp"
#include "tools/common/program.hpp"

namespace {

using namespace sfjit::bench;

int dispatch(int argc, char** argv) {
  const std::vector<std::pair<std::string, Table (*)(const Settings&)>> suites{
      {"throughput", throughput},     {"data", other_data},
      {"examples", worked_examples},  {"blas", against_blas},
      {"compile", compile_latency},   {"tabulate", table_latency},
      {"warm", warm_launch},          {"kernel_growth", kernel_growth},
      {"input_growth", input_growth}, {"reports", report_times},
      {"libraries", libraries}};
  Settings settings;
  std::vector<std::string> chosen;
  std::string chart, compile_only;
  bool json = false, lists_launches = false;

  CLI::App app("Times sfjit against hand-written C++, its interpreter and cc.", "sfjit-bench");
  app.add_option("SUITE", chosen, "Which to run (default: all)")
      ->type_name("")
      ->check(CLI::IsMember(suites));
  app.add_option("--only", settings.only, "Only the workloads with this in their name")
      ->type_name("TEXT");
  app.add_option("--rounds", settings.rounds, "Turns for each rival (default: 8)")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""));
  app.add_option("--chart", chart, "Draw the throughput suite as SVG")->type_name("FILE");
  app.add_flag("--json", json, "Print one JSON object");
  app.add_option("--compile-time", compile_only)->group("");
  app.add_flag("--launches", lists_launches)->group("");
  if (const auto status = sfjit::tools::parse_options(app, argc, argv)) return *status;

  const sf::PolicyScope quiet(sf::Policy::all(sf::Action::ignore));
  if (!compile_only.empty()) {
    report_compile_time(compile_only);
    return 0;
  }
  if (lists_launches) {
    list_launches();
    return 0;
  }
  if (!chart.empty()) sfjit::files::check_writable(chart);
  setenv("SFJIT_CACHE", "off", 1);
  std::vector<Table> tables;
  for (const auto& [name, measure] : suites) {
    const bool is_charted = name == "throughput" && !chart.empty();
    if (!chosen.empty() && std::ranges::count(chosen, name) == 0 && !is_charted) continue;
    tables.push_back(measure(settings));
    if (is_charted) sfjit::files::replace_file(chart, to_chart(tables.back()));
    if (!json && !tables.back().rows.empty()) fmt::print("{}\n", to_text(tables.back()));
    std::fflush(stdout);
  }
  if (json) fmt::print("{}", to_json(tables));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return sfjit::tools::run_program("sfjit-bench", 1, [&] { return dispatch(argc, argv); });
}
