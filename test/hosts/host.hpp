// Applications that are hard on the library. Each runs in a process of its own, as
// `sfjit-hosts NAME`, and sees only the public API. A hang is caught by the test's time limit.
#pragma once

#include <functional>
#include <source_location>
#include <string>
#include <string_view>

#include "sfjit/sfjit.h"
#include "sfjit/sfjit.hpp"

/// CMakeLists.txt makes a test of each.
#define HOST(name)                                                      \
  void name();                                                          \
  [[maybe_unused]] const bool name##_is_known = host::add(#name, name); \
  void name()

namespace host {

bool add(const char* name, void (*body)()) noexcept;

/// These end the process if they fail, so they work in any thread and during exit.
void expect(bool holds, std::source_location place = std::source_location::current());
void expect_in(std::string_view text, std::string_view part,
               std::source_location place = std::source_location::current());

[[noreturn]] void skip(const char* reason);

/// "SFLaunchError: ...", "out of memory" or "no error".
std::string error_of(const std::function<void()>& body);

/// `f(x, K)`, which stores the code K + `ops` to x[0], in that many additions.
std::string counter_source(int ops = 1);
sf::Kernel counter(int ops = 1);
/// Launches it, and checks what it stored.
sf::LaunchResult count(const sf::Kernel& counter, int start, int ops = 1,
                       const sf::Launch& how = {});

/// Makes a launch that is worth many threads, checks it, and gives how many it had.
int launch_in_parallel(int most_threads = 0);

}  // namespace host
