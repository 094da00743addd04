#include <nlohmann/json.hpp>

#include "files/array_files.hpp"
#include "test/support/harness.hpp"

namespace {

using Json = nlohmann::json;

struct Cli : test::Workspace {
  Cli() {
    write("k.sfk", R"(@sf.autotune(configs=[{"B": 1}, {"B": 4}], key=["n"])
@sf.jit
def add(x, a, n, B: sf.constexpr):
    i = sf.program_id(0) * B + sf.arange(0, B)
    with sf.predicate(i < n):
        x[i] += a
)");
  }

  Json report(const std::string& words, int expected_status) const {
    const auto [status, output] = run("sfjit run --json " + words + " 2> errors");
    BOOST_TEST(status == expected_status, output);
    return Json::parse(output);
  }

  std::string refusal(const std::string& words) const {
    return report(words, 2).at("error").at("message");
  }
};

constexpr const char* launch = "k.sfk --grid 'cdiv(n, B)' 'x=[0.25, -0.5, 0.75]' ";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tools_cli, Cli)

BOOST_AUTO_TEST_CASE(a_run_reports_and_saves) {
  Json json = report(launch + std::string("a=code:4096 n=3 --save x=x.csv --save x=x.npy"), 0);
  BOOST_TEST(read("x.csv") == "0.375\n-0.375\n0.875\n");
  CHECK_CODES(sfjit::files::decode_npy(read("x.npy"), ""), 12288, -12288, 28672);
  BOOST_TEST(json["time_ns"]["launch"].get<int>() > 0);
  BOOST_TEST(json["cache"] == "miss");
  for (const char* varying : {"time_ns", "cache"}) json.erase(varying);
  BOOST_TEST(
      json.dump() ==
      Json::parse(
          R"({"kernel": "add", "backend": "jit", "grid": [1, 1, 1], "block": null, "config": {"B": 4},
    "status": {"saturated": 0, "div0": 0, "invalid": 0, "exact": true}, "cycles": 3, "threads": 1, "fault": null, "error": null,
    "saved": [{"name": "x", "path": "x.csv"}, {"name": "x", "path": "x.npy"}],
    "counters": {"programs": 1, "lane_ops": 21, "macs": 0, "loads": 1, "stores": 1, "barriers": 0,
                 "saturated": 0, "underflow": 0, "div0": 0, "invalid": 0}})")
          .dump());
}

BOOST_AUTO_TEST_CASE(a_launch_that_failed_is_saved_but_replaces_no_file) {
  const Json raised = report(launch + std::string("a=0.5 n=3 --save x=x.csv"), 1);
  BOOST_TEST((raised["error"]["type"] == "SFOverflowError" && raised["status"]["saturated"] == 1));
  CHECK_CONTAINS(raised["error"]["message"].get<std::string>(), "--events");
  BOOST_TEST(read("x.csv") == "0.75\n0.0\n0.999969482421875\n");

  const Json faulted = report(launch + std::string("a=0.125 n=4 B=2 --save x=x.csv"), 1);
  BOOST_TEST(faulted["fault"].dump() ==
             R"({"kind":"load_out_of_bounds","line":6,"offset":3,"program":[1,0,0]})");
  BOOST_TEST(faulted["counters"].is_null());
  CHECK_CONTAINS(read("errors"), "x.csv is as it was, and x is saved in x.failed.csv");
  BOOST_TEST(report(launch + std::string("a=0.75 n=3 --save x=x.csv"), 1)["saved"][0]["path"] ==
             "x.failed2.csv");
  BOOST_TEST((read("x.csv").starts_with("0.75\n") && read("x.failed.csv").starts_with("0.25\n")));
}

BOOST_AUTO_TEST_CASE(repeats_start_from_the_same_data) {
  const Json json =
      report(launch + std::string("a=0.25 n=3 --repeat 3 --errors all=raise,over=warn --backend "
                                  "interp --save x=x.csv"),
             0);
  BOOST_TEST((json["status"]["saturated"] == 1 && json["cache"].is_null()));
  BOOST_TEST(read("x.csv").starts_with("0.5\n"));
  CHECK_CONTAINS(read("errors"), "warning: in 'add', 1 result saturated");
}

BOOST_AUTO_TEST_CASE(two_saves_to_one_file_are_refused) {
  run("ln -s x.npy link.npy && touch x.npy");
  for (const char* same : {"x.npy", "./x.npy", "link.npy"})
    CHECK_CONTAINS(refusal(launch + std::string("a=0.125 n=3 --save x=x.npy --save x=") + same),
                   "would write the same file");
}

