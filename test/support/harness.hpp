// What the suites share.
#pragma once

#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <functional>
#include <string>
#include <vector>

#include "sfjit/sfjit.hpp"
#include "tools/common/process.hpp"

/// Runs one body on each backend, which it knows as `backend`.
#define TEST_ON_EACH_BACKEND(name)                                                           \
  void name##_on(sf::Backend backend);                                                       \
  BOOST_AUTO_TEST_CASE(name) {                                                               \
    for (const auto each : {sf::Backend::interp, sf::Backend::portable, sf::Backend::jit}) { \
      BOOST_TEST_CONTEXT("on " << to_string(each)) name##_on(each);                          \
    }                                                                                        \
  }                                                                                          \
  void name##_on(sf::Backend backend)

#define CHECK_CONTAINS(text, part)                         \
  do {                                                     \
    const std::string& whole = (text);                     \
    BOOST_TEST((whole.find(part) != std::string::npos),    \
               "'" << (part) << "' is not in: " << whole); \
  } while (false)

/// The statement fails with a message that holds `part`. The message starts with the error's type.
#define CHECK_FAILS(statement, part) CHECK_CONTAINS(test::error_of([&] { statement; }), part)

#define CHECK_CODES(buffer, ...) \
  BOOST_TEST((buffer).codes() == (test::Codes{__VA_ARGS__}), boost::test_tools::per_element())

#define CHECK_INTS(buffer, ...) \
  BOOST_TEST((buffer).ints() == (test::Ints{__VA_ARGS__}), boost::test_tools::per_element())

namespace test {

using Codes = std::vector<std::int16_t>;
using Ints = std::vector<std::int64_t>;
using sfjit::tools::TemporaryFolder;

/// "SFCompileError: ...", or "no error".
std::string error_of(const std::function<void()>& body);

/// A block kernel `f` in the file test.sfk, whose body starts on line 3.
sf::Kernel kernel(const std::string& parameters, const std::string& body);

sf::Buffer codes(const Codes& values);
sf::Buffer ints(const Ints& values, sf::ElementType type = sf::ElementType::int64);
sf::Buffer zeros(std::int64_t size);

/// The fault that a launch raises.
std::optional<sf::Fault> fault_of(const std::function<void()>& launch);

/// Collects warnings until the end of the scope.
class Warnings {
 public:
  Warnings();
  ~Warnings();
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;

  std::vector<std::string> messages;

 private:
  sf::WarningHandler outer_;
};

/// A fixture under which events are only counted.
struct Lenient {
  sf::PolicyScope scope{sf::Policy::all(sf::Action::ignore)};
};

/// The build's folder.
std::string build_folder();

/// A folder in which to run the project's programs, with a cache of its own.
struct Workspace {
  TemporaryFolder folder;

  void write(const std::string& name, std::string_view bytes) const;
  std::string read(const std::string& name) const;
  /// A shell command, with standard error in its output too.
  sfjit::tools::Finished run(const std::string& command) const;
};

inline constexpr bool is_sanitized =
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    true;
#else
    false;
#endif

}  // namespace test
