#include <CLI/CLI.hpp>

#include "jit/jit.hpp"
#include "runtime/launch/cores.hpp"
#include "tools/common/emulated_library.hpp"
#include "tools/common/program.hpp"
#include "tools/fuzz/commands.hpp"

namespace {

int dispatch(int argc, char** argv) {
  constexpr std::uint64_t usual_count = 1000;
  sfjit::fuzz::Options options;
  sfjit::fuzz::Campaign& campaign = options.campaign;
  campaign.jobs = sfjit::runtime::core_count();
  std::string backend = "jit";
  std::optional<int> patience;
  bool only_proofs = false;

  CLI::App app(
      "Holds the JIT and proofs to the interpreter, on random kernels, and reduces any that fail.",
      "sfjit-fuzz");
  const auto positive = CLI::Range(1, INT32_MAX).description("");
  app.add_option("--seed", campaign.seed, "The same seed gives the same kernels (default: 0)")
      ->type_name("S");
  const auto* count =
      app.add_option("--count", campaign.count, "Kernels, over all the shards (default: 1000)")
          ->type_name("N")
          ->check(positive);
  app.add_option("--time", options.time, "Stop after this long, as in 90s, 10m or 2h")
      ->type_name("T");
  app.add_option("--jobs", campaign.jobs, "Worker processes (default: one for each core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--shard", options.shard, "Run only the kernels whose index is I modulo N")
      ->type_name("I/N");
  auto* const backend_option =
      app.add_option("--backend", backend, "What is held to the interpreter (default: jit)")
          ->type_name("")
          ->check(CLI::IsMember({"jit", "portable"}));
  auto* const proofs =
      app.add_flag("--proofs", only_proofs, "Compile nothing, and check a proof of every launch")
          ->excludes(backend_option);
  using sfjit::fuzz::Subject;
  auto* const pipelines =
      app.add_flag_callback(
             "--pipelines", [&] { campaign.subject = Subject::pipelines; },
             "Try pipelines: called, from their files, and as libraries that cc links")
          ->excludes(backend_option, proofs);
  auto* const feedback = app.add_flag_callback(
                                "--feedback", [&] { campaign.subject = Subject::feedback; },
                                "Hold proofs of recursive filters to their worst-case inputs")
                             ->excludes(backend_option, proofs, pipelines);
  app.add_option_function<std::string>(
         "--target",
         [&](const std::string& core) {
           sfjit::tools::EmulatedLibrary::check_tools();
           campaign.core = *std::ranges::find(sfjit::tools::emulated_cores, core);
         },
         "Run libraries for this core as firmware, under qemu")
      ->type_name("")
      ->check(CLI::IsMember(std::vector<std::string>(sfjit::tools::emulated_cores.begin(),
                                                     sfjit::tools::emulated_cores.end())))
      ->excludes(backend_option, proofs, feedback);
  app.add_option("--timeout", patience,
                 "Seconds after which a kernel counts as a hang (default: 30; 300 with --proofs)")
      ->type_name("S")
      ->check(positive);
  app.add_option("--out", options.folder, "Where reproducers go (default: here)")->type_name("DIR");
  app.add_option("--replay", options.replays, "Run reproducers instead")
      ->type_name("FILE")
      ->excludes(pipelines, feedback);
  app.add_flag("--json", options.json, "Print one JSON object");
  app.footer(
      "SFJIT_CPU=x86-64, x86-64-v2 or x86-64-v3 tests a lower target than the host's.\n"
      "The exit status is 0 with no finding, 1 with one, and 2 for a wrong command line or file.");
  if (const auto status = sfjit::tools::parse_options(app, argc, argv)) return *status;
  if (!*count && options.time.empty()) campaign.count = usual_count;
  if (backend == "portable") campaign.backend = sf::Backend::portable;
  if (only_proofs) campaign.backend = sf::Backend::interp;
  // With a proof of each of its ten launches, a kernel takes ten times as long.
  campaign.patience =
      patience ? std::chrono::seconds(*patience) : campaign.patience * (only_proofs ? 10 : 1);
  sfjit::jit::target();  // a wrong SFJIT_CPU is one error, and not a finding in every kernel
  return options.replays.empty() ? fuzz(options) : replay(options);
}

}  // namespace

int main(int argc, char** argv) {
  return sfjit::tools::run_program("sfjit-fuzz", 2, [&] { return dispatch(argc, argv); });
}