BOOST_AUTO_TEST_CASE(an_error_at_the_sync_or_the_close_leaves_the_old_file) {
  write("x.csv", "0.5\n");
  for (const char* call : {"fsync", "fclose"}) {
    const auto [status, output] =
        run(fmt::format("ASAN_OPTIONS=verify_asan_link_order=0 SFJIT_TEST_FAILURE={} "
                        "LD_PRELOAD={}/lib/libsfjit_failing_writes.so sfjit run {} a=0.125 n=3 "
                        "--backend interp --save x=x.csv",
                        call, test::build_folder(), launch));
    BOOST_TEST((status == 2 && read("x.csv") == "0.5\n"));
    CHECK_CONTAINS(output, "cannot write x.csv: Disk quota exceeded");
  }
}

BOOST_AUTO_TEST_CASE(a_verdict_names_what_it_rests_on) {
  write("k.sfk",
        "@sf.jit\ndef f(x, same, w, out, g):\n out[0] = sf.narrow(sf.to_code(x[0] * same[0] * w[0] "
        "* g) * 11585, 14)\n");
  const std::string words = " k.sfk --grid 1 x=zeros:1 same=@x w=zeros:1 out=zeros:1 g=0.5 ";
  CHECK_CONTAINS(run("sfjit prove --range x=-1:1" + words).output,
                 "Proved, with w and g held fixed as given");
  BOOST_TEST(Json::parse(run("sfjit prove --json" + words).output)["fixed_buffers"] ==
             Json({"x", "same", "w"}));
  BOOST_TEST(Json::parse(run("sfjit accuracy --json" + words).output)["taken_as_exact"].dump() ==
             R"({"buffers":["x","same","w"],"int_coefficients":[{"file":"k.sfk","line":3}]})");
}

BOOST_AUTO_TEST_CASE(a_wrong_command_line_names_the_cause_and_touches_nothing) {
  const std::string good = launch + std::string("a=0.125 n=3 --save x=new.npy ");
  CHECK_CONTAINS(refusal("missing.sfk --grid 1"), "cannot read missing.sfk");
  CHECK_CONTAINS(refusal("k.sfk"), "--grid is required");
  CHECK_CONTAINS(refusal("k.sfk --grid 'cdiv(m, 2)' x=zeros:1 a=0.5 n=1"),
                 "--grid:1:6: 'm' is not defined");
  CHECK_CONTAINS(refusal(good + "y=zeros:many"), "y=zeros:many should be");
  CHECK_CONTAINS(refusal(good + "y=@z"), "y=@z names no buffer");
  CHECK_CONTAINS(refusal(good + "y=absent.npy"), "cannot read absent.npy");
  CHECK_CONTAINS(refusal(good + "--errors over=panic"), "the action 'panic'");
  CHECK_CONTAINS(refusal(good + "--kernel sub"), "has no kernel 'sub', only add");
  CHECK_CONTAINS(refusal(good + "--save n=n.npy"), "'n' is no buffer argument");
  CHECK_CONTAINS(refusal(good + "--save x=no/such/folder.npy"), "cannot write no/such/folder.npy");
  BOOST_TEST(report(good + "extra=1", 1)["error"]["type"] == "SFLaunchError");
  BOOST_TEST(run("ls -A").output == "errors\nk.sfk\n");
}

BOOST_AUTO_TEST_CASE(a_failed_save_leaves_the_old_file) {
  write("x.npy", "old");
  const auto [status, output] =
      run("ulimit -f 1; sfjit run k.sfk --grid 1 x=zeros:9000 a=0.5 n=1 --backend interp --save "
          "x=x.npy");
  BOOST_TEST(status == 2);
  CHECK_CONTAINS(output, "cannot write x.npy");
  BOOST_TEST(read("x.npy") == "old");
  BOOST_TEST(run("ls -A").output == "k.sfk\nx.npy\n");
}

BOOST_AUTO_TEST_CASE(the_other_commands_take_the_same_arguments) {
  const std::string words = launch + std::string("a=0.5 n=3");
  CHECK_CONTAINS(run("sfjit check " + words).output, "add: jit and interp agree");
  CHECK_CONTAINS(run("sfjit explain " + words).output, "store to x: contiguous");
  CHECK_CONTAINS(run("sfjit run --events " + words).output,
                 "line 6: 1 saturated, first in program (0, 0, 0), lane 2: add(0.75000, 0.50000) "
                 "gave 0.99997");
  BOOST_TEST(run("sfjit emit --form header > sf16_builtins.h && sfjit emit --form portable-c " +
                 words + " > k.c && cc -O2 -std=c99 -c k.c")
                 .status == 0);
  CHECK_CONTAINS(run("sfjit emit --form ir " + words +
                     " > k.sfir && sfjit run k.sfir --grid 1 x=zeros:2 a=0.5 n=1")
                     .output,
                 "x (2) = [0.5, 0.0]");
  CHECK_CONTAINS(run("SFJIT_CPU=pentium9 sfjit run " + words).output,
                 "SFJIT_CPU=pentium9 names no processor");
}

