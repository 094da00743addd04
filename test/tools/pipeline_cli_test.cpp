#include <nlohmann/json.hpp>

#include "test/support/harness.hpp"

namespace {

using Json = nlohmann::json;

/// It has sums.sfp, which gives the running sums of blocks of two, and the last of each.
struct PipelineCli : test::Workspace {
  PipelineCli() {
    write("record.sfk", R"(@sf.jit
def sums(x, past, out):
    for t in range(2):
        past[0] = past[0] * 0.5 + x[t]
        out[t] = past[0]

def chain(x):
    out = sf.alloc(2)
    with sf.label("leak"):
        sums[1](x, sf.state(1), out)
    return {"all": out, "last": out[1:]}

sf.record(chain, sf.alloc(2)).save("sums.sfp")
)");
    BOOST_TEST(run("sfjit-repl record.sfk").output == "");
  }

  std::string says(const std::string& words, int expected_status = 0) const {
    const auto [status, output] = run("sfjit " + words);
    BOOST_TEST(status == expected_status, output);
    return output;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tools_pipeline_cli, PipelineCli)

BOOST_AUTO_TEST_CASE(run_streams_a_longer_file) {
  write("x.csv", "0.5\n0\n0\n0.25\n0\n");
  const Json report =
      Json::parse(says("run sums.sfp x=x.csv --save all=all.csv --save last=last.csv --json"));
  BOOST_TEST(report["calls"] == 3);
  BOOST_TEST(report["counters"]["programs"] == 3);
  BOOST_TEST(read("all.csv") == "0.5\n0.25\n0.125\n0.3125\n0.15625\n");
  BOOST_TEST(read("last.csv") == "0.25\n0.3125\n0.078125\n");
}

BOOST_AUTO_TEST_CASE(a_failure_names_its_call_and_keeps_the_calls_before) {
  const std::string text =
      says("run sums.sfp 'x=[0.5, 0.5, 0.75, 0]' --events --save all=all.csv", 1);
  CHECK_CONTAINS(text, "in step 1 of 'chain' (leak: sums), 1 result saturated");
  CHECK_CONTAINS(text, "That was in call 2 of 2.");
  CHECK_CONTAINS(text, "past[0] = past[0] * 0.5 + x[t]");
  BOOST_TEST(read("all.csv") == "0.5\n0.75\n");
}

BOOST_AUTO_TEST_CASE(each_command_opens_one) {
  CHECK_CONTAINS(says("check sums.sfp x=random:2 --errors all=ignore"), "agree");
  CHECK_CONTAINS(says("explain sums.sfp"), "100.0% | leak: sums");
  CHECK_CONTAINS(says("accuracy sums.sfp 'x=[0.1, 0.2]'"), "The output last: SNR");
  CHECK_CONTAINS(says("emit sums.sfp --form ir --kernel leak"), "kernel sums(");
  CHECK_CONTAINS(says("prove sums.sfp --range x=-0.49:0.49"), "Proved: in any number of calls");
  says("compile sums.sfp --name sums --target native -o out");
  CHECK_CONTAINS(read("out/sums.h"), "#define sums_last_SIZE 1\n");
}

BOOST_AUTO_TEST_CASE(a_counterexample_saturates_when_it_is_streamed) {
  CHECK_CONTAINS(says("prove sums.sfp --range x=-0.51:0.51 --save x=worst.npy", 1),
                 "It is proved for x=-0.49");
  CHECK_CONTAINS(says("run sums.sfp x=worst.npy", 1), "saturated");
}

BOOST_AUTO_TEST_CASE(bad_input_is_refused_by_name) {
  write("cut.sfp", read("sums.sfp").substr(0, 100));
  CHECK_CONTAINS(says("run cut.sfp x=zeros:2", 2), "cut.sfp: the file is cut short");
  CHECK_CONTAINS(says("run sums.sfp", 2), "needs a buffer for its input 'x'");
  CHECK_CONTAINS(says("run sums.sfp y=zeros:2", 2), "has no input 'y', only x");
  CHECK_CONTAINS(says("run sums.sfp x=zeros:4x3", 2), "takes blocks of shape (2)");
  CHECK_CONTAINS(says("run sums.sfp x=zeros:2 --grid 2", 2), "have their own --grid");
  CHECK_CONTAINS(says("run sums.sfp x=zeros:2 --save x=x.csv", 2), "output");
  CHECK_CONTAINS(says("check sums.sfp x=zeros:4", 2), "only 'sfjit run' streams");
}

BOOST_AUTO_TEST_SUITE_END()
