// The disk cache, as separate processes meet it.
#include <unistd.h>

#include <set>

#include "jit/compile_job.hpp"
#include "jit/jit.hpp"
#include "test/support/harness.hpp"

namespace {

namespace fs = std::filesystem;

struct Cache : test::Workspace {
  Cache() { write("k.sfk", "@sf.jit\ndef f(x, K: sf.constexpr): x[0] = sf.from_code(K)\n"); }

  static std::string command(int constant = 16384) {
    return fmt::format("sfjit run k.sfk --grid 1 x=zeros:1 K={}", constant);
  }

  /// "miss" or "disk", then a '!' for each warning. The result must be right in any case.
  std::string launch(const std::string& prefix = "") const {
    const auto [status, output] = run(prefix + " " + command());
    BOOST_TEST(status == 0);
    CHECK_CONTAINS(output, "x (1) = [0.5]");
    std::string outcome = output.substr(output.find("(cache: ") + 8, 4);
    for (std::size_t at = 0; (at = output.find("warning", at)) != std::string::npos; ++at)
      outcome += '!';
    return outcome;
  }

  std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& file : fs::directory_iterator(folder / "cache"))
      names.insert("cache/" + file.path().filename().string());
    return names;
  }

  /// Root ignores permissions, unless it gives that power up.
  static std::string unprivileged() {
    return geteuid() == 0 ? "setpriv --bounding-set=-dac_override --inh-caps=-dac_override" : "";
  }

  static std::string failing(const char* how) {
    return fmt::format(
        "SFJIT_TEST_FAILURE={} ASAN_OPTIONS=verify_asan_link_order=0 "
        "LD_PRELOAD={}/lib/libsfjit_failing_writes.so",
        how, test::build_folder());
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(jit_cache, Cache)

BOOST_AUTO_TEST_CASE(sixteen_processes_share_an_empty_folder) {
  const auto [status, output] =
      run("for k in $(seq 16); do " + command() + " & done | grep -c -e warning -e '\\[0.5\\]'");
  BOOST_TEST(output == "16\n");
  BOOST_TEST(files().size() == 1);
  BOOST_TEST(launch() == "disk");
}

BOOST_AUTO_TEST_CASE(a_writer_that_is_killed_halfway_does_no_harm) {
  BOOST_TEST(run(failing("kill") + " " + command()).status == 137);
  BOOST_TEST(files().begin()->ends_with(".tmp"));
  BOOST_TEST(launch() == "miss");
  BOOST_TEST(launch() == "disk");
  BOOST_TEST(files().size() == 1);
}

BOOST_AUTO_TEST_CASE(a_damaged_entry_is_replaced) {
  launch();
  const std::string name = *files().begin(), good = read(name);
  std::vector<std::string> damaged{"", good.substr(0, 20), good.substr(0, good.size() - 1),
                                   good + "x"};
  for (const std::size_t at : {std::size_t{7}, std::size_t{9}, std::size_t{30}, good.size() / 2})
    damaged.emplace_back(good)[at] ^= 1;
  for (const std::string& bytes : damaged) {
    write(name, bytes);
    BOOST_TEST(launch() == "miss");
    BOOST_TEST(launch() == "disk");
  }
}

BOOST_AUTO_TEST_CASE(a_folder_that_takes_no_writes_costs_one_warning) {
  BOOST_TEST(launch(failing("full")) == "miss!");
  BOOST_TEST(files().empty());
  BOOST_TEST(launch("ulimit -f 0;") == "miss!");
  BOOST_TEST(launch("SFJIT_CACHE_DIR=k.sfk/cache") == "miss!");
  BOOST_TEST(launch("chmod 500 cache; " + unprivileged()) == "miss!");
  BOOST_TEST(launch("chmod 700 cache;") == "miss");
  BOOST_TEST(launch("chmod 500 cache; " + unprivileged()) == "disk");
  run("chmod 700 cache");
}

BOOST_AUTO_TEST_CASE(the_folder_follows_the_environment) {
  const std::string bare = "env -u SFJIT_CACHE_DIR -u XDG_CACHE_HOME -u HOME TMPDIR=$PWD";
  BOOST_TEST(launch(bare) == "miss");
  BOOST_TEST(launch(bare) == "disk");
  BOOST_TEST((fs::status(folder / fmt::format("sfjit-{}", geteuid())).permissions() ==
              fs::perms::owner_all));
  BOOST_TEST(launch(bare + " HOME=$PWD") == "miss");
  BOOST_TEST(launch(bare + " XDG_CACHE_HOME=$PWD/.cache") == "disk");
  BOOST_TEST(launch("SFJIT_CACHE=off") == "miss");
  BOOST_TEST(!fs::exists(folder / "cache"));
}

BOOST_AUTO_TEST_CASE(nothing_that_others_could_write_is_loaded) {
  launch();
  BOOST_TEST(launch("chmod g+w cache/*;") == "miss!");
  BOOST_TEST(launch("chmod o+w cache;") == "miss!");
  BOOST_TEST(launch("chmod 700 cache;") == "disk");
  BOOST_TEST(launch("mv cache/* entry; ln -s ../entry " + *files().begin() + ";") == "miss");
  if (geteuid() != 0) {
    BOOST_TEST(launch("SFJIT_CACHE_DIR=/") == "miss!");
    return;
  }
  BOOST_TEST(launch("chown 12345 cache/*;") == "miss!");
  BOOST_TEST(launch("chown 12345 cache;") == "miss!");
}

BOOST_AUTO_TEST_CASE(each_part_of_the_key_causes_a_miss) {
  using namespace sfjit::jit;
  setenv("SFJIT_CACHE_DIR", (folder / "cache").c_str(), 1);
  const auto load = [](const Request& request) {
    return run_job_for_result([=] { return sfjit::jit::load(request); }, nullptr);
  };
  const Unit base = make_unit("#include \"sf16_builtins.h\"\nint entry(void) { return ANSWER; }",
                              "#define ANSWER 42", target());
  std::vector<Unit> units(6, base);
  units[1].source += " ";
  units[2].header = "#define ANSWER (42)";
  units[3].banner += ".1";
  units[4].flags.emplace_back("-fwrapv");
  Target other = target();
  other.features.emplace_back(other.family() == sfjit::jit::Family::aarch64 ? "+crc" : "+aes");
  units[5] = make_unit(base.source, base.header, other);
  for (const sf::CacheOutcome expected : {sf::CacheOutcome::miss, sf::CacheOutcome::disk}) {
    for (const Unit& unit : units) {
      const Loaded loaded = load({unit, {}, "entry", "entry"});
      BOOST_TEST((loaded.outcome == expected));
      BOOST_TEST(reinterpret_cast<int (*)()>(loaded.code->entry())() == 42);
      BOOST_TEST((load({unit, {}, "entry", "entry"}).outcome == sf::CacheOutcome::memory));
    }
  }
  CHECK_FAILS(load({make_unit("#include <stdio.h>", "", target()), {}, "entry", ""}),
              "SFInternalError");
  CHECK_FAILS(load({make_unit("int f(void); int entry(void) { return f(); }", "", target()),
                    {},
                    "entry",
                    ""}),
              "SFInternalError");
}

BOOST_AUTO_TEST_CASE(the_least_recently_used_entries_go) {
  launch();
  const std::string first = *files().begin();
  const std::string capped = fmt::format("SFJIT_CACHE_SIZE={} ", read(first).size() * 5 / 2);
  run(capped + command(1) + "; touch -d '1 hour ago' cache/*");
  BOOST_TEST(launch() == "disk");
  run(capped + command(2));
  BOOST_TEST(files().size() == 2);
  BOOST_TEST(files().contains(first));
  CHECK_CONTAINS(run("SFJIT_CACHE_SIZE=big " + command()).output,
                 "SFJIT_CACHE_SIZE=big is no size");
}

BOOST_AUTO_TEST_CASE(info_and_clear_touch_only_sfjits_own_files) {
  launch();
  write("cache/notes.sfo", "mine");
  CHECK_CONTAINS(run("sfjit cache info").output, "entries  1\n");
  CHECK_CONTAINS(run("sfjit cache clear").output, "removed 1 kernel");
  BOOST_TEST((files() == std::set<std::string>{"cache/notes.sfo"}));
}

BOOST_AUTO_TEST_CASE(perf_learns_the_kernels_name) {
  const std::string map = "/tmp/perf-$(cat pid).map";
  const std::string output =
      run(fmt::format(
              "SFJIT_REGISTER=perf,gdb sh -c 'echo $$ > pid; exec {0}' > log; cat {1}; rm {1}",
              command(), map))
          .output;
  BOOST_TEST(output.ends_with(" f\n"));
}

BOOST_AUTO_TEST_CASE(a_named_processor_needs_only_what_the_code_uses) {
  // A virtual machine may hide features of its processor that no kernel needs.
  using namespace sfjit::jit;
  Target host = {"",
                 {"+sse4.2", "+crc32", "+popcnt", "+cx16", "+sahf", "+avx2", "+bmi", "+bmi2",
                  "+f16c", "+fma", "+lzcnt", "+movbe", "+xsave"}};
  BOOST_TEST(named_target("znver2", host).cpu == "x86-64-v3");
  BOOST_TEST(named_target("native", host).cpu == "x86-64-v3");
  CHECK_FAILS(named_target("znver4", host), "needs avx512");
  for (const char* feature : {"+avx512f", "+avx512bw", "+avx512cd", "+avx512dq", "+avx512vl"})
    host.features.emplace_back(feature);
  BOOST_TEST(named_target("znver4", host).cpu == "x86-64-v4");
  BOOST_TEST(!named_target("znver4", host).has("avx512vnni"));
  host.features.emplace_back("+avx512vnni");
  BOOST_TEST(named_target("native", host).has("avx512vnni"));
  BOOST_TEST(!named_target("x86-64-v4", host).has("avx512vnni"));
  CHECK_FAILS(named_target("aarch64", host), "this host cannot run");
  BOOST_TEST(named_target("native", cross_target("aarch64")).cpu == "aarch64");
  CHECK_FAILS(named_target("x86-64", cross_target("aarch64")), "this host cannot run");
}

BOOST_AUTO_TEST_SUITE_END()
