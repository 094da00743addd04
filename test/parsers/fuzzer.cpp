// libFuzzer's entry. SFJIT_PARSER picks the parser; `tools/dev parsers` runs them all.
#include <cstdint>
#include <cstdlib>

#include "test/parsers/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const parser = std::getenv("SFJIT_PARSER");
  test::parse(parser ? parser : "language", {reinterpret_cast<const char*>(data), size});
  return 0;
}
