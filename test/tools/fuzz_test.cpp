#include <unistd.h>

#include <nlohmann/json.hpp>

#include "files/text.hpp"
#include "loops/walk.hpp"
#include "runtime/reports/compare.hpp"
#include "test/support/harness.hpp"
#include "tools/fuzz/campaign.hpp"
#include "tools/fuzz/generator.hpp"
#include "tools/fuzz/reducer.hpp"

using namespace sfjit;

BOOST_AUTO_TEST_SUITE(tools_fuzz)

BOOST_AUTO_TEST_CASE(a_short_run_finds_nothing) {
  for (const auto& [backend, count] :
       {std::pair(sf::Backend::jit, 250U), {sf::Backend::portable, 40U}}) {
    const fuzz::Results results =
        fuzz::Campaign{
            .seed = 1, .count = count, .backend = backend, .patience = std::chrono::minutes(2)}
            .run();
    for (const fuzz::Finding& finding : results.findings)
      BOOST_ERROR(to_reproducer(finding.reduced));
    BOOST_TEST(results.coverage.launches == 10 * count);
    BOOST_TEST((results.coverage.faulted() > 0 && results.coverage.parallel > 0));
  }
}

BOOST_AUTO_TEST_CASE(every_saved_reproducer_passes) {
  int replayed = 0;
  for (const auto& file : std::filesystem::directory_iterator("test/regressions")) {
    BOOST_TEST(
        run_trial(fuzz::from_reproducer(read_file(file.path(), 1 << 26), file.path())).finding ==
            "",
        file.path());
    ++replayed;
  }
  BOOST_TEST(replayed > 0);
}

BOOST_AUTO_TEST_CASE(a_crash_is_a_finding_and_the_run_goes_on) {
  fuzz::Campaign campaign{.seed = 3, .count = 12};
  campaign.tamper.after_pass = [](std::string_view, const loops::Function& function) {
    loops::for_each<loops::Count>(function.body, [](const loops::Count& count) {
      if (count.event == ir::underflow) __builtin_trap();
    });
  };
  const fuzz::Results results = campaign.run();
  BOOST_TEST(results.coverage.kernels == 12);
  BOOST_REQUIRE(!results.findings.empty());
  CHECK_CONTAINS(results.findings[0].reduced.finding, "the backend crashes");
  BOOST_TEST(fuzz::op_count(results.findings[0].reduced.kernel) <= 4);
}

BOOST_AUTO_TEST_CASE(a_slow_candidate_does_not_replace_a_mismatch) {
  fuzz::Case failing = fuzz::generate(3, 0);
  failing.finding = "a mismatch";
  const fuzz::Tamper stall{[](std::string_view, const loops::Function&) { pause(); }};
  BOOST_TEST(reduce(failing, stall, std::chrono::milliseconds(10)).finding == "a mismatch");
}

BOOST_AUTO_TEST_CASE(shards_add_up_to_the_whole_run) {
  const test::Workspace workspace;
  const auto report = [&](const char* words) {
    return nlohmann::json::parse(
        workspace.run(fmt::format("sfjit-fuzz --seed 9 --count 9 --json {}", words)).output);
  };
  const auto whole = report("--jobs 2"), first = report("--shard 0/2"),
             second = report("--shard 1/2");
  for (const char* field : {"kernels", "launches", "faults", "mismatches"}) {
    BOOST_TEST(first[field].get<int>() + second[field].get<int>() == whole[field].get<int>());
  }
  workspace.write("case.json", to_reproducer(fuzz::generate(9, 0)));
  BOOST_TEST(workspace.run("sfjit-fuzz --replay case.json").output == "case.json: no mismatch\n");
  BOOST_TEST(workspace.run("sfjit-fuzz --shard 3/2").status == 2);
  BOOST_TEST(workspace.run("SFJIT_CPU=pentium9 sfjit-fuzz").status == 2);
  CHECK_FAILS(
      fuzz::from_reproducer(R"({"format": "sfjit-fuzz reproducer", "version": 3})", "new.json"),
      "new.json: this is version 3");
}

BOOST_AUTO_TEST_CASE(a_difference_names_its_element_or_counter) {
  const ir::Kernel kernel{"f", {{"x"}}, {}, {}, {}};
  test::Codes right{1, 2, 3}, wrong{1, 5, 7};
  const std::array<ir::RawArgument, 1> expected{{{right.data(), 3}}}, got{{{wrong.data(), 3}}};
  const sf::Counters plain, eventful{.underflow = 4};
  BOOST_TEST(
      runtime::first_difference(kernel, {plain, {}, expected}, {plain, {}, got}, "jit").value() ==
      "the code of x[1] is 5 on jit, and 2 on interp");
  BOOST_TEST(
      runtime::first_difference(kernel, {plain, {}, got}, {eventful, {}, got}, "jit").value() ==
      "the counter 'underflow' is 4 on jit, and 0 on interp");
}

BOOST_AUTO_TEST_SUITE_END()
