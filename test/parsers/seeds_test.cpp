#include "files/text.hpp"
#include "test/parsers/parsers.hpp"
#include "test/support/harness.hpp"

BOOST_AUTO_TEST_SUITE(parsers_seeds)

/// A seed whose name starts with "refused" once broke its parser, and the others are valid.
BOOST_AUTO_TEST_CASE(each_seed_is_taken_or_refused) {
  for (const auto& folder : std::filesystem::directory_iterator("test/parsers/seeds")) {
    for (const auto& seed : std::filesystem::directory_iterator(folder)) {
      const bool taken =
          test::parse(folder.path().filename().string(), sfjit::read_file(seed, 1 << 20));
      BOOST_TEST(taken != seed.path().filename().string().starts_with("refused"), seed.path());
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
