#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "test/hosts/host.hpp"

namespace host {
namespace {

auto& all() {
  static std::map<std::string_view, void (*)()> hosts;
  return hosts;
}

[[noreturn]] void fail(std::source_location place, std::string_view cause) {
  fmt::print(stderr, "{}:{}: {}\n", place.file_name(), place.line(), cause);
  _exit(1);
}

}  // namespace

bool add(const char* name, void (*body)()) noexcept { return all().emplace(name, body).second; }

void expect(bool holds, std::source_location place) {
  if (!holds) fail(place, "this does not hold");
}

void expect_in(std::string_view text, std::string_view part, std::source_location place) {
  if (text.find(part) == std::string_view::npos)
    fail(place, fmt::format("'{}' is not in: {}", part, text));
}

void skip(const char* reason) {
  fmt::print(stderr, "skipped: {}\n", reason);
  _exit(77);
}

std::string error_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const sf::Error& error) {
    return fmt::format("{}: {}", error.type(), error.what());
  } catch (const std::bad_alloc&) {
    return "out of memory";
  }
  return "no error";
}

std::string counter_source(int ops) {
  std::string source = "@sf.jit\ndef f(x, K: sf.constexpr):\n  v = x[0] + K / 32768\n";
  for (int op = 0; op < ops; ++op) source += "  v = v + x[1]\n";
  return source + "  x[0] = v\n";
}

sf::Kernel counter(int ops) { return sf::Module::from_source(counter_source(ops)).kernel(); }

sf::LaunchResult count(const sf::Kernel& counter, int start, int ops, const sf::Launch& how) {
  std::array<std::int16_t, 2> x{0, 1};
  sf::LaunchResult result = counter.launch(how, sf::Device().wrap(x), start);
  expect(x[0] == start + ops);
  return result;
}

int launch_in_parallel(int most_threads) {
  static const sf::Kernel fill = sf::Module::from_source(R"(@sf.jit
def fill(x):
  i = sf.program_id(0) * 4096 + sf.arange(0, 4096)
  x[i] = sf.sqrt(x[i] + 0.25)
)")
                                     .kernel();
  constexpr int programs = 1024;
  const sf::Buffer x = sf::Device().alloc({programs * 4096});
  const int threads = fill.launch({.grid = programs, .threads = most_threads}, x).threads;
  expect(std::count(x.data(), x.data() + x.size(), 16384) == x.size());
  return threads;
}

}  // namespace host

int main(int argc, char** argv) {
  const auto found = host::all().find(argc == 2 ? argv[1] : "");
  if (found == host::all().end()) {
    for (const auto& each : host::all()) fmt::print("{}\n", each.first);
    return 2;
  }
  setenv("SFJIT_CACHE", "off", 1);
  unsetenv("SFJIT_THREADS");
  found->second();
}
