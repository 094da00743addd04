#include "test/support/harness.hpp"

namespace {

struct Modules : test::Workspace {
  sf::Module load(const std::string& source) const {
    write("main.sfk", source);
    return sf::Module::from_file(folder.path() / "main.sfk");
  }

  /// The value of a host expression, in a kernel of a file that starts with `imports`.
  std::int64_t value_of(const std::string& imports, const std::string& expression) const {
    const sf::Buffer out = test::ints({0});
    load(fmt::format("{}\n@sf.jit\ndef f(out): out[0] = {}", imports, expression))
        .kernel()
        .launch({}, out);
    return out.ints()[0];
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lang_imports, Modules)

BOOST_AUTO_TEST_CASE(a_module_is_a_file_beside_the_one_that_names_it) {
  write("helpers.sfk", "import sfjit as sf\nK = 3\ndef twice(v): return K * v - v");
  BOOST_TEST(value_of("import helpers\nK = 0", "helpers.twice(helpers.K)") == 6);
  BOOST_TEST(value_of("from helpers import twice as g, K", "g(K + 1)") == 8);
  BOOST_TEST(value_of("import helpers as h\nfrom math import gcd", "gcd(h.K, 6)") == 3);
}

BOOST_AUTO_TEST_CASE(a_module_runs_once) {
  write("state.sfk", "items = []");
  write("first.sfk", "import state\nstate.items.append(1)");
  BOOST_TEST(value_of("import first\nimport first\nimport state", "len(state.items)") == 1);
}

BOOST_AUTO_TEST_CASE(an_imported_kernel_does_not_make_the_files_own_ambiguous) {
  write("other.sfk", "@sf.jit\ndef g(): pass");
  BOOST_TEST(value_of("from other import g", "1") == 1);
}

BOOST_AUTO_TEST_CASE(an_edit_takes_effect_also_through_another_import) {
  write("outer.sfk", "from inner import K");
  for (const int k : {1, 2}) {
    write("inner.sfk", fmt::format("K = {}", k));
    BOOST_TEST(value_of("import outer", "outer.K") == k);
  }
  // The REPL lives through the edit, which `:edit` makes here.
  write("edit", "echo 'K = 3' > inner.sfk");
  write("script",
        "import outer\nprint(outer.K)\ndef g(): pass\n\n:edit g\nimport outer\nprint(outer.K)\n");
  const std::string output = run("VISUAL='sh edit' sfjit-repl < script").output;
  BOOST_TEST((output.starts_with("2\n") && output.ends_with("3\n")), output);
}

BOOST_AUTO_TEST_CASE(a_mistake_names_its_file_and_line) {
  write("a.sfk", "import b");
  write("b.sfk", "\nimport a");
  write("bad.sfk", "def g():\n  return 1 // 0");
  CHECK_FAILS(load("import a"),
              "b.sfk:2:1: the imports form a cycle: a.sfk imports b.sfk imports a.sfk");
  CHECK_FAILS(load("import main"), "cycle");
  CHECK_FAILS(load("import missing"), "main.sfk:1:1: there is no module 'missing'");
  CHECK_FAILS(load("from a.b import c"), "a module is a .sfk file beside this one");
  CHECK_FAILS(load("from bad import h"), "main.sfk:1:1:");
  CHECK_FAILS(value_of("import bad", "bad.g()"), "bad.sfk:2:10:");
}

BOOST_AUTO_TEST_SUITE_END()
