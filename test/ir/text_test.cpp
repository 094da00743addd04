#include "ir/text.hpp"

#include "files/text.hpp"
#include "test/support/harness.hpp"
#include "tools/fuzz/generator.hpp"

using namespace sfjit;

BOOST_AUTO_TEST_SUITE(ir_text)

BOOST_AUTO_TEST_CASE(prints_and_parses_back) {
  for (std::uint64_t index = 0; index < 200; ++index) {
    const std::string text = ir::print(fuzz::generate(5, index, {.launches = 0}).kernel);
    BOOST_TEST(ir::print(ir::parse(text, "again")) == text);
  }
}

TEST_ON_EACH_BACKEND(version_1_still_runs) {
  const sf::Kernel kernel = sf::Module::from_file("test/ir/version1.sfir").kernel();
  const sf::Buffer x = test::codes({1, 2, 3, 4});
  const sf::Launch how{.block = 4, .backend = backend};
  kernel.launch(how, x, 3, sf::Scalar::from_code(10));
  CHECK_CODES(x, 31, 32, 33, 37);
  const std::string written = kernel.trace(how, x, 3, 0.5).emit(sf::Form::ir);
  BOOST_TEST(written.starts_with("sfir 2\n"));
  BOOST_TEST(
      read_file("test/ir/version1.sfir", 1 << 20).ends_with(written.substr(written.find('\n'))));
  CHECK_FAILS(kernel.launch(how, x.slice(0, 2), 3, 0.0), "sums.sfk:5:9: load_out_of_bounds");
  CHECK_FAILS(kernel.launch({.block = 8}, x, 3, 0.0), "traced for the block (4, 1, 1)");
}

TEST_ON_EACH_BACKEND(version_2_still_runs) {
  const sf::Kernel kernel = sf::Module::from_file("test/ir/version2.sfir").kernel();
  const sf::Buffer x = test::zeros(4), out = sf::Device().alloc({4}, sf::ElementType::int32);
  kernel.launch({.backend = backend}, x, out);
  CHECK_INTS(out, 2, 22, 222, 2222);
  CHECK_CODES(x, 5, 7, 15, 39);
  BOOST_TEST(read_file("test/ir/version2.sfir", 1 << 20)
                 .ends_with(kernel.trace({}, x, out).emit(sf::Form::ir)));
}

BOOST_AUTO_TEST_CASE(the_verifier_names_what_is_wrong) {
  const auto parse = [](const std::string& body) {
    ir::parse("sfir 1\nkernel f(@x: buffer, @n: int)\n" + body, "bad.sfir");
  };
  CHECK_FAILS(ir::parse("sfir 3\n", "new.sfir"), "new.sfir:1:6: this is IR version 3");
  CHECK_FAILS(parse("%0 = ad 1, 2 : int"), "bad.sfir:3:6: there is no op 'ad'");
  CHECK_FAILS(parse("%0 = add %9, 2 : int"), "%9 is not defined");
  CHECK_FAILS(parse("%0 = add 1, 2 : int[2]"), "add gives int, not int[2]");
  CHECK_FAILS(parse("%0 = add 1, code:2 : int"), "'+' cannot take int and sf16");
  CHECK_FAILS(parse("%0 = neg code:-32768 : sf16"), "-32768 is no sf16 code");
  CHECK_FAILS(parse("%0 = narrow 1, @n : sf16"), "the shift of sf.narrow must be a host integer");
  CHECK_FAILS(parse("%0 = table_load &0, 0, true, 0 : int"), "there is no such table");
  CHECK_FAILS(parse("table &0 int []"), "a table holds 1 to 65536 values");
  CHECK_FAILS(parse("store @x, 0, true, 1"), "bad.sfir:3:1:");
  CHECK_FAILS(parse("store @n, 0, true, code:0"), "there is no such buffer");
  CHECK_FAILS(parse("shared_store $0, 0, true, code:0"), "there is no such shared tile");
  CHECK_FAILS(parse("%0 = arange 0 : int[16385]"), "SFLaunchError");
  CHECK_FAILS(parse("%0 = loop 0, 1 : int"), "this loop has no end");
  CHECK_FAILS(parse("%0 = loop 0, 1 : int\nend %0\n%1 = neg %0 : int"), "outside that loop");
  CHECK_FAILS(parse("%0 = loop 0, 1 : int\n%1 = carry 0 : int\nend %0"), "a carry has no yield");
  CHECK_FAILS(parse("%0 = carry 0 : int"), "carries stand first");
  CHECK_FAILS(parse("barrier if true"), "takes no predicate");
}

BOOST_AUTO_TEST_SUITE_END()