BOOST_AUTO_TEST_CASE(the_repl_runs_files_and_pipes_without_prompts) {
  write("script.sfk", "print(1)\noops\nprint(2)\n");
  const std::string error = "SFCompileError: {}:2:1: 'oops' is not defined\n    oops\n    ^\n";
  const auto from_file = run("sfjit-repl script.sfk"), from_pipe = run("sfjit-repl < script.sfk");
  BOOST_TEST((from_file.status == 1 && from_pipe.status == 1));
  BOOST_TEST(from_file.output == "1\n" + fmt::format(fmt::runtime(error), "script.sfk"));
  BOOST_TEST(from_pipe.output == "1\n" + fmt::format(fmt::runtime(error), "<stdin>") + "2\n");
  BOOST_TEST(run("printf 'def f():\\n  a = 3\\n\\n  return a\\nprint(sf.alloc(f()))' | sfjit-repl "
                 "2> errors")
                 .output == "[0.0, 0.0, 0.0]\n");
}

BOOST_AUTO_TEST_CASE(the_repls_input_may_end_inside_a_block) {
  BOOST_TEST(run("printf 'for k in range(2):\\n  print(k)' | sfjit-repl").output == "0\n1\n");
  const auto [status, output] = run("printf 'x = [1,\\n2' | sfjit-repl");
  BOOST_TEST(status == 1);
  CHECK_CONTAINS(output, "'[' is never closed");
  CHECK_CONTAINS(run("printf 'def f():' | sfjit-repl").output, "expected an indented block");
}

BOOST_AUTO_TEST_CASE(output_that_cannot_be_written_is_an_error) {
  const std::string words = launch + std::string("a=0.125 n=3");
  for (const std::string& command :
       std::vector<std::string>{"sfjit run " + words, "sfjit run --json " + words,
                                "sfjit emit --form header", "sfjit cache info", "sfjit --help",
                                "echo 'print(1)' | sfjit-repl", "sfjit-fuzz --count 1 --jobs 1"}) {
    const auto [status, output] = run(command + " > /dev/full");
    BOOST_TEST(status == 2, command);
    CHECK_CONTAINS(output, "cannot write standard output");
  }
}

BOOST_AUTO_TEST_CASE(the_hosts_own_processor_may_be_named) {
  BOOST_TEST(run("SFJIT_CPU=native sfjit run " + (launch + std::string("a=0.125 n=3"))).status ==
             0);
}

BOOST_AUTO_TEST_CASE(int_buffers_and_constexprs_of_each_kind) {
  write("ints.sfk", R"(@sf.jit
def f(x, out, GAIN: sf.constexpr, NAME: sf.constexpr):
    out[0], out[1] = x[0] * round(GAIN * 1000), len(NAME)
)");
  const std::string start = "ints.sfk --grid 1 out=int32:zeros:2 GAIN=2.5 --save out=out.csv ";
  CHECK_CONTAINS(refusal(start + "NAME=a 'x=int16:[32768]'"), "no int16");
  BOOST_TEST(!std::filesystem::exists(folder.path() / "out.csv"));
  report(start + "NAME=gelu 'x=int16:[-32768]'", 0);
  BOOST_TEST(read("out.csv") == "-81920000\n4\n");
  const Json clamped = report(start + R"('NAME="12"' x=int64:out.csv)", 1);
  BOOST_TEST(clamped["status"]["saturated"] == 1);
  BOOST_TEST(read("out.failed.csv") == "-2147483648\n2\n");
}

BOOST_AUTO_TEST_CASE(accuracy_takes_the_arguments_of_run_and_changes_nothing) {
  const auto [status, output] = run(fmt::format(
      "sfjit accuracy --json {} a=0.5 n=3 --save x=x.npy --repeat 2 && ! ls x.npy 2> errors",
      launch));
  BOOST_TEST(status == 0);
  const Json json = Json::parse(output);
  const Json& line = json["worst_line"];
  BOOST_TEST(json["buffers"]["x"]["max_error"] == 8193);
  BOOST_TEST(json["buffers"]["x"]["snr_db"].get<double>() == 15.3137,
             boost::test_tools::tolerance(1e-4));
  BOOST_TEST((line == json["lines"].back() && line["line"] == 6 && line["wraps"] == 0));
  BOOST_TEST((line["low"] == 0 && line["high"] == 1.25 && line["saturated"] == 1));
  BOOST_TEST(run(fmt::format("sfjit accuracy {} a=0.5 n=4 B=4", launch)).status == 1);
}

BOOST_AUTO_TEST_CASE(only_a_proof_exits_with_0) {
  const auto prove = [&](const char* words, int expected_status) {
    const auto [status, output] =
        run(fmt::format("sfjit prove --json {} a=0.5 n=3 {}", launch, words));
    BOOST_TEST(status == expected_status, output);
    const Json json = Json::parse(output);
    BOOST_TEST(json["proved"] == (expected_status == 0));
    return json;
  };
  BOOST_TEST(prove("--range x=-1:0.25 --save x=x.csv", 0)["lines"].back()["high"] == 0.75);
  BOOST_TEST(run("ls x.csv").status != 0);
  const Json found = prove("--range x=-0.75:0.25 --range a=-0.5:0.5 --save x=x.csv", 1);
  BOOST_TEST(found["counterexample"].dump() ==
             R"({"hazard":"saturated","line":6,"saved":{"x":"x.csv"},"scalars":{"a":-0.5}})");
  BOOST_TEST(read("x.csv") == "0.25\n-0.5\n-0.75\n");
  CHECK_CONTAINS(
      run(fmt::format("sfjit prove {} a=0.5 n=3 --range a=-1:1 --save x=y.csv", launch)).output,
      "Did not write y.csv: x has no range");
  for (const char* range : {"x", "x=0.5", "x=low:1", "x=1:0", "x=0:2", "x=0:1 --range x=0:1"})
    CHECK_CONTAINS(prove(fmt::format("--range {}", range).c_str(), 2)["error"]["message"], "'x");
}

BOOST_AUTO_TEST_CASE(compile_writes_both_files_or_nothing) {
  const std::string compile = "sfjit compile k.sfk x=zeros:1 a=0.5 n=1 -o out/lib ";
  for (const auto& [options, message] :
       {std::pair("--target arm --name f", "there is no target 'arm'"),
        {"--target aarch64 --name f-1", "the name 'f-1' is no C identifier"},
        {"--target aarch64 --name ''", "--name: it is empty"},
        {"--name f", "--target is required"},
        {"--target aarch64 --name f --depfile no/f.d", "cannot write no/f.d"}}) {
    const auto [status, output] = run(compile + options);
    BOOST_TEST(status == 2);
    CHECK_CONTAINS(output, message);
  }
  BOOST_TEST(run(compile + "--target aarch64 --name f --block 4").status == 1);
  BOOST_TEST(run("ls out").status != 0);

  BOOST_TEST(run(compile + "--target aarch64 --name f >printed && ls -A out/lib").output ==
             "f.h\nlibf.a\n");
  CHECK_CONTAINS(read("out/lib/f.h"), "#define f_B 1\n");
  const std::string first = read("out/lib/libf.a");
  BOOST_TEST(run("SFJIT_CACHE=off " + compile + "--target aarch64 --name f").status == 0);
  BOOST_TEST((read("out/lib/libf.a") == first));
}

BOOST_AUTO_TEST_CASE(portable_kernels_with_names_link_together) {
  // It is long enough to be split into functions, and has a table.
  write("long.sfk",
        "T = sf.table([0.5])\n@sf.jit\ndef f(x):\n    for i in range(60): x[i] += T[0]\n");
  write("main.c", R"(#include "sf16_builtins.h"
int one(sf_context*), v2(sf_context*);
extern const int64_t one_scratch_bytes;
extern const int32_t v2_fault_sites[];
int main(void) {
  static int64_t scratch[999];
  int16_t x[60] = {-20000};
  const sf_argument argument = {x, 60};
  const int cancelled = 0;
  sf_context cx = {&argument, (char*)scratch, &cancelled, {0, 0, 0}, 1};
  return one_scratch_bytes > 999 * 8 || one(&cx) || v2(&cx) || x[0] != 12768 || v2_fault_sites[2] != 4;
})");
  const auto [status, output] =
      run("sfjit emit --form header > sf16_builtins.h && for name in one v2; do "
          "sfjit emit long.sfk x=zeros:1 --form portable-c --name $name > $name.c; done && "
          "cc -std=c99 -pedantic -Wall -Werror main.c one.c v2.c && $SFJIT_EMULATOR ./a.out");
  BOOST_TEST(status == 0, output);
  CHECK_CONTAINS(read("one.c"), "sfjit_one_part1");
  CHECK_CONTAINS(run("sfjit emit long.sfk x=zeros:1 --form c --name f").output,
                 "--name needs --form portable-c");
}

BOOST_AUTO_TEST_SUITE_END()
